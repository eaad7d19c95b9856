"""These use the real embedding model and real LanceDB."""

import shutil

import pytest

from explorer import search_precedents
from explorer.errors import ArgumentError, ModelUnavailableError
from explorer.model import Ref
from explorer.search.corpus import Filters
from explorer.search.precedents import PrecedentSearch
from explorer.search.similar_cases import decided_otherwise
from tests.builders.records import case_of, record

MESSAGES = [
    ("My parcel arrived smashed to pieces", "a", "2026-03-01", "o'brien"),
    ("You billed me two times for one order", "a", "2026-03-05", "bot"),
    ("The box was crushed and the vase inside is broken", "b", "2026-04-01", "bot"),
    ("I forgot my password and cannot log in", "c", None, "bot"),
]
TICKETS = [
    record(
        "x",
        answer,
        reads=["text"],
        inputs={"text": text},
        question="What now?",
        graph_id=f"t{n}",
        timestamp=time,
        agent=agent,
    )
    for n, (text, answer, time, agent) in enumerate(MESSAGES)
]
CASE = case_of(*TICKETS)


def graphs(hits):
    return [hit.graph for hit in hits]


def test_a_paraphrase_finds_the_case_that_lies_in_the_inputs():
    hits = search_precedents(CASE, "duplicate charge on my card")
    assert (hits[0].graph, len(hits)) == ("t1", 4)
    assert 1 >= hits[0].score > hits[1].score


def test_march_is_not_judged_with_april():
    assert graphs(search_precedents(CASE, "broken vase", 1)) == ["t2"]
    assert graphs(search_precedents(CASE, "broken vase", as_of="2026-03-31")) == ["t0", "t1"]


@pytest.mark.parametrize("keyword", [False, True])
def test_filter_values_stay_text(keyword):
    assert graphs(search_precedents(CASE, "what now", agent="o'brien", keyword=keyword)) == ["t0"]
    assert search_precedents(CASE, "what now", agent="x' OR '1'='1", keyword=keyword) == []


def test_nothing_is_similar():
    assert not any(hit.similar for hit in search_precedents(CASE, "the moons of Jupiter"))


def test_cases_decided_the_other_way_are_found_apart(home):
    search, ref = PrecedentSearch(CASE, home), Ref("t0", "x")
    (found,) = decided_otherwise(search, search.like(ref), 1, Filters(exclude=ref), CASE.node(ref))
    assert found.answers == [Ref("t2", "x")]


def test_only_new_text_is_embedded_and_a_stale_index_never_answers(home):
    def embedded(case):
        totals = [0]
        PrecedentSearch(case, home, progress=lambda done, total: totals.append(total))
        return max(totals)

    edited = case_of(*TICKETS[:3], TICKETS[3] | {"inputs": {"text": "Please close my account"}})
    cases = (case_of(*TICKETS[:3]), CASE, case_of(*TICKETS), edited)
    assert [embedded(case) for case in cases] == [3 + 2, 1 + 1, 0, 1], "new situations, and new labels"
    assert graphs(search_precedents(edited, "cancel my membership", 1)) == ["t3"]


@pytest.mark.parametrize("pattern", ["cache", "cache/index/*/*/*.lance", "cache/index/*/*/*.lance/data"])
def test_a_deleted_or_damaged_index_is_rebuilt(home, pattern):
    before = search_precedents(CASE, "broken vase")
    folders = list(home.glob(pattern))
    for folder in folders:
        shutil.rmtree(folder)
    assert folders
    assert graphs(search_precedents(case_of(*TICKETS), "broken vase")) == graphs(before)


def test_text_that_the_model_cuts_short_is_counted(home):
    search = PrecedentSearch(case_of(record("long", question="word " * 400), record("short")), home)
    assert "only the start of 1 long decision" in search.caveats(Filters())[0]


@pytest.mark.parametrize("as_input", [True, False])
def test_a_long_template_does_not_hide_what_each_decision_was_about(as_input):
    template = "You are a careful clerk. Follow each of the desk's rules, and answer briefly. " * 30
    messages = ["My password no longer works", "The vase arrived in pieces", "I was charged twice"]
    rows = [
        record(f"d{n}", question=template, inputs={"message": message}, reads=["message"])
        if as_input
        else record(f"d{n}", question=template + message)
        for n, message in enumerate(messages)
    ]
    case = case_of(*rows)
    as_a_decision = f"{template}\nmessage: A double payment" if as_input else f"{template}A double payment"
    queries = ["cannot log in", "broken pottery", "double payment", as_a_decision]
    assert [search_precedents(case, query)[0].id for query in queries] == ["d0", "d1", "d2", "d2"]


def test_keywords_match_phrases_and_then_words():
    assert [(h.graph, h.match) for h in search_precedents(CASE, "BOX WAS", keyword=True)] == [
        ("t2", "phrase")
    ]
    assert [(h.graph, h.match) for h in search_precedents(CASE, "password lost", keyword=True)] == [
        ("t3", "words")
    ]


@pytest.mark.parametrize("part", ["assw", "ox wa", "ox was cru", "?"])
def test_a_phrase_may_start_and_end_inside_a_word(part):
    expected = {f"t{n}" for n, (text, *_) in enumerate(MESSAGES) if part in f"What now? {text}"}
    hits = search_precedents(CASE, part, keyword=True)
    assert {(hit.graph, hit.match) for hit in hits} == {(graph, "phrase") for graph in expected}


def test_answers_are_found_too_whether_labels_or_free_text():
    answers = (
        "get_weather",
        "send_email",
        "Rotate the signing keys every month",
        "Hire two more night nurses",
    )
    case = case_of(*(record(f"n{n}", answer, question="What next?") for n, answer in enumerate(answers)))
    queries = ("forecast", "mail somebody", "credential renewal", "hospital staffing")
    assert tuple(search_precedents(case, query, 1)[0].choice for query in queries) == answers


def test_a_missing_model_points_to_keyword_search(tmp_path):
    with pytest.raises(ModelUnavailableError, match="keyword search"):
        search_precedents(CASE, "vase", model=str(tmp_path / "no" / "model"))


def test_an_empty_query_is_an_error():
    with pytest.raises(ArgumentError, match="empty"):
        search_precedents(CASE, " ", keyword=True)


@pytest.mark.parametrize("query", ["T2", '"t2"', "“t2”"])
def test_a_graphs_id_leads_a_keyword_search(query):
    case = case_of(*TICKETS, record("y", graph_id="t9", question="t2"))
    assert [(hit.graph, hit.match) for hit in search_precedents(case, query, keyword=True)] == [
        ("t2", "graph"),
        ("t9", "phrase"),
    ]
