from tests.builders import traces as build
from tests.builders.conversations import refund_run
from tests.builders.traces import Span, calling


def test_a_trace_without_decisions_says_so_on_every_page(app):
    app.open({"idle.json": build.otlp([Span(1, "agent", "clerk", None)])}, "explore")
    app.sees("This trace holds no decisions")
    app.press("All steps")
    app.sees("1 of 1 step")
    for page in ("Drift", "Timeline", "Precedents", "Patterns"):
        app.go(page)
    app.sees("This case holds no decisions")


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


def test_a_made_up_id_leads_from_the_overview_to_its_call(app):
    app.open({"run.json": {"messages": refund_run()}}, "explore")
    assert app.marks() == {"start": None, "get_order": None, "refund": "no source"}
    app.press("Show the call")
    app.sees("payment_id pay_5520817", "inspector")
    app.sees("The nearest value there is 'pay_5520871'", "inspector")
    app.press("All steps")
    app.type("Find a decision", "大阪")
    app.sees("2 of 9 steps")


def test_runs_are_named_by_their_request_and_compared_by_their_arguments(app):
    runs = [
        {"messages": refund_run(order=f"ORD-4821{n}"), "task_id": 1, "trial": n, "reward": n % 2}
        for n in (3, 4)
    ]
    app.open({"runs.json": runs}, "explore")
    (picker,) = (button for button in app.all("button") if button.key == "runs-graph")
    assert picker.label == r"✓ succeeded · task 1 · trial 3 · My order ORD\-48213 from 東京…"
    app.app.query_params["view"] = "compare"
    app.go("Drift")
    app.sees("Both took the same actions. They differ only in look-ups")
    app.sees("≠ order_idORD-48213ORD-48214")
    assert "are the same" not in app.text()
