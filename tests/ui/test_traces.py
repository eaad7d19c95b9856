from tests.builders import traces as build
from tests.builders.traces import Span, calling


def test_a_trace_without_decisions_says_so_on_every_page(app):
    app.open({"idle.json": build.otlp([Span(1, "agent", "clerk", None)])}, "explore")
    app.sees("This trace holds no decisions")
    app.press("All steps")
    app.sees("1 of 1 step")
    for page in ("Drift", "Timeline", "Precedents", "Patterns"):
        app.go(page)
    app.sees("These traces hold no decisions")


def test_patterns_link_to_evidence_and_the_workspace_opens_as_a_case(app):
    graphs = [build.execution_graph("<b>*fetch*</b>", agent=f"agent {n}") for n in range(6)]
    app.visit()
    app.upload({"six.json": graphs})
    app.go("Patterns")
    app.sees("<b>*fetch*</b>", "evidence")
    app.sees("0.85", "evidence")
    app.press("Open", "evidence-1")
    app.sees("run-of-agent 1:n0:tool_choice", "inspector")
    app.go("Patterns")
    app.press("Ingest")
    app.press("Ingest the open traces")
    app.sees("6 created, 0 skipped")
    app.press("Ingest the open traces")
    app.sees("0 created, 6 skipped")
    app.press("Open the workspace: 6 ingested decisions")
    app.sees("Ingested traces")
    app.sees("6 decisions in 6 traces")


def test_trials_show_where_they_part_and_which_branch_succeeded(app):
    runs = [(0, "cancel"), (1, "escalate"), (1, "escalate")]
    records = [
        build.chat(calling("look", tool), task_id=4, trial=n, reward=reward)
        for n, (reward, tool) in enumerate(runs)
    ]
    app.visit()
    app.upload({"trials.json": records})
    app.go("Patterns")
    app.press("Trials of one task")
    app.sees("3 trials part after 1 shared choice")
    app.sees("cancel✕ 0 of 1 succeeded", "branch-0-0")
    app.sees("escalate✓ 2 of 2 succeeded", "branch-0-1")
