"""Served and ingested files that change give what they would afresh, without the work being done again."""

import os
from dataclasses import fields
from unittest import mock

import pytest

from explorer import load
from explorer.errors import InputError
from explorer.event_logs.graph import logs_in
from explorer.ingestion.decisions import ingest, ingested_case
from explorer.ingestion.intake import Intake
from explorer.inputs import files, json_stream
from explorer.review.entries import digest_of
from explorer.server.served import Served
from explorer.traces.graph import traces_among
from explorer.workspace import uploads
from explorer.workspace.database import Workspace
from tests.builders import traces
from tests.builders.agent_logs import claude_code, lines, opa_event
from tests.builders.growth import claims
from tests.builders.live_logs import OTHERS, TRACES, LiveFolder
from tests.builders.records import write_files

LOGS = TRACES | OTHERS
SEEDS = range(4)


def facts(case):
    """As text, so that a later change to any part of the case shows."""
    graphs = [(name, g.recording, list(g.nodes.values()), g.edges) for name, g in case.graphs.items()]
    runs = [[getattr(g.trace, f.name) for f in fields(g.trace)] for g in traces_among(case.graphs.values())]
    formats = [(file.name, file.format) for file in case.files]
    events = [log.events for log in logs_in(case)]
    return list(
        map(repr, [*graphs, *runs, *case.problems, *case.findings, *events, formats, digest_of(case)])
    )


@pytest.fixture
def parsed():
    """Counts the lines that are parsed as JSON."""
    with mock.patch.object(json_stream, "_decode_line", side_effect=json_stream._decode_line) as decode:
        yield decode


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", LOGS)
def test_a_served_folder_always_reads_as_if_it_were_opened_afresh(tmp_path, kind, seed):
    live = LiveFolder(write_files(tmp_path, {"other.jsonl": claims([99])}), LOGS[kind], seed)
    served, seen = Served((str(tmp_path),)), []
    for _ in range(30):
        live.change()
        seen.append((case := served.read().case, facts(case)))
        assert seen[-1][1] == facts(load(tmp_path))
    assert all(facts(case) == then for case, then in seen)
    assert max(len(case.graphs) for case, _ in seen) > 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", TRACES)
def test_ingesting_only_what_is_new_adds_what_ingesting_everything_does(tmp_path, kind, seed):
    folder = write_files(tmp_path / "logs", {"other.json": traces.invoice()})
    live, limit = LiveFolder(folder, TRACES[kind], seed), (2, 100)[seed % 2]
    ours, plain = Workspace(tmp_path / "ours"), Workspace(tmp_path / "plain")
    with mock.patch("os.fsync"):
        for _ in range(10):
            live.change(), live.change()
            intake = Intake(ours, [str(folder)])
            assert intake.ingest(limit) == ingest(plain, load(folder), limit)[0]
    held = ({(n.id, n.choice, n.outcome) for _, n in ingested_case(w).decisions()} for w in (ours, plain))
    assert next(held) == next(held) and intake.passed_over


@pytest.mark.parametrize("kind", ["otlp", "jaeger", "claude", "codex", "chat", "events"])
def test_of_a_file_that_grew_only_the_new_lines_are_parsed(tmp_path, parsed, monkeypatch, kind):
    monkeypatch.setattr(files, "_RECOGNISED_BY", 1)
    live, (name, *others) = LiveFolder(tmp_path, LOGS[kind], 0), LOGS[kind]
    for other in others:
        live.append(other, 1_000)
    live.append(name, LOGS[kind][name].count("\n") - 1, half=True)
    served = Served((str(tmp_path),))
    assert any("cut off" in problem.message for problem in served.latest.case.problems)
    live.append(name)
    parsed.reset_mock()
    assert not any("cut off" in problem.message for problem in served.read().case.problems)
    # The first line to recognise it by, the one that was half written, and the new one.
    assert parsed.call_count == 3


@pytest.mark.parametrize("kind", ["otlp", "console"])
def test_the_runs_that_new_lines_do_not_touch_are_kept(tmp_path, kind):
    live = LiveFolder(tmp_path, TRACES[kind], 0)
    live.append("spans.jsonl", TRACES[kind]["spans.jsonl"].count("\n") - 1)
    served = Served((str(tmp_path),))
    before = served.latest.case.graphs
    live.append("spans.jsonl")
    assert [graph is before[name] for name, graph in served.read().case.graphs.items()] == [False, True, True]


