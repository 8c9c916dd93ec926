from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest
from sqlalchemy import event, select, update

from storage import catalogue, identity, log, products, tables, visitors
from storage.database import Database
from storage.errors import ConflictError
from storage.records import Event
from storage.state import read_state


def append(database, *events):
    with database.write() as connection:
        return log.append(connection, events)


def stored(database):
    c = tables.events.c
    with database.read() as connection:
        rows = connection.execute(select(c.visitor, c.kind, c.target).order_by(c.position))
        return [tuple(row) for row in rows]


def state(database):
    with database.read() as connection:
        return read_state(connection)


def merge(database, source, user_id):
    with database.write() as connection:
        return identity.merge(connection, source, user_id)


def erase(database, user_id):
    with database.write() as connection:
        return identity.erase(connection, user_id)


def test_a_retried_batch_is_stored_once_and_changes_nothing(database):
    batch = [Event("ann", "bundle", "b", event_id="1"), Event("bob", "bundle", "b", event_id="1")]
    assert append(database, *batch) == (2, 0, 0)
    before = state(database)
    assert append(database, *batch) == (0, 2, 0)
    assert state(database) == before


def test_a_repeat_purchase_without_ids_is_a_second_event(database):
    assert append(database, Event("ann", "bundle", "b"), Event("ann", "bundle", "b")) == (2, 0, 0)


@pytest.mark.parametrize(
    ("first", "second", "accepted"),
    [
        ({}, {}, 0),
        ({"event_id": "hook"}, {}, 0),
        ({}, {"event_id": "hook"}, 0),
        ({}, {"kind": "product"}, 0),
        ({"event_id": "1"}, {"event_id": "2"}, 1),
        ({}, {"type": "refund"}, 1),
        ({}, {"kind": "item"}, 1),
        ({}, {"order_id": "other"}, 1),
    ],
)
def test_an_order_line_counts_once(database, first, second, accepted):
    line = Event("ann", "bundle", "7", order_id="1001")
    append(database, line._replace(**first))
    assert append(database, line._replace(**second)).accepted == accepted


def test_unknown_ids_are_created_but_a_deleted_bundle_stays_deleted(database):
    append(database, Event("ann", "bundle", "b"), Event("ann", "item", "i"))
    with database.write() as connection:
        assert catalogue.get(connection, "item", "i")["available"]
        catalogue.delete(connection, "bundle", ["b"])
    append(database, Event("bob", "bundle", "b"))
    with database.read() as connection:
        assert [row.offered for row in products.bundles_since(connection, 0)] == [False]


@pytest.mark.parametrize("catalogue_first", [True, False])
def test_the_catalogue_settles_products_whichever_comes_first(database, catalogue_first):
    def load_catalogue():
        with database.write() as connection:
            catalogue.put(connection, "bundle", {"kit": {"items": ["pen"]}})

    lines = [Event("ann", "product", target, order_id="1") for target in ("pen", "kit")]
    if catalogue_first:
        load_catalogue()
    append(database, *lines)
    load_catalogue()
    assert stored(database) == [("uann", "item", "pen"), ("uann", "bundle", "kit")]
    assert append(database, *lines) == (0, 2, 0)


@pytest.mark.parametrize("order", list(permutations(["describe", "sell", "mistake"])))
def test_a_mistaken_bundle_event_does_not_turn_an_item_into_a_bundle(database, order):
    def change(action, *arguments):
        with database.write() as connection:
            action(connection, *arguments)

    def sales():
        return [kind for visitor, kind, _ in stored(database) if visitor == "uann"]

    steps = {
        "describe": lambda: change(catalogue.put, "item", {"pen": {}}),
        "sell": lambda: append(database, Event("ann", "product", "pen")),
        "mistake": lambda: append(database, Event("bob", "bundle", "pen")),
    }
    for name in order:
        steps[name]()
    assert sales() == ["item"]
    change(catalogue.delete, "bundle", ["pen"])
    append(database, Event("ann", "product", "pen", order_id="2"))
    assert sales() == ["item"] * 2
    change(catalogue.put, "bundle", {"pen": {"items": ["ink"]}})
    assert sales() == ["bundle"] * 2


def test_positions_become_visible_in_order(database, database_url):
    def write(worker):
        own = Database(database_url)
        for n in range(25):
            append(own, Event(f"{worker}", "item", f"{n}"))
        own.close()

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, worker) for worker in range(4)]
        while not all(writer.done() for writer in writers):
            with database.read() as connection:
                position = read_state(connection).position
                visible = connection.scalars(select(tables.events.c.position)).all()
            assert sorted(visible) == list(range(1, position + 1))
    assert len(stored(database)) == 100


