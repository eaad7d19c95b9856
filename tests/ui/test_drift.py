from explorer import Endpoint
from explorer.providers.functions import deterministic_fake
from explorer.ui import visit
from tests.builders import conversations
from tests.builders.records import DIAMOND, jsonl, record, sampled
from tests.builders.servers import as_recorded, model_server, reply
from tests.conftest import DEMOS


def test_an_upload_without_its_provider_still_gets_answers(app):
    second = [row | {"decision": "c"} if row["node_id"] in ("risk", "verdict") else row for row in DIAMOND]
    app.visit()
    app.upload({"a.jsonl": jsonl(*DIAMOND)})
    app.sees("Recognised as")
    app.go("Drift")
    assert [app.marks()[node] for node in ("risk", "verdict", "tone")] == ["source", "exposed", "touched"]

    app.press("Replay")
    app.press("Replay with moved seeds")
    app.sees("is not registered. Enter an endpoint above, or pick a stand-in.")
    assert set(app.marks().values()) == {"not replayable"}
    app.choose("Stand-in", "explorer.sampled")
    app.press("Replay with moved seeds")
    app.sees("Simulated: explorer.sampled stood in for judge")

    app.press("Compare two recordings")
    app.upload({"b.jsonl": jsonl(*second)})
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
    assert "escalated" in app.chart("history")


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
    assert "refer to underwriter" in app.chart("sweep-spread")
    assert "Seed offset" in app.chart("sweep-heat")


def test_we_changed_model_on_tuesday_what_drifted(app):
    app.visit()
    app.press("Open demo", "open-model-switch")
    for text in (
        "first changed on Tuesday",
        "shifted beyond sampling noise",
        "provider: smollm2-135m → smollm2-360m",
    ):
        app.sees(text)


def test_after_a_replay_the_overview_ranks_graphs_by_drift(app):
    app.visit("drift", case="demo-loan", graph="tuesday/application-7731")
    app.press("Replay with moved seeds")
    app.sees("3answers changed")
    app.go("Open")
    app.sees("Graphs, ranked by drift")
    app.click_row(0)
    app.sees("Pick a decision")
    assert app.parameters["graph"] == "monday/application-7731"


def test_a_result_is_shown_under_no_other_settings(app):
    app.visit("drift", case="demo-refunds", view="what-if", graph="order-1061", node="risk")
    for change in (
        lambda: app.choose("Force the selected", "medium"),
        lambda: app.press("Clear"),
        lambda: app.choose("Graph", app.widget("Graph", "selectbox").options[0].split(" · ")[0]),
    ):
        app.choose("Force the selected", "high")
        app.press("See what follows")
        assert app.marks()["risk"] == "forced"
        change()
        assert not any(app.marks().values())
        app.sees("its result is not shown")

    for view, button, field in (
        ("sweep", "Run the sweep", "Seeds"),
        ("replay", "Replay with moved seeds", "Seed offset"),
    ):
        app.visit("drift", case="demo-loan", view=view)
        app.press(button)
        assert any(app.marks().values())
        app.widget(field, "number_input").set_value(7)
        app.go("Drift")
        assert not any(app.marks().values())


def test_the_headline_leads_with_what_did_not_run(app):
    rows = (
        sampled("risk", provider="absent"),
        record("verdict", "b", ["risk"], provider="explorer.deterministic"),
    )
    rows[1]["decision"] = deterministic_fake(rows[1]["question"], "abc", {"risk": "a"}, None)
    app.open({"log.jsonl": jsonl(*rows)}, "drift", view="replay")
    app.press("Replay with moved seeds")
    assert app.text().index("1 of 2 decisions could not be re-executed.") < app.text().index("100.0%")
    assert app.column("Replayed") == ["(not replayed)", rows[1]["decision"]]
    assert app.marks()["verdict"] == "input held fixed"
    app.press("How fragile")
    app.press("Run the sweep")
    assert app.marks() == {"risk": "not re-executed", "verdict": "input held fixed"}


def test_a_result_reopens_from_its_link_with_its_fields_until_it_is_deleted(app):
    app.visit("drift", case="demo-loan", view="sweep")
    app.widget("Seeds", "number_input").set_value(7)
    app.press("Run the sweep")
    link, marked = app.parameters, app.marks()
    app.visit("drift", case="demo-loan", result=link["result"])
    assert (app.widget("Seeds", "number_input").value, app.marks()) == (7, marked)

    app.visit("audit", case="demo-loan", view="report")
    app.sees("1 result kept on the Drift page")
    app.visit("drift", case="demo-refunds", result=link["result"])
    app.sees("does not hold for these files")
    app.visit("drift", case="demo-loan")
    app.press("Open")
    assert app.marks() == marked
    app.press("Delete")
    assert not any(app.marks().values())
    app.visit("drift", **link)
    app.sees("It was deleted")


