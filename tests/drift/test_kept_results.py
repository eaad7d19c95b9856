"""What the release d2a7bd8 kept from its Drift page, and how results are stored today.

That release wrote `released/d2a7bd8/kept/`. `shown.json` has each result's link, and the marks on its graph.
"""

import json
import shutil
import sqlite3
from contextlib import closing

import msgspec
import pytest

from explorer import ablate, load, replay, sweep
from explorer.drift.results import Result
from explorer.errors import WorkspaceError
from explorer.export.drift_results import drift_result
from explorer.statements import as_fact, as_words, from_fact
from explorer.workspace.results import KeptResults
from tests.builders.records import case_of, record, sampled
from tests.builders.workspaces import Desk
from tests.conftest import DEMOS, ROOT
from tests.released.test_db52512 import as_far_as
from tests.ui.driver import Visitor

KEPT = ROOT / "tests" / "released" / "d2a7bd8" / "kept"
SHOWN = json.loads((KEPT / "shown.json").read_text())
SCOPES = {"replay of one graph": "run", "sweep of all graphs": "all"}
CARDS_TODAY = {"delegation": "to fares-desk"}


@pytest.fixture
def earlier(home):
    return shutil.copytree(KEPT / "workspace", home, dirs_exist_ok=True)


def in_earlier_store(home, query, *values):
    with closing(sqlite3.connect(home / "results.sqlite")) as database, database:
        return database.execute(query, values).fetchall()


def read(home, link):
    kept = KeptResults(Desk(home).review(link["case"]))
    return kept.read(next(about for about in kept.listed() if about.id == link["result"]))


@pytest.mark.parametrize("name", SHOWN)
def test_an_earlier_result_opens_whole_from_its_link(earlier, name):
    link = SHOWN[name]["link"]
    ((*_, text),) = in_earlier_store(earlier, "SELECT * FROM results WHERE id = ?", link["result"])
    then = json.loads(text)
    result = read(earlier, link)
    assert as_far_as(then, json.loads(msgspec.json.encode(result, enc_hook=as_words))) == then
    assert {row.kind for row in getattr(result, "nodes", ())} <= {
        "call" if "rail" in link["case"] else "record"
    }
    assert drift_result(name, result).rows

    app = Visitor()
    app.visit("drift", case=link["case"], result=link["result"])
    marks = {CARDS_TODAY.get(card, card): mark for card, mark in SHOWN[name]["marks"].items()}
    assert app.marks() == marks
    app.sees(" UTC: ")
    if name in SCOPES:
        assert app.widget("Ask again", "button_group").value == SCOPES[name]


def test_an_earlier_sweep_still_says_what_had_no_provider(earlier):
    rows = read(earlier, SHOWN["sweep with gaps"]["link"]).nodes
    assert [row.node for row in rows if row.note == "There is no provider to ask."] == ["risk"]


def test_a_damaged_earlier_result_says_so_and_spoils_no_other(earlier):
    damaged = SHOWN["what-if"]["link"]
    in_earlier_store(earlier, "UPDATE results SET result = '[' WHERE id = ?", damaged["result"])
    with pytest.raises(WorkspaceError, match="is damaged"):
        read(earlier, damaged)
    assert read(earlier, SHOWN["replay of one graph"]["link"]).categories["seed_flip"] == 1


def test_earlier_replies_stay_and_never_pass_for_a_new_run(earlier):
    with closing(sqlite3.connect(earlier / "replies.sqlite")) as database:
        replies = database.execute("SELECT * FROM replies").fetchall()
    case = load(DEMOS / "rail")
    link = SHOWN["ablation"]["link"]
    again = [
        replay(case, seed_offset=1, graph=link["graph"]),
        sweep(case, seeds=3, graph=link["graph"]),
        ablate(case, link["node"], seeds=2),
    ]
    assert [(result.provider_calls > 0, result.kept_replies) for result in again] == [(True, 0)] * 3
    assert Desk(earlier).workspace.value("SELECT count(*) FROM replies") == len(replies) > 0


def test_an_earlier_ablation_has_no_verdict_on_a_part_that_it_did_not_test(earlier):
    link = SHOWN["ablation"]["link"]
    change = "UPDATE results SET result = json_set(result, '$.control.runs', 0) WHERE id = ?"
    in_earlier_store(earlier, change, link["result"])
    assert {part.cause for part in read(earlier, link).parts} == {None}


def down(*call):
    raise ConnectionError("refused")


def test_a_result_is_stored_as_facts_and_comes_back_the_same():
    gaps = case_of(sampled("a", provider="absent"), record("b", evidence=["a"]), record("c", provider="down"))
    providers = {"judge": lambda *call: "b", "down": down}
    rail = load(DEMOS / "rail")
    results = [
        replay(gaps, providers=providers),
        sweep(gaps, providers, 2),
        replay(rail, seed_offset=1),
        sweep(rail, seeds=2),
        ablate(rail, replay(rail)[2].node, seeds=2),
    ]
    stored = json.dumps(msgspec.to_builtins(results, enc_hook=as_fact))
    assert msgspec.convert(json.loads(stored), list[Result], dec_hook=from_fact) == results
    for words in (
        "The provider raised",
        "could not be",
        "No provider",
        "the temperature",
        "of runs",
    ):
        assert words in msgspec.json.encode(results, enc_hook=as_words).decode()
        assert words not in stored
