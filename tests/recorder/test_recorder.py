import json
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

import jsonschema
import numpy as np
import pandas as pd
import pytest

from explorer import (
    DecisionGraph,
    ExplorerError,
    Recorder,
    load,
    run_and_record,
    state_at,
    summarise,
    verify_chain,
)
from explorer.records.record import REQUIRED_KEYS, StateHash
from schemas.generate import generate
from tests.builders.records import hashed, jsonl, record, write_files
from tests.conftest import DEMOS, ROOT


def asking(node, answer="a", **more):
    return {
        "node_id": node,
        "question": "q",
        "answer_set": ["a", "b", "c"],
        "provider": lambda *_: answer,
        "provider_name": "p",
    } | more


def test_the_worked_example_saves_and_loads(tmp_path):
    graph, state = DecisionGraph(), {}
    for node, answer in zip(("n0", "n1", "n2"), "cba", strict=True):
        earlier = list(state)
        graph.add_record(
            run_and_record(
                **asking(node, answer), state=state, evidence=earlier[-1:], consumed_fields=earlier
            )
        )
    assert [r.state_hash for r in graph.records.values()] == [
        "fd2079a3096d5abb",
        "f2e766f5a819b5ee",
        "a19ec48d047e48c1",
    ]
    assert (
        graph.explain("n2", mode="why")["why"] == graph.explain("n2", mode="where")["where"] == ["n0", "n1"]
    )
    graph.save(tmp_path / "run.jsonl")
    loaded = DecisionGraph.load(tmp_path / "run.jsonl")
    assert (dict(loaded.records), loaded.topo_order()) == (dict(graph.records), ["n0", "n1", "n2"])


def test_the_provider_sees_only_the_consumed_fields():
    seen = []
    keys = asking("n", provider=lambda question, answers, state, seed: seen.append((state, seed)) or "a")
    run_and_record(
        **keys,
        seed=4,
        state={"x": "b", "y": "c"},
        inputs={"x": 0, "i": (1,), "j": 2},
        consumed_fields=["x", "i", "no"],
    )
    assert seen == [({"x": "b", "i": [1]}, 4)]


@pytest.mark.parametrize(
    "wrong",
    [
        {"evidence": "n0"},
        {"colour": "red"},
        {"seed": "one"},
        {"inputs": {"x": object()}},
        {"timestamp": "soon"},
    ],
)
def test_what_cannot_be_recorded_is_refused_before_the_provider_is_asked(wrong):
    state = {}
    with pytest.raises(ExplorerError):
        run_and_record(**asking("n", **wrong), state=state)
    assert state == {}


def test_loading_warns_of_what_it_could_not_read(tmp_path):
    write_files(tmp_path, {"run.jsonl": jsonl(record("a")) + "oops"})
    with pytest.warns(UserWarning, match="line 2"):
        assert list(DecisionGraph.load(tmp_path / "run.jsonl").records) == ["a"]


def test_a_recorder_continues_a_log_and_records_failures(tmp_path):
    path = tmp_path / "log.jsonl"
    Recorder(path).decide(**asking("one"))
    path.write_text(path.read_text() + '{"node_id": "cut')
    recorder = Recorder(path)
    recorder.decide(**asking("two", provider=lambda *_: 1 / 0))
    recorder.decide(**asking("three"))
    recorder.take_snapshot([{"id": "rule", "label": "Be kind"}], taken_at="2026-01-01")
    case = load(tmp_path)
    assert [(n.choice, bool(n.error)) for _, n in case.decisions()] == [
        ("a", False),
        (None, True),
        ("a", False),
    ]
    assert [warning.line for warning in summarise(case).warnings] == [2]
    assert state_at(case, "2026-01-01").snapshot.nodes == ["rule"]


