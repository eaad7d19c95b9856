"""The review of a case, in the workspace that holds it."""

from explorer.migration import open_workspace
from explorer.migration.unseen_records import take_in
from explorer.model import Case
from explorer.workspace.database import Workspace
from explorer.workspace.reviews import SourceReview


def open_review(
    workspace: Workspace, case: Case, place: str | None = None, case_id: str | None = None
) -> SourceReview:
    take_in(workspace, case)
    return SourceReview(workspace, case, place, case_id)


GivenReview = SourceReview | bool | None
"""True stands for the review in the usual workspace."""


def as_source(given: GivenReview, case: Case) -> SourceReview | None:
    if given is True:
        return open_review(open_workspace(), case)
    return given or None
