"""One expression of a rule or a filter: checked once, and then evaluated on values."""

from collections.abc import Mapping, Sequence
from typing import Any

from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.statements import Statement
from .library import result_type
from .names import Names, Path
from .operators import truth
from .programs import STEPS, UNKNOWN_NAMES, compiled
from .syntax import LIST, MAP, Call, Constant, Macro, Mistake, Tree, parse
from .values import Fault, type_of

_NO_TRUTH = {LIST: "list", MAP: "map"} | dict.fromkeys(("_+_", "_-_", "_*_", "_/_", "_%_", "-_"), "number")


class Expression:
    def __init__(self, source: str, variables: Sequence[str], place: str) -> None:
        self.source = source
        try:
            tree = parse(source)
            self.names = Names(tree, variables)
        except Mistake as mistake:
            lines = source[: mistake.at].split("\n")
            line = f"line {len(lines)}, " if "\n" in source.strip() else ""
            where = f"{place}, {line}column {len(lines[-1]) + 1}"
            raise ArgumentError(f"{where}: {mistake.message}. Correct the expression.") from None
        if (gives := _type_of_result(tree)) not in ("bool", "dyn", None):
            raise ArgumentError(f"{place}: it gives a {gives}, not true or false. Compare it with something.")
        self._program = compiled(tree)

    def uses(self, field: str) -> bool:
        return ("field", field) in self.names.paths

    def holds(self, data: Mapping[str, Any], unknown: Mapping[Path, Statement]) -> bool | Fault:
        """`unknown` are the keys that cannot be there, each with the reason."""
        scope = {**data, UNKNOWN_NAMES: unknown, STEPS: iter(range(LIMITS.rule_steps))}
        try:
            return truth(self._program(scope))
        except Fault as fault:
            return fault.with_traceback(None)


def _type_of_result(tree: Tree) -> str | None:
    """None where only the values will show it."""
    if isinstance(tree, Constant):
        return type_of(tree.value).name
    if isinstance(tree, Macro):
        return "list" if tree.kind == "map" else None
    if isinstance(tree, Call) and tree.function.isidentifier():
        return result_type(tree.function, tree.is_method, len(tree.arguments))
    return _NO_TRUTH.get(tree.function) if isinstance(tree, Call) else None
