"""What the verdicts of several reviewers come to, and how far the reviewers agree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from explorer.analysis.samples import Sample, describe_errors
from explorer.model import Ref
from explorer.statements import Statement, joined, stated
from .entries import BlindSample, Entry, Judgement, OnNode, Retraction, Ruling
from .overlay import standing

Rulings = dict[str, Ruling]
"""By reviewer, in the order in which they first judged."""
Outcome = Ruling | Literal["disputed"]


def same_name(name: str) -> str:
    """A name typed in other letters is no second reviewer."""
    return " ".join(name.casefold().split())


def verdicts(entries: Sequence[Entry]) -> dict[Ref, Rulings]:
    """Each reviewer's latest verdict on each node."""
    given: dict[Ref, Rulings] = {}
    names: dict[str, str] = {}
    for entry in standing(entries):
        if isinstance(entry.act, Judgement) and entry.ref:
            name = names.setdefault(same_name(entry.reviewer), entry.reviewer)
            given.setdefault(entry.ref, {})[name] = entry.act.verdict
    return given


def outcome_of(rulings: Rulings) -> Outcome:
    """Where the first two differ, a third settles it. Among more, it takes the most votes."""
    given = list(rulings.values())
    if len(given) == 3 and given[0] != given[1]:
        return given[2]
    (first, votes), *others = Counter(given).most_common()
    return "disputed" if others and others[0][1] == votes else first


class Disputed(Struct, frozen=True):
    graph: str
    node: str


class Agreement(Struct, frozen=True):
    """Between the first two reviewers of each decision."""

    judged_twice: int
    agreed: int
    kappa: float | None
    """Cohen's. None if all verdicts are the same one, since chance then explains it."""
    disputed: list[Disputed]
    """Those that nobody has settled."""

    @property
    def statement(self) -> Statement:
        return joined(
            stated("reviewers_agreed", agreed=self.agreed, number=self.judged_twice),
            stated("no_kappa") if self.kappa is None else stated("kappa", kappa=self.kappa),
            stated("still_disputed", number=len(self.disputed)) if self.disputed else None,
        )


def agreement_in(given: Mapping[Ref, Rulings]) -> Agreement | None:
    # By name, so that a reviewer is on the same side whoever came first.
    pairs = [sorted(list(rulings.items())[:2]) for rulings in given.values() if len(rulings) > 1]
    if not pairs:
        return None
    one, other = ([pair[side][1] for pair in pairs] for side in (0, 1))
    agreed = sum(map(str.__eq__, one, other))
    by_chance = sum(one.count(ruling) * other.count(ruling) for ruling in set(one))
    whole = len(pairs) ** 2
    kappa = (agreed * len(pairs) - by_chance) / (whole - by_chance) if by_chance < whole else None
    disputed = [Disputed(*ref) for ref, rulings in given.items() if outcome_of(rulings) == "disputed"]
    return Agreement(len(pairs), agreed, kappa, disputed)


def among(drawn: Sample, given: Mapping[Ref, Rulings]) -> dict[Ref, Rulings]:
    refs = (Ref(each.graph, each.id) for each in drawn.decisions)
    return {ref: given[ref] for ref in refs if ref in given}


def error_rate_of(drawn: Sample, given: Mapping[Ref, Rulings]) -> Statement:
    """A rejection is an error, and an acceptance is none. A flag or a dispute leaves a decision open."""
    outcomes = {ref: outcome_of(rulings) for ref, rulings in among(drawn, given).items()}
    is_wrong = {"accept": False, "flag": None, "reject": True}
    judged = {ref: is_wrong[outcome] for ref, outcome in outcomes.items() if outcome in is_wrong}
    disputed = len(outcomes) - len(judged)
    return joined(
        describe_errors(drawn, judged), stated("disputed_not_counted", number=disputed) if disputed else None
    )


def shown_to(reviewer: str, entries: Sequence[Entry]) -> tuple[Entry, ...]:
    """Without what others said of a blind sample's decision, until this reviewer or two have judged it."""
    samples = [entry for entry in standing(entries) if isinstance(entry.act, BlindSample)]
    blind = {place.ref for entry in samples for place in entry.places if place.ref}
    own = same_name(reviewer)
    for ref, rulings in verdicts(entries).items() if blind else ():
        if len(rulings) > 1 or own in map(same_name, rulings):
            blind.discard(ref)
    withheld = {
        entry.hash
        for entry in entries
        if isinstance(entry.act, OnNode) and entry.ref in blind and same_name(entry.reviewer) != own
    }
    return tuple(
        entry
        for entry in entries
        if (entry.act.entry if isinstance(entry.act, Retraction) else entry.hash) not in withheld
    )
