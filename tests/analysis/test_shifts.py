import random

import pytest

from explorer import find_shifts
from explorer.analysis.intervals import difference
from explorer.errors import ArgumentError
from tests.builders.records import case_of, record


def recording(seed, day, size=60, planted=None, **more):
    dice = random.Random(seed)
    return [
        record(
            node,
            dice.choices("abc", (1, 1, 12) if node == planted else (5, 3, 2))[0],
            graph_id=f"{day}-{number}",
            timestamp=f"2026-03-{day}",
            inputs={"n": number},
            **more,
        )
        for number in range(size)
        for node in "pqrs"
    ]


@pytest.mark.parametrize("by_date", [True, False])
def test_a_planted_shift_ranks_first_with_its_cause(by_date):
    before = recording(1, 16, provider_fingerprint={"model": "small", "prompt": "p"})
    after = recording(
        2, 17, planted="r", provider="other", provider_fingerprint={"model": "large", "prompt": "p"}
    )
    result = (
        find_shifts(case_of(*before, *after), at="2026-03-17")
        if by_date
        else find_shifts(case_of(*before), case_of(*after))
    )
    first = result.shifts[0]
    assert (first.question, first.from_answer, first.to_answer, first.paired) == (
        "Question r?",
        "a",
        "c",
        not by_date,
    )
    assert [shift.real for shift in result.shifts] == [True, False, False, False]
    assert 0 < first.interval[0] < first.change < first.interval[1]
    assert first.provider_changes == ["provider: judge → other", "fingerprint: model: small → large"]


def test_noise_is_rarely_called_a_shift():
    cases = (case_of(*recording(2 * n, 16, 30), *recording(2 * n + 1, 17, 30)) for n in range(60))
    assert sum(any(shift.real for shift in find_shifts(case, at="2026-03-17").shifts) for case in cases) <= 3


def test_a_small_one_way_change_shows_when_the_same_cases_are_decided_twice():
    before = [record("x", "ab"[n % 2], graph_id=str(n)) for n in range(400)]
    after = [row | {"decision": "b"} if n < 24 else row for n, row in enumerate(before)]
    assert find_shifts(case_of(*before), case_of(*after)).shifts[0].real


def test_what_cannot_be_tested_is_counted():
    case = case_of(record("old", timestamp="2026-01-01"), record("new"), record("undated", timestamp=None))
    result = find_shifts(case, at="2026-02-01")
    assert (result.only_before, result.only_after, result.undated) == (
        ["Question old?"],
        ["Question new?"],
        1,
    )
    with pytest.raises(ArgumentError, match="no decision is dated from then on"):
        find_shifts(case, at="2027-01-01")


def test_the_interval_of_a_difference_for_a_textbook_example():
    assert difference(48, 80, 56, 70) == pytest.approx((0.0524, 0.3339), abs=1e-4)
