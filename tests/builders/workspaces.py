"""A reviewer at a workspace, without a page; and what a kill leaves of one."""

import shutil
import sqlite3
from contextlib import contextmanager
from unittest import mock

from explorer.inputs import InputFile
from explorer.migration import open_workspace
from explorer.model.columns import Columns
from explorer.review.overlay import with_states
from explorer.server.library import Library
from explorer.uses.review import open_review
from explorer.workspace import removal
from tests.builders.records import as_bytes


class Desk:
    def __init__(self, home):
        self.workspace = open_workspace(home)
        self.library = Library(self.workspace)

    def review(self, case_id):
        opened = self.library.open(case_id)
        return open_review(self.workspace, opened.case, opened.place, opened.id)

    def upload(self, files, **columns):
        named = [InputFile(name, as_bytes(content)) for name, content in files.items()]
        return self.library.add(named, columns=Columns(**columns) if columns else None).id

    def change_columns(self, case_id, **columns):
        self.library.change_columns(self.library.open(case_id), Columns(**columns))

    def shown(self, case_id):
        """Each entry's text, its node, and why it does not count."""
        review = self.review(case_id).read()
        assert review.breaks == ()
        return [(e.wording, e.ref and e.ref.node, state) for e, state in with_states(review.entries)]

    def delete(self, given_id):
        removal.delete(self.workspace, deletion := removal.plan(self.workspace, given_id))
        return deletion


def files_holding(home, *needles):
    paths = (path for path in home.rglob("*") if path.is_file())
    return [path.name for path in paths if any(needle in path.read_bytes() for needle in needles)]


@contextmanager
def killed(home, after):
    """Leaves the folder as it was on disk before that SQL statement. Yields the list of statements."""
    statements, copy, connect = [], home.with_name(f"{home.name}-killed"), sqlite3.connect

    def watch(statement):
        if not statement.lstrip().startswith(("PRAGMA", "SELECT", "--", "CREATE")) and statement != "BEGIN":
            statements.append(statement)
            if len(statements) == after:
                shutil.copytree(home, copy)

    def watched(*words, **options):
        database = connect(*words, **options)
        database.set_trace_callback(watch)
        return database

    with mock.patch("sqlite3.connect", watched):
        yield statements
    if copy.exists():
        shutil.rmtree(home)
        copy.rename(home)
