"""A reviewer comes back to a log that has grown."""

from playwright.sync_api import expect

from tests.builders.growth import claims
from tests.builders.records import write_files
from tests.server.process import serving

GROWN = claims([0]) + claims([1], decision="b") + claims(range(2, 7))


def test_a_note_and_the_news_are_there_after_the_grown_log_is_uploaded(visitor, home, tmp_path):
    write_files(tmp_path, {"monday.jsonl": claims(range(4)), "friday.jsonl": GROWN})
    with serving(home) as server:
        app = visitor(server)
        note = app.page.get_by_role("textbox", name="Note")
        app.visit()
        app.upload(tmp_path / "monday.jsonl")
        app.sees("4decisions")
        app.visit("audit", case=app.parameters["case"], graph="claim-1", node="verdict", view="review")
        note.fill("Too generous")
        app.press("Flag")
        expect(app.page.get_by_text("Enter your name first")).to_be_in_viewport()
        app.type("Your name", "Ana Å")
        app.reload()
        expect(app.page.get_by_role("textbox", name="Your name")).to_have_value("Ana Å")
        expect(note).to_have_value("Too generous")
        with app.running():
            app.button("Flag").dblclick(delay=40)
        app.sees("Saved as entry 1.")
        app.reload()
        app.sees("1 entry in the ledger")
        expect(note).to_have_value("")

        app.go("Open")
        app.upload(tmp_path / "friday.jsonl")
        app.sees("New since the last version")
        app.sees("3added1changed0removed")
        app.visit("audit", case=app.parameters["case"], graph="claim-1", node="verdict", view="review")
        for text in (
            "Too generous",
            "Stale: the record has changed",
            "Written on monday.jsonl",
            "≠ decisionab",
        ):
            app.sees(text)
        app.press("Retract")
        app.sees("Retracted by a later entry")

        app.visit()
        app.click_row(1)
        app.press("Delete…")
        app.sees("Delete this version, monday.jsonl?")
        app.press("Delete it for good")
        app.sees("Deleted monday.jsonl.")
        app.sees("1 of 1 upload")


def test_a_served_log_is_followed_without_a_restart(visitor, home, tmp_path):
    log = write_files(tmp_path / "logs", {"log.jsonl": claims(range(4))}) / "log.jsonl"
    with serving(home, log.parent) as server:
        app = visitor(server)
        app.visit()
        log.write_text(claims(range(6)) + claims([6])[:50])
        app.sees("The files have changed on disk")
        app.press("Read them again")
        app.sees("2added0changed0removed")


def test_what_two_reviewers_were_told_is_saved_outlasts_growth_and_a_kill(visitor, home, tmp_path, run):
    log = write_files(tmp_path / "logs", {"log.jsonl": claims(range(4))}) / "log.jsonl"
    saved = []
    with serving(home, log) as server:
        reviewers = {name: visitor(server) for name in ("Ana", "Bo")}
        for name, app in reviewers.items():
            app.visit("audit", graph="claim-1", node="verdict", view="review")
            app.type("Your name", name)
        for number in range(4, 7):
            with log.open("a") as file:
                file.write(claims([number]))
            # One moves to each new version, and the other stays in the one before.
            reviewers["Ana"].press("Read them again")
            for name, app in reviewers.items():
                app.page.get_by_role("textbox", name="Note").fill(f"{name} {number}")
                app.press("Flag")
                app.sees("Saved as entry")
                saved.append(f"{name} {number}")
        app.page.get_by_role("textbox", name="Note").fill("Under way")
        app.button("Flag").click()
        server.process.kill()
    entries = run("review", log, "--json").json["entries"]
    assert sorted(entry["note"] for entry in entries if entry["note"] != "Under way") == sorted(saved)
