from tests.analysis.test_known_then import cited_too_early
from tests.builders import events
from tests.builders.records import jsonl, record, snapshot
from tests.builders.traces import invoice


def test_a_snapshot_without_a_time_is_asked_about(app):
    app.visit()
    app.upload({"kb.json": snapshot("limit=Up to 100")})
    app.press("Rewind it")
    app.fill("Taken at", "2026-03-01 08:00")
    app.press("Use this time")
    app.sees("Up to 100")
    app.sees("From kb.json, taken 1 March 2026, 08:00:00 UTC supplied by a reviewer")


def test_it_starts_at_the_selected_decision_and_warns_when_the_two_differ(app):
    app.visit("explore", case="demo-refunds", graph="order-1061", node="refund")
    app.go("Timeline")
    app.sees("What was known on 3 March 2026")
    assert "the selected decision" not in app.text()
    app.type("Date and time", "30 March 2026")
    app.sees("days after the selected decision")
    app.sees("under another snapshot")
    app.press("Go to its time")
    app.sees("What was known on 3 March 2026")


def test_a_click_on_the_timeline_leaves_the_date_alone(app):
    app.visit("timeline", case="demo-refunds", graph="order-1061", node="refund")
    shown = app.widget("Date and time", "text_input").value
    app.click_node("risk")
    assert (app.parameters["node"], app.widget("Date and time", "text_input").value) == ("risk", shown)


def test_typing_the_time_of_a_decision_finds_it(app):
    rows = (record(name, timestamp=f"2026-03-02T09:00:02.{name}00Z") for name in "38")
    app.open({"log.jsonl": jsonl(*rows)}, "timeline", node="3", at="2026-01-01")
    app.sees("had not been made yet")
    app.type("Date and time", "2026-03-02 09:00:02")
    app.sees("09:00:02.300 UTC, 1 of 2 decisions")


def test_no_outcome_is_shown_before_it_was_known(app):
    log = cited_too_early()
    app.open({"log.jsonl": events.lines(log)}, "timeline", node="early", at=log[1]["occurred_at"])
    app.sees("not decided yet")
    assert "success" not in app.text() + repr([node["title"] for node in app.drawing["nodes"]])
    app.go("Explore")
    app.sees("Later case: not decided yet at that time (later: success)")
    assert "→ success" not in app.text()


def test_a_table_is_never_called_inferred(app):
    table = {"sheet.csv": "id,question,decision,date\n1,Pay?,yes,2026-03-02\n"}
    for page in ("open", "timeline"):
        app.open(table, page)
        assert "inferred" not in app.text().split("Tombstone")[-1]
        app.open(table | {"trace.json": invoice()}, page)
        app.sees("recordedinferred")
