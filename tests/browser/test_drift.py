from tests.builders import DIAMOND, jsonl, write_files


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
