import re

from explorer import load
from tests.browser.driver import serving
from tests.builders import DIAMOND, jsonl, sampled, write_files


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


def test_an_upload_without_its_provider_still_gets_answers(app, tmp_path):
    second = [row | {"decision": "c"} if row["node_id"] in ("risk", "verdict") else row for row in DIAMOND]
    write_files(tmp_path, {"a.jsonl": jsonl(*DIAMOND), "b.jsonl": jsonl(*second)})
    app.visit()
    app.upload(tmp_path / "a.jsonl")
    app.sees("Recognised as")
    app.go("Drift")
    assert [app.marks()[node] for node in ("risk", "verdict", "tone")] == ["source", "exposed", "touched"]

    app.press("Replay")
    app.press("Replay with moved seeds")
    app.sees("--provider judge=module:function")
    assert set(app.marks().values()) == {"not replayable"}
    app.choose("Stand-in", "explorer.sampled")
    app.press("Replay with moved seeds")
    app.sees("Simulated: explorer.sampled stood in for judge")

    app.press("Compare two recordings")
    app.upload(tmp_path / "b.jsonl")
    app.sees("First divergence: risk")
    assert [app.marks()[node] for node in ("risk", "verdict", "tone")] == [
        "origin",
        "possible effect",
        "same",
    ]
    app.click_node("verdict")
    for text in ("≠ Read: riskbc", "a.jsonl, line 5", "b.jsonl, line 5"):
        app.sees(text)


def test_answers_over_time(app):
    app.visit("drift", case="demo-refunds", view="history", graph="order-1061", node="refund")
    app.sees("escalated", ".js-plotly-plot")


def test_a_sweep_says_which_step_makes_the_verdict_fragile(app):
    app.visit("drift", case="demo-loan", view="sweep")
    app.press("Run the sweep")
    app.sees("mostly through income")
    assert [app.marks()[node] for node in ("income", "verdict", "language")] == [
        "to blame",
        "flips",
        "steady",
    ]
    app.click_node("verdict")
    app.sees("refer to underwriter", ".st-key-sweep-spread")
    app.sees("Seed offset", ".st-key-sweep-heat")


def test_a_what_if_is_simulated_and_downloads_as_records(app, tmp_path):
    app.visit("drift", case="demo-loan", view="what-if")
    app.click_node("history")
    app.settle()
    app.choose("Force the selected node", "poor")
    app.press("See what follows")
    app.sees("simulated", ".dx-figures")
    assert [app.marks()[node] for node in ("history", "verdict")] == ["forced", "input flip"]
    with app.page.expect_download() as download:
        app.press("Download this replay")
    download.value.save_as(tmp_path / "replay.jsonl")
    verdict = load(tmp_path / "replay.jsonl", strict=True).find("verdict")[1]
    assert (verdict.choice, verdict.origin) == ("decline", "simulated")


def test_we_changed_model_on_tuesday_what_drifted(app):
    app.visit()
    app.page.locator(".st-key-open-model-switch button").click()
    for text in (
        "first changed on Tuesday",
        "shifted beyond sampling noise",
        "provider: smollm2-135m → smollm2-360m",
    ):
        app.sees(text)


def test_a_long_sweep_stops_and_keeps_what_is_done(visitor, home):
    slow = "import time\ndef ask(question, answers, state, seed):\n"
    slow += "    time.sleep(0.2)\n    return answers[seed % 2]"
    write_files(home, {"slow.py": slow, "log.jsonl": jsonl(sampled("a", seed=0))})
    with serving(home, home / "log.jsonl", "--provider", "judge=slow:ask") as server:
        app = visitor(server)
        app.visit("drift", view="sweep")
        app.page.get_by_role("spinbutton", name="Seeds").fill("1000")
        app.page.keyboard.press("Enter")
        app.sees("At most 1,001 provider calls")
        app.page.get_by_role("button", name="Run the sweep").click()
        app.sees(re.compile(r"calls: [1-9]\d?%"))
        app.press("Stop and keep")
        app.sees("Stopped early")
        app.sees("a changes in")


def test_after_a_replay_the_overview_ranks_graphs_by_drift(app):
    app.visit("drift", case="demo-loan", graph="tuesday/application-7731")
    app.press("Replay with moved seeds")
    app.sees("3answers changed")
    app.go("Open")
    app.sees("Graphs, ranked by drift")
    app.click_row(0)
    app.sees("Pick a decision")
    assert app.parameters["graph"] == "monday/application-7731"
