import sys
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest

from storage import tables
from storage.errors import InputError

CLEAN = "user_id,bundle_id,timestamp\nzoë,b1,1700000000\nbob,b2,1700000060\n"
EVENTS = [("bob", "b2", 1_700_000_060_000), ("zoë", "b1", 1_700_000_000_000)]
ODD_IDS = ["007", "7", "NA", "null", "1e5", "99999999999999999999"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 1).rstrip(),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("\nbob", "\n\ufeffuser_id,bundle_id,timestamp\nbob"),
        CLEAN.replace("user_id,bundle_id", "User ID,bundleId"),
        "Orders, March\n\nsep=;\n" + CLEAN.replace(",", ";"),
        'note,timestamp,bundle,user\n"a\nb, ""c""",1700000000000,b1,zoë\n'
        ",2023-11-14T23:14:20+01,b2,bob",
    ],
)
def test_every_way_to_save_a_file_gives_the_same_events_once(home, text):
    home.load(text)
    assert home.events("user_id", "target", "timestamp") == EVENTS
    assert home.load(CLEAN).accepted == 0


def test_ids_that_look_like_numbers_or_gaps_are_kept_late_in_a_file(home):
    numbers = "".join(f"{number},1\n" for number in range(100, 2600))
    home.load("user_id,bundle_id\n" + numbers + "".join(f"{id_},{id_}\n" for id_ in ODD_IDS))
    assert set(home.products("bundle")) == {"1", *ODD_IDS}
    assert {(id_, id_) for id_ in ODD_IDS} < set(home.events("user_id", "target"))


def test_tsv_may_be_quoted_or_not(home):
    home.load('item\tname\n1\t"Bye" Planet\n2\t"a\tb ""c"""\n3\t12" Vinyl\n', suffix=".tsv")
    assert home.field("item", "title") == {"1": '"Bye" Planet', "2": 'a\tb "c"', "3": '12" Vinyl'}


def test_another_encoding_is_refused_at_its_line_and_read_when_named(home):
    text = "user_id,bundle_id\n" + "a,b\n" * 5000 + "zoë,b\n"
    with pytest.raises(InputError, match=r"line 5002: the text is not utf-8.*--encoding"):
        home.load(text.encode("cp1252"))
    home.load(CLEAN.encode("utf-16"), encoding="utf-16")
    assert home.events("user_id", "target", "timestamp") == EVENTS


def test_json_lines_keep_ids_exactly_and_may_differ_in_keys(home):
    home.load(
        '{"user_id": 99999999999999999999, "bundle_id": " a "}\n\n'
        '{"session_id": "s", "item_id": 7, "type": "view", "user_id": null}\n',
        suffix=".jsonl",
    )
    assert home.events("user_id", "session_id", "kind", "target", "type") == [
        ("99999999999999999999", None, "bundle", " a ", "purchase"),
        (None, "s", "item", "7", "view"),
    ]


def test_parquet_columns_of_any_type_are_read(home):
    times = [datetime.fromtimestamp(seconds, UTC) for seconds in (1700000000, 1700000060)]
    events = {"user_id": [1e10, None], "order_id": [1, 2], "bundle": ["b", "b"], "timestamp": times}
    bundles = {"bundle_id": ["b"], "items": [[1, 2]], "price": [1.234], "available": [False]}
    home.folder.mkdir()
    for name, columns in {"events": events, "bundles": bundles}.items():
        pyarrow.parquet.write_table(pyarrow.table(columns), home.folder / f"{name}.parquet")
    home.load_paths(home.folder)
    assert home.events("user_id", "order_id", "timestamp") == [
        ("10000000000", "1", 1_700_000_000_000),
        (None, "2", 1_700_000_060_000),
    ]
    fields = home.products("bundle")["b"].fields
    assert (fields["items"], fields["price"], fields["available"]) == (["1", "2"], 1.234, False)


def test_parquet_without_pyarrow_says_what_to_install(home, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match=r"hyperbundle\[parquet\]"):
        home.load("", suffix=".parquet")


