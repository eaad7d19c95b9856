import json

import pytest

from explorer.formats.loader import load
from explorer.integrity.checkpoint import take_checkpoint
from explorer.migration import open_workspace
from tests.builders.chains import recorded_lines
from tests.builders.records import jsonl, record
from tests.conftest import DEMOS


def test_a_finding_opens_its_node_and_review_work_reaches_the_timeline(app):
    rows = record("first"), record("odd", "z"), record("unseeded", deterministic=False)
    app.visit()
    app.upload({"odd.jsonl": jsonl(*rows)})
    app.go("Audit")
    app.press("Findings")
    app.click_row(1, table=0)
    app.click_row(0)
    app.sees("no replay can repeat it", "selection")

    app.type("Your name", "Ana")
    app.fill("Link from", "first")
    app.press("Add link")
    app.sees("first CAUSED unseeded")
    app.fill("Note", "Cannot be repeated")
    app.press("Tombstone this decision")
    assert "tombstoned by" not in app.text()
    app.press("Yes, withdraw it")
    app.sees("tombstoned by the reviewer Ana")
    app.press("Review")
    app.fill("Snapshot name", "Signed off")
    app.press("Take snapshot")
    app.press("Show on the timeline")
    app.sees("“Signed off”.supplied by a reviewer")
    assert app.drawing["edges"] == []


def test_has_this_log_been_altered_and_which_decisions_does_that_affect(app, run):
    app.visit()
    app.press("Open demo", "open-altered")
    app.sees("1 record altered, and 2 decisions resting on that: refund in order-1200, reply in order-1200.")
    assert [node for node, mark in app.marks().items() if mark == "altered"] == ["risk"]
    affected = run("verify", DEMOS / "altered", "--json").json["affected"]
    assert [(each["node"], each["altered"]) for each in affected] == [
        ("risk", True),
        ("refund", False),
        ("reply", False),
    ]


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A recorder's log that the app was started on."""
    recorded_lines(path := tmp_path / "log.jsonl")
    monkeypatch.setenv("EXPLORER_SERVE", json.dumps({"paths": [str(path)]}))
    return path


def test_a_verdict_is_about_the_bytes_on_disk_and_a_reload_keeps_the_checkpoint(app, served):
    app.visit("audit")
    app.upload({"kept.json": take_checkpoint(load(served)).as_bytes()})
    served.touch()
    app.visit("audit")
    app.sees("Matches the checkpoint")

    served.write_text("".join(served.read_text().splitlines(keepends=True)[:-1]))
    app.visit("audit")
    app.sees("The files now on disk are not verified")
    assert "Matches the checkpoint" not in app.text()
    app.press("Read them again")
    for _ in range(2):
        app.sees("Broken. ")
        app.visit("audit", case=app.parameters["case"])
    app.press("Stop using it")
    app.sees("Self-consistent")


def test_the_checkpoint_of_another_log_is_refused_and_a_damaged_copy_is_told(app, served, home):
    app.visit("audit")
    app.upload({"kept.json": take_checkpoint(load(DEMOS / "loan")).as_bytes()})
    app.sees("this is not its checkpoint")
    app.upload({"kept.json": take_checkpoint(load(served)).as_bytes()})
    open_workspace(home).run("UPDATE settings SET data = ? WHERE name = 'checkpoint'", b"{")
    app.visit("audit", view="report")
    app.sees("This verdict is without your checkpoint")
    assert app.widget("Make the report", "button").disabled


def test_a_rule_file_is_taken_after_one_that_was_refused(app, served):
    app.visit("audit", view="rules")
    app.upload({"torn.toml": "[[rule"})
    app.sees("torn.toml")
    app.upload({"rules.toml": '[[rule]]\nid = "never"\nrequire = "false"\n'})
    app.sees("never ✕ Broken by")
    assert "torn.toml" not in app.text()
