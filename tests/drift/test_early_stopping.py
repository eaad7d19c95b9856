"""Stopping once the ranking is settled: fewer calls, the same top, and intervals that still hold."""

from collections import Counter

import pytest

from explorer.analysis.intervals import anytime, wilson
from tests.builders.fragile_models import simulated
from tests.conftest import DEMOS


def chance_of_ever_missing(interval, rate, most):
    """Exactly, over every sequence of answers, with a look after each."""
    inside = {0: 1.0}
    for runs in range(1, most + 1):
        reached = Counter()
        for hits, chance in inside.items():
            reached[hits] += chance * (1 - rate)
            reached[hits + 1] += chance * rate
        bounds = {hits: interval(hits, runs) for hits in reached}
        inside = {hits: reached[hits] for hits, (low, high) in bounds.items() if low <= rate <= high}
    return 1 - sum(inside.values())


@pytest.mark.parametrize("most", [1, 7, 20, 50])
def test_the_intervals_hold_however_often_they_are_looked_at(most):
    for percent in range(101):
        assert chance_of_ever_missing(lambda *share: anytime(*share, most), percent / 100, most) <= 0.05


def test_wilsons_would_not():
    assert chance_of_ever_missing(wilson, 0.3, 50) > 0.2


def test_an_interval_of_many_trials():
    assert anytime(1, 9_999, 10_000) == pytest.approx((0, 0.0013), abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "seeds", "share"),
    [("ablation", 20, 0.6), ("sweep of calls", 20, 0.65), ("sweep of records", 50, 1)],
)
def test_simulated_cases_get_the_same_top_in_fewer_calls(kind, seeds, share):
    pairs = list(simulated(kind, 30, seeds))
    assert sum(pair.early.calls for pair in pairs) < share * sum(pair.full.calls for pair in pairs)
    assert sum(pair.early.top == pair.full.top for pair in pairs) >= 27
    assert sum(pair.early.names_a_false_cause for pair in pairs) <= 1
    assert sum(pair.early.missed for pair in pairs) <= 0.05 * sum(pair.early.intervals for pair in pairs)


def test_a_sweep_that_settled_is_finished_and_not_stopped(run):
    words = "sweep", DEMOS / "loan" / "monday.jsonl", "--seeds", 200, "--outcome", "verdict"
    full = run(*words, "--json").json
    early = run(*words, "--stop-early", "--json")
    assert (early.status, early.json["stopped"], early.json["stop_early"]) == (0, False, True)
    assert early.json["provider_calls"] < full["provider_calls"] / 2
    assert "mostly through income" in early.json["graphs"][0]["summary"]
    assert "of 200 seeds (enough for the ranking)" in run(*words, "--stop-early").out
