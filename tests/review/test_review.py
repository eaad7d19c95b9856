import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from explorer import ExplorerError, explain, load, state_at
from explorer.errors import WorkspaceError
from explorer.model import Ref
from explorer.review.entries import Judgement, LinkAct, NamedSnapshot, Note, TombstoneAct
from explorer.review.overlay import named_by, with_review
from explorer.review.verdicts import verdicts
from explorer.rules.audit import audit_case
from explorer.times import parse_time
from explorer.workspace.database import Workspace
from explorer.workspace.ledger import Ledger
from explorer.workspace.reviews import SourceReview
from tests.builders.chains import found
from tests.builders.records import DIAMOND, case_of, jsonl, open_files, record, snapshot, write_files
from tests.conftest import ROOT

WRITER = """
import itertools, pathlib, sys
from explorer import load
from explorer.review.entries import Note
from explorer.workspace.reviews import SourceReview
from explorer.workspace.database import Workspace
home, log, name, notes = sys.argv[1:]
ledger = SourceReview(Workspace(pathlib.Path(home)), load(log))
for number in range(int(notes)):
    print(ledger.append(name, Note("log", "risk", f"{number} " + "x" * 50_000)).hash, flush=True)
"""


@pytest.fixture
def log(tmp_path):
    return write_files(tmp_path, {"log.jsonl": jsonl(*DIAMOND)}) / "log.jsonl"


@pytest.fixture
def ledger(home, log):
    return SourceReview(Workspace(home), load(log))


def path_of(review):
    return Ledger(review.workspace, review.register().source).path


def writer(home, log, name, notes):
    command = [sys.executable, "-c", WRITER, home, log, name, str(notes)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT)


def test_a_review_belongs_to_the_records_and_to_its_workspace(home, ledger, tmp_path):
    assert (ledger.read().entries, list(home.iterdir())) == ((), [])
    ledger.append("Ana", Judgement("log", "risk", "accept"))
    ledger.append("Ana", Judgement("log", "risk", "flag", "'); DROP TABLE entries; --"))
    ledger.append("Bo", Judgement("log", "risk", "accept"))
    renamed = open_files({"copy.jsonl": jsonl(*DIAMOND)})
    entries, breaks, *_ = SourceReview(Workspace(home), renamed).read()
    assert (verdicts(entries), breaks) == (
        {Ref("copy", "risk"): {"Ana": "flag", "Bo": "accept"}},
        (),
    )
    assert SourceReview(Workspace(tmp_path / "other"), renamed).read().entries == ()


@pytest.mark.parametrize(
    ("reviewer", "act"),
    [
        (" ", Note("log", "risk", "text")),
        ("Ana", Note("log", "risk", " ")),
        ("Ana", Note("log", "nobody", "text")),
        ("Ana", LinkAct("log", "risk", "risk", "CAUSED")),
        ("Ana", TombstoneAct("log", "risk", "")),
    ],
)
def test_an_entry_that_says_nothing_is_refused(ledger, reviewer, act):
    with pytest.raises(ExplorerError):
        ledger.append(reviewer, act)
    assert ledger.read().entries == ()


def test_links_tombstones_and_snapshots_show_in_the_case_and_change_no_ancestry(home):
    case = open_files({"log.jsonl": jsonl(*DIAMOND), "rules-2026-01-01.json": snapshot("limit")})
    ledger = SourceReview(Workspace(home), case)
    ledger.append("Ana", LinkAct("log", "risk", "tone", "INFLUENCED"))
    ledger.append("Ana", TombstoneAct("log", "cover", "Wrong policy"))
    ledger.append("Ana", NamedSnapshot("Q1/close", parse_time("2026-03-31")))
    reviewed = with_review(case, ledger.read().entries)
    assert state_at(reviewed, "2026-04-01") == state_at(case, "2026-04-01")
    named = [named_by(ledger.read().entries, parse_time(day)) for day in ("2026-03-30", "2026-04-01")]
    assert [each and each.name for each in named] == [None, "Q1/close"]
    assert explain(reviewed, "risk").why == ["intake"]
    assert found(audit_case(reviewed)) == [("relies_on_tombstoned", "verdict")]


def test_the_ledger_only_appends_and_shows_an_edit_made_around_that(ledger):
    for text in ("one", "two", "three", "four"):
        ledger.append("Ana", Note("log", "risk", text))
    with closing(sqlite3.connect(path_of(ledger), isolation_level=None)) as database:
        for statement in ("UPDATE entries SET entry = ''", "DELETE FROM entries"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(statement)
        database.executescript(
            "DROP TRIGGER no_update; DROP TRIGGER no_delete; DELETE FROM entries WHERE number = 3;"
            "UPDATE entries SET entry = replace(entry, '\"one', '\"uno')"
        )
    assert ledger.read().breaks == (
        "Review entry 3 is missing.",
        "Review entry 1 was changed after it was written.",
        "Review entry 4 does not follow the one before it.",
    )


def test_a_newer_or_damaged_ledger_is_refused_and_left_alone(ledger):
    ledger.append("Ana", Note("log", "risk", "one"))
    with closing(sqlite3.connect(path_of(ledger))) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(ExplorerError, match="newer release"):
        ledger.append("Ana", Note("log", "risk", "two"))
    path_of(ledger).write_text("not a database " * 50)
    with pytest.raises(ExplorerError, match=r"is damaged.*Restore it"):
        ledger.read()
    assert path_of(ledger).read_text().startswith("not a database")


def test_every_acknowledged_note_survives_a_kill_during_a_write(home, log, ledger):
    acknowledged, journal, interrupted = [], path_of(ledger).with_suffix(".sqlite-journal"), 0
    for _ in range(40):
        with writer(home, log, "Ana", 10**6) as process:
            acknowledged += [process.stdout.readline().strip() for _ in range(3)]
            deadline = time.monotonic() + 10
            while not journal.exists() and time.monotonic() < deadline:
                pass
            process.kill()
            acknowledged += process.stdout.read().split()
        interrupted += journal.exists()
        entries, breaks, *_ = ledger.read()
        assert (set(acknowledged) - {entry.hash for entry in entries}, breaks) == (set(), ())
        if interrupted == 2:
            break
    assert interrupted, "no kill came in the middle of a transaction"
    assert ledger.append("Bo", Note("log", "risk", "after")).serial == len(entries) + 1


def test_reviewers_who_write_at_once_share_one_chain(home, log, ledger):
    processes = [writer(home, log, name, 20) for name in ("Ana", "Bo", "Cy")]
    acknowledged = {line for process in processes for line in process.communicate()[0].split()}
    entries, breaks, *_ = ledger.read()
    assert (len(entries), {entry.hash for entry in entries}, breaks) == (60, acknowledged, ())


def test_no_damaged_byte_of_a_ledgers_schema_gives_a_traceback(home):
    ledger = SourceReview(Workspace(home), case_of(record("a")))
    ledger.append("Ana", Note("log", "a", "Seen"))
    path = path_of(ledger)
    whole, messages = path.read_bytes(), set()
    for place in (*range(108), *range(whole.index(b"triggerno_delete") - 10, 4096)):
        path.write_bytes(whole[:place] + b"\xff" + whole[place + 1 :])
        try:
            ledger.read()
        except WorkspaceError as error:
            messages.add(str(error).rpartition("). ")[2][:24])
    assert "Restore it from a backup" in messages
