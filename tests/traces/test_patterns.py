import random
from itertools import pairwise, takewhile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import compare, synthesize_decisions
from explorer.model import Ref
from explorer.traces.alignment import common_sequence
from explorer.traces.trials import partings, tasks
from tests.builders import traces as build
from tests.builders.traces import calling, execution_graph, opened, written


@pytest.mark.parametrize(
    ("agents", "confidence"),
    [(1, 0.5), (2, 0.6), (3, 0.7), (4, 0.75), (5, 0.8), (6, 0.85), (8, 0.95), (20, 0.95)],
)
def test_confidence_depends_on_the_number_of_agents(agents, confidence):
    case = opened([execution_graph("fetch", "fetch", agent=f"agent {n}") for n in range(agents)])
    (pattern,) = synthesize_decisions(case).patterns
    assert (pattern.agents, pattern.confidence, len(pattern.evidence)) == (agents, confidence, 2 * agents)
    assert all(case.node(Ref(each.graph, each.id)).choice == "fetch" for each in pattern.evidence)


def test_respelled_and_unnamed_agents_add_no_corroboration():
    graphs = [execution_graph("fetch", agent=name) for name in ("helm-agent", "Helm_Agent")]
    (pattern,) = synthesize_decisions(opened(graphs, build.chat(calling("fetch")))).patterns
    assert (pattern.agents, pattern.confidence, len(pattern.evidence)) == (1, 0.5, 3)


def test_the_limit_on_patterns_is_reported(run, tmp_path):
    graphs = [execution_graph(*(f"t{n}" for n in range(130))), execution_graph("t99", agent="other")]
    path = written(tmp_path / "many.json", graphs)
    result = run("patterns", path, "--json").json
    assert (len(result["patterns"]), result["remaining"], result["patterns"][0]["choice"]) == (100, 30, "t99")
    assert "Not listed: 30 more patterns" in run("patterns", path).out
    assert run("patterns", path, "--limit", 500, "--json").json["remaining"] == 0
    assert run("patterns", path, "--limit", 0).status == 2


def trials(*runs):
    return opened(
        [
            build.chat(calling(*tools), task_id=1, trial=n, reward=reward)
            for n, (reward, *tools) in enumerate(runs)
        ]
    )


def test_trials_part_and_each_branch_has_its_results():
    (task,) = tasks(
        trials((0, "look", "cancel"), (1, "look", "ask", "end"), (1, "look", "ask"), (0.5, "cancel"))
    )
    places = [
        (p.position, [[t.succeeded for t in branch] for branch in p.branches]) for p in partings(task.trials)
    ]
    assert places == [(0, [[False, True, True], [None]]), (1, [[False], [True, True]]), (2, [[True], [True]])]


def test_traces_compare_by_what_they_chose():
    case = trials((0, "look", "cancel", "end"), (1, "look", "ask", "think", "end"))
    comparison = compare(case, case, graph_a="task-1-trial-0", graph_b="task-1-trial-1")
    first = comparison.first_divergence
    assert (first.a, first.b, first.origin) == ("cancel", "ask", True)
    assert comparison.counts == {"same": 2, "changed": 1, "only_b": 1}


def longest(a, b):
    row = [0] * (len(b) + 1)
    for x in a:
        above, row = row, [0]
        for j, y in enumerate(b):
            row.append(above[j] + 1 if x == y else max(above[j + 1], row[j]))
    return row[-1]


def check_common_sequence(a, b):
    pairs = common_sequence(a, b)
    assert len(pairs) == longest(a, b)
    assert all(a[i] == b[j] for i, j in pairs)
    assert all(p[0] < q[0] and p[1] < q[1] for p, q in pairwise(pairs))
    beginning = [(n, n) for n in takewhile(lambda n: a[n] == b[n], range(min(len(a), len(b))))]
    assert pairs[: len(beginning)] == beginning


@given(st.text("abc", max_size=14), st.text("abcd", max_size=14))
def test_the_common_sequence_is_a_longest_one(a, b):
    check_common_sequence(a, b)


def test_the_common_sequence_is_exact_for_long_runs():
    draw = random.Random(1)
    check_common_sequence(draw.choices("abcde", k=1100), draw.choices("abcde", k=600))


def test_choices_with_one_hash_are_not_aligned():
    a, b = [("retry", -1), "x"], [("retry", -2), ord("x")]
    assert hash(a[0]) == hash(b[0]) and common_sequence(a, b) == []


def test_two_runs_of_20_000_calls_align():
    a = random.Random(1).choices(range(30), k=20_000)
    b = [-1 if n % 10 == 0 else choice for n, choice in enumerate(a)]
    assert len(common_sequence(a, b)) == 18_000
