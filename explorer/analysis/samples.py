"""A sample that anyone can draw again, and the error rate that verdicts on it give.

A draw is SHA-256 over the seed, the stratum and a counter, so it depends on no library and no machine.
"""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.model import Case, Ref
from explorer.phrases import count
from explorer.statements import Statement, joined, stated
from .conditions import rows_where
from .fields import fields_of
from .intervals import Interval, wilson


class Drawn(Struct, frozen=True):
    graph: str
    id: str
    stratum: str | None = None


class Layer(Struct, frozen=True):
    value: str | None
    population: int
    drawn: int


class Sample(Struct, frozen=True):
    population: int
    seed: int
    by: str | None
    where: str | None
    strata: tuple[Layer, ...]
    decisions: tuple[Drawn, ...]
    warnings: tuple[str, ...] = ()
    """As the reviewer read them. A ledger's hash covers these words."""

    @property
    def method(self) -> str:
        how = "at random"
        if self.by:
            how = f"stratified by {self.by}, in proportion and with at least one from each"
        among = f" where {self.where}" if self.where else ""
        return (
            f"{len(self.decisions):,} of {count(self.population, 'decision')}{among}, {how}, with the seed "
            f"{self.seed}."
        )


def sample(case: Case, n: int, seed: int, *, by: str | None = None, where: str | None = None) -> Sample:
    """Draw `n` decisions without replacement. With `by`, each of its values gets its share of the places."""
    if n < 1:
        raise ArgumentError("A sample needs at least one decision.")
    fields, warnings = fields_of(case), list[Statement]()
    rows = rows_where(fields, where, warnings)
    if not (population := fields.size if rows is None else len(rows)):
        raise ArgumentError("There is no decision to draw from. Check the filter.")
    if n > population:
        warnings.append(stated("sample_is_all", number=population))
    sizes: dict[str | None, int] = {None: population}
    if by:
        by, (codes, values) = fields.resolve(by)
        codes = codes if rows is None else codes[rows]
        counted = zip(values, np.bincount(codes, minlength=len(values)).tolist(), strict=True)
        sizes = dict(
            sorted(((value, size) for value, size in counted if size), key=lambda each: each[0] or "")
        )
    if len(sizes) > n:
        raise ArgumentError(
            f"{by!r} has {len(sizes):,} values, and each needs a place. Draw at least that many, or pick "
            "another field."
        )
    shares = _shares(list(sizes.values()), min(n, population))
    picked: list[int] = []
    strata: list[str | None] = []
    layers = []
    for (value, size), places in zip(sizes.items(), shares, strict=True):
        own = _draw(places, size, f"{seed}\n{value or ''}")
        picked += np.flatnonzero(codes == values.index(value))[own].tolist() if by else own
        strata += [value] * places
        layers.append(Layer(value, size, places))
    refs = fields.refs(picked if rows is None else rows[picked])
    drawn = tuple(Drawn(*ref, value) for ref, value in zip(refs, strata, strict=True))
    words = tuple(map(str, warnings))
    return Sample(population, seed, by or None, where or None, tuple(layers), drawn, words)


def _shares(sizes: Sequence[int], places: int) -> list[int]:
    """By largest remainder. A stratum whose share is under one gets one, and the others divide the rest."""
    shares, free = [0] * len(sizes), list(range(len(sizes)))
    while True:
        total, left = sum(sizes[n] for n in free), places - sum(shares)
        if not (small := [n for n in free if sizes[n] * left < total]):
            break
        for n in small:
            shares[n] = 1
        free = [n for n in free if not shares[n]]
    for n in free:
        shares[n] = sizes[n] * left // total
    for n in sorted(free, key=lambda n: -(sizes[n] * left % total))[: places - sum(shares)]:
        shares[n] += 1
    return shares


def _draw(places: int, among: int, key: str) -> list[int]:
    """The start of a Fisher-Yates shuffle, which holds only what it has moved."""
    moved: dict[int, int] = {}
    for place in range(places):
        other = place + int.from_bytes(hashlib.sha256(f"{key}\n{place}".encode()).digest()) % (among - place)
        moved[place], moved[other] = moved.get(other, other), moved.get(place, place)
    return [moved[place] for place in range(places)]


class ErrorRate(Struct, frozen=True):
    judged: int
    errors: int
    rate: float | None
    interval: Interval | None
    covered: int
    """The population of the strata that have a verdict."""


def error_rate(drawn: Sample, is_wrong: Mapping[Ref, bool]) -> ErrorRate:
    """Each stratum counts by its population. The interval is Wilson's, on Kish's effective size."""
    judged: dict[str | None, list[bool]] = {}
    for each in drawn.decisions:
        if (ref := Ref(each.graph, each.id)) in is_wrong:
            judged.setdefault(each.stratum, []).append(is_wrong[ref])
    layers = [(layer.population, judged[layer.value]) for layer in drawn.strata if layer.value in judged]
    if not (covered := sum(size for size, _ in layers)):
        return ErrorRate(0, 0, None, None, 0)
    rate = min(sum(size * sum(wrong) / len(wrong) for size, wrong in layers) / covered, 1)
    effective = covered**2 / sum(size**2 / len(wrong) for size, wrong in layers)
    totals = sum(len(wrong) for _, wrong in layers), sum(sum(wrong) for _, wrong in layers)
    return ErrorRate(*totals, rate, wilson(rate * effective, effective), covered)


def describe_errors(drawn: Sample, is_wrong: Mapping[Ref, bool | None]) -> Statement:
    """None stands for a decision that was flagged, and is still open."""
    found = error_rate(drawn, {ref: wrong for ref, wrong in is_wrong.items() if wrong is not None})
    flagged = sum(is_wrong.get(Ref(member.graph, member.id), False) is None for member in drawn.decisions)
    code = "sample_judged_and_open" if flagged else "sample_judged"
    parts = [stated(code, judged=found.judged, size=len(drawn.decisions), flagged=flagged)]
    if found.interval:
        low, high = found.interval
        code = "weighted_error_rate" if drawn.by else "error_rate"
        parts.append(stated(code, errors=found.errors, rate=found.rate, low=low, high=high))
        if found.covered < drawn.population:
            parts.append(stated("strata_without_verdict", covered=found.covered, total=drawn.population))
    return joined(*parts)
