"""The commands, code and files that the manual shows really work, and its links lead somewhere."""

import json
import re
import shlex
import shutil
import tomllib
from functools import partial

import pytest

import explorer
from explorer.formats import registry
from explorer.providers.registry import registered_providers
from explorer.rules import audit
from explorer.statements import catalogue
from explorer.uses.outputs import written
from explorer.uses.report import report
from tests.builders import events, traces
from tests.builders.exports import as_jsonl
from tests.builders.records import open_files
from tests.conftest import DEMOS, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    """A folder with a file for each name that the examples use."""
    shutil.copytree(DEMOS, tmp_path / "data" / "demos")
    shutil.copytree(DEMOS / "loan", tmp_path / "logs")
    run = json.dumps(traces.otlp(traces.failing_run())).replace("00000000000000a5", "00f067aa0ba902b7")
    (tmp_path / "traces").mkdir()
    for name in ("traces.json", "monday.json", "tuesday.json", "traces/run.json"):
        (tmp_path / name).write_text(run)
    store = events.event_store(tmp_path / "decisions.db")
    steps = [events.started(), events.evaluated(policy="discount_cap"), events.finished()]
    events.insert(store, events.stored(events.traces(**{"t-02": steps})))
    store.close()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "", "sh", "python")], ids=lambda page: page.name
)
def test_the_examples_run(page, run, example_files):
    commands = [
        shlex.split(line, comments=True) for text in blocks(page, "", "sh") for line in text.splitlines()
    ]
    for words in commands:
        if words[:1] == ["decision-explorer"] and words[1] != "serve":
            result = run(*words[1:])
            assert result.status == 0, (words, result.err)
    for code in blocks(page, "python"):
        exec(code, {})


def test_the_example_record_and_config_file_are_valid(tmp_path):
    case = open_files({"log.jsonl": blocks(ROOT / "docs" / "formats.md", "json")[0]}, strict=True)
    assert (case.decision_count, case.findings) == (1, ())
    (tmp_path / "config.toml").write_text(blocks(ROOT / "docs" / "providers.md", "toml")[0])
    assert {"small", "llama3.2", "rules"} <= registered_providers(config=str(tmp_path / "config.toml")).keys()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_every_command_and_every_public_name(run):
    reference = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    commands = re.findall(r"^    ([a-z-]+)", run("--help").out, re.MULTILINE)
    assert len(commands) > 20
    assert [name for name in (*commands, *explorer.__all__) if not re.search(f"`{name}[`(]", reference)] == []


def test_the_example_format_and_check_need_one_line_each(monkeypatch):
    examples = {}
    exec("\n".join(blocks(ROOT / "docs" / "architecture.md", "python")), examples)
    monkeypatch.setattr(registry, "FORMATS", (*registry.FORMATS, examples["FORMAT"]))
    monkeypatch.setattr(audit, "RULES", (*audit.RULES, examples["UNSIGNED"]))
    (wording,) = blocks(ROOT / "docs" / "architecture.md", "toml")
    monkeypatch.setitem(catalogue(), *tomllib.loads(wording).popitem())
    case = open_files({"poll.jsonl": '{"vote": "aye"}\n{"vote": "no"}'})
    assert [node.choice for _, node in case.decisions()] == ["aye", "no"]
    assert [finding.kind for finding in audit.audit_case(case).findings] == ["no_agent"] * 2
    assert b"names no agent" in written(partial(report, case))
    assert open_files({"case.jsonl": as_jsonl(case)}).decision_count == 2
