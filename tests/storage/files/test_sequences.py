"""Files whose meaning depends on another row, another file or an earlier command."""

import pytest

from storage import catalogue, log, products
from storage.errors import InputError
from storage.files.undo import undo_import
from storage.records import Event

ORDERS = "order_id,user_id,status,product_id,note\n"


@pytest.mark.parametrize(
    "rows",
    [
        ["1,ann,refunded,A,a, b", "1,,,B,"],
        ["1,ann,refunded,A,a, b", ",,,B,"],
        ["1,,,B,", "1,ann,refunded,A,a, b"],
        ['1,ann,refunded,A,"a"b', "1,,,B,"],
    ],
)
def test_rows_that_depend_on_a_malformed_row_are_rejected_with_it(home, rows):
    text = ORDERS + "\n".join(["0,bob,paid,C,", *rows, "2,,paid,D,", ""])
    home.load(text, rejects=home.folder / "rejects.csv")
    assert home.events("user_id", "target") == [("bob", "C"), (None, "D")]
    home.load(text.replace("a, b", "").replace('"a"b', ""))
    assert [e for e in home.events("target", "user_id", "type") if e[0] == "B"] == [
        ("B", "ann", "purchase"),
        ("B", "ann", "refund"),
    ]


def test_rejects_overwrite_only_earlier_rejects(home):
    listing, rejects = (
        home.write("products.csv", "item_id,title\npen,Pen\n"),
        home.folder / "rejects.csv",
    )
    with pytest.raises(InputError, match="would overwrite"):
        home.load(ORDERS + "1,ann,paid,A,\n", rejects=listing, dry_run=True)
    assert listing.read_text() == "item_id,title\npen,Pen\n"
    for _ in range(2):
        home.load(ORDERS + "1,ann,paid,A,\n2,ann,odd,B,\n", rejects=rejects)
    assert len(rejects.read_text().splitlines()) == 2


@pytest.mark.parametrize("step", [1, -1])
def test_a_refund_row_does_not_turn_its_orders_other_rows_into_refunds(home, step):
    home.load(ORDERS + "\n".join(["1,ann,refund,A,", "1,ann,,A,", "1,ann,,B,"][::step]))
    assert home.events("target", "type") == [("A", "purchase"), ("A", "refund"), ("B", "purchase")]


def test_the_components_of_named_bundles_imply_no_other_bundle(home):
    order = ORDERS + "".join(f"1,ann,paid,{product},\n" for product in "XYabcd")
    home.load("bundle_id,items\nX,a|b\nY,c|d\nZ,a|c\n", order, infer_bundles=True)
    assert [target for kind, target, _ in home.settled() if kind == "bundle"] == ["X", "Y"]


def test_a_product_that_turns_out_to_be_a_bundle_keeps_its_description(home):
    home.load(
        "product_id,title,available\nkit,Starter kit,draft\n", "item_id,title\n7,Item seven\n"
    )
    home.load("bundle_id,item_id\nkit,pen\n7,pen\n")
    assert home.field("bundle", "title") == {"kit": "Starter kit", "7": None}
    assert home.field("bundle", "available") == {"kit": False, "7": True}


def test_an_empty_items_cell_does_not_undo_a_contents_file(home):
    home.load("bundle_id,item_id\nkit,pen\n", "product_id,title,items\nkit,Kit,\n")
    assert home.field("bundle", "items") == {"kit": ["pen"]}


def test_sync_does_not_hide_a_bundle_that_holds_another(home):
    home.load("product_id,items\nouter,inner|pen\ninner,pen|ink\npen,\nink,\n", sync=True)
    assert all(home.field("item", "available").values())


@pytest.mark.parametrize("text", ["15032024", "240315", "2024"])
def test_a_small_number_is_not_taken_for_1970(home, text):
    with pytest.raises(InputError, match="too small for epoch seconds"):
        home.load(f"user_id,item_id,timestamp\nann,pen,{text}\n")


def test_a_mapped_number_keeps_its_sign(home):
    home.load("item_id,available\npen,1\nink,-1\n", values={"-1": "false"})
    assert home.field("item", "available") == {"pen": True, "ink": False}


@pytest.mark.parametrize("how", ["request", "file"])
def test_a_product_hidden_on_purpose_stays_hidden_though_sync_hid_it_first(home, how):
    home.load("bundle_id,price\nkit,1\nset,1\nbox,1\n")
    home.load("bundle_id,price\nbox,1\n", sync=True)
    if how == "file":
        home.load("bundle_id,available\nkit,draft\n")
    else:
        home.change(catalogue.patch, "bundle", {"kit": {"available": False}, "set": {"price": 3.0}})
    home.load("bundle_id,price\nkit,2\nset,2\n")
    assert home.field("bundle", "available") == {"kit": False, "set": True, "box": True}


@pytest.mark.parametrize("event_id", [None, "hook"])
def test_undo_keeps_an_event_that_the_api_acknowledged_too(home, event_id):
    summary = home.load(ORDERS + "1,ann,paid,A,\n1,ann,paid,B,\n")
    webhook = Event("ann", "product", "A", order_id="1", event_id=event_id)
    assert home.change(log.append, [webhook]).duplicates == 1
    undo_import(home.database, summary.import_id)
    assert home.events("target") == [("A",)]


def test_readers_learn_that_an_undone_item_is_no_longer_sold_out(home):
    contents = "bundle_id,item_id\nkit,pen\n"
    summary = home.load(contents, "item_id,available\npen,false\n")
    seen = home.state().catalogue_revision
    undo_import(home.database, summary.import_id)
    home.load(contents)
    assert home.change(products.stock_since, seen) == {"pen": True}
