from playwright.sync_api import expect

from tests.builders import conversations
from tests.builders import traces as build
from tests.builders.traces import failing_run, written

INSPECTOR = ".st-key-inspector"


def explore(app, path):
    app.visit()
    app.upload(path)
    app.sees("Recognised as")
    app.press("Explore the graph")


def test_a_failure_in_a_real_trace_lights_its_path(app, corpus):
    explore(app, corpus / "traces/langsmith/sql_agent_genres_revenue.jsonl")
    app.click_node("execute_sql_query failed")
    app.sees("SQL Error: no such table: genres", INSPECTOR)
    app.sees("The result reads as an error", INSPECTOR)
    assert app.lit()["why"] == ["execute_sql_query"]


def test_a_failure_leads_to_its_path_its_span_and_its_precedents(app, tmp_path):
    explore(app, written(tmp_path / "run.json", build.otlp(failing_run())))
    app.sees("4 of 7 steps hold no decision")
    before = app.picture()
    app.click_node("write failed")
    app.sees("Disk full", INSPECTOR)
    assert app.lit() == {"why": ["fetch", "write"], "where": [], "impact": ["retry", "write"]}
    assert app.picture() == before
    app.press("Show it among all steps")
    app.sees("7 of 7 steps")
    assert app.canvas("[g.data.nodes.length, g.data.nodes[g.selected].card.body]") == [7, "write"]
    app.press("Open its failure")
    app.sees("Path from the root", INSPECTOR)
    app.go("Precedents")
    app.press("Keyword")
    app.type("Describe the case", "disk full")
    app.sees("Failure: Disk full Next: retry write (completed)")


def test_an_argument_lights_its_passage_and_the_call_that_returned_it(app, tmp_path):
    explore(app, written(tmp_path / "run.json", conversations.otlp(conversations.refund_run("pay_5520871"))))
    app.sees("It is refunded.", INSPECTOR)
    app.sees("大阪", ".dx-talk")
    assert app.canvas("g.data.rails.map((rail) => rail.label)") == ["pay_5520871 +1"]
    before = app.picture()
    with app.running():
        app.page.locator(".dx-argument", has_text="payment_id").click()
    expect(app.page.locator(".dx-by-result", has_text="Result of get_order").locator("mark")).to_have_text(
        "pay_5520871"
    )
    expect(app.page.locator("mark")).to_be_in_viewport()
    assert (app.lit()["where"], app.canvas("g.data.nodes[g.selected].card.name")) == (["get_order"], "refund")
    assert app.picture() == before

    app.click_node("get_order")
    expect(app.page.locator(".dx-by-call.dx-chosen")).to_contain_text("Call of get_order")
    assert app.lit()["impact"] == ["refund"]
    with app.running():
        app.page.locator(INSPECTOR).get_by_role("button", name="copied").click()
    app.reload()
    expect(app.page.locator(".dx-by-user mark")).to_have_text("ORD-48213")
