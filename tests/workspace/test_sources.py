"""Which files are one log, what each shows of its review, and what a deletion takes."""

import json
import random

import pandas as pd
import pytest

from explorer import load
from explorer.errors import WorkspaceError
from explorer.export.exports import EXPORTS
from explorer.ingestion.decisions import ingest
from explorer.integrity.checkpoint import take_checkpoint
from explorer.review.entries import Judgement, Note, Retraction, TombstoneAct
from explorer.review.news import inventory_of, news_since
from explorer.review.overlay import with_review
from explorer.server.served import Served
from explorer.workspace import joins, removal, uploads
from explorer.workspace.results import KeptResults
from explorer.workspace.reviews import SourceReview
from tests.builders import traces
from tests.builders.agent_logs import claude_code, lines
from tests.builders.growth import claims
from tests.builders.live_logs import TRACES
from tests.builders.records import jsonl, open_files, record, write_files
from tests.builders.tables import workbook
from tests.builders.workspaces import Desk, files_holding, killed
from tests.conftest import DEMOS

FLAG = Judgement("claim-1", "verdict", "flag", "Zebedee lied")
COUNTS = [("Zebedee lied", "verdict", None)]


@pytest.fixture
def desk(home):
    return Desk(home)


def test_last_weeks_upload_goes_and_this_weeks_shows_all_that_it_did(desk):
    last = desk.upload({"a.jsonl": claims(range(4))})
    source = desk.review(last)
    source.append("Ana", FLAG)
    source.keep_setting("rules", b"rules")
    source.keep_setting("checkpoint", b"checkpoint")
    this = desk.upload({"b.jsonl": claims(range(6))})
    assert desk.review(this).append("Bo", Note("claim-5", "verdict", "New")).serial == 2
    before = desk.shown(this)
    assert desk.delete(last).question[0] == "Delete this version, a.jsonl?"
    kept = [desk.review(this).setting(name) for name in ("rules", "checkpoint")]
    assert (desk.shown(this), kept, before[:1]) == (before, [b"rules", b"checkpoint"], COUNTS)
    question = " ".join(desk.delete(this).question)
    assert (
        "whole log, b.jsonl? That deletes 2 review entries, 1 upload, 1 set of rules, 1 checkpoint."
        in question
    )
    assert files_holding(desk.workspace.home, b"Zebedee", b"claim-", b".jsonl") == []


@pytest.mark.parametrize("how", ["deleted", "parted"])
def test_a_verdict_stays_retracted_without_the_version_that_retracted_it(desk, how):
    first = desk.upload({"a.jsonl": claims(range(4))})
    entry = desk.review(first).append("Ana", FLAG)
    second = desk.upload({"a.jsonl": claims(range(6))})
    desk.review(second).append("Ana", Retraction(entry.hash))
    if how == "parted":
        desk.review(second).answer(is_same_log=False)
    desk.delete(second)
    assert desk.shown(first)[0] == ("Zebedee lied", "verdict", "retracted")


