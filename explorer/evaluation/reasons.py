"""The few reasons that cover most failures. They are counted, and are no proof of cause."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import Struct

from explorer.phrases import count, listing
from explorer.statements import Statement, stated
from .associations import Trait

_MOST = 5
_CODES = {
    "error": "reason_error",
    "missing": "reason_missing",
    "other_arguments": "reason_other_arguments",
    "extra": "reason_extra",
    "rule": "trait_rule",
    "finding": "trait_finding",
    "failure": "reason_failure",
}
"""The nearest to a cause first."""


class Ended(NamedTuple):
    graph: str
    success: bool
    traits: Collection[Trait]


class Reason(Struct, frozen=True):
    kind: str
    name: str | None
    label: Statement
    failed: int
    succeeded: int
    """These two count the runs that have it."""
    tools: dict[str, int]
    """By how many failed runs have it with that tool, the commonest first."""
    example: str
    """A failed run, with as few other reasons as any."""

    def sentence(self, failures: int) -> str:
        tools = listing((f"{tool} {number:,}" for tool, number in self.tools.items()), 3)
        return (
            f"{self.label}: {self.failed:,} of {count(failures, 'failed run')}{tools and f' ({tools})'}, "
            f"and {self.succeeded:,} that succeeded."
        )


def _is_reason(trait: Trait) -> bool:
    return trait.kind in ("rule", "finding") or (trait.kind in _CODES and trait.name is None)


def reasons_in(runs: Sequence[Ended]) -> tuple[list[Reason], int]:
    """Each covers the most of the failures that are left. Also gives how many none covers."""
    failed, passed = [run for run in runs if not run.success], [run for run in runs if run.success]
    in_failed, in_passed = (
        Counter(trait for run in some for trait in run.traits if _is_reason(trait))
        for some in (failed, passed)
    )
    # What successes have as often explains nothing.
    telling = [
        trait for trait, n in in_failed.items() if n * max(len(passed), 1) > in_passed[trait] * len(failed)
    ]
    telling.sort(key=lambda trait: list(_CODES).index(trait.kind))
    reasons, left = list[Reason](), failed
    while telling and len(reasons) < _MOST:
        covered = Counter(trait for run in left for trait in run.traits)
        if not covered[best := max(telling, key=covered.__getitem__)]:
            break
        having = [run for run in failed if best in run.traits]
        tools = Counter(
            t.name for run in having for t in run.traits if t.kind == best.kind and t.name and not best.name
        )
        example = min(having, key=lambda run: sum(map(_is_reason, run.traits))).graph
        label = stated(_CODES[best.kind], name=best.name)
        reasons.append(Reason(*best, label, len(having), in_passed[best], dict(tools.most_common()), example))
        left = [run for run in left if best not in run.traits]
    return sorted(reasons, key=lambda reason: -reason.failed), len(left)
