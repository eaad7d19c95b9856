"""Workspaces of both released formats. `tests/released/` has what those releases wrote."""

import json
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from explorer import load
from explorer.integrity.checkpoint import parse_checkpoint
from explorer.migration.earlier_workspace import earlier_stores
from explorer.review.entries import Note
from explorer.rules.rule_file import parse_rules
from explorer.uses.review import open_review
from explorer.workspace import joins, removal, uploads
from explorer.workspace.results import KeptResults
from tests.builders.growth import claims
from tests.builders.workspaces import Desk, files_holding, killed
from tests.conftest import ROOT

RELEASED = ROOT / "tests" / "released"
FILES = RELEASED / "d2a7bd8" / "files"
SHOWN = json.loads((RELEASED / "d2a7bd8" / "shown.json").read_text())
IDS = SHOWN["ids"]


@pytest.fixture
def earlier(home):
    return shutil.copytree(RELEASED / "d2a7bd8" / "workspace", home, dirs_exist_ok=True)


def rules_of(source):
    return [rule.id for rule in parse_rules("kept", source.setting("rules").decode())]


@pytest.mark.parametrize("name", SHOWN["reviews"])
def test_a_review_is_listed_as_that_release_listed_it(run, earlier, name):
    result = run("review", FILES / name, "--json").json
    then = SHOWN["reviews"][name]
    keys = [key for key in then[0] if key != "reviewed_version"]
    assert [{key: entry[key] for key in keys} for entry in result["entries"]] == [
        {key: entry[key] for key in keys} for entry in then
    ]
    assert ([e["number"] for e in result["entries"]], result["breaks"]) == ([*range(1, len(then) + 1)], [])


def test_uploads_keep_their_ids_titles_times_and_sizes_and_nothing_old_is_left(run, earlier):
    keys = ("id", "title", "stored_at", "size")
    listed = run("uploads", "--json").json["uploads"]
    assert [[each[key] for key in keys] for each in listed] == [
        [e[key] for key in keys] for e in SHOWN["uploads"]
    ]
    assert earlier_stores(earlier) == [] and stat.S_IMODE(earlier.stat().st_mode) == 0o700
    assert {path.name for path in earlier.iterdir()} - {"migration.lock"} == {"ledgers", "workspace.sqlite"}


def test_rules_checkpoints_columns_results_replies_and_doubts_come_along(earlier):
    desk = Desk(earlier)
    friday, south, demo = (desk.review(name) for name in (IDS["friday"], IDS["south"], "demo-loan"))
    served = open_review(desk.workspace, load(FILES / "served.jsonl"), "anywhere")
    assert [sorted(rules_of(source)) for source in (friday, south, served, demo)] == [
        ["only-a"],
        ["north", "south"],
        ["served"],
        ["demo"],
    ]
    checkpoints = [parse_checkpoint("kept", source.setting("checkpoint")) for source in (friday, served)]
    assert [checkpoint.files[0].name for checkpoint in checkpoints] == ["monday.jsonl", "served.jsonl"]
    assert uploads.chosen_columns(desk.workspace, ["Name", "Amount", "Verdict", "Appeal"]).sheet == "North"
    kept = [KeptResults(source) for source in (demo, desk.review("demo-rail"))]
    results = [(about.kind, each.read(about).provider_calls > 0) for each in kept for about in each.listed()]
    assert sorted(results) == [("ablate", True), ("replay", True), ("replay", True), ("sweep", True)]
    assert [doubt.source.entries for doubt in desk.review(IDS["doubtful"]).doubts()] == [6]
    assert [
        text for name in ("demo-loan", "workspace") for text, _, state in desk.shown(name) if not state
    ] == [
        "On the demo",
        "On the ingested",
    ]


def test_earlier_replies_do_not_answer_a_new_run(run, earlier):
    result = run("replay", ROOT / "data" / "demos" / "rail", "--graph", IDS["rail_graph"], "--json").json
    assert (result["provider_calls"], result["kept_replies"]) == (7, 0)


def test_an_entry_stays_on_the_sheet_that_it_was_made_on(earlier):
    desk = Desk(earlier)
    assert [desk.shown(IDS[sheet]) for sheet in ("north", "south")] == [
        [("Should be paid", "row 3", None)],
        [],
    ]


def test_an_entry_on_a_table_that_was_never_uploaded_stays_on_its_sheet_and_column(run, earlier):
    for sheet in ("north", "south"):
        (earlier / "cases" / f"{IDS[sheet]}.json").unlink()

    def listed(sheet, choice):
        result = run(
            "review", FILES / "book.xlsx", "--sheet", sheet, "--columns", f"choice={choice}", "--json"
        )
        return [(entry["node"], entry["state"]) for entry in result.json["entries"]]

    assert listed("South", "Verdict") == []
    assert listed("North", "Verdict") == [("row 3", None)]
    assert listed("North", "Appeal") == [("row 3", "stale")]


def test_the_search_indexes_of_an_earlier_release_are_deleted(earlier):
    (earlier / "index" / "v4" / "model").mkdir(parents=True)
    Desk(earlier)
    assert not (earlier / "index").exists()


