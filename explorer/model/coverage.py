"""Whether a case can answer one of a reviewer's questions."""

from msgspec import Struct

from explorer.statements import Statement, joined, stated
from .graph import Census


class Coverage(Struct, frozen=True):
    available: bool
    reason: Statement
    record_next_time: Statement | None = None
    """Set whenever the answer is missing or partial."""

    @property
    def extent(self) -> Statement:
        """How far the question can be answered. Never "yes" or "no", which would read as the answer."""
        if not self.available:
            return stated("cannot_be_answered")
        return stated("can_be_answered_in_part" if self.record_next_time else "can_be_answered")


def share_recording(
    having: int, census: Census, what: Statement, advice: Statement, *remarks: Statement
) -> Coverage:
    if not having:
        return Coverage(False, stated("none_records", what=what), advice)
    if having < census.decisions:
        share = stated("some_record", having=having, total=census.decisions, what=what)
        return Coverage(True, joined(share, *remarks), advice)
    return Coverage(True, joined(stated("all_record", what=what), *remarks))


def share_with_causes(census: Census) -> Coverage:
    return share_recording(census.with_causes, census, stated("its_causes"), stated("record_causes"))


def share_with_reads(census: Census) -> Coverage:
    return share_recording(census.with_reads, census, stated("the_fields_read"), stated("record_reads"))
