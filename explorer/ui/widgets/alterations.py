"""The fields of a record that differ from an earlier version's, side by side."""

import json
from contextlib import suppress
from typing import Any

from explorer.errors import FileChangedError
from explorer.model import Case, Ref
from explorer.review.kinship import Likeness
from explorer.review.recognition import changed_fields, fields_of
from explorer.workspace.sources import matcher_of
from . import markup
from .assessment import Assessment


def show(assessment: Assessment, ref: Ref) -> None:
    """Against what a reviewer last saw, or else the last version, where the workspace holds it."""
    case = assessment.case
    if assessment.earlier is None and not assessment.review.entries:
        return
    was = None
    for entry in assessment.review.entries:
        if entry.ref == ref and entry.places[0].fate == "changed" and (fields := entry.seen[0].fields):
            was = f"As reviewed, in {entry.written_on or 'these files'}", json.loads(fields)
    if was is None and assessment.earlier_opened:
        # A served version's files may since have been edited or deleted.
        with suppress(FileChangedError):
            was = _before(assessment, assessment.earlier_opened.case, ref)
    if was and (rows := changed_fields(was[1], fields_of(case, ref))):
        markup.section("What was altered", markup.beside(was[0], "Now", rows), basis="recorded")
    elif was is None and assessment.is_due and assessment.news and ref in assessment.news.changed:
        markup.line("This record has changed. The workspace has no copy of the earlier one to show.")


def _before(assessment: Assessment, earlier: Case, ref: Ref) -> tuple[str, dict[str, Any]] | None:
    matcher, outline = matcher_of(earlier), assessment.source.matcher.outlines.values()
    now = assessment.source.matcher.now(ref)
    within = matcher.likenesses(outline).get(now.key, Likeness("none")).recordings
    fate, there = matcher.find(now, within)
    if fate == "changed" and there and not now.continues(matcher.now(there)):
        return f"In {assessment.earlier}", fields_of(earlier, there)
    return None
