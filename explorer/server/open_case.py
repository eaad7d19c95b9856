"""A case as a visitor has it open."""

from dataclasses import dataclass
from datetime import datetime

from explorer.model import Case
from explorer.workspace import sources


@dataclass(frozen=True)
class OpenCase:
    id: str
    title: str
    case: Case
    place: str | None = None
    """Where its files are, if not in an upload. It stays the same when they change."""
    read_at: datetime | None = None
    """When it was read from paths on disk. None for a copy that cannot change."""

    @property
    def version(self) -> tuple[str, ...]:
        """Changes whenever the case does, which its id may not."""
        return self.id, *sources.identity_of(self.case)
