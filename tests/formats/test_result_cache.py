"""A large log opens from its kept index, and only ever from that of the same bytes."""

import os
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from explorer.formats import result_cache
from explorer.formats.result_cache import DiskCache
from explorer.inputs import InputFile
from explorer.records.readers import record_index
from explorer.server import library
from explorer.server.library import Library
from explorer.server.served import Served
from explorer.workspace import removal
from explorer.workspace.database import Workspace
from tests.builders.growth import claims
from tests.builders.records import write_files


@pytest.fixture
def passes(limits):
    """Counts the passes over a log, each of which is taken for a large one."""
    limits(disk_cache_from_bytes=0)
    with mock.patch.object(record_index, "_Pass", side_effect=record_index._Pass) as read:
        yield read


@pytest.fixture
def log(tmp_path):
    return write_files(tmp_path, {"log.jsonl": claims(range(3))}) / "log.jsonl"


def test_a_second_command_does_not_parse_the_log_and_writes_nothing_beside_it(run, log, passes):
    assert run("summary", log, "--json") == run("summary", log, "--json")
    assert passes.call_count == 1 and list(log.parent.iterdir()) == [log]


def test_an_edit_of_the_same_size_and_time_is_seen(run, log, passes):
    assert run("summary", log, "--json").json["warnings"] == []
    status = log.stat()
    log.write_text(log.read_text().replace('"decision": "a"', '"decision": "b"', 1))
    os.utime(log, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "state hash" in run("summary", log).out


def change(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes().upper()),
        lambda path: change(path, "UPDATE bodies SET body = substr(body, 1, 50)"),
        lambda path: change(path, "UPDATE bodies SET body = 7"),
        lambda path: change(path, "PRAGMA user_version = 9"),
    ],
)
def test_a_damaged_cache_is_passed_over_and_replaced(run, home, log, passes, damage):
    first = run("decisions", log, "--json")
    damage(Workspace(home).disk_cache.path)
    assert [run("decisions", log, "--json") for _ in range(2)] == [first, first]
    assert passes.call_count == 2


def test_an_entry_of_another_release_or_under_another_key_is_not_there(tmp_path, monkeypatch):
    (kept := DiskCache(tmp_path / "kept")).put({"a": b"one", "b": b"other"})
    change(kept.path, "UPDATE bodies SET body = (SELECT body FROM bodies ORDER BY length(body))")
    assert kept.get("ab") == {"a": b"one"}
    monkeypatch.setattr(result_cache, "_program", lambda: "a later one")
    assert kept.get("ab") == {}


def test_what_was_used_longest_ago_makes_room(tmp_path, limits):
    limits(disk_cache_bytes=280_000)
    kept = DiskCache(tmp_path / "kept")
    kept.put(dict.fromkeys("ab", bytes(100_000)))
    change(kept.path, "UPDATE entries SET used = 0")
    kept.get("a")
    kept.put({"c": bytes(100_000), "d": bytes(300_000)})
    assert list(kept.get("abcd")) == ["a", "c"]


def test_a_workspace_that_cannot_be_written_does_not_stop_a_command(run, home, log, passes):
    (home / "cache").write_text("in the way")
    assert run("summary", log, "--json").json["decisions"] == 3


def test_an_upload_opens_from_its_index_and_takes_it_along_when_deleted(home, passes):
    workspace = Workspace(home)
    opened = Library(workspace).add([InputFile("a.jsonl", claims(range(70, 74)).encode())])
    library.forget(workspace)
    assert Library(workspace).open(opened.id).case.decision_count == 4 and passes.call_count == 1
    removal.delete(workspace, removal.plan(workspace, opened.id))
    assert [path for path in home.rglob("*") if path.is_file() and b"claim-7" in path.read_bytes()] == []


def test_a_served_log_goes_on_from_a_kept_index(home, log, passes):
    served = [Served((str(log),), disk_cache=Workspace(home).disk_cache) for _ in range(2)][-1]
    log.write_text(claims(range(5)))
    case = served.read().case
    assert (case.decision_count, case.findings, passes.call_count) == (5, (), 2)
    assert passes.call_args.args[1].runs.keys() == {"claim-0", "claim-1", "claim-2"}
