import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import (
    DecisionGraph,
    assess_exposure,
    categorise,
    compare,
    deterministic_fake,
    replay,
    run_and_record,
    sampled_fake,
)
from explorer.drift.plan import Plan
from explorer.drift.replay import estimate_replay
from explorer.drift.replay_records import replay_as_records
from explorer.errors import ArgumentError
from explorer.providers.functions import FAKES
from tests.builders.records import DIAMOND, case_of, edge_lists, open_files, record, sampled


def judge(question, answers, state, seed):
    """Copies what it reads, or else answers by its seed."""
    return next(iter(state.values()), answers[(seed or 0) % 3])


CHAIN = case_of(
    record("start"),
    sampled("draw", "a", seed=0),
    sampled("copy", "a", ["draw"], seed=5),
    record("aside"),
    record("below", evidence=["copy"], reads=[]),
)


def categories(report):
    return [outcome.category for outcome in report.nodes]


def test_the_stored_seeds_change_nothing():
    report = replay(CHAIN, providers={"judge": judge})
    assert (report.categories, report.decision_agreement, report.hash_changed) == ({"no_change": 5}, 1, 0)


def test_where_drift_starts_stands_apart_from_what_it_touched():
    report = replay(CHAIN, providers={"judge": judge}, seed_offset=1)
    assert categories(report) == ["no_change", "seed_flip", "input_flip", "hash_only", "hash_only"]
    assert (report.decision_agreement, report.hash_changed, report.basis) == (3 / 5, 4 / 5, "re-executed")
    assert "does not descend" in report.nodes[3].note
    assert "although it descends" in report.nodes[4].note


def test_a_failed_control_is_not_blamed_on_the_seed():
    report = replay(CHAIN, providers={"judge": lambda *_: "c"}, seed_offset=1)
    assert report.categories == {"not_reproduced": 5}


def test_nothing_stands_in_for_a_missing_provider():
    report = replay(CHAIN, providers=FAKES, seed_offset=1)
    assert (report.categories, report.decision_agreement, report.basis) == (
        {"not_replayable": 5},
        None,
        "recorded",
    )
    assert "--provider judge=module:function" in report.not_run[1]


def test_a_stand_in_is_simulated_and_its_fit_is_counted():
    report = replay(
        CHAIN, providers={"other": lambda q, *_: "b" if "aside" in q else "a"}, stand_ins={"judge": "other"}
    )
    assert {outcome.basis for outcome in report.nodes} == {report.basis} == {"simulated"}
    assert (report.stand_ins[0].reproduced, report.stand_ins[0].records) == (4, 5)


def test_a_fake_under_another_name_is_a_stand_in():
    assert replay(CHAIN, providers={"judge": sampled_fake}).stand_ins[0].provider == "explorer.sampled"
    assert {outcome.basis for outcome in replay(CHAIN, lambda record: sampled_fake)} == {"simulated"}


@pytest.mark.parametrize("broken", [lambda *_: 1 / 0, lambda *_: "z", lambda *_: None, lambda *_: exit(3)])
def test_a_failing_provider_marks_its_node_and_the_run_goes_on(broken):
    case = case_of(record("a", provider="broken"), record("b", evidence=["a"]))
    report = replay(case, providers={"judge": judge, "broken": broken})
    assert (categories(report), report.decision_agreement) == (["error", "no_change"], 1)


def test_a_provider_cannot_change_the_case():
    case = case_of(record("a", reads=["x"], inputs={"x": [1]}))
    replay(case, providers={"judge": lambda question, answers, state, seed: state["x"].append(answers.pop())})
    assert (case.find("a")[1].inputs, case.find("a")[1].record.answer_set) == ({"x": [1]}, ["a", "b", "c"])


def test_a_forced_answer_is_carried_on_and_simulated():
    report = replay(CHAIN, providers={"judge": judge}, force={"draw": "c"})
    assert [(o.category, o.basis) for o in report.nodes[1:3]] == [
        ("forced", "simulated"),
        ("input_flip", "simulated"),
    ]
    with pytest.raises(ArgumentError, match="answer set is: a, b, c"):
        replay(CHAIN, providers={}, force={"draw": "z"})


