"""A held-out answer must not reach training by any route."""

import pytest

from serving.catalogue import Catalogue
from serving.history import DAY
from storage import catalogue, log
from storage.records import Event
from training import stored

CONTENTS = {f"meal{n}": [f"course{n}{part}" for part in "abc"] for n in range(40)}
START = 1_700_000_000_000


def meals(dated, ordered=False):
    """Every meal is logged with its courses, so the courses give the meal away."""
    for user in range(100):
        for visit in range(5):
            meal = f"meal{(user * 7 + visit * 3) % 40}"
            at = START + visit * 100 * DAY + user * DAY
            for kind, target in [
                ("bundle", meal),
                *(("item", course) for course in CONTENTS[meal]),
            ]:
                order = f"{user}-{visit}" if ordered else None
                yield Event(
                    f"{user}", kind, target, timestamp=at if kind in dated else None, order_id=order
                )


def split_of(database, *batches):
    """Only the last batch is fresh."""
    position = 0
    with database.write() as connection:
        catalogue.put(
            connection, "bundle", {id_: {"items": items} for id_, items in CONTENTS.items()}
        )
        for batch in batches[:-1]:
            position += log.append(connection, batch).accepted
        log.append(connection, batches[-1])
        known = Catalogue()
        stored.refresh_catalogue(connection, known)
        return stored.read_split(connection, known, stored.plan_cut(connection, position))


def learned(split, user):
    data = split.training
    history = dict(data.sample_histories(len(data.users))).get(user)
    return {*history.bundles, *history.items} if history else set()


def assert_no_leak(split):
    assert min(len(split.stop), len(split.judge)) > 20
    for case in split.stop + split.judge:
        answers = {id_ for meal in case.targets for id_ in (meal, *CONTENTS[meal])}
        assert answers.isdisjoint({*case.history.bundles, *case.history.items})
        assert answers.isdisjoint(learned(split, case.user))
    assert split.everything.bundle_edges.nnz == 500


@pytest.mark.parametrize("dated", ["", "bundle", "item", "bundle item"])
@pytest.mark.parametrize("ordered", [False, True])
def test_a_held_out_meals_courses_are_held_out_too(database, dated, ordered):
    assert_no_leak(split_of(database, list(meals(dated, ordered))))


@pytest.mark.parametrize("dated", ["", "bundle item"])
def test_even_if_the_courses_were_stored_before_the_last_training(database, dated):
    events = list(meals(dated))
    assert_no_leak(
        split_of(database, *([e for e in events if e.kind == k] for k in ("item", "bundle")))
    )


def test_one_item_in_common_is_taste_and_stays_in_the_history(database):
    split = split_of(
        database, [e for e in meals("") if e.kind == "bundle" or e.target.endswith("a")]
    )
    assert split.training.item_edges.nnz == 500 > split.training.bundle_edges.nnz


def test_one_timestamp_on_every_event_is_no_timestamp(database):
    assert_no_leak(split_of(database, [e._replace(timestamp=START) for e in meals("")]))


def test_the_latest_events_are_held_out_and_nothing_later_is_learned(database):
    events = list(meals("bundle item"))
    split = split_of(database, events)
    stop, judge = ([case.at for case in cases] for cases in (split.stop, split.judge))
    assert (len(stop), len(judge)) == (50, 50)
    assert max(stop) < min(judge)
    assert split.training.bundle_edges.nnz == sum(
        e.kind == "bundle" and e.timestamp < min(stop) for e in events
    )


def test_an_order_stays_whole_when_its_lines_straddle_the_cut(database):
    early_line = Event("99", "item", "napkin", timestamp=START, order_id="99-4")
    split = split_of(database, [early_line, *meals("bundle item", ordered=True)])
    assert "napkin" not in learned(split, "u99")


def test_what_the_model_in_service_has_seen_is_never_a_target(database):
    events = list(meals(""))
    split = split_of(database, events[:1000], events[1000:])
    assert {case.user for case in split.stop + split.judge} <= {f"u{n}" for n in range(50, 100)}
    assert len(split.judge) > 20


def test_a_refund_is_no_target_and_a_due_refill_is_one(database):
    late = START + 900 * DAY
    with database.write() as connection:
        catalogue.put(connection, "bundle", {"refill": {"repeat_after_days": 30.0}})
    extra = [
        Event("0", "bundle", "refill", timestamp=START),
        Event("0", "bundle", "refill", timestamp=late),
        Event("0", "bundle", "meal0", timestamp=late),  # bought before, and no refill
        Event("0", "bundle", "meal39", timestamp=late),
        Event("0", "bundle", "meal39", "refund", timestamp=late + DAY),
    ]
    split = split_of(database, [*meals("bundle item"), *extra])
    assert [case.targets for case in split.judge if case.user == "u0"] == [{"refill"}]
