"""A review stays with its records while their log changes."""

import gzip
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer import load
from explorer.analysis.samples import sample
from explorer.errors import ArgumentError
from explorer.model import Ref
from explorer.model.columns import columns_from
from explorer.review.entries import (
    Judgement,
    LinkAcross,
    Note,
    Retraction,
    SampleAct,
    TombstoneAct,
    digest_of,
)
from explorer.review.overlay import sample_of, with_review
from explorer.review.verdicts import verdicts
from explorer.server.library import Library
from explorer.server.served import Served
from explorer.workspace.database import Workspace
from explorer.workspace.reviews import SourceReview
from tests.builders.growth import claim, claims
from tests.builders.records import DIAMOND, jsonl, open_files, write_files
from tests.conftest import DEMOS, ROOT


def review_of(home, files, **options):
    return SourceReview(Workspace(home), open_files(files, **options))


def fates(source):
    review = source.read()
    assert not review.breaks
    return [(entry.fate, entry.ref) for entry in review.entries]


@settings(max_examples=40, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["append", "rotate", "edit", "delete", "note"]), st.integers(0, 99)),
        max_size=10,
    )
)
def test_no_note_is_lost_and_none_lands_on_another_record(steps):
    rows, fresh, cut, noted = dict.fromkeys(range(14), "a"), 14, 0, []
    with TemporaryDirectory() as home:
        for turn, (step, luck) in enumerate([("note", 0), *steps]):
            number = list(rows)[luck % len(rows)]
            if step == "append":
                rows |= dict.fromkeys(range(fresh, fresh := fresh + 1 + luck % 4), "a")
            elif step == "rotate":
                rows, cut = dict(list(rows.items())[luck % 2 :]), luck % len(rows)
            elif step == "edit":
                rows[number] = "b" if rows[number] == "a" else "a"
            elif step == "delete":
                del rows[number]
            lines = [jsonl(claim(*row)) for row in rows.items()]
            files = {f"old-{turn}.jsonl": "".join(lines[:cut]), "log.jsonl": "".join(lines[cut:])}
            case = open_files({name: text for name, text in files.items() if text})
            source = SourceReview(Workspace(Path(home)), case, "the folder")
            if step == "note":
                source.append("Ana", Note(f"claim-{number}", "verdict", str(len(noted))))
                noted.append((number, rows[number]))
            found = dict(zip((e.act.text for e in source.read().entries), fates(source), strict=True))
            assert found == {
                str(place): ("gone", None)
                if number not in rows
                else ("same" if rows[number] == seen else "changed", Ref(f"claim-{number}", "verdict"))
                for place, (number, seen) in enumerate(noted)
            }


@pytest.mark.parametrize(
    "files",
    [
        {"other.jsonl": jsonl(*DIAMOND, claim(1))},
        {"log.jsonl.gz": gzip.compress(jsonl(*DIAMOND, claim(1)).encode())},
        {"log.jsonl": jsonl(*DIAMOND).encode("utf-16")},
        {"log.json": json.dumps(DIAMOND, indent=2)},
        {"log.jsonl": jsonl(*DIAMOND) + '{"node_id": "half'},
    ],
)
def test_a_verdict_stays_however_the_log_is_saved(home, files):
    review_of(home, {"log.jsonl": jsonl(*DIAMOND)}).append("Ana", Judgement("log", "risk", "flag"))
    source = review_of(home, files)
    assert [(ref.node, given) for ref, given in verdicts(source.read().entries).items()] == [
        ("risk", {"Ana": "flag"})
    ]


def test_a_run_that_is_named_after_a_file_with_two_suffixes_keeps_its_note(home):
    messages = [{"role": "user", "content": "Fix it"}, {"role": "assistant", "content": "```bash\nls\n```"}]
    run = json.dumps({"trajectory_format": "mini-swe-agent-1", "info": {}, "messages": messages})
    first = review_of(home, {"a.traj.json": run})
    graph, node = next(first.case.decisions())
    first.append("Ana", Note(graph.id, node.id, "Why?"))
    assert [(fate, ref.graph) for fate, ref in fates(review_of(home, {"b.traj.json": run + "\n"}))] == [
        ("same", "b")
    ]


