"""A case whose traces stay on disk gives the answers of one in memory, from the same bytes or not at all."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import explorer
from explorer import as_json, load
from explorer.errors import FileChangedError, LimitError
from explorer.export.exports import EXPORTS
from explorer.formats import run_reader
from explorer.inputs import paths
from explorer.limits import LIMITS, MB
from explorer.model import OnDisk
from explorer.review.entries import Judgement
from explorer.review.news import inventory_of, news_since
from explorer.server.library import Library
from explorer.server.served import Served
from explorer.ui import visit
from explorer.uses.outputs import written
from explorer.workspace.database import Workspace
from explorer.workspace.reviews import SourceReview
from explorer.workspace.sources import matcher_of
from tests.builders import agent_logs, sessions, traces
from tests.builders.agent_logs import claude_call, claude_lines, lines
from tests.builders.credentials import credentials
from tests.builders.growth import claims
from tests.builders.live_logs import TRACES
from tests.builders.records import write_files
from tests.builders.samples import TEXTS, zipped
from tests.builders.team import write_session
from tests.builders.trials import TWO_BOOKINGS
from tests.builders.whole_case import facts
from tests.conftest import ROOT
from tests.ui.driver import Visitor

GITHUB, _ = credentials()[0]
RULES = """
[[rule]]
id = "results"
when = 'type == "tool_choice" && result != null'
require = '!result.contains("import ")'

[[rule]]
id = "effects"
require = '!effects.exists(e, e.kind == "write")'

[[rule]]
id = "earlier"
when = 'choice == "Edit"'
require = 'before.exists(d, d.choice == "Bash")'

