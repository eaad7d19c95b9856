"""A format that another package adds, as the manual has it."""

import sys
import tomllib

import pytest

from explorer import ExplorerError, audit, find_sources, load
from explorer.formats.installed import ENTRY_POINTS, installed_formats
from tests.builders.records import DIAMOND, jsonl, write_files
from tests.conftest import ROOT
from tests.project.test_manual import blocks

MANUAL = ROOT / "docs" / "plugins.md"
(LOG,), (EXAMPLE,), (PROJECT,) = (blocks(MANUAL, language) for language in ("jsonl", "python", "toml"))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a package out as pip does."""

    def laid_out(code, name=None):
        ((own_name, target),) = tomllib.loads(PROJECT)["project"]["entry-points"][ENTRY_POINTS].items()
        files = {
            "desk_log.py": code,
            "desk_log-1.0.dist-info/METADATA": "Name: desk-log\nVersion: 1.0\n",
            "desk_log-1.0.dist-info/entry_points.txt": f"[{ENTRY_POINTS}]\n{name or own_name} = {target}\n",
        }
        monkeypatch.syspath_prepend(write_files(tmp_path / "site", files))
        installed_formats.cache_clear()

    yield laid_out
    sys.modules.pop("desk_log", None)
    installed_formats.cache_clear()


@pytest.fixture
def logs(tmp_path):
    return write_files(tmp_path / "logs", {"a.jsonl": LOG, "b.jsonl": LOG, "records.jsonl": jsonl(*DIAMOND)})


def test_the_example_opens_its_log_everywhere(run, install, logs, tmp_path):
    log = logs / "a.jsonl"
    refused = run("summary", log)
    assert refused.status == 2 and "plugins.md" in refused.err
    install(EXAMPLE)
    summary = run("summary", log, "--strict", "--json").json
    assert (summary["formats"], summary["decisions"], summary["warnings"]) == (["desk-log"], 1, [])
    ((_, call),) = load(log).decisions()
    assert (call.choice, call.question, call.line) == ("track", "Where is order ORD-48213?", 2)
    assert [value.status for value in find_sources(load(log))] == ["copied"]
    run("checkpoint", log, "-o", tmp_path / "kept.json")
    run("report", log, "-o", tmp_path / "report.html")
    run("export", log, "--to", "jsonl", "-o", tmp_path / "case.jsonl")
    assert run("recheck", tmp_path / "report.html", log).status == 0
    assert load(tmp_path / "case.jsonl").decision_count == 1
    log.write_text(LOG.replace("in transit", "lost"))
    assert run("verify", log, "--checkpoint", tmp_path / "kept.json").status == 1


def test_a_value_is_called_made_up_only_in_a_run_that_is_whole(install, logs):
    (log := logs / "a.jsonl").write_text(LOG.replace('"ORD-48213"}', '"ORD-48214"}'))
    install(EXAMPLE.replace('agent="desk bot"', 'is_whole=ticket == "whole"'))
    assert audit(load(log)).findings == []
    log.write_text(log.read_text().replace("T-7", "whole"))
    assert [finding.kind for finding in audit(load(log)).findings] == ["unsourced_value"]


def test_what_it_skips_is_listed(install, logs):
    install(EXAMPLE)
    (logs / "a.jsonl").write_text(LOG + '{"desk_log": 1}\n{"torn')
    assert [problem.line for problem in load(logs / "a.jsonl").problems] == [4, 5]


def test_records_from_a_file_that_is_no_json(install, tmp_path):
    install(
        "from explorer.plugins import LogFormat, Record\n"
        "def read(file):\n"
        "    for line, vote in enumerate(file.text.split()[1:], 2):\n"
        "        yield Record(line, {'node_id': f'v{line}', 'question': 'Adopt it?', 'decision': vote})\n"
        "FORMAT = LogFormat('ballots', lambda file: file.data.startswith(b'BALLOT'), read)\n"
    )
    case = load(write_files(tmp_path, {"poll": "BALLOT\naye\nno\n"}) / "poll", strict=True)
    assert [(node.choice, node.line) for _, node in case.decisions()] == [("aye", 2), ("no", 3)]


@pytest.mark.parametrize(
    ("code", "name", "said", "leaves_unread"),
    [
        ("import not_there", None, "ModuleNotFoundError", False),
        ("FORMAT = 5", None, "is no explorer.plugins.LogFormat", False),
        (EXAMPLE, "chat", "built in", False),
        (EXAMPLE.replace("    return any(", "    return 1 / 0 or any("), None, "ZeroDivisionError", False),
        (EXAMPLE.replace("    tickets = {}", "    tickets = None"), None, "AttributeError", True),
        (EXAMPLE.replace("Run(ticket,", "Run(7,"), None, "Expected `str`", True),
    ],
)
def test_a_failing_one_costs_one_warning(install, logs, code, name, said, leaves_unread):
    install(code, name)
    case = load(logs)
    (warning,) = (problem for problem in case.problems if "plug-in" in str(problem))
    assert said in str(warning) and case.decision_count == len(DIAMOND)
    assert any(finding.kind == "not_read_whole" for finding in audit(case).findings) == leaves_unread
    with pytest.raises(ExplorerError, match=said):
        load(logs / "a.jsonl")
