import pytest
from sqlalchemy import insert, update

from storage import catalogue, identity, log, request_ids, tables, visitors
from storage.errors import InputError
from storage.files import archive
from storage.files.exporter import export_all
from storage.records import Event
from tests.storage.files.home import Home

ODD_IDS = [" a ", "=x", "007", "7", "a\r\nb", "用户\u2028"]
KEY = {"id": "k", "name": "shop", "role": "client", "digest": "d", "created_at": 1}
ORDERS = "order_id,user_id,product_id\n1,ann,box\n2,,mug\n"


def fill(home):
    home.load("bundle_id,title\nunlisted,U\ngone,G\n")
    home.load("bundle_id,price,items\nbox,0.1,mug\ngone,1,mug\n", ORDERS, sync=True)
    events = [Event(id_, "bundle", id_, "view", 5, id_) for id_ in ODD_IDS * 2]
    events += [
        Event(None, "item", "cup", session_id="s"),
        Event("eve", "item", "cup", event_id="1", request_id=request_ids.issue("v1")),
        Event("erased", "item", "cup"),
    ]
    home.change(log.append, events)
    home.change(catalogue.put, "item", {" a ": {"title": " =x ", "tags": ["a|b", " "]}})
    home.change(catalogue.delete, "bundle", ["gone"])
    home.change(identity.merge, visitors.of_session("s"), "ann")
    home.change(identity.erase, "erased")
    home.change(lambda connection: connection.execute(insert(tables.api_keys), KEY))


def everything(home):
    events = [row._asdict() | {"position": 0, "import_id": 0} for row in home.rows(tables.events)]
    others = map(home.rows, (tables.merges, tables.tombstones, tables.api_keys))
    return events, list(home.products("bundle").items()), home.products("item"), *others


@pytest.fixture
def exported(home, tmp_path):
    fill(home)
    export_all(home.database, tmp_path / "export")
    return tmp_path / "export"


def test_an_empty_home_gets_everything_back(home, exported, any_home):
    any_home.load_paths(exported)
    assert everything(any_home) == everything(home)
    assert any_home.load(ORDERS).accepted == 0
    any_home.load("bundle_id,title\nunlisted,U\n")
    assert any_home.field("bundle", "available")["unlisted"]


def test_an_export_changes_nothing_in_its_own_home(any_home, tmp_path):
    fill(any_home)
    export_all(any_home.database, tmp_path / "export")
    before = any_home.state()
    any_home.load_paths(tmp_path / "export")
    assert any_home.state() == before


def test_an_old_export_brings_back_nothing_that_was_removed_since(home, exported):
    home.change(identity.erase, "ann")
    home.change(catalogue.delete, "bundle", ["box"])
    home.change(lambda connection: connection.execute(update(tables.api_keys).values(revoked_at=2)))
    before = everything(home)
    assert home.load_paths(exported).of_erased_users == 2
    assert everything(home) == before


def test_an_exports_erasures_and_deletions_take_effect_in_a_live_home(exported, any_home):
    any_home.load("user_id,bundle_id\nerased,gone\nkept,gone\n")
    any_home.load_paths(exported)
    users = {user for (user,) in any_home.events("user_id")}
    assert "erased" not in users
    assert "kept" in users
    assert any_home.products("bundle")["gone"].status == "deleted"


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("events.jsonl", lambda text: text[: text.index(b"\n") + 1], "has 1 lines"),
        ("events.jsonl", lambda text: text.replace(b'"view"', b'"x"'), "line 3: type"),
        (archive.MANIFEST, lambda _: b'{"format": 1, "lines": null}', "not finished"),
        (archive.MANIFEST, lambda _: b'{"format": 2, "lines": {}}', "newer"),
    ],
)
def test_a_damaged_export_is_refused_whole(exported, any_home, name, damage, message):
    (exported / name).write_bytes(damage((exported / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        any_home.load_paths(exported)
    assert not any(everything(any_home))


def test_export_overwrites_nothing(home, exported):
    with pytest.raises(InputError, match="new or empty"):
        export_all(home.database, exported)


def test_a_restored_erasure_reaches_a_user_who_has_only_a_merged_session(home, database, tmp_path):
    home.change(identity.erase, "ann")
    export_all(home.database, tmp_path / "export")
    live = Home(database, tmp_path)
    live.change(identity.merge, visitors.of_session("s"), "ann")
    live.load_paths(tmp_path / "export")
    assert live.change(log.append, [Event(None, "bundle", "b", session_id="s")]) == (0, 0, 1)
