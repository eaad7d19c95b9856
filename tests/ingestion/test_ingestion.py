import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from explorer.server.library import Library
from explorer.workspace.database import Workspace
from tests.builders import traces as build
from tests.builders.agent_logs import lines
from tests.builders.traces import FAILING_RUN, calling, failing_run, found, written
from tests.conftest import DEMOS, ROOT


def counts(result):
    report = result.json
    assert report["total"] == report["created"] + report["skipped"] + report["remaining"]
    return report["created"], report["skipped"], report["remaining"]


def workspace_case(home):
    return Library(Workspace(home)).open("workspace").case


def test_a_second_ingest_creates_nothing_under_any_name(run, tmp_path, home):
    first, second = (written(tmp_path / name, build.invoice()) for name in ("a.json", "b.json"))
    assert counts(run("ingest", first, "--json")) == (7, 0, 0)
    assert counts(run("ingest", second, "--json")) == (0, 7, 0)
    assert counts(run("ingest", first, second, "--json")) == (0, 7, 0)
    first.unlink()
    assert workspace_case(home).decision_count == 7


def test_the_limit_is_for_each_graph_and_the_next_call_goes_on(run, tmp_path, home):
    path = written(tmp_path / "long.json", [build.execution_graph(*["t"] * 230), build.invoice()])
    first = run("ingest", path, "--json")
    assert counts(first) == (107, 0, 130) and "raise --limit" in first.err
    assert workspace_case(home).decision_count == 107
    assert "Not yet ingested from run-of-clerk: 130 decisions" in workspace_case(home).problems[0].message
    assert counts(run("ingest", path, "--json")) == (100, 107, 30)
    assert counts(run("ingest", path, "--json", "--limit", 500)) == (30, 207, 0)
    assert (workspace_case(home).decision_count, workspace_case(home).problems) == (237, ())


def test_a_trace_that_grew_adds_only_what_is_new(run, tmp_path, home):
    path = tmp_path / "spans.json"
    assert counts(run("ingest", written(path, build.otlp(failing_run()[1:5])), "--json")) == (3, 0, 0)
    assert counts(run("ingest", written(path, build.otlp(failing_run())), "--json")) == (2, 3, 0)
    assert found(workspace_case(home)) == FAILING_RUN


@pytest.mark.parametrize("cut", range(1, 7))
def test_a_rotated_trace_is_one_graph_though_its_files_come_in_two_calls(run, tmp_path, home, cut):
    root, *inner = failing_run()
    spans = [*inner, root]
    for part in (spans[:cut], spans[cut:]):
        assert run("ingest", written(tmp_path / "spans.json", build.otlp(part))).status == 0
    case = workspace_case(home)
    assert (len(case.graphs), found(case)) == (1, FAILING_RUN)
    assert {node.agent for _, node in case.decisions()} == {"clerk"}
    assert case.problems == ()


def test_the_versions_of_a_growing_file_share_their_bytes_and_each_can_go(run, tmp_path, home):
    path, sizes = tmp_path / "runs.jsonl", []
    runs = [build.otlp(calling("x" * 9_000), trace=f"{n + 1:032x}") for n in range(65)]
    for length in range(60, 66):
        path.write_text(lines(runs[:length]))
        run("ingest", path)
        sizes.append((home / "workspace.sqlite").stat().st_size)
    assert path.stat().st_size > 1_000_000 and sizes[-1] < 2 * path.stat().st_size
    listed = run("uploads", "--json").json
    assert (len(listed["uploads"]), [log["versions"] for log in listed["logs"]]) == (6, [6])
    for upload in listed["uploads"][1:]:
        run("uploads", "--delete", upload["id"], "--yes")
    assert (workspace_case(home).decision_count, workspace_case(home).problems) == (65, ())
    assert (home / "workspace.sqlite").stat().st_size < sizes[-1]


def test_different_runs_that_share_an_id_are_both_kept(run, tmp_path, home):
    for tool in ("fetch", "write"):
        path = written(tmp_path / "trials.json", build.chat(calling(tool), task_id=1, trial=0))
        assert counts(run("ingest", path, "--json")) == (1, 0, 0)
    assert found(workspace_case(home)) == [("tool_choice", "fetch"), ("tool_choice", "write")]


def test_runs_at_the_same_time_create_each_decision_once(tmp_path, home):
    path = written(tmp_path / "long.json", build.execution_graph(*["t"] * 250))
    command = [sys.executable, "-m", "explorer", "ingest", path, "--json"]
    runs = [subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) for _ in range(4)]
    assert sorted(json.loads(each.communicate()[0])["created"] for each in runs) == [0, 50, 100, 100]
    assert workspace_case(home).decision_count == 250


def test_a_run_that_is_killed_before_it_commits_adds_nothing(run, tmp_path, home):
    path = written(tmp_path / "a.json", build.invoice())
    dying = (
        "import os, sqlite3, sys; from explorer.cli import main; connect = sqlite3.connect\n"
        "def doomed(*words, **keys):\n"
        "    database, inserts = connect(*words, **keys), []\n"
        "    def watch(sql):\n"
        "        inserts.extend(sql.startswith('INSERT') * [sql])\n"
        "        if len(inserts) == 4: os._exit(9)\n"
        "    database.set_trace_callback(watch)\n"
        "    return database\n"
        "sqlite3.connect = doomed; main(sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", dying, "ingest", path], cwd=ROOT).returncode == 9
    assert counts(run("ingest", path, "--json")) == (7, 0, 0)


def test_a_damaged_original_is_reported_and_ingesting_again_repairs_it(run, tmp_path, home):
    path = written(tmp_path / "a.json", build.invoice())
    run("ingest", path)
    Workspace(home).run("UPDATE blobs SET data = '{}'")
    assert "has changed" in workspace_case(home).problems[0].message
    run("ingest", path)
    assert workspace_case(home).decision_count == 7


def test_refusals_name_their_cause(run, tmp_path, home):
    path = written(tmp_path / "a.json", build.invoice())
    assert "no agent trace" in run("ingest", DEMOS / "loan").err
    assert "at least 1" in run("ingest", path, "--limit", 0).err
    run("ingest", path)
    with closing(sqlite3.connect(home / "workspace.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "newer release" in run("ingest", path).err
    (home / "workspace.sqlite").write_text("not a database" * 20)
    result = run("ingest", path)
    assert result.status == 2 and "is damaged" in result.err


@pytest.mark.parametrize("nanoseconds", [700, 999_700, 400_000])
def test_a_trace_is_ingested_once_however_its_exporter_rounds_times(run, tmp_path, home, nanoseconds):
    exact = build.otlp(failing_run())
    for span in exact["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        span["startTimeUnixNano"] = str(int(span["startTimeUnixNano"]) - nanoseconds)
    created = counts(run("ingest", written(tmp_path / "otlp.json", exact), "--json"))[0]
    console = written(tmp_path / "console.txt", build.console(failing_run()))
    assert counts(run("ingest", console, "--json")) == (0, created, 0)
    assert (workspace_case(home).decision_count, workspace_case(home).problems) == (created, ())
