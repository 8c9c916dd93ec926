import pytest

from storage import clicks, log
from storage.errors import InputError
from storage.records import Event
from tests.clicks import events_of, walks
from training.sessions.folder import read_folder
from training.sessions.holdout import hold_out
from training.sessions.settings import DEFAULT
from training.sessions.stored import Visit, group, items_of, read_visits

MINUTE, START = 60_000, 1_700_000_000_000


def view(item, minute, user="ada", **fields):
    return Event(user, "item", item, "view", START + minute * MINUTE)._replace(**fields)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        pytest.param(
            [view("c", 90), view("b", 20), view("a", 0), view("d", 91), view("e", 200)],
            ["ab", "cd"],
            id="a pause ends a session, in whatever order the events arrive",
        ),
        pytest.param(
            [
                view("a", 0, None, session_id="s"),
                view("x", 1, "ben"),
                view("b", 99, session_id="s"),
            ],
            ["ab"],
            id="an id spans a pause and a sign-in",
        ),
        pytest.param(
            [view(item, 0, None, session_id="s") for item in "cab"],
            ["cab"],
            id="in a session, ties keep the order of the log",
        ),
        pytest.param([view(item, 0) for item in "abc"], [], id="a batch has no order"),
        pytest.param(
            [view(i, 0, None, session_id="s", type="purchase", order_id="1") for i in "abc"],
            [],
            id="nor have an order's lines",
        ),
        pytest.param(
            [view("a", 0), view("x", 1, type="dislike"), view("y", 2, kind="bundle"), view("b", 3)],
            ["ab"],
            id="only wanted items count",
        ),
    ],
)
def test_events_become_sessions(database, events, expected):
    with database.write() as connection:
        log.append(connection, events)
        visits = group(clicks.latest(connection, 100), 30 * MINUTE)
    assert list(map("".join, items_of(visits))) == expected


def test_only_the_latest_clicks_are_read(database):
    with database.write() as connection:
        log.append(connection, [view("c", 3), view("b", 2), view("a", 1)])
        assert [click.item for click in clicks.latest(connection, 2)] == ["b", "c"]


def test_a_log_of_orders_is_not_read_at_all(database, monkeypatch):
    orders = [event._replace(order_id=event.session_id) for event in events_of(walks())]
    with database.write() as connection:
        log.append(connection, orders)
    with pytest.raises(InputError, match=r"needs 500 sessions .* and 0 are stored"):
        read_visits(database, DEFAULT, required=True)
    monkeypatch.delattr(clicks, "latest")
    assert read_visits(database, DEFAULT, required=False) == []


def test_only_sessions_that_the_model_in_service_has_not_seen_are_held_out():
    visits = [Visit(None, 2 if 40 <= n < 48 else 1, [n]) for n in range(100)]
    training, stop, judge = hold_out(visits, stored_after=1)
    assert (len(training), stop, judge) == (96, [[44], [45]], [[46], [47]])
    assert hold_out(visits).judge == [[n] for n in range(90, 100)]


def test_a_bad_folder_is_refused_with_the_cause(tmp_path):
    with pytest.raises(InputError, match=r"it has no train_sessions\.txt"):
        read_folder(tmp_path)
    (tmp_path / "train_sessions.txt").write_text("a b\n" * 9 + "a\n")
    with pytest.raises(InputError, match="at least 10 lines"):
        read_folder(tmp_path)
    (tmp_path / "train_sessions.txt").write_text("a b\n" * 10)
    (tmp_path / "test.tsv").write_text("a b\tc\n\na b c\n")
    with pytest.raises(InputError, match=r"test\.tsv, line 3"):
        read_folder(tmp_path)
