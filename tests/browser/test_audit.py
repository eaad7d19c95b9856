from playwright.sync_api import expect

from tests.audit_builders import chained_folder, decision_file, entry_file
from tests.browser.driver import serving
from tests.builders import DIAMOND, jsonl, record, write_files
from tests.conftest import DEMOS


def download(app, name, path):
    with app.page.expect_download() as started:
        app.page.locator("button:visible", has_text=name).first.click()
    started.value.save_as(path)
    return path


def note(app, text, button):
    app.page.get_by_role("textbox", name="Note").fill(text)
    app.press(button)


def test_from_upload_to_a_report_that_rechecks_until_an_input_is_edited(visitor, run, home, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": jsonl(*DIAMOND)}) / "log.jsonl"
    with serving(home) as server:
        app = visitor(server)
        app.visit()
        app.upload(log)
        app.go("Audit")
        app.sees("Self-consistent")
        app.click_node("verdict")
        app.sees("It rests on 3 partly protected records")
        note(app, "Risk was <b>guessed</b>", "Flag")
        app.sees("Enter your name first")
        app.type("Your name", "Ana")
        app.press("Flag")
        app.sees("Saved as entry 1")
        note(app, "Asked the desk", "Add note")
        app.sees("Saved as entry 2")
        link = app.parameters

    with serving(home) as server:
        app = visitor(server)
        app.visit("audit", **link, view="review")
        app.sees("Risk was <b>guessed</b>")
        assert app.marks()["verdict"] == "flagged"
        app.press("Report and export")
        app.press("Make the report")
        report = download(app, "Download the report", tmp_path / "report.html")

    app.page.goto(report.as_uri())
    expect(app.page.locator(".flagged")).to_contain_text("Flagged by Ana")
    expect(app.page.locator(".flagged")).to_contain_text("Risk was <b>guessed</b>")
    expect(app.page.locator(".flagged svg g")).to_have_count(4)
    assert run("recheck", report, log).status == 0
    log.write_text(log.read_text().replace("crushed", "intact"))
    result = run("recheck", report, log)
    assert (result.status, "log.jsonl has changed" in result.out) == (1, True)


def test_a_checkpoint_marks_on_the_graph_what_the_chain_misses(app, tmp_path):
    folder = chained_folder("abc", [("a", "c", "CAUSED"), ("b", "c", "CAUSED")])
    folder[entry_file("b")] |= {
        "invalidated": True,
        "invalidatedBy": "sam",
        "invalidatedReason": "Stale data",
    }
    app.visit()
    app.upload(write_files(tmp_path / "before", folder))
    app.go("Audit")
    app.sees("Stale data")
    kept = download(app, "Take a checkpoint", tmp_path / "kept.json")

    folder[decision_file("a")]["decision"] = "Something else"
    app.go("Open")
    app.upload(write_files(tmp_path / "after", folder))
    app.go("Audit")
    app.sees("Self-consistent")
    app.upload(tmp_path / "after" / entry_file("a"))
    app.sees("not a checkpoint")
    app.upload(kept)
    app.sees("1 break, the first at a")
    assert app.marks() == {"Task a": "altered", "Task b": "tombstoned", "Task c": "protected"}
    app.go("Explore")
    app.click_node("Task c")
    app.sees("It rests on 1 altered record and 1 tombstoned one")


def test_a_finding_opens_its_node_and_review_work_reaches_the_timeline(app, tmp_path):
    rows = record("first"), record("odd", "z"), record("unseeded", deterministic=False)
    app.visit()
    app.upload(write_files(tmp_path, {"odd.jsonl": jsonl(*rows)}) / "odd.jsonl")
    app.go("Audit")
    app.press("Checks")
    app.type("Find a finding", "seed")
    app.sees("1 of 2 findings")
    app.click_row(0)
    app.sees("no replay can repeat it", ".st-key-selection")

    app.type("Your name", "Ana")
    app.page.get_by_text("Link or tombstone").click()
    app.choose("Link from", "first")
    app.press("Add link")
    app.sees("first CAUSED unseeded")
    note(app, "Cannot be repeated", "Tombstone this decision")
    app.sees("tombstoned by the reviewer Ana")
    app.press("Review")
    app.type("Snapshot name", "Signed off")
    app.press("Show on the timeline")
    app.sees("From review ledger/Signed off")
    assert app.canvas("g.data.edges.length") == 1


def test_has_this_log_been_altered_and_which_decisions_does_that_affect(app, run):
    app.visit()
    app.page.locator(".st-key-open-altered button").click()
    app.sees("1 record altered. Decisions resting on that: refund in order-1200, reply in order-1200.")
    app.settle()
    assert [node for node, mark in app.marks().items() if mark == "altered"] == ["risk"]
    affected = run("verify", DEMOS / "altered", "--json").json["affected"]
    assert [(each["node"], each["altered"]) for each in affected] == [
        ("risk", True),
        ("refund", False),
        ("reply", False),
    ]