[[rule]]
id = "short"
scope = "run"
require = 'size(decisions) < 5'
"""


@pytest.fixture
def team(tmp_path):
    """Sessions, forks, sub-agents, trials, spans over several files, records and a stray file."""
    folder = tmp_path / "team"
    for number in range(4):
        write_session(folder, number, 4 + number)
    risky = [
        ("user", "Tidy up."),
        *claude_call("c1", "Bash", {"command": "git push --force"}, "Done"),
        *claude_call("c2", "Bash", {"command": "env"}, f"GITHUB_TOKEN={GITHUB}"),
    ]
    for kind in ("claude", "codex", "otlp"):
        write_files(folder / kind, TRACES[kind])
    return write_files(
        folder,
        {
            "risky.jsonl": lines(claude_lines(risky, "risky")),
            "trials.json": TWO_BOOKINGS,
            "claims.jsonl": claims(range(2)),
            "notes.txt": "No log",
        },
    )


USES = {
    "summary": explorer.summarise,
    "runs": lambda case: explorer.list_runs(case, ["Read"]),
    "audit": lambda case: explorer.audit(case, explorer.Rules(RULES)),
    "verify": explorer.verify_chain,
    "sources": explorer.find_sources,
    "effects": explorer.effects,
    "changes": lambda case: explorer.changes(case, explorer.changes(case).files[0].path, text="e"),
    "patterns": explorer.synthesize_decisions,
    "exposure": explorer.assess_exposure,
    "state": lambda case: explorer.state_at(case, "2026-01-01T02:00:00Z"),
    "rates": lambda case: explorer.rates(case, "type", "Read", where='result != null || agent != ""'),
    "alike": lambda case: explorer.alike(case, ["type"]),
    "sample": lambda case: explorer.sample(case, 5, 1),
    "gate": lambda case: explorer.gate(case, case),
    "compare": lambda case: explorer.compare(case, case),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_each_answer_is_that_of_the_case_in_memory_and_again_when_it_is_remembered(team, as_large, use):
    due = as_json(use(load(team)))
    with as_large():
        case = load(team)
        assert case.store and as_json(use(case)) == due
        assert as_json(use(case.only(case.graphs.values()))) == due


@pytest.mark.parametrize("to", EXPORTS)
def test_so_is_each_export_with_its_masks(team, as_large, to):
    def export():
        data = written(lambda output: explorer.export_case(load(team), output, to))
        return pd.read_parquet(io.BytesIO(data)).to_csv() if "parquet" in to else data.decode()

    due = export()
    with as_large():
        assert export() == due and GITHUB not in due


def test_a_report_of_either_rechecks_as_the_other(run, team, tmp_path, as_large):
    run("report", team, "-o", tmp_path / "small.html")
    with as_large():
        run("report", team, "-o", tmp_path / "large.html")
        assert run("recheck", tmp_path / "small.html", team).status == 0
    assert run("recheck", tmp_path / "large.html", team).status == 0


@pytest.mark.parametrize("batch", [1, 5_000, MB])
def test_every_format_and_its_copy_read_alike(tmp_path, as_large, batch):
    logs = TEXTS | {name: lines(values) for name, values in (agent_logs.LOGS | sessions.SESSIONS).items()}
    write_files(tmp_path, {f"{copy}/{name}/log.jsonl": text for copy in "ab" for name, text in logs.items()})
    write_files(tmp_path, {"c.zip": zipped(TRACES["claude"]), "d.jsonl": TEXTS["otlp"].encode("utf-16")})
    due = facts(load(tmp_path))
    with as_large(batch):
        assert facts(load(tmp_path)) == due


def test_two_recordings_of_one_session_keep_their_places_among_the_others(tmp_path, as_large):
    asked = {"a": ("s1", "One"), "b": ("s2", "Another"), "c": ("s1", "A third")}
    write_files(
        tmp_path, {name: lines(agent_logs.claude_code(s, ask=ask)) for name, (s, ask) in asked.items()}
    )
    with as_large():
        assert list(load(tmp_path).graphs) == ["a/s1", "s2", "c/s1"]


def test_a_rotated_log_of_spans_is_read_two_files_at_a_time(tmp_path, as_large):
    runs = [traces.failing_run()] * 8
    for number, run in enumerate(runs):
        for file, spans in ((number, run[:2]), (number + 1, run[2:])):
            with (tmp_path / f"{file}.jsonl").open("a") as log:
                log.write(lines([traces.otlp(spans, trace=f"{number + 1:032x}")]))
    due = facts(load(tmp_path))
    with as_large():
        case = load(tmp_path)
        assert facts(case) == due
    assert [len(graph.group.group.files) for graph in case.graphs.values()] == [2] * 8


def test_only_a_few_runs_stay_built_and_no_file_is_held(team, as_large):
    with as_large():
        case = load(team)
        runs = [graph for graph in case.graphs.values() if graph.is_stored]
        assert all(graph.nodes for graph in runs)
    assert len({graph.group for graph in runs if graph.group._built()}) == 2
    assert [file.name for file in case.files if not isinstance(file.content, OnDisk)] == ["team/claims.jsonl"]


def edit(path):
    status = path.stat()
    path.write_text(path.read_text().replace("--force", "--quiet"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("change", [edit, Path.unlink, lambda path: path.write_text("{}")])
@pytest.mark.parametrize(
    "use",
    [
        lambda case: case.graphs["risky"].nodes,
        explorer.audit,
        explorer.verify_chain,
        lambda case: explorer.checkpoint(case, io.BytesIO()),
        lambda case: explorer.report(case, io.BytesIO()),
        lambda case: explorer.export_case(case, io.BytesIO()),
    ],
)
def test_a_file_that_changed_after_it_was_hashed_is_never_answered_from(team, as_large, change, use):
    with as_large():
        case = load(team)
        assert case.graphs["s3"].nodes and case.graphs["t1"].nodes
        change(team / "risky.jsonl")
        with pytest.raises(FileChangedError, match=r"team/risky\.jsonl: .* Open the files again"):
            use(case)


def test_one_that_has_only_grown_still_gives_the_bytes_that_were_hashed(team, as_large):
    due = facts(load(team))
    with as_large():
        case = load(team)
        with (team / "risky.jsonl").open("a") as log:
            log.write("more")
        assert facts(case) == due and explorer.verify_chain(case).verdict == "self_consistent"


def test_a_second_command_opens_no_file_of_traces_but_verify_hashes_them(run, team, as_large, monkeypatch):
    (team / "claims.jsonl").unlink()
    monkeypatch.setattr(paths, "_TICK", 0)
    # A file system on which a write leaves no trace.
    monkeypatch.setattr(paths, "_stamp", lambda path, status: path)
    with as_large() as builds:
        run("checkpoint", team, "-o", kept := team.with_name("kept.json"))
        first = run("audit", team, "--json")
        edit(team / "risky.jsonl")
        builds.reset_mock()
        with monkeypatch.context() as patched:
            patched.setattr(run_reader, "read_files", None)
            assert run("audit", team, "--json") == first and not builds.called
        assert run("verify", team, "--checkpoint", kept, "--json").json["verdict"] == "broken"
        assert run("audit", team, "--json") != first


def test_news_of_a_large_case_are_those_of_one_in_memory(team, as_large):
    def news(earlier):
        return news_since(*earlier, matcher_of(case := load(team)), explorer.audit(case).findings)

    def kept():
        case = load(team)
        return inventory_of(case, explorer.audit(case).findings), matcher_of(case).outlines.values()

    small = kept()
    with as_large():
        large = kept()
    edit(team / "risky.jsonl"), write_session(team, 1, 9), write_session(team, 7, 2)
    (team / "project-2" / "session-2.jsonl").unlink()
    due = news(small)
    assert due.added and due.changed and due.removed and news(large) == due
    with as_large():
        assert news(large) == news(small) == due


@pytest.mark.parametrize("has_threads", [False, True])
def test_every_core_gives_the_same_whether_forked_or_started_anew(team, tmp_path, has_threads):
    """A script without a guard is not run again by the workers."""
    script = f"""
import json, sys, threading, explorer
from explorer.formats import workers
from explorer.limits import LIMITS
if {has_threads}:
    threading.Thread(target=threading.Event().wait, daemon=True).start()
