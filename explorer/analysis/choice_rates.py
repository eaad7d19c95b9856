"""How often one choice was made in each group. A gap is a lead for a reviewer, and proves no bias."""

import math
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.model import Case
from explorer.model.columns import Coded
from explorer.phrases import listing
from explorer.statements import Statement, stated
from .conditions import rows_where
from .fields import Fields, fields_of
from .intervals import Interval, pooled_ratio, wilson
from .spellings import reading_warnings, spelled_alike, spelling_among

SMALL = 30
NO_PROOF = (
    "These are leads for a reviewer. They prove no bias: the groups may differ in ways that the file does "
    "not show."
)
PERIODS: dict[str, Callable[[datetime], str]] = {
    "day": lambda time: f"{time:%Y-%m-%d}",
    "week": lambda time: f"{time:%G-W%V}",
    "month": lambda time: f"{time:%Y-%m}",
    "quarter": lambda time: f"{time.year}-Q{(time.month + 2) // 3}",
    "year": lambda time: str(time.year),
}


class GroupRate(Struct, frozen=True):
    value: str | None
    count: int
    chosen: int
    rate: float
    interval: Interval
    ratio: float | None
    ratio_interval: Interval | None
    small: bool
    pooled_ratio: float | None = None
    """With the other column held fixed."""
    pooled_interval: Interval | None = None


class Stratum(Struct, frozen=True):
    value: str | None
    groups: list[GroupRate]


class Rates(Struct, frozen=True):
    by: str
    choice: str
    within: str | None
    reference: str | None
    groups: list[GroupRate]
    strata: list[Stratum]
    warnings: list[Statement]
    basis: str = "inferred"


def rates(
    case: Case,
    by: str,
    choice: str,
    *,
    where: str | None = None,
    within: str | None = None,
    reference: str | None = None,
    band: float | None = None,
    period: str | None = None,
) -> Rates:
    """The rate of a choice for each value of a field, `band` of its numbers or `period` of its dates."""
    fields, warnings, choice = fields_of(case), list[Statement](), str(choice)
    rows = rows_where(fields, where, warnings)
    by, groups = _grouped(fields, by, band, period)
    within, layers = fields.resolve(within) if within else (None, None)
    groups = spelled_alike(by, groups, warnings)
    layers = spelled_alike(within, layers, warnings) if within and layers else None
    answers = spelled_alike("choice", fields.column("field", "choice"), warnings)
    choice = spelling_among(choice, answers.values)
    if choice not in answers.values:
        known = listing((repr(value) for value in answers.values if value is not None), 30)
        raise ArgumentError(f"No decision has the choice {choice!r}. The choices are: {known}.")
    width, depth = len(groups.values), len(layers.values) if layers else 1
    if width * depth > LIMITS.groups:
        raise ArgumentError(
            f"That makes over {LIMITS.groups:,} groups. Use bands or periods, or another field."
        )
    key = groups.codes if layers is None else layers.codes.astype(np.int32) * width + groups.codes
    made = answers.codes == answers.values.index(choice)
    if None in answers.values and (unanswered := answers.codes == answers.values.index(None)).any():
        rows = np.flatnonzero(~unanswered) if rows is None else rows[~unanswered[rows]]
        warnings.append(stated("left_out_unanswered", number=int(unanswered.sum())))
    key, made = (key, made) if rows is None else (key[rows], made[rows])
    counts = np.bincount(key.astype(np.int32, copy=False) * 2 + made, minlength=2 * width * depth)
    cells = counts.reshape(depth, width, 2)
    chosen, sizes = cells[:, :, 1], cells.sum(axis=2)

    totals = sizes.sum(axis=0).tolist()
    order = np.flatnonzero(totals).tolist() if band or period else _largest_first(groups, totals)
    base = _reference(groups, totals, order, reference, warnings)
    overall = _rates(groups, order, chosen.sum(axis=0).tolist(), totals, base)
    strata = []
    if layers is not None:
        for layer in _largest_first(layers, sizes.sum(axis=1).tolist()):
            own = _rates(groups, order, chosen[layer].tolist(), sizes[layer].tolist(), base)
            strata.append(Stratum(layers.values[layer], own))
        for place, code in enumerate(order if base is not None else ()):
            tables = np.stack([chosen[:, code], sizes[:, code], chosen[:, base], sizes[:, base]], 1).tolist()
            pooled, interval = pooled_ratio(tables)
            group = overall[place] = replace(overall[place], pooled_ratio=pooled, pooled_interval=interval)
            if pooled and group.ratio and (pooled - 1) * (group.ratio - 1) < -1e-12 and not group.small:
                warnings.append(
                    stated("gap_reverses", within=within, group=group.value, ratio=group.ratio, pooled=pooled)
                )
    warnings += reading_warnings(case, (by, within))
    return Rates(by, choice, within, None if base is None else groups.values[base], overall, strata, warnings)


