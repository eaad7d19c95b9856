"""Files that share some records with another log, and are not that log."""

import json
import random

import pandas as pd
import pytest

from explorer.review.entries import Judgement, Note
from explorer.workspace import removal
from tests.builders import conversations
from tests.builders.growth import claims
from tests.builders.tables import csv, workbook
from tests.builders.workspaces import Desk, files_holding

A, B, C, D = (claims(range(10 * n, 10 * n + 8), day=n) for n in range(4))


@pytest.fixture
def desk(home):
    return Desk(home)


def note_on(desk, upload, graph, text, node="verdict"):
    desk.review(upload).append("Ana", Note(graph, node, text))


def texts(desk, upload):
    return [(text, state) for text, _, state in desk.shown(upload)]


@pytest.mark.parametrize(
    "later",
    [
        {"b.jsonl": B, "c.jsonl": C},
        {"d.jsonl": D, "b.jsonl": B, "c.jsonl": C},
        {"logs/c.jsonl": C, "logs/d.jsonl": D},
    ],
)
def test_most_of_a_folder_shows_no_entry_about_the_rest(desk, later):
    folder = desk.upload({"logs/a.jsonl": A, "logs/b.jsonl": B, "logs/c.jsonl": C})
    note_on(desk, folder, "claim-1", "About A")
    note_on(desk, folder, "claim-21", "About C")
    part = desk.upload(later)
    assert texts(desk, part) == [("About C", None)]
    assert len(desk.review(part).versions()) == 1


def test_a_file_that_has_left_its_folder_has_its_entries_listed_as_gone(desk):
    note_on(
        desk, desk.upload({"logs/a.jsonl": A, "logs/b.jsonl": B, "logs/c.jsonl": C}), "claim-1", "About A"
    )
    later = desk.upload({"logs/b.jsonl": B, "logs/c.jsonl": C})
    assert texts(desk, later) == [("About A", "record gone")]


@pytest.mark.parametrize("b_first", [False, True])
def test_two_logs_in_one_file_do_not_make_them_one(desk, b_first):
    a = desk.upload({"a.jsonl": A})
    note_on(desk, a, "claim-1", "About A")
    if b_first:
        desk.upload({"b.jsonl": B})
    both = desk.upload({"all.jsonl": A + B})
    note_on(desk, both, "claim-2", "Also A")
    note_on(desk, both, "claim-11", "About B")
    assert texts(desk, both) == [("About A", None), ("Also A", None), ("About B", None)]
    assert texts(desk, a) == [("About A", None), ("Also A", None)]
    for version in (B, B + claims([18], day=1)):
        assert texts(desk, desk.upload({"b.jsonl": version})) == [("About B", None)]


def month(seed):
    chance = random.Random(seed)
    rows = [(n, f"P{chance.randrange(9999)}", chance.randrange(9999), chance.choice("yn")) for n in range(30)]
    return pd.DataFrame(rows, columns=["No", "Who", "Amount", "Verdict"])


def judge_row(desk, upload, row, text):
    source = desk.review(upload)
    source.append("Ana", Judgement(next(iter(source.case.graphs)), row, "reject", text))


def test_an_entry_follows_its_sheet_to_another_name_or_file_and_no_other(desk):
    columns = {"choice": "Verdict", "id": "No"}
    book = {"book.xlsx": workbook(Jan=month(1), Feb=month(2))}
    judge_row(desk, desk.upload(book, **columns, sheet="Jan"), "3", "On Jan")
    judge_row(desk, desk.upload(book, **columns, sheet="Feb"), "5", "On Feb")
    renamed = {"book.xlsx": workbook(January=month(1), February=month(2))}
    for seed, name, due in ((1, "January", ("On Jan", "3", None)), (2, "February", ("On Feb", "5", None))):
        assert desk.shown(desk.upload(renamed, **columns, sheet=name)) == [due]
        assert desk.shown(desk.upload({f"{name}.csv": csv(month(seed))}, **columns)) == [due]


def test_a_sheet_keeps_its_entries_when_another_is_added_and_reviewed_first(desk):
    columns = {"choice": "Verdict", "id": "No"}
    judge_row(desk, desk.upload({"book.xlsx": workbook(Jan=month(1))}, **columns), "3", "On Jan")
    later = {"book.xlsx": workbook(Jan=month(1), Feb=month(2))}
    judge_row(desk, desk.upload(later, **columns, sheet="Feb"), "5", "On Feb")
    assert desk.shown(desk.upload(later, **columns, sheet="Jan")) == [("On Jan", "3", None)]


def test_two_models_answers_to_the_same_questions_are_asked_about(desk):
    def answers(wrong):
        rows = [
            (f"Question {n * 7919 % 1009}", "wrong" if n % 16 == wrong else f"a{n % 9}") for n in range(64)
        ]
        return csv(pd.DataFrame(rows, columns=["Text", "Answer"]))

    judge_row(desk, desk.upload({"model_a.csv": answers(0)}, choice="Answer"), "row 4", "A is wrong")
    other = desk.upload({"model_b.csv": answers(5)}, choice="Answer")
    assert desk.shown(other) == []
    assert [doubt.version.title for doubt in desk.review(other).doubts()] == ["model_a.csv"]


@pytest.mark.parametrize("order", ["a both b", "both a b", "b both a"])
def test_nothing_outlasts_the_last_copy_of_its_log(desk, order):
    stored = {"a": desk.upload({"a.jsonl": A}), "b": desk.upload({"b.jsonl": B})}
    stored["both"] = desk.upload({"a.jsonl": A, "b.jsonl": B})
    for name, graph in (("a", "claim-1"), ("b", "claim-11")):
        note_on(desk, stored[name], graph, f"Zebedee {name}")
        note_on(desk, stored["both"], graph, f"Zebedee {name} again")
    *first, last = order.split()
    questions = [" ".join(desk.delete(stored[name]).question) for name in first]
    gone = "b" if last == "a" else "a"
    assert f"{gone}.jsonl" in questions[-1] and "1 review entry" in questions[-1]
    assert files_holding(desk.workspace.home, f"Zebedee {gone}".encode()) == []
    assert texts(desk, stored[last]) == [(f"Zebedee {last}", None), (f"Zebedee {last} again", None)]
    desk.delete(stored[last])
    assert removal.listed_sources(desk.workspace) == []


def test_a_note_on_a_requested_call_counts_when_its_own_span_arrives(desk):
    request = conversations.otlp(conversations.refund_run("pay_55", "ORD-48213"), conversations.openinference)
    spans = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
    asking = next(span for span in spans if "LLM" in json.dumps(span))
    earlier = desk.upload({"spans.json": conversations.request_of([asking])})
    graph, pending = next(desk.review(earlier).case.decisions())
    note_on(desk, earlier, graph.id, "Why?", pending.id)
    later = desk.upload({"spans.json": request})
    arrived = next(desk.review(later).case.decisions())[1]
    assert arrived.id != pending.id
    assert desk.shown(later) == [("Why?", arrived.id, None)]
