"""Which provider answers for each name in a case, and what the reviewer should know about that."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from explorer.errors import ArgumentError, ProviderError
from explorer.model import Graph, ProviderCall
from explorer.phrases import count, describe_difference, listing
from explorer.providers.functions import BUILT_IN, FAKES, LEARNT_KEYS, Provider
from .calls.plan import model_names


def askable(graphs: Sequence[Graph]) -> Iterator[ProviderCall]:
    return (call for graph in graphs for node in graph.decisions if (call := node.call).is_askable)


def provider_names(graphs: Sequence[Graph]) -> Counter[str]:
    """How many decisions could be asked again of each named provider."""
    return Counter(call.provider or "" for call in askable(graphs))


def is_fake_in_disguise(named: str | None, provider: Provider) -> bool:
    """A built-in fake answers for somebody else whenever the record names another provider."""
    return any(provider is fake and named != name for name, fake in FAKES.items())


def fingerprint_of(provider: Provider) -> Any:
    """None if it has none, or cannot be reached to tell. Its calls then report why."""
    try:
        return getattr(provider, "fingerprint", None)
    except ProviderError:
        return None


def _comparable(recorded: Any, current: Any) -> tuple[Any, Any]:
    if not isinstance(recorded, dict) or not isinstance(current, dict):
        return recorded, current
    unknown = {key for key in LEARNT_KEYS if key not in recorded or key not in current}
    was, now = (
        {key: value for key, value in each.items() if key not in unknown} for each in (recorded, current)
    )
    return was, now


class Binding:
    """Nothing stands in for a missing provider unless `stand_ins` maps its name to a registered one."""

    def __init__(
        self,
        graphs: Sequence[Graph],
        providers: Mapping[str, Provider],
        stand_ins: Mapping[str, str] | None = None,
    ) -> None:
        self._graphs = graphs
        self._uses = provider_names(graphs)
        self.stand_ins = {name: target for name, target in (stand_ins or {}).items() if name in self._uses}
        for name, target in (stand_ins or {}).items():
            if name not in self._uses and name not in (models := model_names(graphs)):
                known = listing([*self._uses, *models])
                raise ArgumentError(f"No decision here names the provider {name!r}. They name: {known}.")
            if target not in providers:
                raise ArgumentError(
                    f"{target!r} is not a registered provider. Choose from: {listing(providers, 20)}."
                )
        self.providers = {
            name: providers[target]
            for name in self._uses
            if (target := self.stand_ins.get(name, name)) in providers
        }
        for name, provider in self.providers.items():
            if fake := next((n for n, fake in FAKES.items() if provider is fake and n != name), None):
                self.stand_ins.setdefault(name, fake)

    @property
    def stand_in_records(self) -> int:
        return sum(self._uses[name] for name in self.stand_ins)

    def warnings(self) -> list[str]:
        warnings = [
            f"The provider {name!r} is not registered, so {count(uses, 'decision')} could not be replayed. "
            f"Register it with --provider {name}=module:function, or pick a stand-in."
            for name, uses in self._uses.items()
            if name not in self.providers
        ]
        current = {name: fingerprint_of(provider) for name, provider in self.providers.items()}
        remarks: Counter[tuple[str, str]] = Counter()
        for call in askable(self._graphs):
            name, recorded = call.provider or "", call.fingerprint
            if name not in current or (
                recorded is None and (name.startswith(BUILT_IN) or name in self.stand_ins)
            ):
                continue
            if recorded is None:
                remarks[name, "is absent, so nothing shows that the same provider answered"] += 1
            elif (both := _comparable(recorded, current[name]))[0] != both[1]:
                remarks[name, f"differs ({describe_difference(*both)})"] += 1
        return warnings + [
            f"In {count(uses, 'record')}, the fingerprint of {name!r} {remark}."
            for (name, remark), uses in remarks.items()
        ]