def test_a_different_fingerprint_is_warned_of():
    case = case_of(record("a", provider_fingerprint={"model": "old"}))
    assert "fingerprint" in replay(case, providers={"judge": judge}).warnings[0]


def test_exposure():
    levels = [e.exposure for e in assess_exposure(case_of(record("first"), *DIAMOND))]
    assert levels == ["stable", "source", "source", "exposed", "touched", "exposed", "exposed"]


@given(edge_lists(cycles=False), st.sets(st.integers(0, 11)), st.integers(1, 50))
def test_a_recording_replays_exactly_and_drifts_only_where_it_is_exposed(shape, seeded, offset):
    size, edges = shape
    graph, state = DecisionGraph(), {}
    for node in range(size):
        causes = [f"n{a}" for a, b in edges if b == node]
        name = "explorer.sampled" if node in seeded else "explorer.deterministic"
        graph.add_record(
            run_and_record(
                node_id=f"n{node}",
                question=f"q{node}",
                answer_set=["a", "b", "c"],
                state=state,
                seed=node,
                provider=sampled_fake if node in seeded else deterministic_fake,
                provider_name=name,
                evidence=causes,
                consumed_fields=causes,
                deterministic=node not in seeded,
            )
        )
    assert categorise(replay(graph, lambda record: FAKES[record.provider])) == {"no_change": size}
    possible = {
        "stable": {"no_change"},
        "touched": {"no_change", "hash_only"},
        "exposed": {"no_change", "hash_only", "input_flip"},
        "source": {"no_change", "hash_only", "input_flip", "seed_flip"},
    }
    exposures = assess_exposure(case_of(*(record.as_json() for record in graph.records.values())))
    for exposure, outcome in zip(exposures, replay(graph, lambda r: FAKES[r.provider], offset), strict=True):
        assert outcome.category in possible[exposure.exposure]


def test_an_absent_fingerprint_is_warned_of():
    assert "fingerprint of 'judge' is absent" in replay(CHAIN, providers={"judge": judge}).warnings[0]


def test_a_provider_that_hangs_is_an_error_and_is_given_up_on():
    released = threading.Event()
    case = case_of(*(record(f"n{i}", provider="stuck") for i in range(5)), record("last"))
    report = replay(case, providers={"stuck": lambda *_: released.wait(), "judge": judge}, timeout=0.5)
    released.set()
    assert categories(report) == ["error"] * 5 + ["no_change"]
    assert ["Not asked" in outcome.note for outcome in report.nodes[:5]] == [False] * 3 + [True] * 2


def test_a_same_seed_control_catches_a_false_claim_to_be_deterministic():
    answers = iter("ab")
    report = replay(case_of(record("a")), providers={"judge": lambda *_: next(answers)})
    assert (report.nodes[0].category, report.nodes[0].claim_held) == ("no_change", False)
    assert "contradicts the claim" in report.warnings[-1]


def test_a_stopped_replay_keeps_what_is_done():
    stop = threading.Event()
    report = replay(
        CHAIN, providers={"judge": judge}, stop=stop, progress=lambda done, _: done == 2 and stop.set()
    )
    assert (len(report.nodes), report.remaining, report.decision_agreement) == (2, 3, 1)


@pytest.mark.parametrize("offset", [0, 1])
def test_the_calls_to_expect_are_said_beforehand(offset):
    estimate = estimate_replay(Plan(CHAIN, {"judge": judge}), offset)
    calls = replay(CHAIN, providers={"judge": judge}, seed_offset=offset).provider_calls
    assert estimate.usual < calls <= estimate.most if offset else calls == estimate.usual


def test_a_replay_opens_again_and_replays_exactly():
    providers = {"judge": judge}
    text = replay_as_records(CHAIN, replay(CHAIN, providers=providers, seed_offset=1), providers)
    again = open_files({"replay.jsonl": text}, strict=True)
    assert (again.findings, {node.basis for _, node in again.decisions()}) == ((), {"re-executed"})
    assert [pair.node for pair in compare(CHAIN, again).pairs if pair.status == "changed"] == ["draw", "copy"]
    assert replay(again, providers=providers).categories == {"no_change": 5}
