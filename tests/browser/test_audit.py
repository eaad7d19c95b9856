from playwright.sync_api import expect

from tests.builders.chains import chained_folder, decision_file, entry_file
from tests.builders.records import DIAMOND, jsonl, write_files
from tests.server.process import serving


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
        app.download("Download the report", report := tmp_path / "report.html")

    app.page.goto(report.as_uri())
    expect(app.page.locator(".flagged")).to_contain_text("Flagged by Ana")
    expect(app.page.locator(".flagged")).to_contain_text("Risk was <b>guessed</b>")
    expect(app.page.locator(".flagged svg g")).to_have_count(4)
    assert run("recheck", report, log).status == 0
    log.write_text(log.read_text().replace("crushed", "intact"))
    result = run("recheck", report, log)
    assert (result.status, "log.jsonl has changed" in result.out) == (1, True)


def test_a_long_note_is_whole_and_as_wide_as_the_report(app, run, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": jsonl(*DIAMOND)}) / "log.jsonl"
    text, report = "Nobody can say who changed it. " * 90 + "x" * 300, tmp_path / "report.html"
    run("review", log, "--node", "verdict", "--reviewer", "Ana", "--note", text)
    run("report", log, "--review", "--no-replay", "-o", report)
    app.page.goto(report.as_uri())
    for media in ("screen", "print"):
        app.page.emulate_media(media=media)
        cell, heading = app.page.get_by_role("cell", name=text), app.page.locator("h1")
        assert abs(cell.bounding_box()["width"] - heading.bounding_box()["width"]) < 2
    assert run("recheck", report, log).status == 0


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
    app.download("Take a checkpoint", kept := tmp_path / "kept.json")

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
