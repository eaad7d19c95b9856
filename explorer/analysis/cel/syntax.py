"""The syntax tree of an expression. The library gives it as a `ParsedExpr` of CEL's `syntax.proto`."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, cast

from explorer.phrases import clip
from .library import environment

INDEX, OPTIONAL_INDEX, HAS, IN = "_[_]", "_[?_]", "has", "@in"
LIST, MAP, IF_PRESENT = "@list", "@map", "@if_present"
_COMPLAINT = re.compile(r"ERROR: <input>:(\d+):(\d+): ([^\n]*)")


class Mistake(Exception):
    """What is wrong with an expression, and at which of its characters."""

    def __init__(self, message: str, at: int = 0) -> None:
        self.message = message
        self.at = at


@dataclass(eq=False)
class Constant:
    value: Any


@dataclass(eq=False)
class Name:
    name: str
    at: int


@dataclass(eq=False)
class Call:
    """A function or an operator. `a.b` is `a["b"]`, and a method's first argument is its target."""

    function: str
    arguments: list["Tree"]
    at: int = 0
    is_method: bool = False
    holder: str | None = None
    """For a look-up, what it looks in, such as `inputs`. `names.py` fills it in."""


@dataclass(eq=False)
class Macro:
    """`filter` is a `map` whose value is its variable. `bind` gives its variable all of `items`."""

    kind: Literal["exists", "all", "exists_one", "map", "bind"]
    variable: str
    items: "Tree"
    test: "Tree"
    value: "Tree"


Tree = Constant | Name | Call | Macro


def parse(source: str) -> Tree:
    try:
        serialized = environment().compile(source, disable_check=True).serialize()
    except RuntimeError as error:
        raise _mistake(source, str(error)) from None
    parsed = _fields(_fields(serialized)[2][0])
    places = (_fields(entry) for entry in _fields(parsed[3][0])[4])
    return _Reader({place[1][0]: sum(place[2]) for place in places}).tree(parsed[2][0])


def _mistake(source: str, complaint: str) -> Mistake:
    found = _COMPLAINT.search(complaint)
    if found is None:
        return Mistake(clip(complaint, 200))
    message = found[3]
    if message.startswith("has()"):
        message += '. For a heading with spaces, write "A heading" in inputs'
    lines_before = source.split("\n")[: int(found[1]) - 1]
    return Mistake(message, sum(len(line) + 1 for line in lines_before) + int(found[2]) - 1)


def _fields(message: bytes) -> defaultdict[int, list[Any]]:
    """The values of a protobuf message, by the numbers of its fields."""
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    fields = defaultdict(list)
    for field in UnknownFieldSet(Empty.FromString(message)):
        fields[field.field_number].append(field.data)
    return fields


def _constant(fields: dict[int, list[Any]]) -> Any:
    ((number, (value,)),) = fields.items()
    if number == 3:
        return struct.unpack("q", struct.pack("Q", value))[0]
    if number == 5:
        return struct.unpack("d", struct.pack("Q", value))[0]
    if number == 6:
        return value.decode()
    return {1: None, 2: bool(value)}.get(number, value)


class _Reader:
    def __init__(self, places: dict[int, int]) -> None:
        self._places = places

    def tree(self, message: bytes) -> Tree:
        fields = _fields(message)
        at = self._places.get(sum(fields.pop(2, ())), 0)
        ((number, (content,)),) = fields.items()
        parts = _fields(content)
        if number == 3:
            return Constant(_constant(parts))
        if number == 4:
            return Name(parts[1][0].decode().removeprefix("."), at)
        if number == 5:
            arguments = [self.tree(parts[1][0]), Constant(parts[2][0].decode())]
            return Call(HAS if parts[3] else INDEX, arguments, at)
        readers = {6: self._call, 7: self._list, 8: self._map, 9: self._macro}
        return readers[number](parts, at)

    def _call(self, parts: dict[int, list[Any]], at: int) -> Tree:
        function = parts[2][0].decode().replace("_?._", OPTIONAL_INDEX)
        arguments = [self.tree(argument) for argument in (*parts[1], *parts[3])]
        target = arguments[0] if parts[1] else None
        if isinstance(target, Name) and target.name in ("math", "optional", "strings"):
            return Call(f"{target.name}.{function}", arguments[1:], at)
        return Call(function, arguments, at, is_method=target is not None)

    def _list(self, parts: dict[int, list[Any]], at: int) -> Tree:
        items = [self.tree(item) for item in parts[1]]
        for index in b"".join(parts[2]):
            if index > 127:
                raise Mistake("only the first 128 items of a list can be optional", at)
            items[index] = Call(IF_PRESENT, [items[index]])
        return Call(LIST, items, at)

    def _map(self, parts: dict[int, list[Any]], at: int) -> Tree:
        if parts[1]:
            raise Mistake(f"there is no type {parts[1][0].decode()!r}", at)
        keys_and_values = []
        for entry in map(_fields, parts[2]):
            value = self.tree(entry[4][0])
            keys_and_values += [self.tree(entry[3][0]), Call(IF_PRESENT, [value]) if entry[5] else value]
        return Call(MAP, keys_and_values, at)

    def _macro(self, parts: dict[int, list[Any]], at: int) -> Tree:
        """The parser has expanded it into a loop, whose start and step show which it was."""
        variable = parts[1][0].decode()
        items, start, step, result = (self.tree(parts[number][0]) for number in (2, 4, 6, 7))
        always = Constant(True)
        if not isinstance(step, Call):
            return Macro("bind", parts[3][0].decode(), start, always, result)
        if step.function in ("_||_", "_&&_"):
            test = step.arguments[1]
            return Macro("exists" if step.function == "_||_" else "all", variable, items, test, always)
        if isinstance(start, Constant):
            return Macro("exists_one", variable, items, step.arguments[0], always)
        test, adding = step.arguments[:2] if step.function == "_?_:_" else (always, step)
        added = cast(Call, cast(Call, adding).arguments[1])
        return Macro("map", variable, items, test, added.arguments[0])


def terms_of(tree: Tree, operator: str) -> Iterator[Tree]:
    """The parts of `a && b && c`, or the tree itself if it is no such chain."""
    if isinstance(tree, Call) and tree.function == operator:
        for argument in tree.arguments:
            yield from terms_of(argument, operator)
    else:
        yield tree


def free_names(tree: Tree) -> set[str]:
    if isinstance(tree, Macro):
        return free_names(tree.items) | (free_names(tree.test) | free_names(tree.value)) - {tree.variable}
    if isinstance(tree, Call):
        return set().union(*map(free_names, tree.arguments))
    return {tree.name} if isinstance(tree, Name) else set()
