"""What is said about a trace is kept as a code and values, wherever it passes on its way to a result."""

import ast
from string import Formatter

import pytest

from explorer import find_sources, summarise
from explorer.statements import Statement, catalogue
from explorer.traces.readers.registry import SESSIONS, TRACES
from tests.builders.exports import as_jsonl
from tests.builders.records import open_files
from tests.builders.samples import TEXTS
from tests.conftest import ROOT


def test_each_remark_gives_the_values_that_its_wording_needs():
    """A remark is worded only when its file has been read, and `number` is added then."""
    files = (ROOT / "explorer" / "traces").rglob("*.py")
    calls = [node for path in files for node in ast.walk(ast.parse(path.read_bytes()))]
    remarks = [c for c in calls if isinstance(c, ast.Call) and ast.unparse(c.func).endswith(".remark")]
    checked = set()
    for call in remarks:
        given = {keyword.arg for keyword in call.keywords} - {"harmless"} | {"number"}
        for code in (node.value for node in ast.walk(call.args[1]) if isinstance(node, ast.Constant)):
            assert {name for _, name, _, _ in Formatter().parse(catalogue()[code]) if name} == given, code
            checked.add(code)
    assert len(checked) > 30


@pytest.mark.parametrize("name", [known.name for known in (*SESSIONS, *TRACES)])
def test_every_format_states_its_problems_and_reasons(name):
    case = open_files({"log.jsonl": TEXTS[name] + '{"stray": 1}\n'})
    (skipped,) = (problem.message for problem in case.problems if "stray" in problem.message)
    assert (skipped.code, skipped.values["format"]) == ("trace_item_of_other_format", name)
    coverage = summarise(case).coverage
    said = [problem.message for problem in case.problems] + [value.reason for value in find_sources(case)]
    for question in ("why", "where", "replay"):
        said += [coverage[question].reason, coverage[question].record_next_time]
    assert {type(words) for words in said if words is not None} == {Statement}


def test_an_export_keeps_the_words_of_what_a_transcript_lacks():
    case = open_files({"log.jsonl": TEXTS["claude-code"]})
    (graph,) = case.graphs.values()
    (again,) = open_files({"case.jsonl": as_jsonl(case)}).graphs.values()
    assert (graph.trace.lacks.code, again.trace.lacks.code) == ("gap_no_prompt_or_tools", "quoted")
    assert again.trace.lacks == graph.trace.lacks == "Claude Code did not save its system prompt or its tools"
