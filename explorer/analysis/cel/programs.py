"""From a syntax tree to a function. As in CEL, `&&`, `||`, `exists` and `all` can outlast a fault."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from explorer.limits import LIMITS
from .earlier import Earlier, Program, Scope, Search, is_null
from .library import library_function
from .operators import FUNCTIONS, OPERATORS, items_of, truth
from .syntax import IF_PRESENT, IN, LIST, MAP, Call, Constant, Macro, Name, Tree, terms_of
from .values import TYPE_NAMES, Absent, Fault, Optional, frozen, misfit

UNKNOWN_NAMES, STEPS = "@unknown", "@steps"
"""In every scope: why each impossible key is, and an iterator over the steps that are left."""
_LEFT_OUT = object()


def compiled(tree: Tree) -> Program:
    if isinstance(tree, Constant):
        value = tree.value
        return lambda scope: value
    if isinstance(tree, Name):
        return _variable(tree.name)
    if isinstance(tree, Macro):
        return _macro(tree)
    if tree.function in ("_==_", "_!=_") and any(map(is_null, tree.arguments)):
        return _null_test(tree)
    program = _SPECIAL.get(tree.function, _call)(tree)
    return _unless_unknown(tree, program) if tree.holder else program


def _variable(name: str) -> Program:
    def value_of(scope: Scope) -> Any:
        value = scope[name] if name in scope else TYPE_NAMES[name]
        if value is None:
            raise Absent("name_not_there", name=name)
        return value

    return value_of


def _call(call: Call) -> Program:
    function = (OPERATORS | FUNCTIONS).get(call.function) or library_function(call.function, call.is_method)
    arguments = list(map(compiled, call.arguments))
    if len(arguments) == 2:
        left, right = arguments
        return lambda scope: function(left(scope), right(scope))
    return lambda scope: function(*[argument(scope) for argument in arguments])


def _unless_unknown(call: Call, program: Program) -> Program:
    """That a mistyped name is absent shows nothing."""
    key = call.arguments[0 if call.function == IN else 1]
    assert isinstance(key, Constant)
    path = call.holder, key.value

    def look_up(scope: Scope) -> Any:
        if path in scope[UNKNOWN_NAMES]:
            raise Fault("quoted", text=scope[UNKNOWN_NAMES][path])
        return program(scope)

    return look_up


def _null_test(call: Call) -> Program:
    left, right = call.arguments
    other = compiled(right if is_null(left) else left)
    if_null = call.function == "_==_"

    def test(scope: Scope) -> bool:
        try:
            return (other(scope) is None) == if_null
        except Absent:
            return if_null

    return test


def _any_is(decisive: bool, tests: Iterable[tuple[Program, Scope]]) -> bool:
    """`decisive` if any test gives it. Otherwise the opposite, unless one is at fault."""
    fault = None
    for test, scope in tests:
        try:
            if truth(test(scope)) is decisive:
                return decisive
        except Fault as error:
            fault = fault or error
    if fault:
        raise fault
    return not decisive


def _chain(call: Call) -> Program:
    terms = list(map(compiled, terms_of(call, call.function)))
    decisive = call.function == "_||_"
    return lambda scope: _any_is(decisive, [(term, scope) for term in terms])


def _choice(call: Call) -> Program:
    test, first, second = map(compiled, call.arguments)
    return lambda scope: first(scope) if truth(test(scope)) else second(scope)


def _optional(program: Program, scope: Scope, function: str) -> Optional:
    value = program(scope)
    if type(value) is not Optional:
        raise misfit(function, value)
    return value


def _alternative(call: Call) -> Program:
    first, second = map(compiled, call.arguments)

    def either(scope: Scope) -> Any:
        optional = _optional(first, scope, call.function)
        if optional.value is None:
            return second(scope)
        return optional if call.function == "or" else optional.value

    return either


def _if_present(call: Call) -> Program:
    program = compiled(call.arguments[0])

    def item(scope: Scope) -> Any:
        value = _optional(program, scope, "?").value
        return _LEFT_OUT if value is None else value

    return item


def _collection(call: Call) -> Program:
    programs = list(map(compiled, call.arguments))

    def built(scope: Scope) -> Any:
        values = [program(scope) for program in programs]
        if call.function == LIST:
            return [value for value in values if value is not _LEFT_OUT]
        keys = values[::2]
        is_plain = all(type(key) in (str, int, bool) for key in keys)
        if not is_plain or len(set(map(frozen, keys))) != len(keys):
            raise misfit("a map", *keys)
        return {key: value for key, value in zip(keys, values[1::2], strict=True) if value is not _LEFT_OUT}

    return built


_SPECIAL: dict[str, Callable[[Call], Program]] = {
    "_&&_": _chain,
    "_||_": _chain,
    "_?_:_": _choice,
    "or": _alternative,
    "orValue": _alternative,
    IF_PRESENT: _if_present,
    LIST: _collection,
    MAP: _collection,
}


def _scopes(variable: str, items: Any, scope: Scope) -> Iterator[Scope]:
    """One scope, which holds each item in turn."""
    inner = dict(scope)
    for item in items_of(items):
        if next(scope[STEPS], None) is None:
            raise Fault("too_many_items", most=LIMITS.rule_steps)
        inner[variable] = item
        yield inner


def _macro(macro: Macro) -> Program:
    items, test, value = compiled(macro.items), compiled(macro.test), compiled(macro.value)
    variable = macro.variable
    if macro.kind == "bind":
        return lambda scope: value(scope | {variable: items(scope)})
    if macro.kind == "map":
        return lambda scope: [
            value(inner) for inner in _scopes(variable, items(scope), scope) if truth(test(inner))
        ]
    if macro.kind == "exists_one":
        return lambda scope: sum(truth(test(inner)) for inner in _scopes(variable, items(scope), scope)) == 1
    is_exists = macro.kind == "exists"
    searches = [Search(variable, term, compiled) for term in terms_of(macro.test, "_||_") if is_exists]

    def holds(scope: Scope) -> bool:
        among = items(scope)
        if is_exists and type(among) is Earlier:
            return _exists_earlier(searches, among, scope)
        return _any_is(is_exists, ((test, inner) for inner in _scopes(variable, among, scope)))

    return holds


def _exists_earlier(searches: list[Search], earlier: Earlier, scope: Scope) -> bool:
    fault = None
    inner = dict(scope)
    for search in searches:
        for decisions, can_be_true in search.candidates(earlier, scope):
            for decision in reversed(decisions):
                inner[search.variable] = decision
                try:
                    if truth(search.test(inner)):
                        return True
                except Fault as error:
                    fault = fault or error
                    if not can_be_true:
                        break
    if fault:
        raise fault
    return False
