import threading
import time

import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from explorer import load, replay, sampled_fake, sweep
from explorer.analysis.intervals import wilson
from explorer.drift.plan import Plan
from explorer.drift.sweep import estimate_sweep
from explorer.errors import ArgumentError
from explorer.providers.registry import registered_providers
from tests.builders.records import DIAMOND, case_of, edge_lists, records_of, sampled
from tests.conftest import DEMOS


def dice(question, answers, state, seed):
    return sampled_fake(question, answers, state, seed)


@given(edge_lists(cycles=False), st.sets(st.integers(0, 11)))
def test_a_sweep_agrees_with_replaying_everything(shape, seeded):
    seeds, outcome = 4, f"n{shape[0] - 1}"
    rows = [
        row | {"provider_seed": 100 * n, "deterministic": False} if n in seeded else row
        for n, row in enumerate(records_of(*shape))
    ]
    case, calls = case_of(*rows), []

    def differs(node, offset, moved=None):
        def provider_for(record):
            held = moved is not None and record.node_id != moved
            return lambda *call: dice(*call[:3], record.provider_seed if held else call[3])

        return next(o.replayed != o.recorded for o in replay(case, provider_for, offset) if o.node == node)

    providers = {"judge": lambda *call: calls.append(repr(call)) or dice(*call)}
    result = sweep(case, providers, seeds, outcome=outcome, timeout=None)
    offsets, reach = range(1, seeds + 1), {shape[0] - 1}
    for a, b in sorted(shape[1], reverse=True, key=lambda edge: edge[1]):
        reach |= {a} if b in reach else set()
    for n, node in enumerate(result.nodes):
        assert node.flip_rate == sum(differs(node.node, offset) for offset in offsets) / seeds
        blame = sum(differs(outcome, offset, node.node) for offset in offsets) / seeds if n in reach else 0
        assert node.blame == (blame if n in seeded else None)
    assert len(calls) == len(set(calls)) == result.provider_calls
    assert len(calls) <= estimate_sweep(Plan(case, providers), seeds, outcome).most


def test_the_verdict_is_explained_in_words_with_a_third_of_the_calls():
    case = load(DEMOS / "loan" / "monday.jsonl")
    result = sweep(case, registered_providers(), 50, outcome="verdict")
    verdict = next(node for node in result.nodes if node.node == "verdict")
    assert (
        result.graphs[0].summary
        == f"verdict changes in {verdict.flip_rate:.0%} of runs, mostly through income"
    )
    assert result.provider_calls * 3 <= 50 * 7 * (1 + 2)
    assert (result.basis, result.warnings) == ("re-executed", [])


def test_what_was_not_re_executed_has_no_rates():
    case = case_of(
        sampled("a"), sampled("b", evidence=["a"], provider="broken"), sampled("c", provider="absent")
    )
    a, b, c = sweep(case, {"judge": dice, "broken": lambda *_: 1 / 0}, 5, outcome="b").nodes
    assert a.flip_rate is not None
    assert (a.blame, b.flip_rate, b.blame, c.flip_rate, c.blame) == (None,) * 5
    assert "ZeroDivisionError" in b.error


def test_a_stopped_sweep_keeps_the_finished_seeds():
    stop = threading.Event()
    result = sweep(
        case_of(sampled("a", seed=0)),
        {"judge": lambda *call: (call[3] == 3 and stop.set()) or "b"},
        50,
        stop=stop,
        timeout=None,
    )
    assert (result.stopped, result.nodes[0].answers, result.nodes[0].flip_rate) == (True, ["b"] * 3, 1)


@pytest.mark.parametrize("wrong", [{"seeds": 0}, {"outcome": "nope"}, {"stand_ins": {"judge": "nope"}}])
def test_bad_arguments(wrong):
    with pytest.raises(ArgumentError):
        sweep(case_of(*DIAMOND), **wrong)


@given(st.integers(1, 500), st.integers(0, 500))
def test_wilson_intervals_agree_with_scipy(trials, hits):
    hits %= trials + 1
    assert wilson(hits, trials) == pytest.approx(
        tuple(stats.binomtest(hits, trials).proportion_ci(method="wilson"))
    )


def test_a_cluster_of_two_workers_gives_the_same_result(run):
    words = ("sweep", DEMOS / "refunds", "--seeds", 10, "--outcome", "refund", "--json")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        remote = run(*words, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 59
    assert remote.json == run(*words).json
    fragility = [graph["fragility"] for graph in remote.json["graphs"]]
    assert fragility == sorted(fragility, reverse=True)
    assert fragility[0] > fragility[-1]


def slow(question, answers, state, seed):
    time.sleep(0.02)
    return answers[0]


def test_a_cluster_that_is_stopped_leaves_no_graph_out():
    case = case_of(*(sampled("a", graph_id=f"g{n}") for n in range(200)))
    stop = threading.Event()
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        result = sweep(case, {"judge": slow}, 2, scheduler=address, stop=stop, progress=lambda *_: stop.set())
    assert (result.stopped, len(result.graphs), result.extent()) == (True, 200, "0 to 2 of 2 seeds")
