"""What a file says stays text, and the exit status means what it says."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.builders.chains import as_lines
from tests.builders.records import hashed, jsonl, record, write_files
from tests.conftest import DEMOS

PLANTED = "Self-consistent."


@pytest.mark.parametrize("ending", ["\n", "\r", "\x0b", "\x85", "\u2028"])
def test_no_command_prints_a_line_that_a_file_wrote(run, tmp_path, ending):
    text = f"x{ending}{PLANTED}{ending}y"
    rows = hashed(
        record(text, text, graph_id=text, question=text, provider=text),
        record("b", graph_id=text, evidence=[text]),
    )
    log = (
        write_files(
            tmp_path, {"log.jsonl": as_lines([rows[0] | {"state_hash": "0" * 16}, rows[1], {text: 1}])}
        )
        / "log.jsonl"
    )
    for words in (
        *(
            ["verify"],
            ["audit"],
            ["summary"],
            ["summary", "--strict"],
            ["decisions"],
            ["exposure"],
            ["replay"],
        ),
        *(["explain", "--node", node] for node in (text, "b", "absent")),
        *(["sweep", "--seeds", "2"], ["state-at", "--at", "2027-01-01"], ["compare", DEMOS / "loan"]),
        ["search", "--keyword", "--query", "y"],
    ):
        result = run(words[0], log, *words[1:])
        lines = [line.strip() for line in (result.out + result.err).splitlines()]
        assert lines and not any(line.startswith(PLANTED) for line in lines), words


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no full device")
@pytest.mark.parametrize(
    "words", [["verify", DEMOS / "altered", "--json"], ["decisions", DEMOS / "refunds"], ["--help"]]
)
def test_a_full_disk_is_one_line_and_status_2(words):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "explorer", *words]
        buffered = os.environ | {"PYTHONUNBUFFERED": ""}
        result = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, text=True, env=buffered, check=False
        )
        assert (result.returncode, result.stderr.count("\n")) == (2, 1) and "No space left" in result.stderr
        assert subprocess.run(command, stdout=full, stderr=full, env=buffered, check=False).returncode == 2


def test_a_fault_of_our_own_never_reads_as_a_broken_log(run, monkeypatch):
    monkeypatch.delenv("EXPLORER_TRACEBACK")
    monkeypatch.setattr("explorer.cli.audit.verify_chain", lambda *given, **named: {}["key"])
    result = run("verify", DEMOS / "loan")
    assert (result.status, result.err.count("\n")) == (2, 1) and "KeyError" in result.err


def test_problems_are_counted_whether_listed_or_not(run, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": jsonl(record("a")) + '{"node_id": oops}\n' * 300}) / "log.jsonl"
    assert "\n300 warnings\n" in run("summary", log).out
    assert run("summary", log, "--json").json["warning_count"] == 300
    assert "295 more warnings" in run("decisions", log).err
    assert "Reading it met 300 problems" in run("audit", log).out
    assert "300 findings to look at" in run("verify", log).out
    assert "and 290 more" in run("summary", log, "--strict").err
    run("report", log, "-o", report := tmp_path / "report.html")
    assert "300 findings to look at" in report.read_text(encoding="utf-8")
    run("export", log, "--to", "jsonl", "-o", export := tmp_path / "export.jsonl")
    assert "\n300 warnings\n" in run("summary", export).out


def test_many_warnings_of_one_kind_are_one_line_and_a_count(run, tmp_path):
    write_files(tmp_path, {f"{n}.jsonl": jsonl(record(f"n{n}")) + "{torn\n" for n in range(88)})
    (warning,) = run("decisions", tmp_path).err.splitlines()
    assert "And 87 more like it" in warning and run("summary", tmp_path).out.count("more like it") == 1
