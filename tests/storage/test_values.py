from zoneinfo import ZoneInfo

import pytest

from storage.values import parse_id, parse_instant

NOON = 1_601_899_200_000  # 2020-10-05 12:00 UTC


@pytest.mark.parametrize(
    "value",
    [
        "2020-10-05T14:00:00+02:00",
        "2020-10-05 12:00Z",
        NOON,
        NOON // 1000,
        "1601899200.0",
        f"{NOON}",
    ],
)
def test_one_instant_in_many_forms(value):
    assert parse_instant(value) == NOON


def test_the_zone_applies_only_without_an_offset():
    berlin = ZoneInfo("Europe/Berlin")
    assert parse_instant("2020-10-05 14:00", berlin) == NOON
    assert parse_instant("2020-10-05 12:00Z", berlin) == NOON


def test_eight_digits_are_a_date():
    assert parse_instant("20201005") == NOON - 12 * 3_600_000


@pytest.mark.parametrize("value", ["05/10/2020", float("nan"), -1, 1e30, 10**400, True, [], ""])
def test_what_is_not_an_instant_is_refused(value):
    with pytest.raises(ValueError, match=r"ISO 8601|between the years"):
        parse_instant(value)


def test_ids_are_kept_exactly():
    assert [parse_id(value) for value in ("007", 7, " a ", "x" * 256)] == [
        "007",
        "7",
        " a ",
        "x" * 256,
    ]


@pytest.mark.parametrize("value", ["", "x" * 257, "a\0b", "\ud800", 1.0, True, None])
def test_what_is_not_an_id_is_refused(value):
    with pytest.raises(ValueError, match="must"):
        parse_id(value)
