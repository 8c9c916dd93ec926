import pytest

from storage import catalogue, identity, log, visitors
from storage.errors import ConflictError, NotFoundError
from storage.files import undo
from storage.files.undo import undo_import
from storage.records import Event

FIRST = ["bundle_id,title,items\nb,Box,i\nc,Crate,i\n", "user_id,product_id\nann,b\nann,p\n"]
WRONG = ["bundle_id,title,items\nb,Oops,x\np,Oops,y\n", "user_id,bundle_id\nb,ann\nann,z\nc,z\n"]


def everything(home):
    return home.settled(), home.products("bundle"), home.products("item")


def test_undo_leaves_what_was_there_before(any_home, monkeypatch):
    monkeypatch.setattr(undo, "_EVENTS_AT_A_TIME", 2)
    any_home.load(*FIRST)
    before = everything(any_home)
    wrong = any_home.load(*WRONG, sync=True)
    assert ("bundle", "p", "purchase") in any_home.settled()
    assert undo_import(any_home.database, wrong.import_id).events == 3
    assert everything(any_home) == before
    assert any_home.load(*WRONG).accepted == 3


def test_undo_keeps_what_was_done_since(any_home):
    any_home.load(*FIRST)
    wrong = any_home.load(*WRONG)
    any_home.change(catalogue.patch, "bundle", {"b": {"title": "Mine"}})
    any_home.change(catalogue.delete, "bundle", ["p"])
    any_home.change(log.append, [Event("bob", "bundle", "z")])
    any_home.change(identity.merge, visitors.of_user("c"), "bob")
    undo_import(any_home.database, wrong.import_id)
    bundles = any_home.products("bundle")
    assert (bundles["b"].fields["title"], bundles["b"].fields["items"]) == ("Mine", ["i"])
    assert (bundles["p"].status, bundles["z"].status) == ("deleted", "seen")
    assert any_home.events("user_id", "target") == [("ann", "b"), ("ann", "p"), ("bob", "z")]


def test_undo_names_later_imports_and_happens_once(home):
    first, second = home.load(*FIRST).import_id, home.load(*WRONG).import_id
    assert undo_import(home.database, first).later_imports == [second]
    with pytest.raises(ConflictError):
        undo_import(home.database, first)
    with pytest.raises(NotFoundError):
        undo_import(home.database, 99)


def test_an_acknowledged_line_stays_though_its_batch_makes_the_product_a_bundle(any_home):
    imported = any_home.load("order_id,user_id,product_id\n1,ann,kit\n")
    batch = [Event("ann", "product", "kit", order_id="1"), Event("bob", "bundle", "kit")]
    assert any_home.change(log.append, batch) == (1, 1, 0)
    undo_import(any_home.database, imported.import_id)
    assert any_home.events("user_id", "target") == [("ann", "kit"), ("bob", "kit")]