def test_a_merge_is_idempotent_and_takes_late_events_too(database):
    guest = Event(None, "bundle", "b", session_id="s1", event_id="1")
    append(database, guest)
    assert [merge(database, visitors.of_session("s1"), "ann") for _ in range(2)] == [1, 0]
    assert append(database, guest, Event(None, "item", "i", session_id="s1")) == (1, 1, 0)
    assert stored(database) == [("uann", "bundle", "b"), ("uann", "item", "i")]
    with pytest.raises(ConflictError, match="already merged"):
        merge(database, visitors.of_session("s1"), "bob")


@pytest.mark.parametrize("named", ["old", "new", "newest"])
def test_erasure_follows_merges_and_sessions(database, named):
    person = [
        Event("old", "bundle", "b", session_id="s1"),
        Event(None, "item", "i", session_id="s1"),
        Event("new", "bundle", "c"),
        Event("newest", "bundle", "d"),
    ]
    append(database, *person, Event("bob", "bundle", "b"))
    merge(database, visitors.of_user("old"), "new")
    merge(database, visitors.of_user("new"), "newest")
    assert erase(database, named) == 4
    assert append(database, *person) == (0, 0, 4)
    assert stored(database) == [("ubob", "bundle", "b")]


def test_erasure_leaves_no_trace_in_the_sqlite_files(tmp_path):
    database = Database(f"sqlite:///{tmp_path / 'shop.db'}")
    append(database, Event("ann@example.com", "bundle", "b"), Event("bob", "bundle", "b"))
    erase(database, "ann@example.com")
    database.flush_journal()
    contents = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"bob" in contents
    assert b"ann@example.com" not in contents


def test_a_product_is_settled_in_every_block_of_the_log(database):
    for position in (0, 2**tables.BLOCK_BITS - 1, 5 * 2**tables.BLOCK_BITS):
        with database.write() as connection:
            connection.execute(update(tables.state).values(position=position))
        append(database, Event("ann", "product", "kit"), Event("ann", "item", "kit"))
    with database.write() as connection:
        catalogue.put(connection, "bundle", {"kit": {}})
    assert [kind for _, kind, _ in stored(database)] == ["item"] * 3 + ["bundle"] * 3


def test_a_duplicate_changes_neither_its_users_revision_nor_the_catalogue(database):
    append(database, Event("ann", "item", "pen", event_id="1"))
    again = Event("ann", "item", "ink", event_id="1")
    assert append(database, Event("bob", "item", "pad"), again) == (1, 1, 0)
    with database.read() as connection:
        assert dict(connection.execute(select(tables.visitors)).all()) == {"uann": 1, "ubob": 2}
        assert products.missing(connection, "item", ["pen", "ink", "pad"]) == {"ink"}


def test_ids_that_look_like_json_are_kept_exactly(database):
    ids = ["007", "7", "7.0", "null", "true", "[1]", '"', "\\", "\\u0000", "%s", "?", "\n", "😀"]
    lines = [Event(id_, "product", id_, order_id=id_) for id_ in ids]
    hooks = [line._replace(event_id=line.target) for line in lines]
    assert append(database, *lines[:6], *hooks[6:]) == (len(ids), 0, 0)
    assert append(database, *hooks[:6], *lines[6:]) == (0, len(ids), 0)
    assert stored(database) == [(f"u{id_}", "item", id_) for id_ in ids]
    with database.read() as connection:
        assert products.load(connection, "item", ids).keys() == set(ids)
    assert [erase(database, id_) for id_ in ids] == [1] * len(ids)


def test_no_write_scans_the_sqlite_log(tmp_path):
    database = Database(f"sqlite:///{tmp_path / 'shop.db'}")
    steps = set()

    @event.listens_for(database.engine, "before_cursor_execute")
    def explain(_connection, cursor, statement, parameters, _context, many):
        plan = cursor.execute(
            f"EXPLAIN QUERY PLAN {statement}", parameters[0] if many else parameters
        )
        steps.update(step for *_, step in plan if " events" in step)

    line = Event("ann", "product", "kit", order_id="1")
    for repeat in (line._replace(event_id="1"), line):
        append(database, repeat)
    append(database, Event("ann", "bundle", "kit"))
    merge(database, visitors.of_user("ann"), "bob")
    erase(database, "bob")
    assert not [
        step
        for step in steps
        if step.startswith("SCAN") or ("INDEX" not in step and "KEY" not in step)
    ]
    for search in (
        "product (<expr>=? AND target=?)",
        "order (order_id=? AND visitor=?)",
        "visitor (visitor=? AND key=?)",
    ):
        assert any(step.endswith(f"events_by_{search}") for step in steps), steps
