import json
import threading
from concurrent.futures import wait

import pytest

from explorer.search import precedents
from explorer.ui.precedents import warm_up

ESPRESSO = "Espresso machine arrived with cracked tank, 189 euros, should we refund?"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A browser would ask again until the index is ready."""
    monkeypatch.setattr(warm_up, "_WORTH_WAITING", 600)


def test_a_search_by_meaning_links_to_its_hits(app):
    app.visit("precedents", case="demo-refunds")
    app.type("Describe the case", "the moons of Jupiter")
    app.sees("Nothing is similar")
    app.type("Describe the case", "you took my money two times for one skillet")
    app.sees("charged twice for the same frying pan", "hit-similar-0")
    assert 'href="explore?case=demo-refunds' in app.all("html", within="hit-similar-0")[0].proto.body


def test_keywords_answer_while_the_model_loads(app, monkeypatch):
    loaded, load, awaited = threading.Event(), precedents.embedder_for, []
    monkeypatch.setattr(precedents, "embedder_for", lambda name: loaded.wait(600) and load(name))
    monkeypatch.setattr(warm_up, "wait", lambda futures, _: awaited.extend(futures))
    try:
        app.visit("precedents", case="demo-refunds", q="espresso")
        app.sees("These results come from keyword search")
        app.sees("keyword (phrase)", "hit-similar-0")
    finally:
        loaded.set()
    wait(awaited)
    app.go("Precedents")
    app.sees("Best first, by meaning")


def test_cases_are_compared_by_their_answer_to_the_question_asked(app):
    app.visit("precedents", case="demo-refunds", q=ESPRESSO)
    app.sees("refund in order-1061", "hit-similar-0")
    otherwise = app.text("hit-otherwise-0") + app.text("hit-otherwise-1")
    assert "refund in order-1031" in otherwise and "refund in order-1093" in otherwise
    folded = "".join(each.proto.body for box in app.app.main.expander for each in box if each.type == "html")
    assert app.text().count("frying pan") == folded.count("frying pan")
    app.choose("Answer", "escalated")
    app.sees("Similar cases with this answer")
    app.sees("espresso", "hit-similar-0")
    assert "order-1061" not in app.text()


def test_from_a_decision_the_earlier_case_decided_the_other_way_is_set_apart(app):
    app.visit("explore", case="demo-refunds", graph="order-1061", node="refund")
    app.press("Similar cases")
    app.sees("order-1031", "hit-otherwise-0")
    assert "April" not in app.text()


def test_without_the_model_the_page_says_so_and_searches_by_keyword(app, home, monkeypatch):
    monkeypatch.setenv("EXPLORER_SERVE", json.dumps({"model": str(home / "no" / "model")}))
    app.visit("precedents", case="demo-refunds", q="espresso")
    app.sees("These results come from keyword search")
    app.sees("keyword (phrase)", "hit-similar-0")
