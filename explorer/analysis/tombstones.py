"""Which decisions have been withdrawn, by whom, when and why."""

from explorer.analysis.findings import Locator
from explorer.model import Case, Ref, Tombstone
from explorer.phrases import clip
from explorer.times import format_time


def tombstoned(case: Case) -> dict[Ref, Tombstone]:
    """The first tombstone of each decision that has one."""
    locator = Locator(case)
    return {
        ref: stone
        for stone in reversed(case.tombstones)
        if (ref := locator.in_recording(stone.recording, stone.graph, stone.node))
    }


def describe_tombstone(stone: Tombstone) -> str:
    who = clip(stone.by, 80) if stone.by else "somebody unnamed"
    when = f"at {format_time(stone.at)}" if stone.at else "at an unrecorded time"
    return f"tombstoned by {who} {when} ({clip(stone.reason, 600) if stone.reason else 'no reason recorded'})"
