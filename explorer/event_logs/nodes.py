"""A node of an event log's graph: a decision, or something that its events name."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from explorer.model import Node


class LogNode(Node, frozen=True, kw_only=True, gc=False):
    alias: str | None = None
    """The id as the file spells it, without the type in front."""
    events: tuple[str, ...] = ()
    """The ids of the events that it was built from."""
    answered_at: datetime | None = None
    has_causes: bool = True
    consumed: tuple[str, ...] | None = None
    inputs: Mapping[str, Any] | None = None
