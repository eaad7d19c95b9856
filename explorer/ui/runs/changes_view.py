"""The files that agents changed, and the history of one across runs."""

import pandas as pd
import streamlit as st

from explorer.model import Case, Ref, per_case
from explorer.phrases import clip, count, end_of_path, listing
from explorer.statements import stated
from explorer.times import describe_time
from explorer.traces.conduct.changes import (
    Change,
    Written,
    change_of,
    changes,
    is_same_file,
    writes_in,
    writing,
)
from explorer.ui import visit
from explorer.ui.widgets import fields, links, markup, muted, tag, value
from explorer.ui.widgets.tables import page_of, table

_A_PAGE = 10


@per_case
def _files(case: Case) -> pd.DataFrame:
    found = changes(case)
    edits = {file.path: file.edits for file in found.files}
    commands = {file.path: file.edits for file in found.changed_by_commands}
    rows = [(end_of_path(path), edits.get(path, 0), commands.get(path, 0), path) for path in edits | commands]
    return pd.DataFrame(rows, columns=["File", "Edits", "Commands", "Whole path"])


def show(case: Case) -> None:
    frame = _files(case)
    if frame.empty:
        return markup.info("No call in these runs wrote or deleted a file.")
    left, right = st.columns([2, 3])
    with right:
        with markup.row():
            clears = ["edits-page"]
            name = fields.text("File", "file", clears, placeholder="The end of a path")
            text = fields.text("Only what wrote this text", "text", clears, placeholder="A line of it")
        _history(case, name or frame["Whole path"][0], text)
    with left:
        markup.line(f"{count(len(frame), 'file')}. Click one. {stated('changes_not_seen')}")
        paths = list(frame["Whole path"])
        picked = paths.index(name) if name in paths else None
        table("files", frame, lambda row: visit.update(file=paths[row], **{"edits-page": None}), picked, 13)


@per_case
def _writes_of(case: Case, name: str, text: str) -> list[Written]:
    found = [written for written in writes_in(case) if is_same_file(written.path, name)]
    return writing(case, found, text) if text else found


def _history(case: Case, name: str, text: str) -> None:
    found = _writes_of(case, name, text)
    runs = len({written.graph for written in found})
    tally = muted(f"{count(len(found), 'change')} in {count(runs, 'run')}, the latest first.")
    markup.section(end_of_path(name), tally, basis="inferred")
    for written in found[page_of(len(found), _A_PAGE, "edits-page", "change")]:
        with st.container(border=True):
            _change(change_of(case, written), is_command=written.edit is None)


def _change(change: Change, is_command: bool) -> None:
    when = describe_time(change.time) if change.time else "No time"
    facts = [
        ("Request", value(change.request and clip(change.request, 300))),
        ("Had just read", listing(map(end_of_path, change.read_before)) or "nothing"),
    ]
    markup.show(
        tag("p", tag("b", when), " ", links.to(Ref(change.graph, change.decision), "Open it in its run")),
        markup.facts(facts),
        tag("p", "By the command: ", value(change.diff))
        if is_command
        else markup.diff(change.diff.split("\n")[2:]),
    )
