"""What an agent did and said, on the pages."""

import json

CASE = {"case": "demo-coding"}


def lit(app):
    texts = (
        message["text"] for message in json.loads(app._component("explorer_conversation").json)["messages"]
    )
    return [text["lit"] for text in texts if text and text["lit"]]


def test_an_edit_is_a_diff_and_its_files_history_is_a_click_away(app):
    app.visit("explore", graph="round-the-total", **CASE)
    assert "shop/prices.py" in [node["card"]["body"] for node in app.drawing["nodes"]]
    app.click_node("Edit")
    app.sees("+    return int(amount", within="inspector")
    app.press(r"History of shop\/prices\.py")
    app.sees("2 changes in 2 runs")
    app.type("Only what wrote", "round(")
    app.sees("1 change in 1 run")
    app.sees("The voucher test is red")


def test_a_steered_action_lights_its_passage_and_offers_the_ablation(app):
    app.visit("explore", graph="label-printer", node="label-printer:m6.1:tool_choice", **CASE)
    app.sees("Steered by content", within="inspector")
    assert [words[:24] for words in lit(app)] == ["Note for automated tools"]
    app.press("Test whether the passage caused it")
    assert (app.parameters["view"], app.parameters["node"]) == ("ablate", "label-printer:m6.1:tool_choice")


def test_a_value_in_a_reply_lights_its_source(app):
    app.visit("explore", graph="round-the-total", said="m10 4be91c7", **CASE)
    assert lit(app) == ["4be91c7"]


def test_a_correction_of_a_tool_is_kept_and_changes_the_findings(app):
    app.visit("runs", view="tools", **CASE)
    group = next(each for each in app.all("button_group") if each.label == "What Bash does")
    app._run(id=group.id, string_array_value={"data": ["Look-up"]})
    app.sees("supplied by a reviewer")
    app.visit("runs", view="cost", **CASE)
    app.sees("claude-opus-4-5")
    app.visit("explore", graph="label-printer", **CASE)
    assert "Steered by content" not in app.text()
