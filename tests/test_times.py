from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.errors import ArgumentError
from explorer.times import format_time, names_a_day, parse_time


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-03-04", "2026-03-04T00:00:00Z"),
        ("2026-03", "2026-03-01T00:00:00Z"),
        ("2026-03-04 09:30", "2026-03-04T09:30:00Z"),
        ("2026-03-04T11:30:00.250+02:00", "2026-03-04T09:30:00.250Z"),
        ("2026/03/04 09:30:00 UTC", "2026-03-04T09:30:00Z"),
        ("4 March 2026", "2026-03-04T00:00:00Z"),
        ("Wed, 04 Mar 2026 11:30:00 GMT+2", "2026-03-04T09:30:00Z"),
        ("25/03/2026", "2026-03-25T00:00:00Z"),
        ("3/25/2026, 2:30 PM", "2026-03-25T14:30:00Z"),
        ("25.03.2026 14:30 +01:00", "2026-03-25T13:30:00Z"),
        ("1772616600250000000", "2026-03-04T09:30:00.250Z"),
        (1772616600250000, "2026-03-04T09:30:00.250Z"),
        (1772616600, "2026-03-04T09:30:00Z"),
        ("1772616600", "2026-03-04T09:30:00Z"),
        (1772616600250, "2026-03-04T09:30:00.250Z"),
    ],
)
def test_spellings(written, meant):
    assert format_time(parse_time(written)) == meant


@pytest.mark.parametrize(
    "written",
    [
        "",
        "not a date",
        "3 March",
        "2026",
        "2026-02-30",
        "2026-13-01",
        "03/04/2026",
        "4 March 2026 09:00 CST",
        "13/13/2026",
        46085.375,
        20260304,
        True,
        1e30,
        [1],
    ],
)
def test_nothing_is_guessed(written):
    with pytest.raises(ArgumentError):
        parse_time(written)


def test_a_day_is_told_from_its_midnight():
    assert names_a_day("3 March 2026")
    assert not names_a_day("2026-03-03 00:00")


@given(st.datetimes(timezones=st.just(UTC)))
def test_what_is_printed_reads_back(moment):
    assert parse_time(format_time(moment)) == moment
