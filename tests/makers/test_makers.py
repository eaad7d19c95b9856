"""Files that the tools' own packages write. `make makers` installs them."""

import os
import subprocess
from collections import Counter

import pytest

from explorer import extract_decisions, find_sources, load
from tests.builders.servers import model_server
from tests.conftest import ROOT

PYTHON = ROOT / ".venv/makers/bin/python"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (ROOT / ".venv/makers/installed").exists(), reason="Run: make makers"),
]


@pytest.fixture
def written(tmp_path):
    """MLflow traces only if it has a server, so it is given a stand-in on loopback."""

    def write(what):
        quiet = {
            "HOME": str(tmp_path),
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_TRACKING_URI": server.url,
        }
        folder = tmp_path / "logs"
        folder.mkdir()
        subprocess.run(
            [PYTHON, ROOT / "tests/makers/write_logs.py", what, folder],
            check=True,
            env={"PATH": os.defpath} | quiet,
        )
        return folder

    with model_server((404, {}, 0)) as server:
        yield write


def made(case, graph=None):
    return [(d.type, d.choice) for d in extract_decisions(case, graph)]


RECOVERY = [(kind, "count_rows") for kind in ("tool_choice", "failure", "retry", "tool_choice")]


def test_inspect(written):
    folder = written("inspect_logs")
    for kind in ("eval", "json"):
        case = load(folder / kind)
        assert (case.formats, case.problems) == (["inspect"], ())
        assert Counter((g.trace.task, g.trace.reward) for g in case.graphs.values()) == {
            ("rows", 1): 2,
            ("wrong", 0): 2,
        }
        handed, submit = (
            [("tool_choice", "transfer_to_clerk"), ("delegation", "clerk")],
            ("tool_choice", "submit"),
        )
        assert made(case, "farm-rows-epoch-2") == [*handed, *RECOVERY, submit, submit]
        statuses = {value.value: value.status for value in find_sources(case, graph="farm-rows-epoch-1")}
        assert (statuses["harvest.csv"], statuses["harvest-2291.csv"]) == ("no_source", "copied")


def test_mlflow(written):
    case = load(written("mlflow_trace") / "trace.json")
    assert (case.formats, made(case)) == (["mlflow"], [("delegation", "clerk"), *RECOVERY])


def test_langchain(written):
    for path in written("langchain_messages").iterdir():
        assert made(load(path, strict=True)) == RECOVERY


def test_langgraph(written):
    case = load(written("langgraph_runs"))
    assert len(case.graphs) == 1
    assert made(case) == [
        ("tool_choice", "ask_clerk"),
        ("delegation", "clerk"),
        ("branch", "settle"),
        ("tool_choice", "pay"),
    ]


def test_pydantic_ai(written):
    (decision,) = extract_decisions(load(written("pydantic_ai_spans")))
    assert (decision.choice, decision.outcome) == ("pay", "approved by a person, completed")
