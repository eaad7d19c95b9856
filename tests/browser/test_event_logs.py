from playwright.sync_api import expect

from tests.builders import write_files
from tests.event_builders import (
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
from tests.test_reading_semantica import decision, entity, saved

INSPECTOR = ".st-key-inspector"


def open_file(app, tmp_path, content, page, **parameters):
    app.visit()
    app.upload(write_files(tmp_path, {"log.json": content}) / "log.json")
    app.sees("Recognised as")
    app.visit(page, case=app.parameters["case"], **parameters)


def follow(app, step, way):
    app.page.locator("[class*=st-key-step-]", has_text=step).get_by_role("button", name=way).click()
    app.settle()


def drawn(app):
    return sorted(app.canvas("g.data.nodes.map((node) => node.card.body)"))


def test_an_exception_is_followed_from_its_trace_to_its_approver_and_on_to_a_precedent(app, tmp_path):
    open_file(app, tmp_path, lines(desk()), "explore", node="new")
    for text in ("amount1200", "cap, version 2: require_exception", "Rejected exception e2 by maria"):
        app.sees(text, ".st-key-story")
    assert app.lit()["where"] == ["input"]

    follow(app, "Exception requested", "Exception")
    app.sees("exception:e2 in log", INSPECTOR)
    assert "approved" not in app.page.locator(INSPECTOR).text_content().lower()
    assert app.marks()["exception"] == "rejected"

    follow(app, "Rejected", "Reviewer")
    app.sees("actor:person:maria in log", INSPECTOR)
    assert sorted(app.canvas("g.data.edges.map((edge) => edge.label)")) == ["approved by", "rejected by"]

    follow(app, "Rejected", "Trace")
    follow(app, "Precedent cited", "Precedent")
    app.sees("trace:old in log", INSPECTOR)
    app.sees("Approved exception e1 by maria", ".st-key-story")

    follow(app, "Exception requested", "Exception")
    app.press("Precedents under this policy")
    app.sees("2 finished traces match exactly")
    app.click_row(0)
    app.sees("trace:new in log", INSPECTOR)


def test_the_neighbourhood_counts_what_it_hides_and_a_click_moves_nothing(app):
    app.visit("explore", case="demo-refunds", graph="order-1061", node="risk")
    whole = drawn(app)
    app.press("Neighbourhood")
    near, before = drawn(app), app.picture()
    assert 1 < len(near) < len(whole)
    app.sees(f"Hidden: {len(whole) - len(near)} node")
    app.click_node("refund")
    app.sees("refund in order-1061", INSPECTOR)
    app.settle()
    assert app.picture() == before
    app.press("Centre on the selection")
    app.sees("Around refund")


def test_a_busy_node_is_truncated_openly_and_its_edges_come_in_pages(app, tmp_path):
    steps = {
        f"t{n}": [started(f"Deal {n}"), observed(note="*x* <b>"), evaluated(), finished()] for n in range(23)
    }
    open_file(app, tmp_path, lines(traces(**steps)), "explore", node="policy:cap:1", most="5", depth="2")
    app.sees("Truncated")
    app.choose("Node types", "actor")
    app.page.keyboard.press("Escape")
    app.sees("1 of 27 nodes")
    app.page.get_by_text("Edges (23)").click()
    app.press("Later")
    app.press("Later")
    app.sees("21 to 23 of 23")
    expect(app.page.get_by_role("button", name="Later")).to_be_disabled()
    app.press("Earlier")
    app.sees("11 to 20 of 23")
    app.page.locator(".st-key-edge-0 button:visible").click()
    app.sees("trace:t10 in log", INSPECTOR)
    app.sees("*x* <b>", ".st-key-story")


def test_exact_filters_narrow_a_search_by_meaning(app, tmp_path):
    open_file(app, tmp_path, lines(desk()), "precedents", q="a coffee shop wants a third off the price")
    app.sees("Rejected exception e2 by maria", ".st-key-hit-similar-0")
    app.choose("Policy", "cap")
    app.choose("Policy version", "1")
    cards = app.page.locator("[class*=st-key-hit-]")
    expect(cards).to_have_count(1)
    expect(cards).to_contain_text("Bakery chain")


def test_a_refused_trace_is_told_with_its_warnings_and_its_absence_from_exact_matches_is_said(app, tmp_path):
    events = traces(
        east=[started("Pricing for Asia"), requested(), ruled("rejected"), committed(), finished()]
    )
    open_file(app, tmp_path, lines(events), "explore", node="east")
    app.sees("takes for a secret", ".st-key-story")
    app.sees("This came after the rejection of exception e1", ".st-key-story")
    app.go("Precedents")
    app.sees("Exact matching may miss 1 trace")


def test_the_timeline_shows_no_outcome_before_it_was_known(app, tmp_path):
    open_file(app, tmp_path, lines(desk()), "timeline", at="2026-03-01T01:30:00Z")
    shown = "g.data.nodes.filter((n) => !g.hidden.nodes.has(n.id))"
    shown += ".map((n) => g.view.captions[n.id] ?? n.card.body)"
    assert app.canvas(shown) == ["(not finished yet)", "account:acme", "agent:bot", "arr"]


def test_semantica_decisions_are_found_by_entity_and_explained(app, tmp_path):
    graph = saved(
        [decision("a"), decision("b"), entity("oven")], [("a", "b", "CAUSED"), ("b", "oven", "involves")]
    )
    open_file(app, tmp_path, graph, "precedents")
    app.choose("Involves", "oven")
    app.sees("1 decision matches exactly")
    app.click_row(0)
    app.sees("b in g", INSPECTOR)
    assert app.lit()["why"] == ["Case a"]
