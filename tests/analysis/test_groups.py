"""Rates by group, like cases and samples."""

from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from scipy.stats.contingency import relative_risk

from explorer import ExplorerError, alike, load, rates, sample
from explorer.analysis.like_cases import nearest
from explorer.analysis.samples import error_rate
from explorer.model import Ref
from tests.builders.tables import csv, table


def made(**counts):
    """As `group_stratum=(yes, no)`."""
    rows = [
        [*name.split("_"), answer]
        for name, (yes, no) in counts.items()
        for answer in ["yes"] * yes + ["no"] * no
    ]
    return table(csv(pd.DataFrame(rows, columns=["group", "kind", "c"])), choice="c")


def test_rates_and_ratios_agree_with_scipy():
    big, other, tiny, empty = rates(
        made(a_x=(30, 70), b_x=(20, 20), c_x=(3, 0), _x=(1, 1)), "group", "yes"
    ).groups
    assert other.interval == pytest.approx(binomtest(20, 40).proportion_ci(method="wilson"))
    risk = relative_risk(20, 40, 30, 100)
    assert (other.ratio, *other.ratio_interval) == pytest.approx(
        (risk.relative_risk, *risk.confidence_interval())
    )
    assert (big.ratio, tiny.small, empty.value) == (1, True, None)


def test_a_small_group_is_never_the_reference():
    with pytest.raises(ExplorerError, match="too few"):
        rates(made(a_x=(30, 70), b_x=(2, 0)), "group", "yes", reference="b")
    assert {group.ratio for group in rates(made(a_x=(3, 7), b_x=(2, 0)), "group", "yes").groups} == {None}


def test_holding_a_column_fixed_can_reverse_a_gap(corpus):
    case = load(
        corpus / "tables/ofsted_inspections.csv",
        columns={"choice": "Overall effectiveness", "ignore": "Sector"},
    )

    def shares(groups):
        return [
            round(100 * g.rate, 1) for name in ("Voluntary", "Private") for g in groups if g.value == name
        ]

    found = rates(case, "Sector", "Good", within="Event type")
    filtered = rates(case, "Sector", "Good", where='inputs["Event type"] == "Full inspection"')
    assert (shares(found.groups), shares(found.strata[0].groups), shares(filtered.groups)) == (
        [49.5, 47.1],
        *[[57.4, 60.4]] * 2,
    )
    assert "'Voluntary' reverses" in found.warnings[0]


def test_bands_and_periods():
    case = table(csv())
    assert [(g.value, g.count) for g in rates(case, "amount", "approve", band=5000).groups] == [
        ("0 to under 5,000", 1),
        ("5,000 to under 10,000", 3),
    ]
    assert [(g.value, g.chosen) for g in rates(case, "time", "deny", period="quarter").groups] == [
        ("2026-Q1", 1),
        ("2026-Q2", 0),
    ]


def test_like_cases_and_neighbours():
    case = table(csv())
    (group,) = alike(case).groups
    assert (group.decisions, group.choices, group.values["Amount"]) == (
        ["008", "009"],
        {"approve": 1, "deny": 1},
        6000,
    )
    assert len(alike(case, ["Urgent"]).groups[0].decisions) == 3
    sizes = table("n,c\n100,a\n9,a\n1000,b\n99,b\n", choice="c")
    assert [each.differences["n"][1] for each in nearest(sizes, Ref("claims", "row 1"))] == [99, 9, 1000]
    assert [each.ref.node for each in nearest(case, Ref("claims", "008"))] == ["007"]


def test_a_draw_is_pinned_and_even():
    case = made(a_x=(5, 5))
    assert [each.id for each in sample(case, 3, 1).decisions] == ["row 9", "row 8", "row 5"]
    drawn = Counter(each.id for seed in range(600) for each in sample(case, 3, seed).decisions)
    assert len(drawn) == 10 and all(140 < times < 220 for times in drawn.values())


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 60), min_size=1, max_size=5), st.integers(5, 90))
def test_strata_get_their_share_and_at_least_one(sizes, places):
    drawn = sample(made(**{f"g{n}_x": (size, 0) for n, size in enumerate(sizes)}), places, 7, by="group")
    assert len({each.id for each in drawn.decisions}) == min(places, sum(sizes))
    for layer in drawn.strata:
        assert 1 <= layer.drawn <= min(layer.population, places * layer.population / sum(sizes) + 1)


def test_an_error_rate_is_weighted_by_stratum():
    drawn = sample(made(a_x=(990, 0), b_x=(10, 0)), 10, 1, by="group")
    found = error_rate(drawn, {Ref(each.graph, each.id): each.stratum == "b" for each in drawn.decisions})
    assert (found.errors, found.judged, found.rate) == (1, 10, pytest.approx(0.01))
