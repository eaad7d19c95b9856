"""What a checkpoint adds to a case's coverage statement."""

from explorer.model import Case, Coverage
from explorer.statements import joined, stated
from explorer.times import describe_time
from .checkpoint import Checkpoint


def under_checkpoint(
    answers: dict[str, Coverage], case: Case, checkpoint: Checkpoint | None
) -> dict[str, Coverage]:
    """It goes by the files' digests alone, so that a large case need not be verified for it."""
    if checkpoint is None:
        return answers
    reason = stated("has_checkpoint", taken_at=describe_time(checkpoint.taken_at))
    if {file.sha256 for file in case.files} <= {file.sha256 for file in checkpoint.files}:
        return answers | {"integrity": Coverage(True, reason)}
    reason = joined(reason, stated("files_not_as_checkpointed"))
    return answers | {"integrity": Coverage(True, reason, stated("renew_checkpoint"))}
