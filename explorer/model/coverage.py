"""Whether a case can answer one of a reviewer's questions, and the wording that the kinds share."""

from msgspec import Struct

from .graph import Census

KEEP_A_CHECKPOINT = "Take a checkpoint, and keep it where the writer of these files cannot change it."
HOW_TO_VERIFY = "The Audit page and `verify` check it. Whoever edits the files can recompute it."
RECORD_CAUSES = "Record each decision's `evidence`, or causal edges between decisions."


class Coverage(Struct, frozen=True):
    available: bool
    reason: str
    record_next_time: str | None = None
    """Set whenever the answer is missing or partial."""


def share_recording(having: int, census: Census, what: str, advice: str, remark: str = "") -> Coverage:
    if not having:
        return Coverage(False, f"No decision records {what}.", advice)
    if having < census.decisions:
        return Coverage(
            True, f"{having:,} of {census.decisions:,} decisions record {what}. {remark}".strip(), advice
        )
    return Coverage(True, f"Every decision records {what}. {remark}".strip())


def share_with_causes(census: Census) -> Coverage:
    return share_recording(census.with_causes, census, "its causes, if it has any", RECORD_CAUSES)


def share_with_reads(census: Census) -> Coverage:
    advice = "Record `consumed_fields`, and outside values under `inputs`."
    return share_recording(census.with_reads, census, "the fields read", advice)