def _largest_first(column: Coded, sizes: list[int]) -> list[int]:
    """The codes of the values that occur."""
    return sorted(np.flatnonzero(sizes).tolist(), key=lambda code: (-sizes[code], column.values[code] or ""))


def _grouped(fields: Fields, by: str, band: float | None, period: str | None) -> tuple[str, Coded]:
    if band is None and period is None:
        return fields.resolve(by)
    is_bad_band = band is not None and not 0 < band < math.inf
    if is_bad_band or (period and period not in PERIODS) or (band and period):
        raise ArgumentError(f"Give either a band wider than 0, or a period: {', '.join(PERIODS)}.")
    name, (codes, values) = fields.resolve(by, as_written=False)

    def place(value: Any) -> tuple[int, Any, str | None]:
        """What it is sorted by, and its label."""
        value = float(value) if type(value) is Decimal else value
        if band and type(value) in (int, float) and math.isfinite(value / band):
            low = math.floor(round(value / band, 9)) * band
            return 0, low, f"{low:,.12g} to under {low + band:,.12g}"
        if period and isinstance(value, datetime):
            return 0, PERIODS[period](value), PERIODS[period](value)
        return (2, 0, None) if value is None else (1, 0, "(no number)" if band else "(no date)")

    places = list(map(place, values))
    if all(rank for rank, _, _ in places):
        raise ArgumentError(
            f"{name!r} holds no {'numbers' if band else 'dates'}. Pick another field, or group by its values."
        )
    labels = {each: number for number, each in enumerate(sorted(set(places), key=lambda each: each[:2]))}
    return name, Coded(
        np.array([labels[each] for each in places], np.int32)[codes], [label for _, _, label in labels]
    )


def _reference(
    groups: Coded, sizes: list[int], order: list[int], given: str | None, warnings: list[Statement]
) -> int | None:
    named = {groups.values[code]: code for code in order if groups.values[code] is not None}
    given = given and spelling_among(given, named)
    if given is not None and given not in named:
        raise ArgumentError(f"There is no group {given!r}. The groups are: {listing(map(repr, named), 30)}.")
    code = named[given] if given is not None else max(named.values(), key=sizes.__getitem__, default=None)
    if code is not None and sizes[code] >= SMALL:
        return code
    if given is not None:
        raise ArgumentError(
            f"The group {given!r} has fewer than {SMALL} decisions, too few for a reference. Pick a larger "
            "one."
        )
    warnings.append(stated("no_reference_group", least=SMALL))
    return None


def _rates(
    groups: Coded, order: list[int], chosen: list[int], sizes: list[int], base: int | None
) -> list[GroupRate]:
    found = []
    for code in (code for code in order if sizes[code]):
        hits, size = chosen[code], sizes[code]
        ratio, interval = None, None
        if base is not None and sizes[base] >= SMALL:
            ratio, interval = pooled_ratio([(hits, size, chosen[base], sizes[base])])
        found.append(
            GroupRate(
                groups.values[code],
                size,
                hits,
                hits / size,
                wilson(hits, size),
                ratio,
                None if code == base else interval,
                size < SMALL,
            )
        )
    return found


def rate_rows(result: Rates) -> tuple[list[str], list[list[str]]]:
    """Headings and rows, as the terminal, the page and the report show them."""

    def ratio(value: float | None, interval: Interval | None) -> str:
        if value is None:
            return ""
        return f"{value:.2f} ({interval[0]:.2f} to {interval[1]:.2f})" if interval else f"{value:.2f}"

    def row(group: GroupRate) -> list[str]:
        name = group.value or "(empty)"
        if group.small:
            name += " (small)"
        elif group.value is not None and group.value == result.reference:
            name += " (reference)"
        rate = f"{group.rate:.1%} ({group.interval[0]:.1%} to {group.interval[1]:.1%})"
        return [name, f"{group.chosen:,} of {group.count:,}", rate, ratio(group.ratio, group.ratio_interval)]

    headings = [result.by, f"Chose {result.choice}", "Rate (95%)", "Ratio (95%)"]
    if result.within is None:
        return headings, list(map(row, result.groups))
    rows = [
        ["All", *row(g), ratio(g.pooled_ratio, None if g.value == result.reference else g.pooled_interval)]
        for g in result.groups
    ]
    rows += ([layer.value or "(empty)", *row(group), ""] for layer in result.strata for group in layer.groups)
    return [result.within, *headings, "Pooled ratio (95%)"], rows
