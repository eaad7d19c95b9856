from tests.builders import traces as build
from tests.builders.traces import failing_run, written

INSPECTOR = ".st-key-inspector"


def explore(app, path):
    app.visit()
    app.upload(path)
    app.sees("A trace carries no provider, so it cannot be replayed")
    app.press("Explore the graph")


def test_a_failure_in_a_real_trace_lights_its_path(app, corpus):
    explore(app, corpus / "traces/langsmith/sql_agent_genres_revenue.jsonl")
    app.click_node("failure")
    app.sees("SQL Error: no such table: genres", INSPECTOR)
    app.sees("The result reads as an error", INSPECTOR)
    assert app.lit()["why"] == ["tool choice"]
    assert app.canvas("names(g.lit.outside)") == ["start"]


def test_a_failure_leads_to_its_path_its_span_and_its_precedents(app, tmp_path):
    explore(app, written(tmp_path / "run.json", build.otlp(failing_run())))
    app.sees("4 of 7 steps hold no decision")
    before = app.picture()
    app.click_node("failure")
    app.sees("Disk full", INSPECTOR)
    assert app.lit() == {"why": ["tool choice"] * 2, "where": [], "impact": ["retry", "tool choice"]}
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
