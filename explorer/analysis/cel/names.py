"""What an expression names, so that no other column has to be built, and a mistyped name is noticed."""

import json
from collections.abc import Sequence

from explorer.model.columns import DETAILS
from .library import result_type
from .operators import OPERATORS
from .syntax import (
    HAS,
    IF_PRESENT,
    IN,
    INDEX,
    LIST,
    MAP,
    OPTIONAL_INDEX,
    Call,
    Constant,
    Macro,
    Mistake,
    Name,
    Tree,
)
from .values import TYPE_NAMES

DECISION = (
    *("id", "graph", "type", "question", "choice", "agent", "time", "outcome"),
    *("inputs", "arguments", "result", "last_user_message"),
    *DETAILS,
)
RUN = ("graph", "request", "success", "decisions", "messages")
FIELDS = {
    "decision": DECISION,
    "message": ("role", "text", "calls"),
    "call": ("name", "arguments"),
    "effect": ("kind", "target", "outcome", "programs", "tests", "is_known"),
}
_SHAPES = {
    name: name for name in ("decisions", "messages", "inputs", "arguments", "result", "effects", "calls")
}
_SHAPES["before"] = "decisions"
"""What is known of a value before it is there."""
_ITEMS = {"decisions": "decision", "messages": "message", "effects": "effect", "calls": "call"}
_LISTS = {item: shape for shape, item in _ITEMS.items()}
_BUILT_IN = {*OPERATORS, LIST, MAP, IF_PRESENT, "_&&_", "_||_", "_?_:_"}
_Bound = dict[str, str | None]

Path = tuple[str, str]


class Names:
    def __init__(self, tree: Tree, variables: Sequence[str]) -> None:
        self._variables = variables
        self.paths: dict[Path, None] = {}
        """`("field", "choice")`, or `("inputs", "amount")` where only some keys of an object are named."""
        self.keys: dict[Path, None] = {}
        """Every key that is looked up in a decision, a message, or any decision's inputs or arguments."""
        self.wants_json = False
        """Whether it treats a `result` as an object or a list, and not as text."""
        self._shape(tree, {})
        self.paths = {path: None for path in self.paths if ("field", path[0]) not in self.paths}

    def _shape(self, tree: Tree, bound: _Bound) -> str | None:
        if isinstance(tree, Name):
            return bound[tree.name] if tree.name in bound else self._variable(tree)
        if isinstance(tree, Macro):
            return self._macro(tree, bound)
        if isinstance(tree, Call):
            is_look_up = tree.function in (INDEX, OPTIONAL_INDEX, HAS, IN) and len(tree.arguments) == 2
            return self._look_up(tree, bound) if is_look_up else self._call(tree, bound)
        return None

    def _variable(self, name: Name) -> str | None:
        if name.name in self._variables:
            self.paths["field", name.name] = None
        elif name.name not in TYPE_NAMES:
            raise Mistake(
                f"undeclared reference to {name.name!r}. The names are {', '.join(self._variables)}, and a "
                'column is inputs.NAME or inputs["A name"]',
                name.at,
            )
        return _SHAPES.get(name.name)

    def _macro(self, macro: Macro, bound: _Bound) -> str | None:
        items = self._shape(macro.items, bound)
        self.wants_json |= items == "result" and macro.kind != "bind"
        inner = bound | {macro.variable: items if macro.kind == "bind" else _ITEMS.get(items or "")}
        self._shape(macro.test, inner)
        value = self._shape(macro.value, inner)
        return value if macro.kind == "bind" else _LISTS.get(value or "")

    def _call(self, call: Call, bound: _Bound) -> str | None:
        shapes = [self._shape(argument, bound) for argument in call.arguments]
        is_known = call.function in _BUILT_IN and call.function != HAS
        if not (is_known or result_type(call.function, call.is_method, len(shapes))):
            raise Mistake(f"there is no function {call.function!r} that takes these arguments", call.at)
        if call.function in ("first", "last"):
            return _ITEMS.get(shapes[0] or "")
        return shapes[0] if call.function in ("value", "or", "orValue", "dyn", "_+_") else None

    def _look_up(self, call: Call, bound: _Bound) -> str | None:
        container, key = reversed(call.arguments) if call.function == IN else call.arguments
        self._shape(key, bound)
        name = key.value if isinstance(key, Constant) and type(key.value) is str else None
        variable = container.name if isinstance(container, Name) and container.name not in bound else None
        if name is not None and variable in ("inputs", "arguments") and variable in self._variables:
            holder: str | None = variable
            self.paths[variable, name] = None
        else:
            holder = self._shape(container, bound)
        self.wants_json |= holder == "result"
        if name is not None and holder in ("inputs", "arguments", *FIELDS):
            call.holder = holder
            self.keys[holder, name] = None
        if call.function in (HAS, IN):
            return None
        return _SHAPES.get(name or "") if holder in ("decision", "message") else _ITEMS.get(holder or "")


def written_name(holder: str, key: str) -> str:
    """As a rule names an input or an argument."""
    if key.isascii() and key.isidentifier():
        return f"{holder}.{key}"
    return f"{holder}[{json.dumps(key, ensure_ascii=False)}]"
