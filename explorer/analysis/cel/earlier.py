"""The fast path of `before.exists(d, a && b && ...)`, which would else go through a whole run for each call.

A term that names only `d` is tried once on each decision. A term that equates something of `d` with something
else is looked up. What is left are the decisions on which the test may not be false.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import compress
from typing import Any

from .syntax import Call, Constant, Tree, free_names, terms_of
from .values import Fault, frozen, kind_of

Scope = dict[str, Any]
Program = Callable[[Scope], Any]
_Key = tuple[str | None, Hashable]
"""A kind and a value. Both are None where there is a fault."""


class Earlier(list[Any]):
    """The decisions of a run so far. It is only ever appended to."""

    def __init__(self) -> None:
        self.indexes: dict[Search, _Index] = {}


class Search:
    def __init__(self, variable: str, test: Tree, compiled: Callable[[Tree], Program]) -> None:
        self.variable = variable
        self.test = compiled(test)
        self.sieve: list[Program] = []
        self.keys: list[Program] = []
        self.wanted: list[Program] = []
        for term in terms_of(test, "_&&_"):
            if free_names(term) <= {variable}:
                self.sieve.append(compiled(term))
            elif isinstance(term, Call) and term.function == "_==_" and not any(map(is_null, term.arguments)):
                for own, other in (term.arguments, reversed(term.arguments)):
                    if free_names(own) == {variable} and variable not in free_names(other):
                        self.keys.append(compiled(own))
                        self.wanted.append(compiled(other))

    def candidates(self, earlier: Earlier, scope: Scope) -> Iterator[tuple[Sequence[Any], bool]]:
        """Lists of decisions, each with whether the test can be true of them, and not only at fault."""
        index = earlier.indexes.setdefault(self, _Index())
        for decision in earlier[index.size :]:
            own = scope | {self.variable: decision}
            if not any(_is_false(term, own) for term in self.sieve):
                index.add([_key(key, own) for key in self.keys], decision)
        index.size = len(earlier)
        return index.matching([_key(wanted, scope) for wanted in self.wanted])


def is_null(tree: Tree) -> bool:
    return isinstance(tree, Constant) and tree.value is None


def _is_false(term: Program, scope: Scope) -> bool:
    try:
        return term(scope) is False
    except Fault:
        return False


def _key(program: Program, scope: Scope) -> _Key:
    try:
        value = program(scope)
        return kind_of(value), frozen(value)
    except Fault:
        return None, None


class _Index:
    def __init__(self) -> None:
        self.size = 0
        self._groups: dict[tuple[str | None, ...], _Group] = defaultdict(_Group)

    def add(self, keys: list[_Key], decision: Any) -> None:
        self._groups[tuple(kind for kind, _ in keys)].members.append((keys, decision))

    def matching(self, wanted: list[_Key]) -> Iterator[tuple[Sequence[Any], bool]]:
        for kinds, group in self._groups.items():
            pairs = zip(kinds, wanted, strict=True)
            comparable = tuple(kind is not None and kind == other for kind, (other, _) in pairs)
            yield group.equal_in(comparable, wanted), all(comparable)


class _Group:
    """The decisions whose keys are of the same kinds."""

    def __init__(self) -> None:
        self.members: list[tuple[list[_Key], Any]] = []
        self._sorted: dict[tuple[bool, ...], tuple[int, dict[Hashable, list[Any]]]] = {}

    def equal_in(self, comparable: tuple[bool, ...], wanted: list[_Key]) -> Sequence[Any]:
        done, by_keys = self._sorted.get(comparable, (0, {}))
        for keys, decision in self.members[done:]:
            by_keys.setdefault(tuple(compress(keys, comparable)), []).append(decision)
        self._sorted[comparable] = len(self.members), by_keys
        return by_keys.get(tuple(compress(wanted, comparable)), ())
