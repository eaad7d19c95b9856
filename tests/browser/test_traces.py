from playwright.sync_api import expect

from tests import trace_builders as build
from tests.trace_builders import Span, calling, failing_run, written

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


def test_a_trace_without_decisions_says_so_on_every_page(app, tmp_path):
    explore(app, written(tmp_path / "idle.json", build.otlp([Span(1, "agent", "clerk", None)])))
    app.sees("This trace holds no decisions")
    app.press("All steps")
    app.sees("1 of 1 step")
    for page in ("Drift", "Timeline", "Precedents", "Patterns"):
        app.go(page)
        expect(app.page.get_by_test_id("stException")).to_have_count(0)
    app.sees("These traces hold no decisions")


def test_patterns_link_to_evidence_and_the_workspace_opens_as_a_case(app, tmp_path):
    graphs = [build.execution_graph("<b>*fetch*</b>", agent=f"agent {n}") for n in range(6)]
    app.visit()
    app.upload(written(tmp_path / "six.json", graphs))
    app.go("Patterns")
    app.sees("<b>*fetch*</b>", ".st-key-evidence")
    app.sees("0.85", ".st-key-evidence")
    app.page.locator(".st-key-evidence-1 button:visible").click()
    app.sees("run-of-agent 1:n0:tool_choice", INSPECTOR)
    app.go("Patterns")
    app.press("Ingest")
    app.press("Ingest the open traces")
    app.sees("6 created, 0 skipped")
    app.press("Ingest the open traces")
    app.sees("0 created, 6 skipped")
    app.press("Open the workspace")
    app.sees("Ingested traces")
    app.sees("6 decisions in 6 traces")


def test_trials_show_where_they_part_and_which_branch_succeeded(app, tmp_path):
    runs = [(0, "cancel"), (1, "escalate"), (1, "escalate")]
    records = [
        build.chat(calling("look", tool), task_id=4, trial=n, reward=reward)
        for n, (reward, tool) in enumerate(runs)
    ]
    app.visit()
    app.upload(written(tmp_path / "trials.json", records))
    app.go("Patterns")
    app.press("Trials of one task")
    app.sees("3 trials part after 1 shared choice")
    app.sees("cancel✕ 0 of 1 succeeded", ".st-key-branch-0-0")
    app.sees("escalate✓ 2 of 2 succeeded", ".st-key-branch-0-1")
