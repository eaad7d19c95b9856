"""The promise of `shifts`, by simulation: few false alarms however the answers of a graph hang together."""

import random

import pytest

from explorer import find_shifts
from explorer.analysis.share_tests import Tally, unpaired_test
from tests.builders.records import case_of, open_files, record


def graphs(dice, sizes, share, alike):
    """Each graph has a leaning of its own, which makes two of its answers correlate by `alike`."""
    weight = 1 / alike - 1 if alike else 1e6
    leanings = (dice.betavariate(share * weight, (1 - share) * weight) for _ in sizes)
    return [
        [dice.random() < leaning for _ in range(size)] for leaning, size in zip(leanings, sizes, strict=True)
    ]


def claimed(before, after, alike, shares=(0.5, 0.5), runs=400):
    dice, claims = random.Random(1), 0
    for _ in range(runs):
        sides = (
            graphs(dice, sizes, share, alike) for sizes, share in zip((before, after), shares, strict=True)
        )
        claims += unpaired_test(*([Tally(sum(each), len(each)) for each in side] for side in sides))[0] < 0.05
    return claims / runs


@pytest.mark.parametrize("alike", [0, 0.1, 0.5, 0.95])
@pytest.mark.parametrize(
    ("before", "after", "share"),
    [
        ([10] * 20, [10] * 20, 0.5),
        ([30] * 3, [30] * 3, 0.5),
        ([1] * 40, [100, 2], 0.3),
        ([10] * 60, [10] * 4, 0.1),
    ],
)
def test_noise_is_rarely_called_a_shift(before, after, share, alike):
    assert claimed(before, after, alike, (share, share)) <= 0.05


@pytest.mark.parametrize(("alike", "shares"), [(0, (0.4, 0.6)), (0.5, (0.25, 0.75)), (0.95, (0.2, 0.8))])
def test_a_real_shift_is_still_found(alike, shares):
    assert claimed([10] * 20, [10] * 20, alike, shares) >= 0.8


def recording(dice, name, share):
    return [
        record(f"n{n}", "ab"[hit], question="Pay?", graph_id=f"{name}{number}", inputs={"of": name})
        for number, graph in enumerate(graphs(dice, [10] * 20, share, 0.6))
        for n, hit in enumerate(graph)
    ]


@pytest.mark.parametrize("second", ["x", "y"], ids=["the same graphs", "other graphs"])
def test_the_graph_is_the_unit(second):
    dice = random.Random(2)

    def rate(share, runs):
        sides = ((recording(dice, "x", 0.2), recording(dice, second, share)) for _ in range(runs))
        shifts = [find_shifts(case_of(*a), case_of(*b)).shifts[0] for a, b in sides]
        assert {(shift.paired, shift.units) for shift in shifts} == {(second == "x", (20, 20))}
        return sum(shift.real for shift in shifts) / runs

    assert rate(0.2, 100) <= 0.05 and rate(0.8, 20) >= 0.9


def test_one_run_a_side_shows_nothing_but_a_table_of_cases_does():
    rows = [(f"n{n}", "ab"[n >= 20], f"2026-03-0{1 + (n >= 20)}") for n in range(40)]
    runs = case_of(
        *(record(n, answer, question="Pay?", timestamp=day, graph_id=day) for n, answer, day in rows)
    )
    result = find_shifts(runs, at="2026-03-02")
    assert result.shifts[0].verdict == "too few to tell" and "too few" in result.caveats[0]
    table = "id,decision,date,question\n" + "".join(",".join([*row, "Pay?\n"]) for row in rows)
    result = find_shifts(open_files({"sheet.csv": table}), at="2026-03-02")
    assert result.shifts[0].real and "taken for independent" in result.caveats[0]
