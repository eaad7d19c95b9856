"""What reviewers said of each node, as an export holds it. Every name says that it is theirs."""

from collections.abc import Sequence

from explorer.model import Ref
from explorer.review.entries import Entry, LinkAct, TombstoneAct
from explorer.review.overlay import with_states
from explorer.review.verdicts import outcome_of, verdicts


def remarks_on(entries: Sequence[Entry]) -> dict[Ref, dict[str, str]]:
    remarks = {ref: {"reviewer_verdict": str(outcome_of(each))} for ref, each in verdicts(entries).items()}
    for entry, state in with_states(entries):
        if (ref := entry.ref) is None:
            continue
        column = "reviewer_notes"
        if not state and isinstance(entry.act, LinkAct | TombstoneAct):
            column = "reviewer_links" if isinstance(entry.act, LinkAct) else "reviewer_tombstone"
        kind = f"{entry.kind}, {state}" if state else entry.kind
        line = f"{entry.reviewer} ({kind}): {entry.wording}".rstrip(": ")
        said = remarks.setdefault(ref, {})
        said[column] = f"{said[column]}\n{line}" if column in said else line
    return remarks
