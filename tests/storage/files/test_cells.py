from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from storage.files.cells.amounts import amount_reader
from storage.files.cells.dates import Instants
from storage.files.cells.lists import read_list
from storage.files.options import ImportOptions


def instants(*column, **options):
    read = Instants(lambda: column, ImportOptions(**options)).read_all(column)
    return [f"{datetime.fromtimestamp(instant / 1000, UTC):%Y-%m-%d %H:%M}" for instant in read]


def amounts(*column, decimal=None):
    return list(map(amount_reader(lambda: column, decimal), column))


@pytest.mark.parametrize(
    "text",
    [
        "1710513000",
        "1710513000000",
        "202403151430",
        "20240315143000",
        "2024-03-15T14:30:00Z",
        "2024-03-15 10:30:00 -0400",
        "2024-03-15 14:30:00 UTC",
        "2024/3/15 14:30",
        "15.03.2024 14:30",
        "3/15/2024 2:30 PM",
        "3/15/24 2:30:00\u202fp.m.",
        "15-Mar-24 14:30",
        "March 15th, 2024 at 2:30pm",
        "Fri, 15 Mar 2024 15:30:00 +0100",
    ],
)
def test_spellings_of_one_instant(text):
    assert instants(text) == ["2024-03-15 14:30"]


def test_the_zone_applies_only_where_no_offset_does():
    column = ["2024-01-15 12:00", "15/07/2024 12:00 am", "2024-07-15 12:00Z"]
    expected = ["2024-01-15 11:00", "2024-07-14 22:00", "2024-07-15 12:00"]
    assert instants(*column, timezone=ZoneInfo("Europe/Paris")) == expected


def test_the_order_of_a_date_is_settled_by_its_column_or_by_the_option():
    assert instants("05/10/2020", "13/10/2020")[0] == "2020-10-05 00:00"
    assert instants("05/10/2020", "10/13/2020")[0] == "2020-05-10 00:00"
    assert instants("05/10/2020", "5 Oct 2020", date_order="mdy") == [
        "2020-05-10 00:00",
        "2020-10-05 00:00",
    ]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["05/10/2020"], "ambiguous.*--date-order dmy or --date-order mdy"),
        (["05/10/2020", "13/10/2020", "10/13/2020"], "ambiguous"),
        (["24/01/31"], "ambiguous"),
        (["45366.5"], "spreadsheet's day number"),
        (["31/02/2024"], "not a date"),
        (["15/03/2024 10:00 EST"], "not a date"),
        (["1969-12-31"], "between the years"),
    ],
)
def test_a_doubtful_date_is_refused(column, message):
    with pytest.raises(ValueError, match=message):
        instants(*column)


@pytest.mark.parametrize(
    "text",
    ["1234.5", "1234,50", "$1,234.50", "1.234,5 €", "1\xa0234,5", "CHF 1'234.50", "1.2345E+03"],
)
def test_spellings_of_one_amount(text):
    assert amounts(text) == [1234.5]


def test_a_decimal_mark_is_settled_by_its_column_or_by_the_option():
    assert amounts("1,234", "2,5") == [1.234, 2.5]
    assert amounts("1,234", "2.5") == [1234, 2.5]
    assert amounts("1.234", decimal=",") == [1234]
    assert amounts("1.200E+03") == [1200]
    with pytest.raises(ValueError, match=r"ambiguous.*--decimal"):
        amounts("1,234", "7")


@pytest.mark.parametrize("text", ["NaN", "inf", "about 12", "1,2,3", "12k"])
def test_what_is_no_amount_is_refused(text):
    with pytest.raises(ValueError, match="not a number"):
        amounts(text)


@pytest.mark.parametrize(
    "text", ["a|7", "a, 7,", "a; 7", '["a", 7]', '{"1": {"product_id": "a"}, "2": {"id": 7}}']
)
def test_spellings_of_one_list(text):
    assert read_list(text) == ["a", "7"]
