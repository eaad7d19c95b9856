"""A reviewer's work stays where it was put, through deletions, other columns, rewrites and exports."""

import pytest
from playwright.sync_api import expect

from tests.builders.agent_logs import claude_code, lines
from tests.builders.growth import claims
from tests.builders.records import write_files
from tests.builders.tables import FRAME, workbook
from tests.builders.workspaces import files_holding
from tests.conftest import DEMOS
from tests.server.process import serving

CLAIM = {"graph": "claim-1", "node": "verdict"}


@pytest.fixture
def app(visitor, home, tmp_path):
    write_files(tmp_path, {"last.jsonl": claims(range(4)), "served.jsonl": claims(range(50, 54), day=9)})
    with serving(home, tmp_path / "served.jsonl") as server:
        yield visitor(server)


def upload(app, path, content=None):
    if content is not None:
        write_files(path.parent, {path.name: content})
    app.visit()
    app.upload(path)
    app.sees(path.name)
    return app.parameters["case"]


def judge(app, case, button, note, **node):
    app.visit("audit", case=case, view="review", **node)
    if not app.page.get_by_role("textbox", name="Your name").input_value():
        app.type("Your name", "Ana")
    app.page.get_by_role("textbox", name="Note").fill(note)
    app.press(button)
    app.sees("Saved as entry")


def keep_a_checkpoint(app, case, folder):
    app.visit("audit", case=case)
    app.download("Take a checkpoint", folder / "kept.json")
    app.upload(folder / "kept.json")
    app.sees("Matches the checkpoint")


def add_a_rule(app, case):
    app.visit("audit", case=case, view="rules")
    app.type("Require", 'choice != "z"')
    app.press("Add the rule")


def delete(app, row, question):
    app.visit()
    app.click_row(row)
    app.press("Delete…")
    app.sees(question)
    app.press("Delete it for good")
    app.sees("Deleted")


def lacks(app, text):
    expect(app.page.get_by_test_id("stMain")).not_to_contain_text(text)


def test_last_weeks_upload_goes_and_a_tampered_one_stays_broken(app, home, tmp_path):
    last = upload(app, tmp_path / "last.jsonl")
    judge(app, last, "Flag", "Zebedee lied", **CLAIM)
    add_a_rule(app, last)
    keep_a_checkpoint(app, last, tmp_path)
    this = upload(app, tmp_path / "this.jsonl", claims(range(3)) + claims([3, 4], decision="b"))
    delete(app, 1, "Delete this version, last.jsonl?")
    app.visit(case=this)
    app.sees("1added1changed0removed")
    app.visit("audit", case=this, view="review", **CLAIM)
    app.sees("Broken.")
    app.sees("Zebedee lied")
    app.press("Your rules")
    app.sees("rule-1")
    delete(
        app, 0, "whole log, this.jsonl? That deletes 1 review entry, 1 upload, 1 set of rules, 1 checkpoint."
    )
    assert files_holding(home, b"Zebedee", b'"claim-1"') == []


def test_copies_of_the_served_log_and_of_a_demo_go_without_their_review(app, tmp_path):
    app.visit()
    reviewed = {
        tmp_path / "served.jsonl": {"case": app.parameters["case"], "graph": "claim-51", "node": "verdict"},
        DEMOS / "refunds": {"case": "demo-refunds", "graph": "order-1061", "node": "refund"},
    }
    for path, link in reviewed.items():
        judge(app, button="Flag", note="Mine", **link)
        upload(app, path)
        delete(app, 0, "Delete this version")
        app.visit("audit", view="review", **link)
        app.sees("1 entry in the ledger")


def test_other_columns_keep_the_rules_and_the_upload_and_move_no_verdict(app, tmp_path):
    (tmp_path / "book.xlsx").write_bytes(workbook(North=FRAME, South=FRAME.assign(Amount=1)))
    app.visit()
    app.upload(tmp_path / "book.xlsx")
    app.press("Open the table")
    case = app.parameters["case"]
    judge(app, case, "Reject", "Should be denied", node="008")
    add_a_rule(app, case)

    def change(**choices):
        app.visit(case=case)
        app.press("Change the columns")
        for label, option in choices.items():
            app.choose(label.replace("_", " "), option)
        app.press("Open the table")
        app.sees("1 of 1 upload")
        app.visit("audit", case=case, view="review", node="008")

    change(Table="South")
    app.sees("Not shown, being about other files or sheets: 1 review entry.")
    lacks(app, "Should be denied")
    change(Table="North", The_decision="Repaid")
    app.sees("The answer that the reviewer saw: Verdict = approve")
    assert "rejected" not in app.marks().values()
    change(The_decision="Verdict")
    assert "rejected" in app.marks().values()
    app.press("Your rules")
    app.sees("rule-1")


def test_a_rewrite_is_asked_about_until_it_is_answered_and_the_join_can_be_undone(app, tmp_path):
    keep_a_checkpoint(app, upload(app, tmp_path / "last.jsonl"), tmp_path)
    upload(app, tmp_path / "rewritten.jsonl", claims(range(4), decision="b"))
    case = upload(app, tmp_path / "again.jsonl", claims(range(4), decision="b") + claims([4]))
    app.visit("audit", case=case)
    app.sees("Do these files continue last.jsonl")
    app.sees("not verified against its checkpoint")
    app.press("Yes, it is the same log")
    app.sees("Nothing matches the checkpoint")
    app.go("Open")
    app.button("Not the same log?").click()
    app.press("Part the two logs")
    app.go("Audit")
    app.sees("Self-consistent")
    lacks(app, "Do these files continue")


def test_an_export_opens_as_a_copy_with_the_reviewers_tombstone_once(app, tmp_path):
    last = upload(app, tmp_path / "last.jsonl")
    judge(app, last, "Flag", "Odd", **CLAIM)
    app.page.get_by_role("textbox", name="Note").fill("Withdrawn")
    app.unfold("Link or tombstone")
    app.press("Tombstone this decision")
    app.press("Yes, withdraw it")
    keep_a_checkpoint(app, last, tmp_path)
    app.press("Report and export")
    app.download("Decisions as CSV", tmp_path / "copy.csv")
    app.download("Case as JSON Lines", tmp_path / "copy.jsonl")
    for name in ("copy.csv", "copy.jsonl"):
        case = upload(app, tmp_path / name)
        lacks(app, "That is last.jsonl")
        app.visit("audit", case=case)
        lacks(app, "Broken.")
    stones = app.page.locator("tr", has_text="Withdrawn").filter(has_text="the reviewer Ana")
    expect(stones.filter(has_text="supplied")).to_have_count(1)
    expect(stones.filter(has_text="recorded")).to_have_count(0)


def test_a_session_alone_shows_its_note_and_a_result_that_arrives_alters_nothing(app, tmp_path, run):
    sessions = {f"s{n}.jsonl": lines(claude_code(f"s{n}")[:2]) for n in range(3)}
    folder = upload(app, write_files(tmp_path / "sessions", sessions))
    node = run("decisions", tmp_path / "sessions" / "s1.jsonl", "--json").json["decisions"][0]
    judge(app, folder, "Flag", "Why this call?", node=node["id"])
    alone = upload(app, tmp_path / "s1.jsonl", lines(claude_code("s1")))
    app.visit("audit", case=alone, view="review", node=node["id"])
    app.sees("Why this call?")
    lacks(app, "Stale")
    lacks(app, "What was altered")
