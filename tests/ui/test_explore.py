import json

from tests.builders import events
from tests.builders.records import DIAMOND, jsonl, write_files


def test_why_was_this_refund_approved_on_3_march_and_what_was_known_then(app):
    app.visit()
    app.press("Open demo")
    for text in ("approved", "approval_limit_eur250", "3 March 2026"):
        app.sees(text, "inspector")
    app.press("What was known then?")
    app.sees("Approve alone up to €250")
    assert "False damage claims" not in app.text()


def test_a_large_case_opens_on_an_overview_and_says_what_each_page_leaves_out(app, home, monkeypatch):
    rows = [row | {"graph_id": f"g{n}"} for n in range(3500) for row in DIAMOND]
    rows[6 * 1234 + 3] = rows[6 * 1234 + 3] | {"decision": "z"}
    served = write_files(home, {"year.jsonl": jsonl(*rows)}) / "year.jsonl"
    monkeypatch.setenv("EXPLORER_SERVE", json.dumps({"paths": [str(served)]}))
    app.visit()
    app.sees("Rows 1 to 500 of 3,500")
    app.click_row(0)
    app.sees("The list has 200 of 3,500")
    assert app.parameters["graph"] == "g1234"
    app.click_node("tone")
    app.sees("Not verified yet", "inspector")
    app.go("Drift")
    app.sees("leaves out the 3,499 others")


def test_find_covers_what_is_on_screen(app):
    app.visit("explore", case="demo-refunds")
    for query, rows in (("March 3", 6), ("order-1061", 6), ("€189 order-1061 approved", 1)):
        app.type("Find a decision", query)
        app.sees(f"{rows} of 354 decisions")
    app.type("Find a decision", '"cracked water tank"')
    assert "order-1061" in app.column("Graph")
    app.open({"log.jsonl": events.lines(events.desk())}, "explore")
    app.type("Find a decision", "Maria")
    assert all("maria" in cell for cell in app.column("Also found in"))