def test_the_log_goes_on_and_a_retraction_outlasts_parting_from_its_version(earlier):
    desk = Desk(earlier)
    assert desk.review(IDS["friday"]).append("Cy", Note("claim-0", "verdict", "Next")).serial == 7
    joins.part(desk.workspace, desk.review(IDS["friday"]).digest)
    desk.delete(IDS["friday"])
    assert ("By mistake", "verdict", "retracted") in desk.shown(IDS["monday"])
    assert files_holding(earlier, b"Withdrawn") == []


def test_a_served_log_that_has_grown_since_keeps_its_entry(run, earlier, tmp_path):
    (log := tmp_path / "served.jsonl").write_text(claims(range(21, 30), day=3))
    assert [(e["note"], e["stale"]) for e in run("review", log, "--json").json["entries"]] == [
        ("Served", False)
    ]


@pytest.mark.parametrize("added", ["", claims(range(24, 27), day=3)])
def test_a_ledger_of_the_first_release_finds_its_files_on_disk_and_then_follows_them(
    run, earlier, tmp_path, added
):
    (earlier / "versions.sqlite").unlink()
    log = tmp_path / "served.jsonl"
    for text in ((FILES / "served.jsonl").read_text() + added, claims(range(21, 40), day=3)):
        log.write_text(text)
        result = run("review", log, "--json").json
        assert ([(e["note"], e["stale"]) for e in result["entries"]], result["breaks"]) == (
            [("Served", False)],
            [],
        )


def test_an_edit_to_an_earlier_ledger_still_shows(run, earlier):
    for path in earlier.glob("ledgers/*"):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(
                "DROP TRIGGER no_update; UPDATE entries SET entry = replace(entry, 'Too', 'Not')"
            )
    breaks = run("review", FILES / "friday.jsonl", "--json").json["breaks"]
    assert breaks == ["Review entry 1 was changed after it was written."]


@pytest.mark.parametrize(
    "damaged", ["ledgers/*", f"cases/{IDS['monday']}.json", "versions.sqlite", "originals/*"]
)
def test_what_cannot_be_read_is_kept_and_named_and_the_rest_comes_along(run, earlier, damaged):
    path = sorted(earlier.glob(damaged))[0]
    whole = path.read_bytes()
    path.write_text("Zebedee " * 50)
    (earlier / "rules" / "mine.toml").write_text("Not the workspace's")
    result = run("uploads", "--json")
    assert path.name in result.err and len(result.json["uploads"]) >= 5
    assert files_holding(earlier / "unreadable", b"Zebedee") == [path.name]
    assert (earlier / "rules" / "mine.toml").exists()
    if damaged == "ledgers/*":
        path.write_bytes(whole)
        assert sum(log["entries"] for log in run("uploads", "--json").json["logs"]) == 10


@pytest.mark.parametrize("release", ["db52512", "d2a7bd8"])
def test_a_migration_that_is_killed_is_finished_on_the_next_start(tmp_path, release):
    def attempt(after):
        home = shutil.copytree(RELEASED / release / "workspace", tmp_path / f"home-{after}")
        with killed(home, after) as statements:
            Desk(home)
        desk = Desk(home)
        assert earlier_stores(home) == []
        logs = sorted(source[1:] for source in removal.listed_sources(desk.workspace))
        return (logs, {each.id: desk.shown(each.id) for each in uploads.listed(desk.workspace)}), len(
            statements
        )

    whole, statements = attempt(0)
    for after in (*range(1, statements - 60, 40), *range(max(statements - 60, 1), statements + 1, 3)):
        assert attempt(after)[0] == whole, after


def test_deleting_everything_afterwards_leaves_nothing(earlier):
    desk = Desk(earlier)
    for source in removal.listed_sources(desk.workspace):
        desk.delete(source.id)
    assert files_holding(earlier, b"claim-", b"Ana", b"tool_calls", b"only-a") == []


@pytest.mark.parametrize(
    ("name", "added", "node"),
    [
        ("with_ids.csv", "", "r2"),
        ("with_ids.csv", "r4,Refund?,deny,ann,20\n", "r2"),
        ("without_ids.csv", "", "row 2"),
        ("without_ids.csv", "Refund?,deny,ann,20,2026-03-04T10:00:11Z\n", "row 2"),
        ("without_ids.xlsx", "", "row 2"),
    ],
)
def test_a_verdict_on_a_table_in_our_headings_stays_on_its_row(run, home, tmp_path, name, added, node):
    tables = RELEASED / "d2a7bd8" / "tables"
    shutil.copytree(tables / "workspace", home, dirs_exist_ok=True)
    (tmp_path / name).write_bytes((tables / name).read_bytes() + added.encode())
    if added and name == "with_ids.csv":
        # Three rows without a time, in another folder, may be those of another table.
        assert "may continue" in run("review", tmp_path / name).err
        run("review", tmp_path / name, "--same-log", "yes")
    result = run("review", tmp_path / name, "--json").json
    shown = [(entry["node"], entry["verdict"], entry["stale"]) for entry in result["entries"]]
    assert (shown, result["breaks"]) == ([(node, "reject", False)], [])
