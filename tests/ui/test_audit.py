from tests.builders.records import jsonl, record
from tests.conftest import DEMOS


def test_a_finding_opens_its_node_and_review_work_reaches_the_timeline(app):
    rows = record("first"), record("odd", "z"), record("unseeded", deterministic=False)
    app.visit()
    app.upload({"odd.jsonl": jsonl(*rows)})
    app.go("Audit")
    app.press("Checks")
    app.type("Find a finding", "seed")
    app.sees("1 of 2 findings")
    app.click_row(0)
    app.sees("no replay can repeat it", "selection")

    app.type("Your name", "Ana")
    app.fill("Link from", "first")
    app.press("Add link")
    app.sees("first CAUSED unseeded")
    app.fill("Note", "Cannot be repeated")
    app.press("Tombstone this decision")
    app.sees("tombstoned by the reviewer Ana")
    app.press("Review")
    app.fill("Snapshot name", "Signed off")
    app.press("Take snapshot")
    app.press("Show on the timeline")
    app.sees("From review ledger/Signed off")
    assert len(app.drawing["edges"]) == 1


def test_has_this_log_been_altered_and_which_decisions_does_that_affect(app, run):
    app.visit()
    app.press("Open demo", "open-altered")
    app.sees("1 record altered. Decisions resting on that: refund in order-1200, reply in order-1200.")
    assert [node for node, mark in app.marks().items() if mark == "altered"] == ["risk"]
    affected = run("verify", DEMOS / "altered", "--json").json["affected"]
    assert [(each["node"], each["altered"]) for each in affected] == [
        ("risk", True),
        ("refund", False),
        ("reply", False),
    ]
