"""However a Case was made, every command and every page accepts it."""

import re

import pytest

from explorer import DecisionGraph, compare, load
from explorer.analysis.comparison import merged
from explorer.export.exports import EXPORTS
from explorer.formats.loader import read_case
from explorer.ingestion.decisions import ingest
from explorer.inputs import InputFile
from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.verification import examine
from explorer.model import Ref
from explorer.review.entries import LinkAct, NamedSnapshot, TombstoneAct
from explorer.review.overlay import with_review
from explorer.server.library import Library
from explorer.server.open_case import OpenCase
from explorer.times import parse_time
from explorer.traces.graph import traces_among
from explorer.ui.shell import PAGES
from explorer.workspace.database import Workspace
from explorer.workspace.reviews import SourceReview
from explorer.workspace.sources import INGESTED
from tests.builders import traces as build
from tests.builders.exports import as_jsonl
from tests.builders.records import DIAMOND, as_bytes, jsonl, open_files, snapshot, write_files
from tests.builders.samples import TEXTS, zipped
from tests.ui.driver import Visitor

FILES = {f"{name}.json": TEXTS[name] for name in ("records", "agenthood", "event-log", "otlp", "snapshot")}


def inputs(files):
    return [InputFile(name, as_bytes(content)) for name, content in files.items()]


def ingested(folder):
    """Two uploads of one name, the second of them only in part."""
    workspace = Workspace(folder / "workspace")
    for document, limit in ((build.otlp(build.failing_run()), 100), (build.invoice(), 2)):
        files = inputs({"traces.json": document})
        ingest(workspace, read_case(files), limit)
    return Library(workspace).open(INGESTED).case


def reviewed(folder):
    ledger = SourceReview(Workspace(folder), case := open_files(FILES))
    for act in (
        *(
            LinkAct(graph.id, graph.decisions[0].id, graph.decisions[1].id, "CAUSED")
            for graph in case.graphs.values()
        ),
        TombstoneAct("records", "risk", "Stale"),
        NamedSnapshot("Then", parse_time("2026-03-03")),
    ):
        ledger.append("Ana", act)
    return with_review(case, ledger.read().entries)


def uploaded(folder):
    files = inputs({"all.zip": zipped(FILES), "kb.json": snapshot("x")})
    return Library(Workspace(folder)).add(files, {"kb.json": "2026-03-01"}).case


def both_recordings(folder):
    a, b = open_files(FILES), open_files({"otlp.json": TEXTS["chat"], "more.json": TEXTS["records"]})
    return merged(a, b, compare(a, b))


def in_memory(folder):
    return DecisionGraph.load(write_files(folder, {"log.jsonl": jsonl(*DIAMOND)}) / "log.jsonl").as_case()


def narrowed(folder):
    case = open_files(FILES)
    return case.only(traces_among(case.graphs.values()))


WAYS = {
    "paths": lambda folder: load(write_files(folder / "in", FILES)),
    "an export": lambda folder: open_files({"case.jsonl": as_jsonl(open_files(FILES))}),
    "one recording": lambda folder: open_files(FILES).recording("event-log.json"),
    **{way.__name__: way for way in (uploaded, ingested, reviewed, narrowed, both_recordings, in_memory)},
}
VIEWS = {
    "open": [""],
    "explore": ["whole", "near", "steps"],
    "runs": ["runs", "trials", "expected", "failure"],
    "drift": ["exposure", "replay", "sweep", "what-if", "shifts", "history", "compare"],
    "timeline": ["decisions", "snapshot", "changes"],
    "precedents": ["text"],
    "patterns": ["patterns", "trials", "rates", "alike", "ingest"],
    "audit": ["integrity", "checks", "rules", "sample", "review", "report"],
}
NEEDS_ITS_KIND = {
    "precedents": "Only event logs",
    "ingest": "no agent trace",
    "gate": "holds no runs|records a pass or a fail",
}


@pytest.fixture(params=WAYS)
def case(request, tmp_path):
    return WAYS[request.param](tmp_path)


def test_every_command_accepts_it(case, run, tmp_path, monkeypatch, request):
    monkeypatch.setattr("explorer.cli.arguments.read_case", lambda *files, **options: case)
    monkeypatch.chdir(write_files(tmp_path, {"any": ""}))
    graph, node = next(case.decisions())
    named = ["--graph", graph.id, "--node", node.id]
    commands = [
        *(
            [name, "any"]
            for name in (
                "summary",
                "decisions",
                "exposure",
                "replay",
                "patterns",
                "precedents",
                "sources",
                "runs",
                "effects",
                "changes",
            )
        ),
        *([name, "any", *named] for name in ("explain", "subgraph", "edges")),
        *(["export", "any", "--to", to, "-o", to] for to in EXPORTS),
        *(
            words.split()
            for words in (
                "audit any",
                "review any",
                "uploads",
                "ingest any",
                "compare any any",
                "shifts any any",
                "gate any any",
            )
        ),
        *(
            words.split()
            for words in ("sweep any --seeds 2", "state-at any --at 2027-01-01 --since 2026-01-01")
        ),
        *(words.split() for words in ("search any --keyword --query a", "checkpoint any -o kept")),
        *(
            words.split()
            for words in ("verify any --checkpoint kept", "report any -o report --checkpoint kept")
        ),
        *(words.split() for words in ("sample any -n 2 --seed 1", "alike any --field question")),
        [
            "rates",
            "any",
            "--by",
            "agent",
            "--choice",
            next(n.choice for _, n in case.decisions() if n.choice),
        ],
        ["recheck", "report", "any"],
    ]
    results = {words[0]: run(*words, "--json") for words in commands}
    assert set(re.findall(r"^    ([a-z-]+)", run("--help").out, re.MULTILINE)) - set(results) == {
        "ablate",
        "serve",
        "study",
    }
    refused = {name: result.err for name, result in results.items() if result.status == 2}
    assert {
        name: err for name, err in refused.items() if not re.search(NEEDS_ITS_KIND.get(name, "\0"), err)
    } == {}
    assert results["verify"].json["verdict"] == "matches_checkpoint"
    assert results["recheck"].json["differences"] == []


def test_every_page_accepts_it(case, monkeypatch):
    assert VIEWS.keys() == PAGES.keys()
    monkeypatch.setattr(Library, "open", lambda *_: OpenCase("any", "The case", case))
    graph, node = next(case.decisions())
    app = Visitor()
    app.visit(case="any", graph=graph.id, node=node.id)
    for page, views in VIEWS.items():
        for view in views:
            app.app.query_params["view"] = view
            app.go(page)
            app.sees("The case")


def test_a_checkpoint_of_ingested_traces_tells_files_of_one_name_apart(tmp_path):
    checkpoint = take_checkpoint(case := ingested(tmp_path))
    assert [(file.name, file.format, bool(file.parts)) for file in checkpoint.files] == [
        ("traces.json", "otlp", True),
        ("copy 2/traces.json", "execution-graph", True),
    ]
    standings = examine(case, checkpoint)[1]
    assert {standings[Ref(graph.id, node.id)].state for graph, node in case.decisions()} == {"protected"}
