"""Whatever a reviewer does, no entry is lost, revived or shown on another record, and nothing is left over.

Each record has a name of its own in one of its fields, by which the test knows it wherever it stands.
"""

import itertools
import re
import shutil
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from explorer.errors import ArgumentError
from explorer.export.exports import EXPORTS
from explorer.model import Ref
from explorer.review.entries import Judgement, Retraction
from explorer.review.overlay import with_states
from explorer.workspace import joins, removal, uploads
from explorer.workspace.ledger import Ledger
from tests.builders.growth import claim
from tests.builders.records import jsonl
from tests.builders.tables import workbook
from tests.builders.workspaces import Desk, files_holding, killed

LOGS = ("monday", "tuesday", "North", "South")
luck = st.integers(0, 999)
kills = st.none() | st.none() | st.integers(1, 24)
columns = st.fixed_dictionaries(
    {
        "sheet": st.sampled_from(LOGS[2:]),
        "choice": st.sampled_from(["Verdict", "Appeal"]),
        "id": st.sampled_from([None, "No", "Back"]),
    }
)


class Truth(NamedTuple):
    name: str
    text: str
    choice_column: str | None


def truth_of(case, ref):
    raw = case.node(ref).raw
    return Truth(re.search(r"secret-\w+", raw)[0], raw, case.columns and case.columns.choice)