@pytest.mark.parametrize("kind", LOGS)
def test_files_that_did_not_change_are_not_parsed_again(tmp_path, parsed, kind):
    served = Served((str(write_files(tmp_path, LOGS[kind])),))
    before = served.latest.case.graphs
    write_files(tmp_path, {"notes.txt": "No log"})
    parsed.reset_mock()
    after = served.read().case.graphs
    assert parsed.call_count == 0 and after is not before
    assert [graph.contents for graph in after.values()] == [graph.contents for graph in before.values()]


def test_a_file_at_rest_is_not_read_again_unless_it_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_TICK", 0)
    served = Served((str(write_files(tmp_path, {"a.jsonl": claims([1]), "b.jsonl": claims([2])})),))
    status = (tmp_path / "b.jsonl").stat()
    while (tmp_path / "b.jsonl").stat().st_ctime_ns == status.st_ctime_ns:
        (tmp_path / "b.jsonl").write_text(claims([3]))
        os.utime(tmp_path / "b.jsonl", ns=(status.st_atime_ns, status.st_mtime_ns))
    with mock.patch.object(files, "_bytes_at", side_effect=files._bytes_at) as read:
        assert list(served.read().case.graphs) == ["claim-1", "claim-3"]
    assert read.call_count == 1


def test_a_long_file_is_not_recognised_again_but_a_servers_first_decision_is_seen(tmp_path, parsed):
    noise = lines({"level": "info", "msg": "x" * 90_000} for _ in range(50))
    served = Served((str(write_files(tmp_path, {"a.jsonl": claims([1]), "opa.log": noise})),))
    event = opa_event(1, level="info", msg="Decision Log", type="openpolicyagent.org/decision_logs")
    write_files(tmp_path, {"opa.log": noise + lines([event])})
    assert served.read().case.formats == ["records", "opa"]

    runs = [traces.otlp(traces.calling("x" * 30_000), trace=f"{n + 1:032x}") for n in range(61)]
    served = Served((str(write_files(tmp_path, {"spans.jsonl": lines(runs[:-1])}) / "spans.jsonl"),))
    write_files(tmp_path, {"spans.jsonl": lines(runs)})
    parsed.reset_mock()
    assert (len(served.read().case.graphs), parsed.call_count) == (61, 1)


def test_a_reading_that_fails_spoils_neither_the_last_nor_the_next(tmp_path):
    served = Served((str(write_files(tmp_path, TRACES["jaeger"])),))
    first = facts(served.latest.case)
    write_files(tmp_path, {"spans.jsonl": "gone"})
    with pytest.raises(InputError):
        served.read()
    write_files(tmp_path, {"spans.jsonl": TRACES["jaeger"]["spans.jsonl"] * 2})
    assert facts(served.latest.case) == first and facts(served.read().case) == facts(load(tmp_path))


def test_ingest_parses_and_stores_only_the_new_session(run, home, tmp_path, parsed):
    write_files(tmp_path, {f"s{n}.jsonl": lines(claude_code(f"s{n}")) for n in range(3)})
    each = run("ingest", tmp_path, "--json").json["created"] // 3
    write_files(tmp_path, {"s3.jsonl": lines(claude_code("s3"))})
    parsed.reset_mock()
    result = run("ingest", tmp_path, "--json")
    assert result.json == {"created": each, "skipped": 3 * each, "remaining": 0, "total": 4 * each}
    assert parsed.call_count == len(claude_code()) and "3 unchanged files" in result.err
    workspace = Workspace(home)
    assert sorted(len(uploads.files_of(workspace, each.id)) for each in uploads.listed(workspace)) == [1, 3]
    assert "unchanged" not in run("ingest", tmp_path, "--strict").err


@pytest.mark.parametrize("loss", ["upload", "database"])
def test_decisions_that_the_workspace_lost_are_ingested_again(run, home, tmp_path, loss):
    write_files(tmp_path, TRACES["claude"])
    first = run("ingest", tmp_path, "--json").json
    if loss == "upload":
        run("uploads", "--delete", uploads.listed(Workspace(home))[0].id, "--yes")
    else:
        (home / "workspace.sqlite").unlink()
    assert run("ingest", tmp_path, "--json").json == first
