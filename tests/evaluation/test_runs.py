"""Runs, their expected calls, and what goes with failure."""

import io
import json
from random import Random

import pandas as pd
import pytest
from scipy.stats import fisher_exact

from explorer import ExplorerError, Rules, decisions_frame, list_runs, load, runs_frame
from explorer.evaluation.associations import Judged, Trait, associations_in
from explorer.export.exports import EXPORTS
from tests.builders.exports import as_jsonl
from tests.builders.records import open_files
from tests.builders.trials import CANCEL, TWO_BOOKINGS, trial


def opened(*runs):
    return open_files({"runs.json": json.dumps(runs)})


def kinds(run):
    return [[each.tool for each in listed] for listed in (run.missing, run.other_arguments, run.extra)]


def test_equal_calls_pair_first_and_a_failed_one_was_not_made():
    other = ("cancel", {"booking": "QQ", "legs": [1.0, 2]})
    made = [
        ("cancel", {"legs": [1, 3], "booking": "QQ"}),
        CANCEL,
        ("pay", {}, "Error: no card"),
        ("look", {}),
    ]
    case = opened(trial(1, 0, 0, *made, expects=[CANCEL, other, ("pay", {})]))
    (run,) = list_runs(case).runs
    assert (kinds(run), run.other_arguments[0].fields) == ([["pay"], ["cancel"], ["look"]], ["legs[1]"])
    assert kinds(list_runs(case, ["look", "pay"]).runs[0]) == [[], ["cancel"], []]
    assert list_runs(open_files({"e": as_jsonl(case)})).runs == [run]
    assert list_runs(opened(trial(1, 0, 0))).runs[0].missing is None


def test_pass_hat_k_gives_the_published_figures_for_tasks_like_the_benchmarks():
    """These are the only counts of successes in 50 tasks of 4 trials that give all four."""
    wins = [0] * 14 + [1] * 12 + [2] * 10 + [3] * 4 + [4] * 10
    runs = [trial(task, n, int(n < won)) for task, won in enumerate(wins) for n in range(4)]
    runs[0] |= {"traj": [], "info": {"error": "It crashed."}}
    table = list_runs(opened(*runs))
    assert [round(share, 3) for share in table.pass_hat_k] == [0.420, 0.273, 0.220, 0.200]
    assert table.statement == "200 runs of 50 tasks: 84 succeeded, 116 failed."


def test_success_is_recorded_or_named_and_never_guessed():
    case = opened(trial(1, 0, 0.5, judge={"ok": "Passed"}), trial(1, 1, None, judge={"ok": False}))
    assert [run.success for run in list_runs(case).runs] == [None, None]
    assert [run.success for run in list_runs(case, success="judge.ok").runs] == [True, False]
    with pytest.raises(ExplorerError, match=r"succeeded: judge\.ok"):
        list_runs(case, success="ok")


def test_the_samples(corpus):
    table = list_runs(load(corpus / "where/tau_airline_9runs.json"))
    assert [run.success for run in table.runs] == [False, True, False, False, True, True, True, True, True]
    assert "payment_methods[1].amount" in table.runs[0].other_arguments[0].fields
    airline, telecom = list_runs(load(corpus / "agent-logs/tau2")).runs
    assert (kinds(airline)[0], kinds(telecom)[0], airline.trial) == (["search_direct_flight"], [], 0)
    assert [(r.task, r.trial, r.success) for r in list_runs(load(corpus / "agent-logs/inspect")).runs] == [
        ("1", 1, True),
        ("0", 1, False),
        ("1", 1, None),
    ]


def simulated(seed, harm):
    """Hard tasks draw the tool `search`, which does no harm itself."""
    chance, runs = Random(seed).random, []
    for task in range(50):
        ease = chance()
        for _ in range(4):
            tools = [f"tool {n}" for n in range(15) if chance() < 0.4] + ["search"] * (chance() > ease)
            success = chance() < ease * (1 - harm * ("tool 3" in tools))
            runs.append(Judged(task, success, [Trait("tool", name) for name in tools]))
    return associations_in(runs)


def test_a_planted_habit_is_ranked_first():
    assert sum(simulated(seed, 0.7)[0].name == "tool 3" for seed in range(50)) >= 48


def test_with_none_planted_at_most_one_case_in_twenty_names_one():
    assert sum(any(each.significant for each in simulated(seed, 0)) for seed in range(300)) <= 15


def test_single_trials_are_compared_by_fishers_test():
    cells = {(True, True): 3, (True, False): 9, (False, True): 14, (False, False): 5}
    runs = [(has, won) for (has, won), number in cells.items() for _ in range(number)]
    (found,) = associations_in(
        [Judged(n, won, [Trait("tool", "x")] * has) for n, (has, won) in enumerate(runs)]
    )
    assert (found.p_value, found.within_tasks) == (
        pytest.approx(fisher_exact([[3, 9], [14, 5]]).pvalue),
        False,
    )


def test_repeated_trials_keep_their_released_p_values():
    released = {
        "tool 3": 0.0012112478984313232,
        "tool 13": 0.12419562634629211,
        "tool 7": 0.1390844872041735,
        "tool 12": 0.22704100161627933,
    }
    found = {association.name: association.p_value for association in simulated(0, 0.7)[:4]}
    assert found == pytest.approx(released, rel=1e-10, abs=0)


def test_a_broken_rule_is_a_trait():
    rules = Rules(
        '[[rule]]\nid = "own"\nwhen = "has(arguments.booking)"\nrequire = "arguments.booking == \'AB12CD\'"'
    )
    assert ("rule", "own", -1) in [
        (a.kind, a.name, a.difference) for a in list_runs(opened(*TWO_BOOKINGS), rules=rules).associations
    ]


def test_taking_it_away(run, tmp_path):
    (tmp_path / "runs.json").write_text(json.dumps(TWO_BOOKINGS))
    case = load(tmp_path / "runs.json")
    assert runs_frame(case)["success"].tolist() == [True, False, False, False]
    assert decisions_frame(case).iloc[3][["arguments", "success"]].tolist() == [{"booking": "ZZ99XY"}, False]
    for name, export in EXPORTS.items():
        if name.endswith(("csv", "parquet")):
            frame = (pd.read_csv if "csv" in name else pd.read_parquet)(
                io.BytesIO(b"".join(export.write(case)))
            )
            assert frame["success"].sum() == (1 if export.of_runs else 2) and "ZZ99XY" in frame.to_csv()
    run("report", tmp_path / "runs.json", "--ignore-tool", "look", "-o", tmp_path / "report")
    assert "pass^2 0.000" in (tmp_path / "report").read_text()
    assert run("recheck", tmp_path / "report", tmp_path / "runs.json").status == 0
    first = run("runs", tmp_path / "runs.json", "--json").json["runs"][0]
    assert (first["task"], first["trial"], first["extra"][0]["tool"]) == ("1", 0, "look")
