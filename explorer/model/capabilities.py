"""What only some graphs can answer. Shared code asks for `graph.run` or `graph.history`, and not for a kind.

The third capability, `graph.columnar`, is in `columns.py`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from msgspec import Struct

from .nodes import Node


class Run(Protocol):
    """One run of an agent, whose decisions are calls with arguments and results."""

    @property
    def title(self) -> str:
        """What a person knows it by, since its id says nothing."""

    @property
    def task(self) -> tuple[str, str | None] | None:
        """A name for the task of which it is one trial, and what tells that from others of the name."""

    @property
    def is_under_way(self) -> bool:
        """Whether its end has yet to be received."""

    @property
    def has_task(self) -> bool:
        """Whether its file gives a task or a request, and not only an agent."""

    @property
    def success(self) -> bool | None:
        """None unless its file gives it a pass or a fail."""

    def run_facts(self) -> dict[str, Any]:
        """Its `request`, `success` and `messages`, for a rule."""

    def arguments(self, node: Node) -> Mapping[str, Any] | None:
        """Each value that a call was made with, by its path. None where that is not recorded."""

    def said_with(self, node: Node) -> str:
        """The messages around a decision, and its result, for a search."""

    def suppliers(self, node: Node) -> list[str] | None:
        """The calls whose results held its values. None where its context is not recorded."""

    def users(self, node: Node) -> list[str] | None:
        """The calls that used its result."""

    def align(self, others: Sequence[Node]) -> dict[int, Node]:
        """Another run's decisions, by the index of their partners here."""

    # A run is written while it goes on. These follow it into a later version of its file.

    @property
    def lasting_id(self) -> str:
        """What it is called in every version, even if its id is made from all that it holds."""

    @property
    def id_prefix(self) -> str:
        """What its nodes' ids take from its own."""

    def stages(self, node: Node) -> list[Any]:
        """What a node gets to say as the run goes on, with None for what is still to come."""

    def passing_alias(self, node: Node) -> str | None:
        """What a call is known by, where it gets another id once the rest of it is recorded."""

    def calls_known_as(self, alias: str) -> list[str]: ...


class History(Protocol):
    """A log of events, which tells more of a node than its fields do."""

    @property
    def digests(self) -> Struct:
        """Those that its format defines over the whole graph."""

    def story(self, node: Node) -> list[str]:
        """What happened to a node, a line at a time."""
