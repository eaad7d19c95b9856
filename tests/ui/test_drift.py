from explorer.providers.functions import deterministic_fake
from tests.builders.records import DIAMOND, jsonl, record, sampled


def test_an_upload_without_its_provider_still_gets_answers(app):
    second = [row | {"decision": "c"} if row["node_id"] in ("risk", "verdict") else row for row in DIAMOND]
    app.visit()
    app.upload({"a.jsonl": jsonl(*DIAMOND)})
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
    assert list(app.all("dataframe")[-1].value["Replayed"]) == ["(not replayed)", rows[1]["decision"]]
    assert app.marks()["verdict"] == "input held fixed"
    app.press("How fragile")
    app.press("Run the sweep")
    assert app.marks() == {"risk": "not re-executed", "verdict": "input held fixed"}
