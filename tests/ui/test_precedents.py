import json


def test_a_search_by_meaning_opens_its_hit_in_the_graph(app):
    app.visit("precedents", case="demo-refunds")
    app.type("Describe the case", "the moons of Jupiter")
    app.sees("Nothing is similar")
    app.type("Describe the case", "you took my money two times for one skillet")
    app.sees("charged twice for the same frying pan", "hit-similar-0")
    app.press("Open in the graph")
    app.sees("charged twice for the same frying pan", "inspector")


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