vars(LIMITS).update(small_case_bytes=0, batch_bytes=20_000)
workers.cores, executor = lambda: 2, workers._executor
workers._executor = lambda number: print(type(made := executor(number)).__module__, file=sys.stderr) or made
print(json.dumps(explorer.as_json(explorer.audit(explorer.load(sys.argv[1])))))
"""
    write_files(tmp_path, {"script.py": script})
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py", team],
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    assert json.loads(done.stdout) == as_json(explorer.audit(load(team)))
    forks = sys.platform == "linux" and not has_threads
    assert done.stderr.startswith("concurrent" if forks else "loky")


def test_a_case_past_the_limit_is_refused_unread_and_one_of_50_gb_is_not(tmp_path):
    for number in range(65):
        with (tmp_path / f"{number}.jsonl").open("wb") as file:
            file.truncate(LIMITS.file_bytes)
        if number == 50:
            assert len(paths.find_files([tmp_path])[0]) == 51
    with pytest.raises(LimitError, match="the case is larger than 64 GB"):
        load(tmp_path)


def test_what_must_be_in_memory_has_a_lower_limit_which_says_to_serve_the_folder(team, as_large, limits):
    limits(held_bytes=100_000)
    with as_large():
        assert load(team).store
        archive = zipped({path.name: path.read_bytes() for path in team.glob("project-*/*")})
        with pytest.raises(LimitError, match=r"in memory at once.* `decision-explorer serve`"):
            load(write_files(team.parent, {"team.zip": archive}) / "team.zip")
        with pytest.raises(LimitError, match="in memory at once"):
            load(write_files(team, {"claims.jsonl": claims(range(500))}))


def test_what_is_kept_beside_sessions_takes_no_room(team, as_large, limits):
    write_files(team, {"project-0/session-0/tool-results/long.txt": "x" * 200_000})
    due = facts(load(team))
    limits(held_bytes=100_000)
    with as_large(MB):
        assert facts(load(team)) == due


VIEWS = {
    "open": [""],
    "explore": [""],
    "runs": ["runs", "trials", "expected", "failure", "changes", "cost", "tools"],
    "drift": ["replay", "exposure", "history", "compare"],
    "timeline": ["decisions", "changes"],
    "precedents": [""],
    "patterns": ["patterns", "trials", "rates", "alike"],
    "audit": ["integrity", "checks", "rules", "sample", "review", "report"],
}


@pytest.mark.parametrize("page", VIEWS)
def test_a_second_look_at_a_page_builds_no_run_but_those_that_it_shows(team, home, as_large, page):
    files = {str(path.relative_to(team)): path.read_bytes() for path in team.rglob("*.json*")}
    with as_large() as builds:
        app = Visitor()
        app.open({f"{page}.zip": zipped(files)}, "open")
        place = {"case": app.parameters["case"], "graph": "risky"}
        library = Library(Workspace(home))
        case = library.open(place["case"]).case
        for graph in (graph for graph in case.graphs.values() if graph.decision_count):
            SourceReview(library.workspace, case).append(
                "Ana", Judgement(graph.id, graph.decision_ids[0], "flag")
            )
        for view in VIEWS[page]:
            app.visit(page, **place, **({"view": view} if view else {}))
            builds.reset_mock()
            app.visit(page, **place, **({"view": view} if view else {}))
            assert builds.call_count <= 2 and GITHUB not in app.text(), view


def test_the_search_box_finds_a_result_and_precedents_says_what_it_leaves_out(team, as_large, limits):
    limits(decisions_searched=9, download_bytes=1_000)
    files = {path.name: path.read_bytes() for path in (*team.glob("project-*/*"), team / "risky.jsonl")}
    with as_large():
        app = Visitor()
        app.open(files, "explore", find="github_token")
        app.sees("1 of 24 decisions")
        assert app.column("Also found in")[0].startswith("GITHUB_TOKEN=[masked")
        app.visit("precedents", case=app.parameters["case"], graph="risky")
        app.sees(
            "This page searches 9 decisions: those of the open run and of the latest. It leaves out 3 runs."
        )
        app.visit("audit", case=app.parameters["case"], view="report")
        app.sees("decision-explorer export FILES --to jsonl")


@pytest.mark.parametrize("was_seen", [False, True])
def test_a_served_session_that_is_edited_or_deleted_strands_no_page(
    team, home, as_large, monkeypatch, was_seen
):
    with as_large():
        served = Served((str(team),))
        monkeypatch.setattr(visit, "library", lambda: Library(Workspace(home), served))
        app, first = Visitor(), served.latest.id
        if was_seen:
            app.visit("runs", case=first)
        edit(team / "risky.jsonl")
        (team / "project-2" / "session-2.jsonl").unlink()
        app.visit("explore", case=first, graph="risky")
        if was_seen:
            app.sees("has changed on disk since it was opened")
            app.press("Read them again")
        assert "--quiet" in json.dumps(app.drawing) and app.parameters["case"] != first
        node = served.latest.case.graphs["risky"].decision_ids[0]
        for page in ("open", "explore", "audit"):
            app.visit(page, case=served.latest.id, graph="risky", node=node)
            assert "changed on disk" not in app.text()