def test_links_and_tombstones_are_appended_to_the_chain_and_read_back(tmp_path):
    recorder = Recorder(tmp_path / "log.jsonl")
    for node in ("one", "two"):
        recorder.decide(**asking(node, graph_id="g"))
    assert recorder.link("one", "two", "PRECEDENT_FOR", graph_id="g")
    assert recorder.invalidate("one", by="Ana", reason="Stale", graph_id="g")
    case = load(recorder.path, strict=True)
    assert [(e.source, e.target, e.type) for e in case.graphs["g"].edges] == [("one", "two", "PRECEDENT_FOR")]
    assert [(stone.node, stone.by, stone.reason) for stone in case.tombstones] == [("one", "Ana", "Stale")]
    assert verify_chain(case).verdict == "self_consistent"
    for line in recorder.path.read_text().splitlines()[2:]:
        jsonschema.validate(json.loads(line), generate()["amendment.schema.json"])
    recorder.path.write_text(recorder.path.read_text().replace("Ana", "Bo"))
    assert verify_chain(load(recorder.path)).broken_at == "line 4"


def test_processes_and_threads_append_to_one_chain(tmp_path):
    path = tmp_path / "log.jsonl"
    code = (
        "import sys, explorer; recorder = explorer.Recorder(sys.argv[1]); print(flush=True); input()\n"
        "for n in range(100): recorder.decide(node_id=f'{sys.argv[2]}{n}', question='q', "
        "answer_set=['a', 'b'],"
        " provider=explorer.sampled_fake, provider_name='p', seed=n)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
    processes = [subprocess.Popen([sys.executable, "-c", code, path, name], **pipes) for name in "xyz"]
    for process in processes:
        process.stdout.readline()
    recorder = Recorder(path)
    with ThreadPoolExecutor(6) as pool:
        for process in processes:
            pool.submit(process.communicate, b"\n")
        list(pool.map(lambda number: recorder.decide(**asking(f"t{number}")), range(100)))
    case = load(tmp_path, strict=True)
    result = verify_chain(case)
    assert (case.decision_count, result.verdict, result.findings) == (400, "self_consistent", [])


def test_a_decision_reads_what_another_writer_recorded_and_a_rotated_log_starts_anew(tmp_path):
    path = tmp_path / "log.jsonl"
    mine = Recorder(path)
    Recorder(path).decide(**asking("one", "b"))
    copying = asking("two", provider=lambda question, answers, state, seed: state["one"])
    assert mine.decide(**copying, consumed_fields=["one"]).decision == "b"
    path.rename(tmp_path / "old.jsonl")
    assert mine.decide(**asking("three")).chain["sequence"] == 1
    assert verify_chain(load(tmp_path)).findings == []


def test_a_failure_to_record_warns_and_the_program_still_gets_its_answers(tmp_path):
    (tmp_path / "file").touch()
    recorder = Recorder(tmp_path / "file" / "log.jsonl")
    copying = asking("two", provider=lambda question, answers, state, seed: state["one"])
    with pytest.warns(RuntimeWarning, match="was not recorded") as warned:
        results = [
            recorder.decide(**asking("one", "b")).chain,
            recorder.decide(**copying, consumed_fields=["one"], inputs={"x": object()}).decision,
            recorder.link("one", "two"),
            recorder.invalidate("one", by="Ana", reason="Stale"),
            recorder.take_snapshot([{"id": "rule"}]),
        ]
    assert (results, len(warned)) == ([None, "b", False, False, None], 5)


def test_numpys_numbers_and_answers_are_recorded_as_plain_ones(tmp_path):
    inputs = {"score": np.float64(0.5), "count": np.int64(3), "known": [np.bool_(True)]}
    classes = np.array(["a", "b"])
    asked = asking("one", provider=lambda *_: classes[1]) | {"answer_set": classes}
    with warnings.catch_warnings(action="error"):
        assert Recorder(tmp_path / "log.jsonl").decide(**asked, inputs=inputs).chain
    line = json.loads((tmp_path / "log.jsonl").read_text())
    assert (line["decision"], line["inputs"]) == ("b", {"score": 0.5, "count": 3, "known": [True]})


@pytest.mark.parametrize(
    ("value", "held"),
    [
        (float("nan"), "NaN"),
        ({"age": np.float32("inf"), "name": "Ana"}, {"age": "Infinity", "name": "Ana"}),
        (np.array([1, 2]), [1, 2]),
        (np.datetime64("2026-03-04T09:30:00.000000001"), "2026-03-04T09:30:00.000000001"),
        (pd.Timestamp("2026-03-04"), "2026-03-04T00:00:00"),
        (pd.Series({"amount": 5}), {"amount": 5}),
        (PurePosixPath("a/b"), "a/b"),
        ({(1, 2): 3}, "<dict>"),
        (object(), "<object>"),
    ],
)
def test_an_input_that_is_not_json_does_not_keep_its_decision_out_of_the_log(tmp_path, value, held):
    asked = asking("one", provider=lambda question, answers, state, seed: "ab"[state["x"] is value])
    with pytest.warns(RuntimeWarning, match="has stand-ins"):
        Recorder(tmp_path / "log.jsonl").decide(**asked, inputs={"x": value, "y": 1}, consumed_fields=["x"])
    line = json.loads((tmp_path / "log.jsonl").read_text())
    assert (line["decision"], line["inputs"], line["inputs_replaced"]) == ("b", {"x": held, "y": 1}, ["x"])
    assert verify_chain(load(tmp_path)).verdict == "self_consistent"


def test_not_even_a_host_that_turns_warnings_into_errors_is_failed(tmp_path, caplog):
    with warnings.catch_warnings(action="error"):
        assert Recorder(tmp_path).decide(**asking("one")).decision == "a"
    assert "was not recorded" in caplog.text


def test_the_schemas_are_those_of_the_types():
    assert {
        path.name: json.loads(path.read_text()) for path in (ROOT / "schemas").glob("*.json")
    } == json.loads(json.dumps(generate()))


def test_what_we_write_keeps_to_the_schemas_and_carries_a_version():
    check = {name: jsonschema.Draft202012Validator(schema) for name, schema in generate().items()}
    written = [
        ("decision-record", line)
        for path in DEMOS.glob("*/*.jsonl")
        if path.parent.name != "coding"
        for line in path.read_text().splitlines()
    ]
    written += [("snapshot", path.read_text()) for path in DEMOS.glob("*/snapshots/*.json")]
    assert len(written) > 600
    for kind, text in written:
        check[f"{kind}.schema.json"].validate(json.loads(text))
        assert json.loads(text)["schema_version"] == 1


@pytest.mark.parametrize("key", REQUIRED_KEYS)
def test_the_schema_and_strict_reading_require_the_same_keys(key, tmp_path):
    row = {name: value for name, value in hashed(record("a"))[0].items() if name != key}
    assert not jsonschema.Draft202012Validator(generate()["decision-record.schema.json"]).is_valid(row)
    with pytest.raises(ExplorerError, match=key):
        load(write_files(tmp_path, {"log.jsonl": row}), strict=True)


def test_the_demos_are_what_their_script_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "data" / "make_demos.py", tmp_path], check=True)
    made = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.json*")]
    assert len(made) > 5
    assert [path for path in made if (tmp_path / path).read_bytes() != (DEMOS / path).read_bytes()] == []


def test_the_examples_in_the_manual_run_and_verify(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in (ROOT / "docs" / "recording.md").read_text().split("```python")[1:]:
        exec(example.split("```")[0], {})
    case = load(tmp_path, strict=True)
    assert (case.decision_count, len(case.tombstones), verify_chain(case).verdict) == (
        4,
        1,
        "self_consistent",
    )


@pytest.mark.parametrize("escape", [r"\ud83c", r"\uD83C"])
def test_a_log_is_continued_after_an_answer_with_half_an_emoji(tmp_path, escape):
    log = tmp_path / "log.jsonl"
    log.write_text(json.dumps(record("n0") | {"decision": "\ud83c"}).replace(r"\ud83c", escape) + "\n")
    written = Recorder(log).decide(**asking("n1"))
    assert written.state_hash == StateHash.of(["\ud83c", "a"])
