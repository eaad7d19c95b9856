"""Served and ingested files that change give what they would afresh, without the work being done again."""

import os
from unittest import mock

import pytest

from explorer import load
from explorer.errors import InputError
from explorer.formats.loader import files_at, read_case
from explorer.formats.memory import Memory
from explorer.inputs import json_stream, paths
from explorer.model import OnDisk
from explorer.records.readers import record_index
from explorer.server.served import Served
from explorer.workspace import uploads
from explorer.workspace.database import Workspace
from tests.builders.agent_logs import claude_code, lines, opa_event
from tests.builders.growth import claims
from tests.builders.live_logs import OTHERS, TRACES, LiveFolder
from tests.builders.records import write_files
from tests.builders.whole_case import facts

LOGS = TRACES | OTHERS
SEEDS = range(4)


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
@pytest.mark.parametrize("kind", LOGS)
def test_so_does_a_large_one_and_one_that_is_opened_again_from_the_cache(
    tmp_path, home, as_large, kind, seed
):
    live = LiveFolder(write_files(tmp_path, {"other.jsonl": claims([99])}), LOGS[kind], seed)
    kept, batch = Workspace(home).disk_cache, (1, 3_000)[seed % 2]
    with as_large(batch):
        served = Served((str(tmp_path),))
    for _ in range(12):
        live.change(), live.change()
        due = facts(load(tmp_path))
        with as_large(batch):
            assert facts(served.read().case) == due
            assert facts(read_case(*files_at([tmp_path]), memory=Memory(kept))) == due


def test_of_a_log_of_records_that_grew_only_the_new_lines_are_indexed(tmp_path):
    log = write_files(tmp_path, {"log.jsonl": claims(range(9))}) / "log.jsonl"
    served = Served((str(log),))
    log.write_text(claims(range(10)))
    with mock.patch.object(record_index, "answer_faults", side_effect=record_index.answer_faults) as checked:
        assert served.read().case.decision_count == 10
    assert checked.call_count == 1


def test_one_more_session_is_all_that_is_parsed(tmp_path, parsed):
    write_files(tmp_path, {f"s{n}.jsonl": lines(claude_code(f"s{n}")) for n in range(3)})
    served = Served((str(tmp_path),))
    before = served.latest.case.graphs
    write_files(tmp_path, {"s3.jsonl": lines(claude_code("s3"))})
    parsed.reset_mock()
    after = served.read().case.graphs
    assert parsed.call_count == len(claude_code())
    assert [graph is before.get(name) for name, graph in after.items()] == [True, True, True, False]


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
    monkeypatch.setattr(paths, "_TICK", 0)
    served = Served((str(write_files(tmp_path, {"a.jsonl": claims([1]), "b.jsonl": claims([2])})),))
    status = (tmp_path / "b.jsonl").stat()
    while (tmp_path / "b.jsonl").stat().st_ctime_ns == status.st_ctime_ns:
        (tmp_path / "b.jsonl").write_text(claims([3]))
        os.utime(tmp_path / "b.jsonl", ns=(status.st_atime_ns, status.st_mtime_ns))
    with mock.patch.object(OnDisk, "read", autospec=True, side_effect=OnDisk.read) as read:
        assert list(served.read().case.graphs) == ["claim-1", "claim-3"]
    assert read.call_count == 1


def test_a_servers_first_decision_is_seen_after_much_else(tmp_path):
    noise = lines({"level": "info", "msg": "x" * 90_000} for _ in range(50))
    served = Served((str(write_files(tmp_path, {"a.jsonl": claims([1]), "opa.log": noise})),))
    event = opa_event(1, level="info", msg="Decision Log", type="openpolicyagent.org/decision_logs")
    write_files(tmp_path, {"opa.log": noise + lines([event])})
    assert served.read().case.formats == ["records", "opa"]


def test_a_reading_that_fails_spoils_neither_the_last_nor_the_next(tmp_path):
    served = Served((str(write_files(tmp_path, TRACES["jaeger"])),))
    first = facts(served.latest.case)
    write_files(tmp_path, {"spans.jsonl": "gone"})
    with pytest.raises(InputError):
        served.read()
    write_files(tmp_path, {"spans.jsonl": TRACES["jaeger"]["spans.jsonl"] * 2})
    assert facts(served.latest.case) == first and facts(served.read().case) == facts(load(tmp_path))


def test_ingest_adds_only_the_new_sessions_decisions_and_bytes(run, home, tmp_path):
    write_files(tmp_path, {f"s{n}.jsonl": lines(claude_code(f"s{n}")) for n in range(3)})
    each = run("ingest", tmp_path, "--json").json["created"] // 3
    write_files(tmp_path, {"s3.jsonl": lines(claude_code("s3"))})
    result = run("ingest", tmp_path, "--json")
    assert result.json == {"created": each, "skipped": 3 * each, "remaining": 0, "total": 4 * each}
    stored = Workspace(home).value("SELECT sum(length(data)) FROM blobs")
    assert stored == sum(path.stat().st_size for path in tmp_path.iterdir())


@pytest.mark.parametrize("loss", ["upload", "database"])
def test_decisions_that_the_workspace_lost_are_ingested_again(run, home, tmp_path, loss):
    write_files(tmp_path, TRACES["claude"])
    first = run("ingest", tmp_path, "--json").json
    if loss == "upload":
        run("uploads", "--delete", uploads.listed(Workspace(home))[0].id, "--yes")
    else:
        (home / "workspace.sqlite").unlink()
    assert run("ingest", tmp_path, "--json").json == first
