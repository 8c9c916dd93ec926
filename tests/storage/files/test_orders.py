import pytest

from storage.errors import InputError
from storage.files.options import ImportOptions
from storage.files.report import describe

CONTENTS = "bundle_id,items\npair,a|b\ntrio,a|b|c\nother,c|d\nsingle,e\n"
BOUGHT, REFUNDED = ["purchase"], ["purchase", "refund"]


def order(products, status="paid"):
    lines = "".join(f"1,ann,{status},{product}\n" for product in products.split())
    return "order_id,user_id,status,product_id\n" + lines


def bundle_events(home):
    return [(target, type_) for kind, target, type_ in home.settled() if kind == "bundle"]


@pytest.mark.parametrize("step", [1, -1])
def test_the_catalogue_settles_a_product_whichever_is_loaded_first(any_home, step):
    for text in [CONTENTS, order("pair a")][::step]:
        any_home.load(text)
    assert any_home.settled() == [("bundle", "pair", "purchase"), ("item", "a", "purchase")]


@pytest.mark.parametrize(
    "rows",
    [
        "1,ann,refunded,1700000000,a 1,,,,b 2,,paid,1700000060,c 2,,,,d",
        "1,ann,refunded,1700000000,a ,,,,b 2,,paid,1700000060,c ,,,,d",
        "2,,,,d 1,,,,b 2,,paid,1700000060,c 1,ann,refunded,1700000000,a",
        "1,,,,b 1,ann,refunded,1700000000,a 2,,,,d 2,,paid,1700000060,c",
    ],
    ids=["in order", "no order id either", "sorted apart", "reversed"],
)
def test_fields_on_an_orders_first_row_apply_to_all_its_rows(home, rows):
    home.load("order_id,user_id,status,timestamp,item_id\n" + rows.replace(" ", "\n"))
    assert home.events("user_id", "session_id", "target", "type", "timestamp") == [
        *(("ann", None, item, type_, 1_700_000_000_000) for item in "ab" for type_ in REFUNDED),
        *((None, "order:2", item, "purchase", 1_700_000_060_000) for item in "cd"),
    ]


def test_a_later_refund_row_does_not_retype_the_rows_before_it(home):
    home.load("order_id,user_id,type,item_id\n1,ann,,a\n1,ann,,b\n1,ann,refund,b\n")
    assert home.events("target", "type") == [("a", "purchase"), ("b", "purchase"), ("b", "refund")]


@pytest.mark.parametrize(
    ("cells", "types"),
    [
        ("Completed,1,", BOUGHT),
        ('partially_refunded,"1,200",', BOUGHT),
        ("Sent,1,", BOUGHT),
        ("Refunded,1,", REFUNDED),
        ("cancelled,1,", REFUNDED),
        ("paid,1,2024-01-01", REFUNDED),
        ("paid,0,", REFUNDED),
        ("paid,-1,", ["refund"]),
        ("Pending payment,1,", []),
        ("failed,1,", []),
    ],
)
def test_an_orders_state_gives_its_events(home, cells, types):
    header = "order_id,event_id,user_id,item_id,status,quantity,cancelled_at\n"
    summary = home.load(f"{header}1,e,ann,a,{cells}\n", values={"sent": "purchase"})
    assert [type_ for _, _, type_ in home.settled()] == types
    assert summary.files[0].skipped == (not types)


def test_a_later_export_adds_only_an_orders_refund(home):
    home.load(order("a"))
    assert home.load(order("a", "refunded")).accepted == 1
    assert home.events("type") == [("purchase",), ("refund",)]


def test_an_id_with_an_implausible_share_stops_the_import_until_it_is_explained(home):
    rows = "".join(f"{n},{n if n % 3 else 0},b\n" for n in range(600))
    text = "order_id,user_id,bundle_id\n" + rows
    with pytest.raises(InputError, match=r"200 of the 600 rows.*--guest-id '0'.*--real-user '0'"):
        home.load(text)
    assert home.load(text, real_users=["0"], dry_run=True).files[0].guest_rows == 0
    home.load(text, guest_ids=["0"])
    guests = {session for user, session in home.events("user_id", "session_id") if user is None}
    assert guests == {f"order:{n}" for n in range(0, 600, 3)}


def test_a_small_file_may_be_mostly_one_users(home):
    rows = "ann,b\n" * 90 + "".join(f"{n},b\n" for n in range(20))
    assert home.load("user_id,bundle_id\n" + rows).accepted == 110


@pytest.mark.parametrize(
    ("products", "bundles"),
    [
        ("a b x", ["pair"]),
        ("a c", []),
        ("a b c", ["trio"]),
        ("a b c d", ["other", "trio"]),
        ("e", []),
        ("trio a b c", ["trio"]),
        ("trio a b", ["trio"]),
    ],
)
def test_bundles_are_inferred_from_their_items(home, products, bundles):
    summary = home.load(order(products), CONTENTS, infer_bundles=True)
    assert bundle_events(home) == [(bundle, "purchase") for bundle in bundles]
    assert summary.duplicates == 0
    text = "\n".join(describe(summary, ImportOptions(infer_bundles=True)))
    assert ("No bundle events resulted" in text) == (not bundles)


def test_inference_keeps_orders_apart(home):
    home.load("order_id,user_id,item_id\n1,ann,a\n2,ann,b\n", CONTENTS, infer_bundles=True)
    assert bundle_events(home) == []


@pytest.mark.parametrize(
    ("refund", "types"),
    [
        (order("a b", "refunded"), REFUNDED),
        (order("a b", "refund"), REFUNDED),
        (order("a", "refund"), BOUGHT),
    ],
)
def test_an_inferred_bundle_is_refunded_with_all_its_items(home, refund, types):
    home.load(order("a b"), CONTENTS, infer_bundles=True)
    home.load(refund, infer_bundles=True)
    assert bundle_events(home) == [("pair", type_) for type_ in types]
    assert set(home.events("order_id")) == {("1",)}
