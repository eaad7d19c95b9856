import re
import signal

from playwright.sync_api import expect

from explorer import load
from tests.builders import conversations
from tests.builders.records import jsonl, sampled, write_files
from tests.builders.servers import HANG, as_recorded, model_server, reply
from tests.builders.traces import written
from tests.server.process import serving


def test_a_replay_marks_where_drift_starts(app):
    app.visit("drift", case="demo-loan")
    app.press("Replay with the stored seeds")
    app.sees("100.0%agreement")
    app.press("Replay with moved seeds")
    app.sees("3answers changed")
    marks, before = app.marks(), app.picture()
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


def test_a_long_sweep_outlasts_a_reload_and_any_stop_keeps_what_is_done(visitor, home):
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
        app.page.reload()
        app.sees(re.compile(r"calls: [1-9]\d?%"))
        expect(app.page.get_by_role("spinbutton", name="Seeds")).to_have_value("1000")
        other = visitor(server)
        other.visit("drift", view="exposure")
        other.sees("Under way")
        other.press("Stop")
        app.sees("Stopped early")
        app.reload()
        app.sees("Stopped early")
        app.sees("a changes in")


def test_an_uploaded_trace_gets_coloured_drift_from_a_typed_endpoint(app, tmp_path):
    messages = conversations.refund_run("pay_5520871")
    wavers = as_recorded(messages, lambda r: len(r["messages"]) == 2 and r["seed"] != 7 and reply("Hello."))
    with model_server(reply("OK"), wavers) as model:
        app.visit()
        app.upload(written(tmp_path / "run.json", conversations.otlp(messages)))
        app.go("Drift")
        app.type("Endpoint", model.url)
        app.press("Test the connection")
        app.sees(f"The recorded prompts go to shop-1 at {model.url}: 3 calls")
        app.press("Replay with moved seeds")
    assert app.marks() == {"start": None, "get_order": "seed flip", "refund": "after drift"}
    app.reload()
    assert app.marks() == {"start": None, "get_order": "seed flip", "refund": "after drift"}


def with_typed_endpoint(app, tmp_path, messages, url):
    app.visit()
    app.upload(written(tmp_path / "run.json", conversations.otlp(messages)))
    app.go("Drift")
    app.type("Endpoint", url)


def test_a_replay_after_the_endpoint_has_died_claims_nothing(app, tmp_path):
    messages = conversations.refund_run("pay_5520872")
    with model_server(as_recorded(messages)) as model:
        model.headers["Connection"] = "close"
        with_typed_endpoint(app, tmp_path, messages, model.url)
        app.press("Replay with the stored seeds")
        app.sees("3 of 3re-executed")
    app.press("Replay with the stored seeds")
    app.sees("3 of 3 decisions could not be re-executed")
    app.sees("0 of 3re-executed")
    expect(app.page.locator(".dx-figures")).not_to_contain_text("agreement")


def test_streamlits_own_stop_stops_the_calls_and_the_job_resumes(app, tmp_path):
    messages = conversations.refund_run("pay_5520873")
    with model_server(as_recorded(messages), HANG) as model:
        with_typed_endpoint(app, tmp_path, messages, model.url)
        app.button("Replay with the stored seeds").click()
        app.sees("calls: 33%")
        # Any click ends the script as well, and must leave the job alone.
        app.page.get_by_text("Ask anew").click()
        app.page.get_by_text("Ask anew").click()
        app.page.reload()
        app.sees("calls: 33%")
        app.page.get_by_test_id("stStatusWidget").get_by_role("button", name="Stop").click()
        app.sees("Stopped early")
        app.sees("3calls made")
        app.rendered()
        assert all(model.hung_up.acquire(timeout=60) for _ in range(2))
        assert len(model.requests) == 3
        model.script = [as_recorded(messages)]
        app.press("Replay with the stored seeds")
        app.sees("2 of 3re-executed")
        app.sees("1kept from an earlier run")


def test_ctrl_c_ends_a_server_whose_calls_hang(visitor, home):
    messages = conversations.refund_run()
    with model_server(as_recorded(messages), HANG) as model:
        trace = written(home / "run.json", conversations.otlp(messages))
        words = "--provider", f"shop-1=endpoint:shop-1@{model.url}", "--timeout", 3600
        with serving(home, trace, *words) as server:
            app = visitor(server)
            app.visit("drift")
            app.button("Replay with the stored seeds").click()
            app.sees("calls: 33%")
            app.page.goto("about:blank")
            server.process.send_signal(signal.SIGINT)
            server.process.wait(120)
    assert len(model.requests) == 3
