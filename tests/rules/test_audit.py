import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import explain
from explorer.formats.loader import load
from explorer.providers.functions import sampled_fake
from explorer.recorder.recorder import Recorder
from explorer.rules.audit import audit_case
from tests.builders.chains import (
    COMMIT,
    approval,
    as_lines,
    asking,
    chained_folder,
    entry_file,
    events,
    found,
)
from tests.builders.records import (
    DIAMOND,
    case_of,
    edge_lists,
    jsonl,
    open_files,
    record,
    records_of,
    sampled,
    write_files,
)

A = record("a")


@pytest.mark.parametrize(
    ("records", "kind"),
    [
        ([record("b", "z")], "answer_outside_set"),
        ([record("b", evidence=["gone"], reads=[])], "missing_evidence"),
        ([A, record("b", evidence=["a"], timestamp="2026-03-01")], "evidence_after_decision"),
        ([A, record("b", reads=["a"])], "unsupplied_field"),
        ([record("b", evidence=["b"], reads=[])], "cycle"),
        ([record("b", deterministic=False)], "sampled_without_seed"),
        ([A, record("b", "c", question=A["question"])], "inconsistent_decisions"),
    ],
)
def test_each_fault_gives_its_one_finding_on_its_node(records, kind):
    (finding,) = audit_case(case_of(*records)).findings
    assert (finding.kind, finding.graph, finding.node, finding.line) == (kind, "log", "b", len(records))


def test_other_values_may_give_another_answer():
    rows = [
        record("a", answer, reads=["x"], inputs={"x": x}, graph_id=answer)
        for answer, x in (("a", 1), ("b", True))
    ]
    assert audit_case(case_of(*rows)).findings == []


def test_reliance_on_an_expired_or_tombstoned_decision():
    edges = [(name, "d", "CAUSED") for name in "abc"]
    folder = chained_folder("abcd", edges, a={"validUntil": "2026-08-03"}, b={"validUntil": "2026-08-05"})
    folder[entry_file("c")] |= {"invalidated": True, "invalidatedAt": "2026-09-01"}
    expired, withdrawn = audit_case(open_files(folder)).findings
    assert (expired.kind, "'d' relies on 'a'" in expired.message) == ("relies_on_expired", True)
    assert (withdrawn.kind, "made before that" in withdrawn.message) == ("relies_on_tombstoned", True)


@pytest.mark.parametrize(
    ("steps", "flagged"),
    [
        ([approval("rejected"), COMMIT], True),
        ([approval("rejected", "action:pay"), approval("approved"), COMMIT], True),
        ([approval("rejected"), approval("approved"), COMMIT], False),
        ([approval("rejected", "action:other"), COMMIT], False),
        ([COMMIT, approval("rejected")], False),
    ],
)
def test_an_action_after_a_rejected_approval(steps, flagged):
    audit = audit_case(open_files({"log.jsonl": as_lines(events(*steps))}))
    assert [(f.kind, f.node) for f in audit.findings] == [("action_after_rejection", "action:pay")] * flagged


@given(edge_lists(), st.data())
def test_a_field_is_unsupplied_exactly_when_why_lacks_it(graph, data):
    names = st.sampled_from([f"n{number}" for number in range(graph[0])])
    rows = [row | {"consumed_fields": [data.draw(names)]} for row in records_of(*graph)]
    rows = [row for row in rows if row["consumed_fields"] != [row["node_id"]]] or [A]
    case = case_of(*rows)
    assert {subject for kind, subject in found(audit_case(case)) if kind == "unsupplied_field"} == {
        row["node_id"]
        for row in rows
        if not set(row["consumed_fields"]) <= set(explain(case, row["node_id"]).why)
    }


def test_a_deep_chain_that_reads_its_root_is_checked_in_one_pass():
    rows = [record(f"n{i}", evidence=[f"n{i - 1}"], reads=["n0"], state_hash=None) for i in range(1, 20_000)]
    case = open_files({"log.jsonl": as_lines([record("n0"), *rows])})
    assert audit_case(case).findings == []


def test_audit_exits_1_on_any_finding_and_says_what_it_could_not_check(run, tmp_path):
    write_files(
        tmp_path, {"sound.jsonl": jsonl(*DIAMOND), "odd.jsonl": jsonl(record("a", "z", timestamp=None))}
    )
    assert (run("audit", tmp_path / "sound.jsonl").status, run("audit", tmp_path / "odd.jsonl").status) == (
        0,
        1,
    )
    assert "In 1 of 1 decision, the files do not record a time" in run("audit", tmp_path / "odd.jsonl").out


def test_sound_samples_give_no_finding(run, corpus):
    for sample in ("records/chain.jsonl", "event-log/renewal", "event-log/support"):
        assert run("audit", corpus / sample, "--json").json["findings"] == []


def test_what_seeds_explain_is_one_note_and_a_healthy_log_passes(run, tmp_path):
    recorder = Recorder(log := tmp_path / "log.jsonl")
    for order in range(60):
        asked = asking("risk", provider=sampled_fake, deterministic=False, seed=order, graph_id=str(order))
        recorder.decide(**asked)
    answers = [node.choice for _, node in load(log).decisions()]
    result = run("audit", log, "--json")
    assert (result.status, result.json["findings"]) == (0, [])
    (note,) = result.json["notes"]
    assert note.startswith(f"{60 - answers.count(answers[0])} decisions had another answer")
    assert note in run("audit", log).out


def test_the_same_seed_explains_nothing():
    rows = [
        sampled("risk", answer, seed=seed, graph_id=answer)
        for answer, seed in zip("abc", (1, 2, 2), strict=True)
    ]
    (finding,) = audit_case(case_of(*rows)).findings
    assert (finding.graph, finding.kind) == (
        "c",
        "inconsistent_decisions",
    ) and "the seed 2" in finding.message
