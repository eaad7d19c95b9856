"""Who answers for a name in a file. Nothing stands in for a missing provider unless the reviewer picks it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from explorer.model import Node
from explorer.providers.functions import FAKES, Provider
from explorer.records.graph import record_of
from explorer.records.record import GraphRecord
from explorer.statements import Statement
from .results import Row

Providers = Mapping[str, Any]
"""Functions, and whatever can answer a model call, by name."""
ProviderFor = Callable[[GraphRecord], Provider | None]


@dataclass(frozen=True, eq=False)
class Answerer:
    name: str
    """As it is registered."""
    provider: Any
    stand_in: str | None
    """What it is called, if it is not the one that the file names. Its answers are then simulated."""

    @property
    def destination(self) -> str | None:
        return destination_of(self.provider)


def destination_of(provider: object) -> str | None:
    """The model and the address of an endpoint. None for a function or a local model."""
    destination = getattr(provider, "destination", None)
    return str(destination) if destination else None


class PlannedRow(Row, frozen=True, kw_only=True):
    """A decision has either an answerer, or an obstacle that says why it cannot be asked again."""

    answerer: Answerer | None
    obstacle: Statement | None

    @property
    def stand_in(self) -> str | None:
        return self.answerer.stand_in if self.answerer else None


@dataclass
class Answerers:
    providers: Providers
    stand_ins: Mapping[str, str]
    provider_for: ProviderFor | None
    _found: dict[tuple[str, ...], Answerer | None] = field(default_factory=dict)

    def named(self, *names: str) -> Answerer | None:
        """A model may have several names."""
        if names not in self._found:
            candidates = [self.stand_ins[name] for name in names if name in self.stand_ins]
            candidates += [name for name in names if name in self.providers]
            name = next(iter(candidates), None)
            self._found[names] = None if name is None else _answerer(name, self.providers[name], names)
        return self._found[names]

    def of_record(self, node: Node, name: str) -> Answerer | None:
        if self.provider_for is None or name in self.stand_ins:
            return self.named(name)
        record = record_of(node)
        provider = self.provider_for(record) if record else None
        return None if provider is None else _answerer(name, provider, [name])


def _answerer(name: str, provider: Any, names_in_file: Sequence[str]) -> Answerer:
    if name not in names_in_file:
        return Answerer(name, provider, name)
    # A built-in fake answers for somebody else whenever it is registered under another name.
    disguised = (own_name for own_name, fake in FAKES.items() if provider is fake and own_name != name)
    return Answerer(name, provider, next(disguised, None))