def test_another_log_with_the_same_ids_gets_nothing_even_after_both_were_opened_together(home):
    ours, theirs = claims(range(5)), claims(range(5), day=1)
    review_of(home, {"log.jsonl": ours}).append("Ana", Judgement("claim-1", "verdict", "reject"))
    assert fates(review_of(home, {"log.jsonl": theirs})) == []
    both = review_of(home, {"a.jsonl": ours, "b.jsonl": theirs})
    assert fates(both) == [("same", Ref("a/claim-1", "verdict"))]
    assert fates(review_of(home, {"log.jsonl": theirs})) == []


def test_rows_without_ids_are_followed_by_what_they_say(home):
    rows = [f"person {n},{n},{'yes' if n % 2 else 'no'}\n" for n in range(10)]

    def table(lines):
        return review_of(
            home,
            {"t.csv": "name,age,granted\n" + "".join(lines)},
            columns=columns_from({"choice": "granted"}, None),
        )

    first = table(rows)
    ids = first.case.graphs["t"].decision_ids
    for row in (2, 5):
        first.append("Ana", Note("t", ids[row], "Look"))
    first.append("Ana", SampleAct(sample(first.case, 10, 1)))
    later = table(["new,1,no\n", *rows[:5], "person 5,77,yes\n", *rows[6:]])
    assert fates(later)[:2] == [("same", Ref("t", ids[3])), ("gone", None)]
    entry = later.read().entries[2]
    members = [Ref(each.graph, each.id) for each in sample_of(entry, entry.act.drawn).decisions]
    assert {ref.node for ref in members if later.case.has(ref)} == {
        *later.case.graphs["t"].decision_ids[1:]
    } - {ids[6]}


def test_a_note_on_a_tool_call_stays_when_its_conversation_goes_on(home):
    def chat(turns):
        messages = [{"role": "user", "content": "Refund my orders"}]
        for n in range(turns):
            call = {
                "id": f"c{n}",
                "type": "function",
                "function": {"name": "refund", "arguments": json.dumps({"order": n})},
            }
            messages += [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": f"c{n}", "content": "ok"},
            ]
        return json.dumps(messages)

    first = review_of(home, {"chat.json": chat(3)})
    graph, node = list(first.case.decisions())[1]
    first.append("Ana", Note(graph.id, node.id, "Why?"))
    later = review_of(home, {"later.json": chat(6)})
    graph, node = list(later.case.decisions())[1]
    assert fates(later) == [("same", Ref(graph.id, node.id))]


def test_an_entry_is_retracted_only_by_its_own_reviewer_and_from_any_version(home):
    link = LinkAcross("claim-1", "verdict", "verdict", "PRECEDENT_FOR", source_graph="claim-0")
    entry = review_of(home, {"log.jsonl": claims(range(3))}).append("Ana", link)
    source = review_of(home, {"log.jsonl": claims(range(4))})

    def links():
        edges = with_review(source.case, source.read().entries).graphs["claim-1"].edges
        return [(edge.source, edge.basis) for edge in edges]

    assert links() == [("verdict in claim-0", "supplied")]
    with pytest.raises(ArgumentError, match="only they"):
        source.append("Bo", Retraction(entry.hash))
    source.append("Ana", Retraction(entry.hash))
    assert links() == []