def test_a_copy_of_a_served_log_or_of_a_demo_goes_without_their_review(desk, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": claims(range(4))}) / "log.jsonl"
    served = Served((str(log),)).latest
    reviews = [
        SourceReview(desk.workspace, served.case, served.place, served.id),
        desk.review("demo-refunds"),
    ]
    for source in reviews:
        graph, node = next(source.case.decisions())
        source.append("Ana", Note(graph.id, node.id, "Mine"))
        copy = desk.upload({file.name: file.data for file in source.case.files})
        assert len(desk.shown(copy)) == 1 and desk.delete(copy).sources == ()
        assert len(source.read().entries) == 1


def test_a_log_on_disk_is_listed_and_can_be_deleted_alone(run, desk, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": claims(range(4))}) / "log.jsonl"
    run("review", log, "--graph", "claim-1", "--node", "verdict", "--reviewer", "Ana", "--note", "Zebedee")
    other = desk.upload({"other.jsonl": claims(range(9, 12), day=5)})
    desk.review(other).append("Bo", Note("claim-9", "verdict", "Stays"))
    listed = run("uploads", "--json").json["logs"][1]
    assert (
        "whole log, log.jsonl? That deletes 1 review entry." in run("uploads", "--delete", listed["id"]).err
    )
    assert len(run("uploads", "--delete", listed["id"], "--yes", "--json").json["logs"]) == 1
    assert files_holding(desk.workspace.home, b"Zebedee") == [] and len(desk.shown(other)) == 1


def test_nothing_is_deleted_that_the_question_did_not_name(desk):
    upload = desk.upload({"a.jsonl": claims(range(4))})
    agreed = removal.plan(desk.workspace, upload)
    desk.review(upload).append("Ana", FLAG)
    with pytest.raises(WorkspaceError, match="changed since you were asked"):
        removal.delete(desk.workspace, agreed)
    assert desk.shown(upload) == COUNTS


def sheet(names, ids):
    answers = ["pay", "pay", "deny", "pay"]
    return pd.DataFrame(
        {"No": [1, 2, 3, 4], "Ref": ids, "Name": names, "Verdict": answers, "Appeal": answers}
    )


BOOK = {"book.xlsx": workbook(A=sheet([*"wxyz"], [4, 3, 2, 1]), B=sheet([*"wxyz"], [4, 3, 2, 1]))}


@pytest.mark.parametrize(
    ("first", "then", "shown"),
    [
        ({}, {"sheet": "B"}, []),
        ({"id": "No"}, {"id": "Ref"}, [("No!", "2", None)]),
        ({"id": "No"}, {"id": None}, [("No!", "row 3", None)]),
        ({}, {"id": "Ref"}, [("No!", "2", None)]),
        ({}, {"choice": "Appeal"}, [("No!", "row 3", "stale")]),
    ],
)
def test_a_verdict_counts_only_on_the_row_and_the_answer_that_were_judged(desk, first, then, shown):
    first = {"choice": "Verdict", "sheet": "A"} | first
    upload = desk.upload(BOOK, **first)
    row = "3" if first.get("id") else "row 3"
    desk.review(upload).append("Ana", Judgement("book", row, "reject", "No!"))
    desk.review(upload).keep_setting("rules", b"rules")
    desk.change_columns(upload, **first | then)
    assert (desk.shown(upload), desk.review(upload).setting("rules")) == (shown, b"rules")
    assert [each.id for each in uploads.listed(desk.workspace)] == [upload]
    desk.change_columns(upload, **first)
    assert desk.shown(upload) == [("No!", row, None)]


def test_a_demos_table_takes_other_columns_without_becoming_an_upload(desk):
    desk.change_columns("demo-claims", choice="Region")
    assert desk.library.open("demo-claims").case.columns.choice == "Region"
    assert uploads.listed(desk.workspace) == []
    assert Desk(desk.workspace.home / "other").library.open("demo-claims").case.columns.choice == "Verdict"


def test_a_part_is_asked_about_where_there_is_a_checkpoint_and_keeps_its_entries_after_a_no(desk):
    files = {"a.jsonl": claims(range(4)), "b.jsonl": claims(range(10, 14))}
    whole = desk.review(desk.upload(files))
    whole.append("Ana", FLAG)
    whole.keep_setting("checkpoint", take_checkpoint(whole.case).as_bytes())
    part = desk.review(upload := desk.upload({"a.jsonl": files["a.jsonl"]}))
    assert [doubt.is_overlap for doubt in part.doubts()] == [True]
    part.answer(is_same_log=False)
    assert (part.doubts(), desk.shown(upload), part.setting("checkpoint")) == ([], COUNTS, None)


def test_only_to_look_at_unrelated_files_leaves_no_trace(run, desk, tmp_path):
    desk.upload({"a.jsonl": claims(range(4))})
    write_files(tmp_path, {"b.jsonl": jsonl(record("Zebedee"))})
    assert run("review", tmp_path / "b.jsonl").status == 0
    assert files_holding(desk.workspace.home, b"b.jsonl") == []


def test_a_row_is_followed_however_far_it_moves_but_never_to_its_twin(desk):
    rows = [f"person {n},{n % 97},{'yes' if n % 3 else 'no'}\n" for n in range(25_000)]

    def table(rows):
        return desk.upload({"t.csv": "name,age,granted\n" + "".join(rows)}, choice="granted")

    source = desk.review(table([*rows, rows[1]]))
    for row in ("row 1", "row 2"):
        source.append("Ana", Note("t", row, row))
    assert desk.shown(table(rows[::-1])) == [("row 1", "row 25000", None), ("row 2", None, "record gone")]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("size", [6, 40, 400])
def test_tables_that_share_rows_by_chance_are_never_joined_unasked(desk, seed, size):
    dice = random.Random(seed)
    columns = {"level": "jjjs", "kind": "ab", "ok": "yyyyyyyyyn", "day": ["2026-03-01", "2026-03-02 09:00"]}
    named = {"choice": "ok", "time": "day"} | ({"id": "no"} if seed % 3 == 0 else {})

    def table(name):
        frame = pd.DataFrame({key: dice.choices(values, k=size) for key, values in columns.items()})
        frame = frame.assign(no=range(size)) if seed % 3 < 2 else frame
        return desk.upload({name: frame.to_csv(index=False)}, **named)

    first = desk.review(table("a.csv"))
    first.append("Ana", Note("a", first.case.graphs["a"].decision_ids[0], "Mine"))
    second = table("b.csv")
    assert (desk.shown(second), len(desk.review(second).versions())) == ([], 1)


@pytest.mark.parametrize("together_first", [False, True])
def test_two_logs_that_were_opened_together_stay_two(run, tmp_path, together_first):
    write_files(tmp_path, {"a/log.jsonl": claims(range(4)), "b/log.jsonl": claims(range(4), day=1)})
    a, b = tmp_path / "a" / "log.jsonl", tmp_path / "b" / "log.jsonl"
    note = ("--node", "verdict", "--reviewer", "Ana", "--note")
    run("review", a, "--graph", "claim-1", *note, "About A")
    if together_first:
        run("review", a, b)
    run("review", b, "--graph", "claim-1", *note, "About B")
    run("review", a, b, "--graph", "b/log.jsonl/claim-2", *note, "Also B")

    def notes(*paths):
        return [(e["note"], e["stale"]) for e in run("review", *paths, "--json").json["entries"]]

    assert notes(a, b) == [("About A", False), ("About B", False), ("Also B", False)]
    assert (notes(a), notes(b)) == ([("About A", False)], [("About B", False), ("Also B", False)])
    run("report", a, "--review", "-o", report := tmp_path / "report.html")
    texts = ("About A", "About B", "Also B", "2026-03-02")
    assert [text for text in texts if text in report.read_text()] == ["About A"]
    assert run("recheck", report, a, "--json").json["differences"] == []


@pytest.mark.parametrize("grown", [False, True])
def test_one_session_alone_shows_the_entries_about_it_and_adds_to_its_folder(run, tmp_path, grown):
    sessions = {f"s{n}.jsonl": claude_code(f"s{n}") for n in range(40)}
    folder = write_files(tmp_path / "all", {name: lines(each[:-2]) for name, each in sessions.items()})
    nodes = {graph.id: graph.decision_ids[0] for graph in load(folder).graphs.values()}
    for name in ("s11", "s12"):
        run("review", folder, "--node", nodes[name], "--reviewer", "Ana", "--note", f"On {name}")
    write_files(folder, {"s12.jsonl": lines(sessions["s12.jsonl"])} if grown else {})
    alone = run("review", folder / "s12.jsonl", "--node", nodes["s12"], "--reviewer", "Bo", "--note", "Alone")
    assert "1 review entry" in alone.err and "On s11" not in alone.out

    def notes(path):
        return [(e["note"], e["stale"]) for e in run("review", path, "--json").json["entries"]]

    assert notes(folder / "s12.jsonl") == [("On s12", False), ("Alone", False)]
    assert notes(folder) == [("On s11", False), ("On s12", False), ("Alone", False)]
    run("report", folder / "s12.jsonl", "--review", "-o", report := tmp_path / "report.html")
    assert "On s11" not in report.read_text()
    assert run("recheck", report, folder / "s12.jsonl", "--json").json["differences"] == []


@pytest.mark.parametrize("second_change", [range(10, 16), range(20, 24)])
def test_the_question_outlasts_a_second_change_and_either_answer_can_be_undone(run, tmp_path, second_change):
    log = write_files(tmp_path, {"log.jsonl": claims(range(4))}) / "log.jsonl"
    run("review", log, "--graph", "claim-1", "--node", "verdict", "--reviewer", "Ana", "--note", "First")
    for numbers in (range(10, 14), second_change):
        log.write_text(claims(numbers))
        assert "may continue log.jsonl" in run("review", log).err
    run(
        "review",
        log,
        "--graph",
        f"claim-{numbers[0]}",
        "--node",
        "verdict",
        "--reviewer",
        "Bo",
        "--note",
        "Last",
    )

    def answer(word):
        result = run("review", log, "--same-log", word, "--json")
        assert "These files are now" in result.err and "may continue" not in result.err
        assert result.json["breaks"] == []
        return [(entry["number"], entry["note"]) for entry in result.json["entries"]]

    joined = [(1, "First"), (2, "Last")]
    assert [answer(word) for word in ("yes", "no", "yes")] == [joined, [(1, "Last")], joined]


@pytest.mark.parametrize(
    "rewritten",
    [
        claims([0]) + claims(range(1, 6), decision="b"),
        claims(range(6), decision="b"),
        claims(range(6), day=2),
    ],
)
def test_a_heavy_rewrite_is_asked_about_where_only_a_checkpoint_is_kept(desk, rewritten):
    source = desk.review(desk.upload({"a.jsonl": claims(range(6))}))
    source.keep_setting("checkpoint", kept := take_checkpoint(source.case).as_bytes())
    later = desk.review(desk.upload({"b.jsonl": rewritten}))
    assert ([doubt.source.has_checkpoint for doubt in later.doubts()], later.setting("checkpoint")) == (
        [True],
        None,
    )
    later.answer(is_same_log=True)
    assert (later.doubts(), later.setting("checkpoint")) == ([], kept)


def test_a_join_keeps_the_rules_of_both_and_parting_gives_the_earlier_its_own(desk):
    def rule(require):
        return f"format_version = 1\n[[rule]]\nid = 'r'\nrequire = '{require}'\n".encode()

    a, b = (desk.review(desk.upload({"a.jsonl": claims(range(4), day=day)})) for day in (0, 1))
    a.keep_setting("rules", rule("true"))
    b.keep_setting("rules", rule("false"))
    b.answer(is_same_log=True)
    assert a.setting("rules").count(b"[[rule]]") == 2 and b"'r-2'" in a.setting("rules")
    b.answer(is_same_log=False)
    assert (a.setting("rules"), b.doubts()) == (rule("true"), [])


@pytest.mark.parametrize("to", ["jsonl", "csv", "parquet"])
def test_our_own_export_is_no_version_of_its_log(desk, to):
    source = desk.review(desk.upload({"a.jsonl": claims(range(4))}))
    source.append("Ana", FLAG)
    source.append("Ana", TombstoneAct("claim-2", "verdict", "Wrong"))
    source.keep_setting("checkpoint", take_checkpoint(source.case).as_bytes())
    copy = desk.review(
        desk.upload({f"a.{to}": b"".join(EXPORTS[to].write(source.case, None, source.read().entries))})
    )
    assert (copy.read().entries, copy.doubts(), copy.setting("checkpoint")) == ((), [], None)
    assert (len(copy.versions()), len(source.versions())) == (1, 1)
    stones = with_review(copy.case, copy.read().entries).tombstones
    assert [stone.basis for stone in stones] == ["supplied"] * (to == "jsonl")


@pytest.mark.parametrize("kind", ["otlp", "console", "agents", "claude", "codex", "chat"])
def test_a_run_that_goes_on_alters_none_of_its_calls(kind):
    name = {"chat": "messages.jsonl", "claude": "s2.jsonl", "codex": "t2.jsonl"}.get(kind, "spans.jsonl")
    written = TRACES[kind][name].splitlines(keepends=True)
    compared = 0
    for length in range(3, len(written)):
        earlier, later = (open_files({name: "".join(written[:n])}) for n in (length, length + 1))
        first, second = (SourceReview(None, case).matcher for case in (earlier, later))
        news = news_since(inventory_of(earlier, []), first.outlines.values(), second, [])
        assert news.changed == {}
        compared += earlier.decision_count - len(news.removed)
    assert compared


@pytest.mark.parametrize(
    "edit", [("ok-1", "ok-7"), ("Refund it", "Keep it"), ("ORD-1", "ORD-9"), ("Done", "No")]
)
def test_a_note_on_a_pending_call_counts_when_its_result_arrives_and_not_once_that_is_edited(desk, edit):
    function = {"name": "refund", "arguments": json.dumps({"order": "ORD-1"})}
    pending = [
        {"role": "user", "content": "Refund it"},
        {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]},
    ]
    done = [
        *pending,
        {"role": "tool", "tool_call_id": "c", "content": "ok-1"},
        {"role": "assistant", "content": "Done"},
    ]

    def review(messages):
        case = open_files({"chat.json": json.dumps({"id": "run", "messages": messages})})
        return SourceReview(desk.workspace, case, "its place")

    for messages in (pending, done):
        source = review(messages)
        graph, node = next(source.case.decisions())
        source.append("Ana", Note(graph.id, node.id, "Why?"))
    assert [entry.fate for entry in source.read().entries] == ["same", "same"]
    edited = review(json.loads(json.dumps(done).replace(*edit)))
    if edited.doubts():
        edited.answer(is_same_log=True)
    assert edited.read().entries[1].fate == "changed"


def test_the_review_of_ingested_traces_goes_with_the_last_of_them(desk):
    stored = []
    for name, run in (("a.json", traces.invoice()), ("b.json", traces.otlp(traces.failing_run()))):
        ingest(desk.workspace, open_files({name: run}))
        stored.append(uploads.listed(desk.workspace)[0].id)
        source = desk.review("workspace")
        graph, node = list(source.case.decisions())[-1]
        source.append("Ana", Note(graph.id, node.id, f"Zebedee {name}"))
    assert [len(desk.shown(upload)) for upload in (*stored, "workspace")] == [1, 1, 2]
    desk.delete(stored[0])
    assert [(text, state) for text, _, state in desk.shown("workspace")] == [("Zebedee b.json", None)]
    assert files_holding(desk.workspace.home, b"Zebedee a.json") == []
    desk.delete(stored[1])
    assert files_holding(desk.workspace.home, b"Zebedee") == []


def test_replies_go_only_with_what_they_were_made_from(desk):
    names = [desk.upload({f"{n}.jsonl": claims(range(4 + n), day=n // 2)}) for n in range(3)]
    kept = [KeptResults(desk.review(name)) for name in names]
    kept[0].keep_reply("shared", {"text": "Shared"})
    kept[0].keep_reply("own", {"text": "Zebedee"})
    kept[2].keep_reply("other", {"text": "Other"})
    assert kept[1].reply_to("shared")
    desk.delete(names[0])
    assert [bool(kept[2].reply_to(request)) for request in ("other", "shared", "own")] == [True, True, False]
    assert files_holding(desk.workspace.home, b"Zebedee") == []


@pytest.mark.parametrize("change", ["upload", "delete", "join", "part"])
def test_a_change_that_is_killed_at_any_statement_is_whole_or_not_made(tmp_path, change):
    def state(desk):
        sources = removal.listed_sources(desk.workspace)
        assert len(list(desk.workspace.home.glob("ledgers/*.sqlite"))) == sum(s.entries > 0 for s in sources)
        held = bool(files_holding(desk.workspace.home, b"Zebedee"))
        return held, [desk.shown(upload.id) for upload in uploads.listed(desk.workspace)], len(sources)

    def attempt(after):
        desk = Desk(tmp_path / f"home-{after}")
        a, b = (desk.review(desk.upload({"a.jsonl": claims(range(4), day=day)})) for day in (0, 1))
        a.append("Ana", Note("claim-1", "verdict", "Mine"))
        b.append("Ana", FLAG)
        if change == "part":
            joins.join(desk.workspace, b.digest, a.digest)
        before = state(desk)
        with killed(desk.workspace.home, after) as statements:
            {
                "upload": lambda: desk.upload({"c.jsonl": jsonl(record("Zebedee"))}),
                "delete": lambda: desk.delete(uploads.listed(desk.workspace)[0].id),
                "join": lambda: joins.join(desk.workspace, b.digest, a.digest),
                "part": lambda: joins.part(desk.workspace, b.digest),
            }[change]()
        return before, state(Desk(desk.workspace.home)), len(statements)

    before, after, statements = attempt(0)
    outcomes = [attempt(number)[1] for number in range(1, statements + 1)]
    assert before != after and outcomes[0] == before and all(each in (before, after) for each in outcomes)


def test_no_two_demos_are_taken_for_one_log(desk):
    demos = [desk.review(f"demo-{folder.name}") for folder in DEMOS.iterdir() if folder.is_dir()]
    for source in demos:
        source.keep_setting("rules", b"rules")
    assert [(len(source.versions()), source.doubts()) for source in demos] == [(1, [])] * len(demos)
