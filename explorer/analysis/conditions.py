"""A CEL expression over many decisions. Equal values are evaluated once.

`before.exists(...)` is taken out and answered apart: it looks at each distinct earlier decision that could
fit, the latest first, and remembers how far it has looked for the same values.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import ArgumentError
from explorer.inputs.values import parsed
from explorer.model.columns import Coded, Facts
from explorer.phrases import listing
from explorer.statements import Statement, stated
from .cel import DECISION, Expression, Fault, depths, for_cel, key_of, tokens_of
from .fields import Fields, distinct

FALSE, TRUE, UNKNOWN = 0, 1, 2
_VARIABLES = (*DECISION, "before")
_AT_FIRST, _AT_MOST = 8, 2_000


class Truths(NamedTuple):
    states: np.ndarray
    """FALSE, TRUE or UNKNOWN, for each row that was asked about."""
    reason: Statement | None
    """Of the first that is unknown."""


def entry_of(facts: Facts, graph: str, expression: Expression) -> dict[str, Any]:
    """An earlier decision, with only those of its fields that the expression may select."""
    entry = {
        name: graph if name == "graph" else getattr(facts, name)
        for name in DECISION
        if name in expression.selected
    }
    if "result" in entry and expression.wants_json:
        entry["result"] = parsed(entry["result"])
    return dict(for_cel(entry))


class _Search:
    """One `before.exists(d, ...)`."""

    def __init__(self, source: str, variable: str, body: str) -> None:
        self.whole = Expression(source, _VARIABLES, "")
        tokens = tokens_of(body)
        top = [token for token, depth in zip(tokens, depths(tokens), strict=True) if depth == 0]
        cuts = [] if any(t.text in ("||", "?") for t in top) else [t for t in top if t.text == "&&"]
        terms = [
            body[a:b]
            for a, b in zip([0, *(t.end for t in cuts)], [*(t.start for t in cuts), len(body)], strict=True)
        ]
        own = [
            term for term in terms if not Expression(f"[].exists({variable}, {term}\n)", _VARIABLES, "").paths
        ]
        self.sieve = Expression(
            f"before.exists({variable}, {' && '.join(f'({t}{chr(10)})' for t in own) or 'true'})",
            _VARIABLES,
            "",
        )
        self.begin("", ())

    def depends_on(self, path: tuple[str, str]) -> bool:
        """The rest of the expression may name the whole of `inputs`, and this only one key."""
        return path in self.whole.paths or (
            path[0] == "field" and any(holder == path[1] for holder, _ in self.whole.paths)
        )

    def begin(self, graph: str, facts: Sequence[Facts]) -> None:
        self.graph, self.facts, self.reached = graph, facts, 0
        self.entries: list[dict[str, Any]] = []
        self.seen: set[Hashable] = set()
        self.known: dict[Hashable, tuple[int, bool | Fault]] = {}

    def holds(self, place: int, data: dict[str, Any], key: Hashable) -> bool | Fault:
        for facts in self.facts[self.reached : place]:
            entry = entry_of(facts, self.graph, self.whole)
            if (mark := repr(entry)) not in self.seen and self.sieve.holds({"before": [entry]}) is not False:
                self.entries.append(entry)
            self.seen.add(mark)
        self.reached = place
        (start, result), end, step = self.known.get(key, (0, False)), len(self.entries), _AT_FIRST
        while end > start and result is not True:
            found = self.whole.holds(data | {"before": self.entries[max(start, end - step) : end]})
            result, end, step = result if found is False else found, end - step, min(4 * step, _AT_MOST)
        self.known[key] = len(self.entries), result
        return result


def _searches(source: str) -> Iterator[tuple[int, int, _Search]]:
    tokens = tokens_of(source)
    words, levels, done = [token.text for token in tokens], depths(tokens), 0
    for at in range(len(tokens) - 6):
        if (
            at >= done
            and words[at : at + 4] == ["before", ".", "exists", "("]
            and words[at - 1 : at] != ["."]
        ):
            done = next(n for n in range(at + 3, len(tokens)) if levels[n] == levels[at])
            # Inside another macro it may name that one's variable, and then it stays where it is.
            in_macro = any(
                words[n] == "," and words[n - 2] == "(" and min(levels[n : at + 1]) >= levels[n]
                for n in range(2, at)
            )
            if not in_macro and "before" not in words[at + 1 : done] and words[at + 4] not in _VARIABLES:
                start, end = tokens[at].start, tokens[done].end
                yield (
                    start,
                    end,
                    _Search(
                        source[start:end], words[at + 4], source[tokens[at + 5].end : tokens[done].start]
                    ),
                )


class Condition:
    def __init__(self, source: str, place: str) -> None:
        self.expression = Expression(source, _VARIABLES, place)
        self.paths = [path for path in self.expression.paths if path != ("field", "before")]

    def truths(
        self,
        fields: Fields,
        rows: np.ndarray | None = None,
        choice: str | None = None,
        *,
        any_column: bool = False,
    ) -> Truths:
        """`rows` ascend. `choice` stands in for the recorded one. `any_column` admits ignored ones."""
        paths = [path for path in self.paths if choice is None or path != ("field", "choice")]
        columns = [
            fields.column("typed" if any_column and holder == "inputs" else holder, name)
            for holder, name in paths
        ]
        fixed: dict[str, Any] = {holder: {} for holder, _ in paths if holder != "field"} | (
            {} if choice is None else {"choice": choice}
        )
        if self.expression.names("before") and any(fields.facts):
            asked = np.arange(fields.size) if rows is None else rows
            results, numbers = self._in_order(fields, asked, paths, columns, fixed), np.arange(len(asked))
        else:
            first, numbers = distinct(columns, fields.size, rows)
            results = list(
                map(self.expression.holds, self._data(first, paths, columns, fixed | {"before": []}))
            )
        states = np.array([result if type(result) is bool else UNKNOWN for result in results], np.int8)
        return Truths(states[numbers], next((each.reason for each in results if type(each) is Fault), None))

    def _data(
        self,
        rows: np.ndarray,
        paths: Sequence[tuple[str, str]],
        columns: Sequence[Coded],
        fixed: Mapping[str, Any],
    ) -> Iterator[dict[str, Any]]:
        holders = [holder for holder in ("inputs", "arguments") if holder in fixed]
        cells = []
        for path, (codes, values) in zip(paths, columns, strict=True):
            picked = codes[rows].tolist()
            as_json = path == ("field", "result") and self.expression.wants_json
            ready = {code: for_cel(parsed(values[code]) if as_json else values[code]) for code in set(picked)}
            cells.append(map(ready.__getitem__, picked))
        keys = [(holder, key_of(name) if holder == "field" else name) for holder, name in paths]
        for row in zip(*cells, strict=True) if cells else [()] * len(rows):
            data = dict(fixed)
            for holder in holders:
                data[holder] = {}
            for (holder, name), value in zip(keys, row, strict=True):
                if holder == "field":
                    data[name] = value
                elif value is not None:
                    data[holder][name] = value
            yield data

    def _in_order(
        self,
        fields: Fields,
        rows: np.ndarray,
        paths: Sequence[tuple[str, str]],
        columns: Sequence[Coded],
        fixed: Mapping[str, Any],
    ) -> list[bool | Fault]:
        source, searches = self.expression.source, {}
        for number, (start, end, search) in reversed([*enumerate(_searches(source))]):
            source, searches[f"found_{number}"] = f"{source[:start]}found_{number}{source[end:]}", search
        rest = Expression(source, (*_VARIABLES, *searches), "")
        keys = {
            name: distinct(
                [c for path, c in zip(paths, columns, strict=True) if search.depends_on(path)],
                fields.size,
                rows,
            )[1].tolist()
            for name, search in searches.items()
        }
        results: list[bool | Fault] = []
        current, earlier = -1, list[dict[str, Any]]()
        each = zip(rows.tolist(), fields.graph_of(rows), self._data(rows, paths, columns, fixed), strict=True)
        for index, (row, graph, data) in enumerate(each):
            facts, name = fields.facts[graph] or [], fields.graphs[graph]
            place = row - int(fields.starts[graph]) if facts else 0
            if graph != current:
                current, earlier = graph, []
                for search in searches.values():
                    search.begin(name, facts)
            found = {key: search.holds(place, data, keys[key][index]) for key, search in searches.items()}
            if rest.names("before"):
                earlier += (entry_of(one, name, self.expression) for one in facts[len(earlier) : place])
            result = rest.holds(
                data | {"before": earlier} | {k: v for k, v in found.items() if type(v) is bool}
            )
            results.append(
                next((v for v in found.values() if type(v) is Fault), result)
                if type(result) is Fault
                else result
            )
        return results


def rows_where(fields: Fields, where: str | None, warnings: list[Statement]) -> np.ndarray | None:
    """The rows that a filter lets through. None stands for all."""
    if not where or not where.strip():
        return None
    states, reason = Condition(where, "The filter").truths(fields, any_column=True)
    if unknown := int((states == UNKNOWN).sum()):
        if unknown == fields.size:
            raise ArgumentError(
                f"The filter cannot be evaluated on any decision: {reason}. The inputs are: "
                f"{listing(fields.names, 100)}."
            )
        warnings.append(stated("left_out_by_filter", number=unknown, reason=reason))
    return np.flatnonzero(states == TRUE)
