from tests.builders.events import (
    committed,
    desk,
    evaluated,
    finished,
    lines,
    observed,
    requested,
    ruled,
    started,
    traces,
)
from tests.records.test_semantica import decision, entity, saved


def keys(app, start):
    return [block.key for block in app.app.main if (block.key or "").startswith(start)]


def follow(app, event, way):
    app.press(way, next(key for key in keys(app, "step-") if event in app.text(key)))


def test_an_exception_is_followed_from_its_decision_to_its_approver_and_on_to_a_precedent(app):
    app.open({"log.json": lines(desk())}, "explore", node="new")
    for text in ("amount1200", "cap, version 2: require_exception", "Rejected exception e2 by maria"):
        app.sees(text, "story")
    assert app.names(app.view["lit"]["where"]) == ["input"]

    follow(app, "Exception requested", "Exception")
    app.sees("exception:e2 in log", "inspector")
    assert "approved" not in app.text("inspector").lower()
    assert app.marks()["exception"] == "rejected"

    follow(app, "Rejected", "Reviewer")
    app.sees("actor:person:maria in log", "inspector")
    assert sorted(edge["label"] for edge in app.drawing["edges"]) == ["approved by", "rejected by"]

    follow(app, "Rejected", "Decision")
    follow(app, "Precedent cited", "Precedent")
    app.sees("trace:old in log", "inspector")
    app.sees("Approved exception e1 by maria", "story")

    follow(app, "Exception requested", "Exception")
    app.press("Precedents under this policy")
    app.sees("2 decisions match exactly")
    app.click_row(0)
    app.sees("trace:new in log", "inspector")


def test_a_decision_shows_the_action_that_it_committed_as_resting_on_it(app):
    app.open({"log.json": lines(traces(t=[started(), committed("a1"), finished()]))}, "explore", node="t")
    app.sees("Impact: what rests on it a1 → commit: success", "inspector")
    app.sees("No reading is recorded.", "inspector")
    assert app.names(app.view["lit"]["impact"]) == ["action"]


def test_a_busy_node_is_truncated_openly_and_its_edges_come_in_pages(app):
    steps = {
        f"t{n}": [started(f"Deal {n}"), observed(note="*x* <b>"), evaluated(), finished()] for n in range(23)
    }
    app.open({"log.json": lines(traces(**steps))}, "explore", node="policy:cap:1", most="5", depth="2")
    app.sees("Truncated")
    app.choose("Node types", "actor")
    app.sees("1 of 27 nodes")
    assert app.widget("Edges", "expander").label == "Edges (23)"
    app.press("Later")
    app.press("Later")
    app.sees("21 to 23 of 23")
    assert app.widget("Later", "button").disabled
    app.press("Earlier")
    app.sees("11 to 20 of 23")
    app.press("Select", "edge-0")
    app.sees("trace:t10 in log", "inspector")
    app.sees("*x* <b>", "story")


def test_exact_filters_narrow_a_search_by_meaning(app):
    app.open({"log.json": lines(desk())}, "precedents", q="a coffee shop wants a third off the price")
    app.sees("Rejected exception e2 by maria", "hit-similar-0")
    app.choose("Policy", "cap")
    app.choose("Policy version", "1")
    (card,) = keys(app, "hit-")
    app.sees("Bakery chain", card)


def test_a_refused_decision_is_told_with_its_warnings_and_its_absence_from_exact_matches_is_said(app):
    events = traces(
        east=[started("Pricing for Asia"), requested(), ruled("rejected"), committed(), finished()]
    )
    app.open({"log.json": lines(events)}, "explore", node="east")
    app.sees("takes for a secret", "story")
    app.sees("This came after the rejection of exception e1", "story")
    app.go("Precedents")
    app.sees("Exact matching may miss 1 decision")


def test_the_timeline_shows_no_outcome_before_it_was_known(app):
    app.open({"log.json": lines(desk())}, "timeline", at="2026-03-01T01:30:00Z")
    view = app.view
    shown = (node for node in app.drawing["nodes"] if node["id"] not in view["hiddenNodes"])
    assert [view["captions"].get(str(node["id"]), node["card"]["body"]) for node in shown] == [
        "(not finished yet)",
        "account:acme",
        "agent:bot",
        "arr",
    ]


def test_semantica_decisions_are_found_by_entity_and_explained(app):
    graph = saved(
        [decision("a"), decision("b"), entity("oven")], [("a", "b", "CAUSED"), ("b", "oven", "involves")]
    )
    app.open({"log.json": graph}, "precedents")
    app.choose("Involves", "oven")
    app.sees("1 decision matches exactly")
    app.click_row(0)
    app.sees("b in g", "inspector")
    app.press("Neighbourhood")
    assert app.names(app.view["lit"]["why"]) == ["Case a"]
