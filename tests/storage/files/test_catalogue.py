import pytest

from storage import catalogue
from storage.errors import InputError

BOTH = "bundle_id,title\na,A\nb,B\n"
ONLY_A = "bundle_id,title\na,A\n"


def test_a_row_replaces_only_the_fields_that_its_file_has_columns_for(any_home):
    any_home.load("bundle_id,title,price,tags,items\nb,Box,5,x|y,i|j\n")
    any_home.load('bundle_id;price;tags\nb;"1.234,50 €";\n')
    fields = any_home.products("bundle")["b"].fields
    assert [fields[n] for n in ("title", "price", "tags", "items")] == [
        "Box",
        1234.5,
        [],
        ["i", "j"],
    ]


def test_a_key_that_a_json_object_lacks_is_left_as_it_is(home):
    home.load(BOTH)
    home.load('{"bundle_id": "a", "price": 1}\n{"bundle_id": "b", "title": null}', suffix=".jsonl")
    assert home.field("bundle", "title") == {"a": "A", "b": None}


def test_text_that_looks_the_same_is_stored_the_same(home):
    home.load("item_id,title\ni,Cafe\u0301\xa0noir\n")
    assert home.field("item", "title") == {"i": "Café noir"}


def test_contents_replace_those_of_the_named_bundles(home):
    home.load("bundle_id,item_id\na,1\nb,2\na,3\na,1\n")
    home.load("bundle_id,item_id\nb,4\n")
    assert home.field("bundle", "items") == {"a": ["1", "3"], "b": ["4"]}


def test_a_product_row_is_a_bundle_if_any_file_gives_it_items(home):
    home.load("product_id,title\nb,Box\ni,Mug\n", "bundle_id,item_id\nb,i\n")
    assert (home.field("bundle", "title"), home.field("item", "title")) == (
        {"b": "Box"},
        {"i": "Mug"},
    )


def test_variants_share_their_groups_fields_but_not_its_stock(home):
    home.load(
        "group,item_id,title,available,stock\ng,s,Tee,active,0\ng,m,,,3\ng,,,,\nh,x,Cap,draft,9\n"
    )
    assert home.field("item", "title") == {"s": "Tee", "m": "Tee", "x": "Cap"}
    assert home.field("item", "available") == {"s": False, "m": True, "x": False}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,-1,", "Price: .*greater than"),
        ("b,1e999,", "Price: "),
        ("b,1,maybe", "available 'maybe'"),
    ],
)
def test_a_bad_value_is_named_by_its_column(home, row, message):
    with pytest.raises(InputError, match=f"line 2: {message}"):
        home.load(f"bundle_id,Price,available\n{row}\n")


def test_sync_hides_what_is_left_out_until_a_file_lists_it_again(any_home):
    any_home.load(BOTH, "item_id,title\ni,Mug\n")
    summary = any_home.load(ONLY_A, "user_id,bundle_id\nann,old\n", sync=True)
    assert summary.hidden == {"bundle": 2}
    assert any_home.field("bundle", "available") == {"a": True, "b": False, "old": False}
    assert any_home.field("item", "available") == {"i": True}
    any_home.load(BOTH)
    assert any_home.field("bundle", "available") == {"a": True, "b": True, "old": False}


def test_a_file_does_not_unhide_what_somebody_hid(home):
    home.load(BOTH)
    home.load(ONLY_A, sync=True)
    home.load(BOTH, sync=True)
    home.change(catalogue.patch, "bundle", {"b": {"available": False}})
    home.load(ONLY_A, sync=True)
    home.load(BOTH, sync=True)
    assert home.field("bundle", "available") == {"a": True, "b": False}


@pytest.mark.parametrize("text", ["bundle_id,price\n", "bundle_id,price\na,1\nb,free\n"])
def test_sync_refuses_an_empty_or_partly_rejected_file(home, tmp_path, text):
    home.load(BOTH)
    with pytest.raises(InputError, match="--sync"):
        home.load(text, sync=True, rejects=tmp_path / "rejects.csv")
    assert home.field("bundle", "available") == {"a": True, "b": True}