def test_a_research_folder_gives_its_training_split_only(any_home):
    for name, text in {
        "user_bundle_train": "0\t1\n",
        "user_bundle_tune": "0\t2\n",
        "user_bundle_test": "0\t3\n",
        "user_item": "0\t1\n",
        "bundle_item": "1\t5\n1\t6\n",
    }.items():
        any_home.write(f"{name}.txt", text)
    any_home.load_paths(any_home.folder)
    assert any_home.settled() == [("bundle", "1", "purchase"), ("item", "1", "purchase")]
    assert any_home.field("bundle", "items") == {"1": ["5", "6"]}


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        (".csv", "", "is empty"),
        (".csv", "1,2\n3,4\n", "no column is bundle_id"),
        (".csv", "Buyer,bundle_id\na,b\n", "'Buyer', 'bundle_id'.*--column user_id="),
        (".csv", "Buyer,bundle_id,price,date\na,b,1,2024-01-01\n", "need a user_id"),
        (".csv", "Buyer,bundle_id,price\na,b,1\nc,b,1\n", "line 3: .*map their user_id"),
        (".csv", "user_id,User ID,bundle_id\na,b,c\n", "two columns"),
        (".csv", CLEAN + "a,b,1700000000,x\n", "line 4: the header has 3 fields.* has 4"),
        (".csv", CLEAN + "a,b", "line 4: the header has 3 fields.* has 2"),
        (".csv", CLEAN + 'a,"b,1\nc,d,2\n', "line 4: a quote opens"),
        (".csv", CLEAN + 'a,"b"c,1\n', "line 4: a quote is misplaced"),
        (".csv", CLEAN + "a,b,soon\nshort\n", "line 4: timestamp 'soon' is not a date"),
        (".csv", CLEAN + "a\0,b,\n", "line 4: user_id must not contain a NUL"),
        (".csv", CLEAN + f"a,{'b' * 257},\n", "line 4: bundle_id must have 1 to 256"),
        (".csv", CLEAN + ",b,\n", "line 4: the row has no user_id"),
        (".csv", CLEAN + "a,,\n", "line 4: the row has no bundle_id"),
        (".csv", "user_id,bundle_id,item_id\na,b,c\n", "line 2: .*only one of"),
        (".csv", "bundle_id,price\nb,1\nTotal,1\n", "line 3: .*totals"),
        pytest.param(".csv", CLEAN + "x" * 4_000_000, "line 4: a line must have", id="long"),
        (".jsonl", '[{"user_id": "a"}]', "not JSON Lines"),
        (".jsonl", '{"user_id": "\\ud800", "item_id": 1}', "line 1: user_id .*surrogate"),
        pytest.param(".jsonl", '{"item":1}\n' + "[" * 10_000, "line 2: .*too deeply", id="deep"),
        (".parquet", "text", "cannot be read as Parquet"),
        (".xlsx", "PK", "save it as CSV"),
    ],
)
def test_a_bad_file_is_explained_and_nothing_is_stored_from_any_file(home, suffix, text, message):
    good = [home.write("good.csv", CLEAN), home.write("titles.csv", "item_id,title\ni,Mug\n")]
    before = home.state()
    with pytest.raises(InputError, match=f"bad{suffix}.*{message}"):
        home.load_paths(*good, home.write("bad" + suffix, text))
    assert home.state() == before
    assert not home.rows(tables.imports)


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        (("user", "user_id"), "'user' is not one of"),
        (("type", "Knd"), "no file has a column 'Knd'"),
    ],
)
def test_a_misspelt_mapping_is_refused(home, mapping, message):
    with pytest.raises(InputError, match=message):
        home.load(CLEAN, columns=[mapping])


def test_a_mapping_overrides_a_columns_usual_meaning(home):
    columns = [("user_id", "Buyer"), ("item_id", "product_id"), ("type", "")]
    home.load("buyer,user_id,product_id,type\nann,9,p,digital\n", columns=columns)
    assert home.events("user_id", "kind", "type") == [("ann", "item", "purchase")]
