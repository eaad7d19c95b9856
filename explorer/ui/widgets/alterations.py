"""The fields of a record that differ from an earlier version's, side by side."""

import json

from explorer.model import Ref
from explorer.review.entries import OnNode
from explorer.review.overlay import ref_of
from explorer.review.recognition import Finder, changed_fields, fields_of, see
from . import markup
from .assessment import Assessment


def show(assessment: Assessment, ref: Ref) -> None:
    """Against what a reviewer last saw, or else the last version, where the workspace holds it."""
    case = assessment.case
    if assessment.earlier is None and not any(entry.carried for entry in assessment.review.entries):
        return
    was = next(
        (
            (f"As reviewed, in {entry.carried.title}", json.loads(seen.fields))
            for entry in reversed(assessment.review.entries)
            if entry.carried and isinstance(entry.act, OnNode) and ref_of(case, entry) == ref
            if entry.carried.places[0][0] == "changed" and (seen := entry.carried.seen[0]) and seen.fields
        ),
        None,
    )
    if was is None and (earlier := assessment.earlier_case):
        fate, there = Finder(earlier).find(see(case, ref))
        if fate == "changed" and there:
            was = f"In {assessment.earlier}", fields_of(earlier.graphs[there.graph], earlier.node(there))
    if was:
        rows = changed_fields(was[1], fields_of(case.graphs[ref.graph], case.node(ref)))
        markup.section("What was altered", markup.beside(was[0], "Now", rows), basis="recorded")
    elif assessment.is_due and assessment.news and ref in assessment.news.changed:
        markup.line("This record has changed. The workspace has no copy of the earlier one to show.")