def test_a_report_includes_each_kind_of_kept_result(app, run, tmp_path):
    app.visit("drift", case="demo-rail")
    app.press("Replay with moved seeds")
    assert app.marks()["ask_fares_desk"] == "seed flip"
    app.press("What did it depend on?")
    app.press("Find what it depended on")
    view = app.view
    assert {rail["label"] for rail in app.drawing["rails"]} == {"caused, re-executed"}
    assert "a cause" in {view["legend"][mark]["word"] for mark in view["marks"] if mark is not None}
    app.press("How fragile")
    app.press("Run the sweep")
    run("report", DEMOS / "rail", "--review", "--no-replay", "-o", tmp_path / "r.html")
    for text in ("<h3>Replay of", "<h3>Sweep of", "ask_fares_desk depended on"):
        assert text in (tmp_path / "r.html").read_text()
    assert run("recheck", tmp_path / "r.html", DEMOS / "rail").status == 3


def test_a_typed_key_goes_to_its_own_server_and_into_no_file(app, home, server):
    messages = conversations.refund_run()
    server.script = [as_recorded(messages)]
    app.open({"run.json": {"messages": messages, "model": "shop-1"}}, "drift")
    app.type("Key", "s3cret")
    app.type("Endpoint", server.url)
    app.press("Draft them from the calls seen")
    app.sees(f"go to shop-1 at {server.url}: 3 calls")
    assert (server.requests, app.widget("Key", "text_input").value) == ([], "")
    app.press("Replay with moved seeds")
    app.sees("100.0%agreement")
    assert {sent.headers["Authorization"] for sent in server.requests} == {"Bearer s3cret"}
    assert not any(b"s3cret" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    with model_server(reply("OK")) as other:
        app.type("Endpoint", other.url)
        app.press("Test the connection")
        app.sees("answers. Nothing from the file was sent")
        assert "Authorization" not in other.requests[0].headers


def test_an_endpoint_and_its_key_belong_to_the_case_that_they_were_typed_for(app, server):
    messages = conversations.refund_run()
    server.script = [as_recorded(messages)]
    app.open({"run.json": {"messages": messages, "model": "shop-1", "tools": conversations.TOOLS}}, "drift")
    typed_for = app.parameters["case"]
    app.type("Endpoint", server.url)
    app.type("Key", "s3cret")

    def switch_to(case):
        app.app.query_params.clear()
        app.app.query_params["case"] = case
        app.go("Drift")

    switch_to("demo-loan")
    assert app.widget("Endpoint", "text_input").value == ""
    app.sees("on this machine")
    app.press("Replay with the stored seeds")
    app.sees("100.0%agreement")
    assert server.requests == []
    app.type("Endpoint", server.url)
    app.sees(f"go to {app.widget('Model', 'text_input').value} at {server.url}")
    app.press("Test the connection")
    assert "Authorization" not in server.requests.pop().headers

    switch_to(typed_for)
    app.press("Replay with the stored seeds")
    assert {sent.headers["Authorization"] for sent in server.requests} == {"Bearer s3cret"}
    app.visit("drift", **app.parameters)
    assert app.widget("Endpoint", "text_input").value == server.url


def test_an_endpoint_typed_for_a_missing_provider_never_takes_a_registered_ones_place(app, server):
    rows = sampled("a", graph_id="lost"), sampled("a", graph_id="known", provider="explorer.sampled")
    app.open({"log.jsonl": jsonl(*rows)}, "drift", view="sweep", graph="lost")
    app.type("Endpoint", server.url)
    app.sees(f"1 record go to judge at {server.url}")
    app.app.query_params["graph"] = "known"
    app.go("Drift")
    app.sees("go to explorer.sampled on this machine")


def test_the_audit_pages_report_asks_an_endpoint_only_when_told_to(app, monkeypatch, server):
    server.script = [reply('{"answer": "a"}')]
    monkeypatch.setattr(visit, "providers", lambda: {"judge": Endpoint("m", server.url)})
    app.open({"log.jsonl": jsonl(sampled("a"))}, "audit", view="report")
    app.sees(f"go to m at {server.url}")
    app.press("Make the report")
    assert server.requests == []
    app.widget("Include a replay", "toggle").set_value(True)
    app.press("Make the report")
    assert len(server.requests) == 1


def test_the_page_stops_early_unless_told_not_to(app):
    app.visit("drift", case="demo-rail")
    app.press("Replay with moved seeds")
    app.press("What did it depend on?")
    app.press("Find what it depended on")
    app.sees("Up to 20 seeds")
    app.sees("anytime-valid intervals")
    app.widget("Stop once settled", "toggle").set_value(False)
    app.press("Find what it depended on")
    app.sees(" 20 seeds, 100 provider calls. ")
