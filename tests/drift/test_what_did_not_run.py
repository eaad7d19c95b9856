"""A call that failed, or was never made, must not read as an answer that held."""

import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import compare, find_shifts, replay, sampled_fake, sweep
from explorer.drift.replay_records import replay_as_records
from tests.builders.records import case_of, edge_lists, jsonl, open_files, record, records_of, sampled

CLAIM = (
    record("intake"),
    sampled("risk", evidence=["intake"], provider="model"),
    record("verdict", evidence=["risk"]),
    record("reply", evidence=["verdict"]),
    record("tone", evidence=["intake"]),
)


def rule(question, answers, state, seed):
    return next(iter(state.values()), "a")


def down(*call):
    raise ConnectionError("HTTP 500")


FLAGS = "--provider", f"judge={__name__}:rule", "--provider", f"model={__name__}:down"


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.jsonl").write_text(jsonl(*CLAIM))
    return tmp_path / "log.jsonl"


def by_node(result):
    return {node.node: node for node in result.nodes}


def test_a_replay_leads_with_what_did_not_run(run, log):
    out = run("replay", log, *FLAGS).out
    assert out.startswith("1 of 5 decisions could not be re-executed.\n")
    assert out.index("1 call failed: The provider raised ConnectionError: HTTP 500.") < out.index("100.0%")
    assert "2 others ran on the recorded answers" in out and "agreement in 4 decisions asked again" in out
    assert re.search(r"risk +a +\(not replayed\) +error", out)
    nodes = run("replay", log, *FLAGS, "--json").json["nodes"]
    assert [node["held_fixed"] for node in nodes] == [None, None, "risk", "risk", None]


def test_a_report_leads_with_it_too_and_rechecks(run, log, tmp_path):
    run("report", log, *FLAGS, "-o", report := tmp_path / "report.html")
    page = report.read_text(encoding="utf-8")
    assert page.index("1 of 5 decisions could not be re-executed.") < page.index("100.0%")
    assert "<td>(not replayed)</td>" in page
    assert run("recheck", report, log, *FLAGS).status == 0


def test_the_copied_answers_of_a_saved_replay_are_no_agreement():
    case, providers = case_of(*CLAIM), {"judge": rule, "model": down}
    saved = open_files(
        {"replay.jsonl": replay_as_records(case, replay(case, providers=providers), providers)}
    )
    assert compare(case, saved).caveats == [
        "In 1 pair, one side is a replay that did not run, and copied the recorded answer."
    ]
    assert "did not run for 1 decision" in find_shifts(case, saved).caveats[0]


def test_a_sweep_has_no_rate_for_what_depends_on_a_failed_call(run, log):
    result = sweep(case_of(*CLAIM), {"judge": rule, "model": down}, 10, outcome="verdict")
    assert [node.state for node in result.nodes] == ["steady", *["not_swept"] * 3, "steady"]
    assert by_node(result)["reply"].note == "Left out: 10 of 10 replays. A call that it depends on failed."
    assert result.graphs[0].summary == "verdict could not be re-executed"
    assert run("sweep", log, "--seeds", 10, *FLAGS).out.startswith(
        "3 of 5 decisions could not be re-executed."
    )


def test_only_the_replays_with_a_failure_are_left_out():
    def flaky(question, answers, state, seed):
        return down() if seed % 2 else "b"

    verdict = by_node(
        result := sweep(case_of(*CLAIM), {"judge": rule, "model": flaky}, 10, outcome="verdict")
    )["verdict"]
    assert (verdict.flip_rate, verdict.left_out, by_node(result)["risk"].blame) == (1, 5, 1)
    assert result.graphs[0].summary.startswith(
        "with 5 runs left out for failed calls, verdict changes in 100%"
    )
    steady = sweep(
        case_of(*CLAIM), {"judge": rule, "model": lambda *call: down() if call[3] % 2 else "a"}, 10
    )
    assert by_node(steady)["verdict"].state == "incomplete"


def test_what_reads_an_unregistered_provider_is_never_steady():
    result = sweep(case_of(*CLAIM), {"judge": rule}, 10, outcome="reply")
    assert [node.state for node in result.nodes] == ["steady", "not_swept", "held", "held", "steady"]
    assert "risk, which was not re-executed" in by_node(result)["reply"].note
    assert (
        result.graphs[0].summary == "with risk held at the recorded answer, reply did not change in 10 runs"
    )


def test_an_outcome_that_cannot_be_asked_blames_nobody():
    case = case_of(sampled("first"), record("last", evidence=["first"], provider="model"))
    assert [node.blame for node in sweep(case, {"judge": sampled_fake}, 5, outcome="last").nodes] == [
        None
    ] * 2


def test_a_sampled_decision_without_a_seed_is_drawn_afresh_each_time():
    draws = iter("abababababa")
    (node,) = sweep(case_of(sampled("coin", seed=None)), {"judge": lambda *call: next(draws)}, 10).nodes
    assert node.flip_rate == 0.5


def test_a_stopped_sweep_says_how_many_seeds_it_ran():
    stop = threading.Event()

    def slow(question, answers, state, seed):
        if seed == 4:
            stop.set()
        return "a"

    result = sweep(case_of(sampled("coin")), {"judge": slow}, 50, stop=stop, timeout=None)
    assert result.extent() == "3 of 50 seeds"


@given(edge_lists(cycles=False), st.dictionaries(st.integers(0, 11), st.sampled_from(["down", "absent"])))
def test_steady_means_that_all_that_it_reads_was_asked_again(shape, lost):
    rows = [row | {"provider": lost.get(n, "judge")} for n, row in enumerate(records_of(*shape))]
    case = case_of(*rows)
    graph = case.graph("log")
    for node in sweep(case, {"judge": lambda *call: "a", "down": down}, 2, timeout=None).nodes:
        behind = {lost.get(int(name[1:])) for name in (node.node, *graph.why(node.node))}
        assert (node.state == "steady") == (behind == {None})
        assert "down" not in behind or node.flip_rate is None