def test_review_from_a_script_through_growth_an_edit_and_a_doubt(run, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": claims(range(4))}) / "log.jsonl"
    words = ("--node", "verdict", "--graph", "claim-1", "--reviewer", "Ana")

    def listed(*more):
        entries = run("review", log, *more, "--json").json["entries"]
        return [(e["graph"], e["verdict"], e["note"], e["stale"]) for e in entries]

    assert listed(*words, "--verdict", "flag", "--note", "Odd") == [("claim-1", "flag", "Odd", False)]
    log.write_text(claims([0]) + claims([1], decision="b") + claims(range(2, 6)))
    assert listed() == [("claim-1", "flag", "Odd", True)]
    report = tmp_path / "report.html"
    run("report", log, "--review", "-o", report)
    assert "<b>stale</b>" in report.read_text() and "Flagged</b> by Ana" not in report.read_text()
    assert run("recheck", report, log, "--json").json["differences"] == []
    report.write_text(report.read_text().replace('[["changed",', '[["same",'))
    assert "review" in [each["kind"] for each in run("recheck", report, log, "--json").json["differences"]]
    log.write_text(claims(range(10, 14)))
    assert listed() == [] and "may continue log.jsonl" in run("review", log).err
    assert listed("--same-log", "yes") == [("claim-1", "flag", "Odd", True)]
    assert "--reviewer NAME" in run("review", log, "--node", "verdict", "--note", "x").err


def test_exports_carry_the_review_under_the_reviewers_name(run, home, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": claims(range(3))}) / "log.jsonl"
    source = SourceReview(Workspace(home), load(log))
    source.append("Ana", TombstoneAct("claim-1", "verdict", "Wrong"))
    source.append("Ana", LinkAcross("claim-1", "verdict", "verdict", "CAUSED", source_graph="claim-0"))
    source.append("Bo", Judgement("claim-2", "verdict", "reject", "=1+1"))
    for to in ("jsonl", "csv", "parquet", "prov-json"):
        run("export", log, "--to", to, "--review", "-o", tmp_path / to)
    again = load(tmp_path / "jsonl")
    assert [(stone.graph, stone.by) for stone in again.tombstones] == [("claim-1", "the reviewer Ana")]
    assert [edge.basis for edge in again.graphs["claim-1"].edges] == ["supplied"] and not again.findings
    for frame in (pd.read_csv(tmp_path / "csv"), pd.read_parquet(tmp_path / "parquet")):
        assert frame["reviewer_tombstone"][1] == "Ana (tombstone): Wrong"
        assert frame["reviewer_verdict"].fillna("").tolist() == ["", "", "reject"]
    prov = json.loads((tmp_path / "prov-json").read_text())
    assert [each["dx:origin"] for each in prov["wasInvalidatedBy"].values()] == ["supplied"]


@settings(max_examples=60, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_a_served_log_that_grew_reads_as_if_it_were_opened_afresh(cuts, end, is_edited):
    data = (DEMOS / "refunds" / "refunds.jsonl").read_text().replace("\n", end).encode()[:60_000]

    def facts(case):
        graphs = {name: (list(graph.nodes.values()), graph.edges) for name, graph in case.graphs.items()}
        return list(graphs.items()), case.problems, case.findings, case.census.nodes, digest_of(case)

    with TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        log.write_bytes(data[:4_000])
        served, first = Served((str(log),)), facts(load(log))
        oldest = served.latest.case
        for cut in sorted(cuts):
            part = data[: 4_000 + int(cut * (len(data) - 4_000))]
            log.write_bytes(part.replace(b'"decision": "', b'"decision": "x', 1) if is_edited else part)
            assert facts(served.read().case) == facts(load(log))
        assert facts(oldest) == first


def test_an_old_link_to_a_served_log_leads_to_its_latest_version_after_a_restart(home, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": claims(range(3))}) / "log.jsonl"
    served = Served((str(log),))
    SourceReview(Workspace(home), served.latest.case, served.place, served.latest.id).register()
    log.write_text(claims(range(5)))
    assert Library(Workspace(home), Served((str(log),))).open(served.latest.id).case.decision_count == 5


WRITER = """
import itertools, pathlib, sys
from explorer import load
from explorer.review.entries import Note
from explorer.workspace.reviews import SourceReview
from explorer.workspace.database import Workspace
home, log, name = sys.argv[1:]
for n in itertools.count():
    review = SourceReview(Workspace(pathlib.Path(home)), load(log))
    review.append(name, Note("claim-1", "verdict", f"{name}{n}"))
    print(f"{name}{n}", flush=True)
"""


def test_every_acknowledged_entry_outlasts_growth_and_a_kill(home, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": claims(range(3))}) / "log.jsonl"
    words = [sys.executable, "-c", WRITER, home, log]
    writers = [subprocess.Popen([*words, name], stdout=subprocess.PIPE, text=True, cwd=ROOT) for name in "AB"]
    saved = []
    try:
        for number in range(3, 15):
            saved += [writer.stdout.readline().strip() for writer in writers]
            with log.open("a") as file:
                file.write(claims([number]))
    finally:
        for writer in writers:
            writer.kill()
            saved += writer.stdout.read().split("\n")[:-1]
            writer.stdout.close()
            writer.wait()
    source = SourceReview(Workspace(home), load(log))
    assert {entry.act.text for entry in source.read().entries} >= set(saved)
    assert set(fates(source)) == {("same", Ref("claim-1", "verdict"))}
