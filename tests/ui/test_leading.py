"""Pages lead with what matters, and do not mislead."""

import json

from explorer.analysis.time_travel import moment_typed
from explorer.search.terms import Searchable
from explorer.statements import stated
from explorer.ui.widgets.advice import for_a_page
from tests.builders.conversations import refund_run
from tests.builders.records import case_of, record
from tests.builders.trials import trial


def test_open_begins_with_the_findings(app):
    app.visit()
    app.upload({"run.json": json.dumps({"id": "run", "messages": refund_run()})})
    text = app.text()
    assert (
        text.index("pay_5520817") < text.index("Recognised as")
        and "snapshots" not in text.split("Recognised")[0]
    )


def test_a_run_is_named_by_its_trial_and_the_chosen_score(app):
    runs = [trial(1, n, 1, ("look", {}), judged=n) for n in range(2)]
    app.open({"runs.json": json.dumps(runs)}, "explore", success="judged")
    assert app.all("button")[0].label.startswith("✕ failed · task 1 · trial 0")
    app.click_node("look")
    assert "unprotected" not in app.text().lower()


def test_a_day_in_a_link_means_what_it_does_when_typed(app):
    app.visit("timeline", case="demo-refunds", at="2026-03-03")
    assert any(box.value == "2026-03-03 23:59:59" for box in app.all("text_input"))


def test_a_day_without_a_year_and_a_number_with_its_sign_are_understood():
    assert moment_typed(case_of(record("a")), "3 March").date().isoformat() == "2026-03-03"
    assert list(Searchable(["order-1061", "order-1062"]).matching("#1061")) == [True, False]


def test_advice_on_a_page_names_no_flag():
    advice = (
        stated("drift_no_provider", name="m", target="module:function"),
        *map(stated, ("call_names_no_model", "call_tools_lost")),
        stated("provider_timed_out", seconds=3),
    )
    assert all("--" in words and "--" not in for_a_page(words) for words in advice)


def test_a_picture_is_called_a_picture(run, tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(40))
    assert "it is a picture" in run("summary", tmp_path / "a.png").err


def test_each_delegation_shows_its_own_agents_conversation(app, corpus):
    folder = corpus / "agent-logs/claude-code/three_subagents"
    app.open(
        {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.json*")}, "explore"
    )
    cards = [node["card"] for node in app.drawing["nodes"] if node["card"]["name"].startswith("to ")]
    assert len({card["body"] for card in cards}) == 3
    for card in cards:
        app.click_node(card["body"])
        first = json.loads(app._component("explorer_conversation").json)["messages"][0]["text"]["before"]
        assert " ".join(first.split()).startswith(card["body"].rstrip("…"))
