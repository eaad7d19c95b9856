import re

from explorer import load
from tests.builders.records import jsonl, sampled, write_files
from tests.server.process import serving


def test_a_replay_marks_where_drift_starts(app):
    app.visit("drift", case="demo-loan")
    before = app.picture()
    app.press("Replay with the stored seeds")
    app.sees("100.0%agreement")
    app.press("Replay with moved seeds")
    app.sees("3answers changed")
    marks = app.marks()
    assert [marks[node] for node in ("identity", "income", "verdict", "band")] == [
        "no change",
        "seed flip",
        "input flip",
        "hash only",
    ]
    app.click_node("verdict")
    app.sees("≠ Answerofferrefer to underwriter")
    app.sees("seed flip", ".js-plotly-plot")
    assert app.picture() == before


def test_a_what_if_is_simulated_and_downloads_as_records(app, tmp_path):
    app.visit("drift", case="demo-loan", view="what-if")
    app.click_node("history")
    app.choose("Force the selected node", "poor")
    app.press("See what follows")
    app.sees("simulated", ".dx-figures")
    assert [app.marks()[node] for node in ("history", "verdict")] == ["forced", "input flip"]
    app.download("Download this replay", tmp_path / "replay.jsonl")
    verdict = load(tmp_path / "replay.jsonl", strict=True).find("verdict")[1]
    assert (verdict.choice, verdict.basis) == ("decline", "simulated")


def test_a_long_sweep_stops_and_keeps_what_is_done(visitor, home):
    slow = "import time\ndef ask(question, answers, state, seed):\n"
    slow += "    time.sleep(0.2)\n    return answers[seed % 2]"
    write_files(home, {"slow.py": slow, "log.jsonl": jsonl(sampled("a", seed=0))})
    with serving(home, home / "log.jsonl", "--provider", "judge=slow:ask") as server:
        app = visitor(server)
        app.visit("drift", view="sweep")
        app.page.get_by_role("spinbutton", name="Seeds").fill("1000")
        with app.running():
            app.page.keyboard.press("Enter")
        app.sees("At most 1,001 provider calls")
        app.page.get_by_role("button", name="Run the sweep").click()
        app.sees(re.compile(r"calls: [1-9]\d?%"))
        app.press("Stop and keep")
        app.sees("Stopped early")
        app.sees("a changes in")