class Reviewer(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp(), "home")
        self.desk, self.counter = Desk(self.home), itertools.count()
        # The logs use the same ids, and the sheets the same row numbers.
        self.rows = {log: dict.fromkeys(range(8), "a") for log in LOGS}
        self.exports, self.books = set(), {}
        self.made, self.retracted, self.traces = {}, set(), {b"secret-"}

    @initialize(chosen=columns)
    def begin(self, chosen):
        self.upload("monday", chosen, None)
        self.upload("North", chosen, None)

    def teardown(self):
        try:
            for upload in self.uploads:
                self.desk.delete(upload.id)
            # What was parted from its last upload is listed, and so can be deleted.
            for source in removal.listed_sources(self.desk.workspace):
                self.desk.delete(source.id)
            assert files_holding(self.home, *self.traces) == []
            assert [path.name for path in self.home.rglob("*") if path.is_file()] == ["workspace.sqlite"]
        finally:
            shutil.rmtree(self.home.parent)

    @property
    def uploads(self):
        return uploads.listed(self.desk.workspace)

    def pick(self, number):
        return self.uploads[number % len(self.uploads)]

    def do(self, kill, act):
        """A kill may come at any statement. The next start is then all that happens."""
        with killed(self.home, kill) if kill else nullcontext():
            act()
        self.desk = Desk(self.home)

    def files_of(self, log):
        if log in LOGS[2:]:
            # A workbook holds the time at which it was saved.
            if (rows := repr([self.rows[sheet] for sheet in LOGS[2:]])) not in self.books:
                self.books[rows] = workbook(**{sheet: self.sheet(sheet) for sheet in LOGS[2:]})
            return {"book.xlsx": self.books[rows]}
        rows = self.rows[log].items()
        records = (claim(n, answer, LOGS.index(log)) | {"agent": f"secret-{log}{n}"} for n, answer in rows)
        return {f"{log}.jsonl": jsonl(*records).encode()}

    def sheet(self, log):
        rows = [(n, 7 - n, f"secret-{log}{n}", 3 * n, answer, "a") for n, answer in self.rows[log].items()]
        return pd.DataFrame(rows, columns=["No", "Back", "Name", "Amount", "Verdict", "Appeal"])

    @rule(log=st.sampled_from(LOGS), chosen=columns, kill=kills)
    def upload(self, log, chosen, kill):
        files = self.files_of(log)
        self.traces.update(data[len(data) // 2 :][:60] for data in files.values())
        self.do(kill, lambda: self.desk.upload(files, **(chosen if log in LOGS[2:] else {})))

    @rule(
        log=st.sampled_from(LOGS), how=st.sampled_from(["append", "edit", "sort", "drop"]), at=luck, c=columns
    )
    def change_and_upload(self, log, how, at, c):
        rows = self.rows[log]
        number = list(rows)[at % len(rows)]
        if how == "append":
            rows[8 + next(self.counter)] = "a"
        elif how == "edit":
            rows[number] = "b" if rows[number] == "a" else "a"
        elif how == "sort":
            self.rows[log] = dict(reversed(rows.items()))
        elif len(rows) > 2:
            del rows[number]
        self.upload(log, c, None)

    @rule(kill=kills)
    def open_two_logs_together(self, kill):
        self.do(kill, lambda: self.desk.upload(self.files_of("monday") | self.files_of("tuesday")))

    @precondition(lambda self: self.uploads)
    @rule(at=luck, chosen=columns, kill=kills)
    def change_the_columns(self, at, chosen, kill):
        if (upload := self.pick(at)).columns:
            before = len(self.uploads)
            self.do(kill, lambda: self.desk.change_columns(upload.id, **chosen))
            assert len(self.uploads) == before

    @precondition(lambda self: self.uploads)
    @rule(at=luck, to=st.sampled_from(["jsonl", "csv"]))
    def export_and_upload(self, at, to):
        source = self.desk.review(self.pick(at).id)
        if not source.case.is_export:
            data = b"".join(EXPORTS[to].write(source.case, None, source.read().entries))
            copy = self.desk.review(self.desk.upload({f"export.{to}": data}))
            self.exports.add(copy.digest)
            assert copy.register().continues in (None, *self.exports)

    @precondition(lambda self: self.uploads)
    @rule(at=luck, which=st.lists(luck, min_size=1, max_size=3), kill=kills)
    def judge(self, at, which, kill):
        upload = self.pick(at)
        case = self.desk.review(upload.id).case
        refs = [Ref(graph.id, node.id) for graph, node in case.decisions()]
        for ref in (refs[number % len(refs)] for number in which):
            text = f"secret-note{next(self.counter)}"
            act = Judgement(*ref, "reject", text)
            self.do(kill, lambda: self.desk.review(upload.id).append("Ana", act))  # noqa: B023
            if not kill or text in self.stored_texts():
                self.made[text] = upload.version, truth_of(case, ref)

    @precondition(lambda self: self.uploads and self.made)
    @rule(at=luck, which=luck)
    def retract(self, at, which):
        source = self.desk.review(self.pick(at).id)
        if entries := [entry for entry in source.read().entries if isinstance(entry.act, Judgement)]:
            source.append("Ana", Retraction((entry := entries[which % len(entries)]).hash))
            self.retracted.add(entry.act.text)

    @precondition(lambda self: self.uploads)
    @rule(at=luck, other=luck, kill=kills)
    def join_rightly_or_not(self, at, other, kill):
        self.do(
            kill, lambda: joins.join(self.desk.workspace, self.pick(at).version, self.pick(other).version)
        )

    @precondition(lambda self: self.uploads)
    @rule(at=luck, is_same_log=st.booleans(), kill=kills)
    def answer_or_part(self, at, is_same_log, kill):
        def answer():
            with suppress(ArgumentError):
                self.desk.review(self.pick(at).id).answer(is_same_log=is_same_log)

        self.do(kill, answer)

    @precondition(lambda self: self.uploads)
    @rule(at=luck, whole=st.sampled_from([False, False, True]), kill=kills)
    def delete(self, at, whole, kill):
        workspace, upload = self.desk.workspace, self.pick(at)
        deletion = removal.plan(workspace, upload.source if whole else upload.id)
        versions = "SELECT digest FROM versions WHERE source = ?"
        doomed = {digest for source in deletion.sources for digest in workspace.column(versions, source.id)}
        before = {other.id: self.desk.shown(other.id) for other in self.uploads if other != upload}
        self.do(kill, lambda: removal.delete(workspace, deletion))
        if upload not in self.uploads:
            gone = [text for text, (version, _) in self.made.items() if version in doomed]
            self.made = {text: made for text, made in self.made.items() if text not in gone}
        if not whole:
            assert {other: self.desk.shown(other) for other in before} == before

    def stored_texts(self):
        workspace = self.desk.workspace
        ledgers = [Ledger(workspace, source.id) for source in removal.listed_sources(workspace)]
        assert set(self.home.glob("ledgers/*.sqlite")) <= {ledger.path for ledger in ledgers}
        entries = [entry for ledger in ledgers for entry in ledger.read().entries]
        return sorted(entry.act.text for entry in entries if isinstance(entry.act, Judgement))

    @invariant()
    def every_entry_is_kept_once(self):
        assert self.stored_texts() == sorted(self.made)

    @invariant()
    def every_entry_counts_on_its_own_record_and_nowhere_else(self):
        source_of = dict(self.desk.workspace.rows("SELECT digest, source FROM versions"))
        for upload in self.uploads:
            source, counting = self.desk.review(upload.id), set()
            case, review = source.case, source.read()
            assert review.breaks == ()
            for entry, state in with_states(review.entries):
                if isinstance(entry.act, Judgement) and entry.ref:
                    (version, was), now = self.made[entry.act.text], truth_of(case, entry.ref)
                    assert now.name == was.name
                    assert (state == "retracted") == (entry.act.text in self.retracted)
                    counting.update([] if state else [entry.act.text])
                    # An export spells the same record in its own way.
                    assert state or now == was or case.is_export or version in self.exports
            here = {truth_of(case, Ref(graph.id, node.id)) for graph, node in case.decisions()}
            for text, (version, was) in self.made.items():
                is_due = source_of[version] == upload.source and was in here and text not in self.retracted
                assert text in counting or not is_due


TestReviewer = Reviewer.TestCase
TestReviewer.settings = settings(max_examples=30, stateful_step_count=20)
