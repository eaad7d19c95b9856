"""A large log opens from its kept index, and only ever from that of the same bytes."""

import os
from dataclasses import replace
from unittest import mock

import pytest

from explorer.inputs import InputFile, disk_cache
from explorer.inputs.disk_cache import DiskCache
from explorer.limits import LIMITS
from explorer.records.readers import record_index
from explorer.server import library
from explorer.server.library import Library
from explorer.server.served import Served
from explorer.workspace import removal
from explorer.workspace.database import Workspace
from tests.builders.growth import claims
from tests.builders.records import write_files


@pytest.fixture
def passes(monkeypatch):
    """Counts the passes over a log, each of which is taken for a large one."""
    monkeypatch.setattr(record_index, "LIMITS", replace(LIMITS, disk_cache_from_bytes=0))
    index = record_index.RecordIndex
    with mock.patch.object(index, "_read", autospec=True, side_effect=index._read) as read:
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


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b.replace(b"claim-1", b"claim-7"), bytes.upper]
)
def test_a_damaged_entry_is_passed_over_and_replaced(run, home, log, passes, damage):
    first = run("decisions", log, "--json")
    (entry,) = (home / "cache" / "parsed").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [run("decisions", log, "--json") for _ in range(2)] == [first, first]
    assert passes.call_count == 2


def test_an_entry_of_another_release_or_under_another_key_is_not_there(tmp_path, monkeypatch):
    (kept := DiskCache(tmp_path)).put("a", [1])
    kept._path("b").write_bytes(kept._path("a").read_bytes())
    assert (kept.get("a", list), kept.get("b", list)) == ([1], None)
    monkeypatch.setattr(disk_cache, "_program", lambda: "a later one")
    assert kept.get("a", list) is None


def test_what_was_used_longest_ago_makes_room(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "LIMITS", replace(LIMITS, disk_cache_bytes=2_500))
    kept = DiskCache(tmp_path)
    for time, key in enumerate("ab"):
        kept.put(key, key * 1_000)
        os.utime(kept._path(key), (time, time))
    kept.get("a", str)
    kept.put("c", "c" * 1_000)
    kept.put("d", "d" * 3_000)
    assert [key for key in "abcd" if kept.get(key, str)] == ["a", "c"]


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
    before = served.latest.case.graphs["claim-1"]
    log.write_text(claims(range(5)))
    case = served.read().case
    assert (case.decision_count, case.findings, passes.call_count) == (5, (), 2)
    assert case.graphs["claim-1"] is before
