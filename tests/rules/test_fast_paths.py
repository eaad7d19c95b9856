"""The fast paths give what plain evaluation gives, and that gives what CEL does where it does not guess."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.analysis.cel.expression import Expression
from explorer.analysis.cel.library import environment
from explorer.analysis.conditions import UNKNOWN, Condition, entry_of
from explorer.analysis.fields import fields_of
from explorer.analysis.unknown_names import unknown_names
from tests.builders.conversations import calls
from tests.builders.records import open_files
from tests.builders.tables import table

LITERALS = st.sampled_from(["1", "2", "2.5", '"1"', '"get"', "true", "null"])
COMPARISONS = st.sampled_from(["==", "==", "==", "!=", "<", ">="])


def conditions(names, tests):
    values = st.one_of(
        names, names, LITERALS, st.builds("{} {} {}".format, names, st.sampled_from("+/"), names)
    )
    simple = st.one_of(
        st.builds("{} {} {}".format, names, COMPARISONS, values),
        st.builds("{} in [{}, {}]".format, names, LITERALS, LITERALS),
        tests,
    )
    return st.recursive(
        simple,
        lambda inner: st.one_of(
            st.builds("({} && {})".format, inner, inner),
            st.builds("({} || {})".format, inner, inner),
            st.builds("!({})".format, inner),
            st.builds("({} ? {} : {})".format, inner, inner, inner),
        ),
        max_leaves=5,
    )


ABOUT_ROWS = conditions(
    st.sampled_from(
        ["inputs.a", 'inputs["b c"]', "inputs.`b c`", 'inputs[?"a"].orValue(1)', "choice", "agent"]
    ),
    st.sampled_from(["has(inputs.a)", '"b c" in inputs', "size(inputs) > 1", "inputs.exists(k, k == 'a')"]),
)
OF_A_CALL = ["choice", "arguments.a", "arguments.b", "arguments"]
ABOUT_EARLIER = conditions(
    st.sampled_from([*OF_A_CALL, *(f"d.{name}" for name in OF_A_CALL)]),
    st.sampled_from(["has(d.arguments.a)", *(f"d.{name} == {name}" for name in OF_A_CALL)]),
)
ABOUT_CALLS = conditions(
    st.sampled_from(OF_A_CALL),
    st.builds(
        "before.exists(d, {})".format, st.lists(ABOUT_EARLIER, min_size=1, max_size=3).map(" && ".join)
    ),
)


def plainly(condition, case):
    """Each decision by itself, with all its fields and a plain list of those before it."""
    unknown = unknown_names(condition, fields_of(case)).impossible
    states = []
    for graph in case.graphs.values():
        entries = [entry_of(facts, graph.id, condition) for facts in graph.facts({})]
        for place, entry in enumerate(entries):
            result = condition.holds(entry | {"before": [] if graph.columnar else entries[:place]}, unknown)
            states.append(int(result) if type(result) is bool else UNKNOWN)
    return states


CELLS = st.sampled_from(["1", "2", "2.5", "get", "true", ""])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(ABOUT_ROWS, min_size=3, max_size=3), st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8)
)
def test_on_a_table(sources, rows):
    case = table(("Verdict,a,b c\n" + "".join(f"get,{a},{b}\n" for a, b in rows)).encode(), choice="Verdict")
    for condition in (Condition(source, "") for source in sources):
        assert condition.truths(fields_of(case)).states.tolist() == plainly(condition, case), condition.source


ARGUMENTS = st.dictionaries(st.sampled_from("ab"), st.sampled_from([1, 1.0, 2, "1", True, None, [1]]))
RUNS = st.lists(st.tuples(st.sampled_from(["get", "put"]), ARGUMENTS), min_size=1, max_size=10)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(ABOUT_EARLIER, min_size=1, max_size=3), ABOUT_CALLS, st.lists(RUNS, min_size=1, max_size=2))
def test_on_runs(terms, other, runs):
    written = [
        {"id": f"g{n}", "messages": [message for tool, values in run for message in calls(tool, **values)]}
        for n, run in enumerate(runs)
    ]
    case = open_files({"runs": json.dumps(written)})
    for source in (f"before.exists(d, {' && '.join(terms)})", other):
        condition = Condition(source, "")
        assert condition.truths(fields_of(case)).states.tolist() == plainly(condition, case), source


@pytest.mark.parametrize(
    "source",
    [
        "-7 % 3 == -1 && 7 % -3 == 1 && -(2) == -2 && 3u == 3u && b'a' < b'b'",
        "[1, 2, 3].map(n, n > 1, n * 2) == [4, 6] && [1, 2].filter(n, n > 1) == [2]",
        "[1, 2].exists_one(n, n > 0)",
        "{'a': 1}.all(key, key == 'a') && {'a': 1, ?'b': optional.none()}.size() == 1",
        "[?optional.none(), 1, ?optional.of(2)] == [1, 2] && [1, 2].last().value() == 2",
        "{'a': {'b': 1}}.?a.b.optMap(n, n + 1).orValue(0) == 2 && [1][?3].or(optional.of(4)).value() == 4",
        "optional.ofNonZeroValue('').hasValue()",
        "math.greatest(1, 2.5) == 2.5 && math.least([3, 2]) == 2 && math.abs(-2) == 2",
        "' A,b '.trim().lowerAscii().split(',') == ['a', 'b'] && '%d-%s'.format([1, 'x']) == '1-x'",
        "'héllo'.size() == 5 && 'héllo'.substring(1, 2) == 'é' && 'abc'.indexOf('c') == 2",
        "timestamp('2026-03-01T10:00:00Z') + duration('36h') > timestamp('2026-03-02T22:00:00Z')",
        "(timestamp('2026-03-01T10:00:00Z') - timestamp('2026-03-01T07:30:00Z')).getHours() == 2",
        "timestamp('2026-03-01T23:00:00Z').getDayOfWeek('Asia/Tokyo') == 1",
        "int('12') + int(2.9) == 14 && double('1.5') == 1.5 && string(2) + string(true) == '2true'",
        "type(1) == int && type(1.0) == double && type([]) == list && type('') != bytes && dyn(1) == 1",
        "type(timestamp('2026-03-01T10:00:00Z')) == google.protobuf.Timestamp",
        "1 / 0 > 0 && false",
    ],
)
def test_the_rest_of_the_language_is_as_the_library_has_it(source):
    assert Expression(source, (), "").holds({}, {}) is environment().compile(source).eval().value()
