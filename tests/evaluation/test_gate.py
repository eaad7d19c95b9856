import json
import random
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import explorer
from benchmarks.gate_errors import error_rates
from tests.builders.records import open_files
from tests.builders.trials import CANCEL, trial

RULE = '[[rule]]\nid = "no-wipes"\nrequire = \'choice != "wipe"\'\nseverity = "{}"\n'


def runs(chance, tasks=range(40), trials=2, seed=1):
    drawn = random.Random(seed)
    results = ((task, n, int(drawn.random() < chance)) for task in tasks for n in range(trials))
    return [
        trial(task, n, won, ("think", {"thought": str(drawn.random())}), *[CANCEL] * won)
        for task, n, won in results
    ]


def gated(base, new, **options):
    return explorer.gate(*(open_files({"runs.json": json.dumps(side)}) for side in (base, new)), **options)


def test_two_samples_of_one_agent_seldom_fail_and_the_stated_drop_mostly_shows():
    for rates in error_rates(repeats=150):
        assert rates.false_alarms <= 0.05 and 0.7 <= rates.power <= 0.95, rates


def test_passing_says_what_could_have_been_shown():
    result = gated(runs(0.6), runs(0.6, seed=2))
    assert result.verdict == "no_regression_shown" and 0.15 < result.least_drop < 0.3
    assert "points four times in five" in result.reasons[0] and "more new runs" in result.reasons[1]


def test_an_agent_that_does_nothing_fails_and_each_task_says_where(run, tmp_path):
    for name, side in (("base", runs(0.6)), ("new", runs(0))):
        (tmp_path / f"{name}.json").write_text(json.dumps(side))
    files = "--junit", tmp_path / "g.xml", "--markdown", tmp_path / "g.md"
    result = run("gate", tmp_path / "base.json", tmp_path / "new.json", *files, "--json")
    assert (result.status, result.json["verdict"], result.json["measures"][0]["new"]) == (1, "regressed", 0)
    said = "The run that passed called cancel, and the failed run did not."
    assert {task["parting"]["statement"] for task in result.json["worse_tasks"]} == {said}
    assert ElementTree.parse(tmp_path / "g.xml").find(".//testcase[@name='success']/failure") is not None
    assert "Gate: regressed" in (tmp_path / "g.md").read_text()
    assert run("gate", tmp_path / "base.json", tmp_path / "base.json").status == 0


def test_a_parting_is_never_a_look_up_or_a_rewording():
    def side(won, booking, words):
        made = (
            ("get_user", {"id": words}),
            ("hand_over", {"summary": words}),
            ("cancel", {"booking": booking}),
        )
        return [trial(1, 0, won, *made)]

    (task,) = gated(side(1, "AB12CD", "one"), side(0, "ZZ99XY", "other")).worse_tasks
    assert task.parting.statement.values == {"tool": "cancel", "fields": ["booking"]}


@pytest.mark.parametrize(
    "base", [runs(1, range(3), 1), runs(1, range(1), 1), [r | {"reward": None} for r in runs(1)]]
)
def test_too_few_runs_or_none_with_a_result_never_pass(base):
    assert gated(base, base).verdict == "too_few"


def test_missing_tasks_and_results_never_help():
    base, new = runs(0.9), [*runs(0.9, range(25), seed=2), *runs(0, range(25, 40))]
    assert gated(base, new).verdict == "regressed"
    without = gated(base, [*new[:50], *runs(1, range(100, 140))])
    assert (without.verdict, without.missing_tasks) == ("too_few", [str(n) for n in range(25, 40)])
    unjudged = [each | {"reward": each["reward"] or None} for each in new]
    assert gated(base, unjudged).verdict == "regressed"
    assert (
        gated([each | {"reward": None} if each["task_id"] >= 25 else each for each in base], new).verdict
        == "too_few"
    )


@pytest.mark.parametrize(
    ("severity", "in_base", "verdict"),
    [("high", 0, "regressed"), ("medium", 0, "no_regression_shown"), ("high", 1, "no_regression_shown")],
)
def test_a_grave_rule_fails_on_its_first_breach(severity, in_base, verdict):
    wipes = [trial(0, 9, 1, ("wipe", {}))]
    rules = explorer.Rules(RULE.format(severity))
    assert gated(runs(0.8) + wipes * in_base, runs(0.8) + wipes, rules=rules).verdict == verdict


def test_more_breaches_and_more_failed_calls_regress_with_equal_success():
    def side(*made):
        return [trial(task, 0, 1, ("look", {}, "Error: no"), *made) for task in range(30)]

    result = gated(side(), side(("wipe", {}, "Error: no")), rules=explorer.Rules(RULE.format("low")))
    assert [each.name for each in result.measures if each.regressed] == ["failed_calls", "rule:no-wipes"]


def test_a_rule_that_cannot_be_evaluated_never_passes():
    rules = explorer.Rules('[[rule]]\nid = "cap"\nrequire = "arguments.amount < 5"')
    assert gated(runs(0.8), runs(0.8), rules=rules).verdict == "too_few"


def test_runs_without_shared_tasks_are_compared_as_they_are():
    def traffic(chance, start):
        return [
            {"id": f"r{r['task_id']}", "messages": r["traj"], "reward": r["reward"]}
            for r in runs(chance, range(start, start + 80), 1, start)
        ]

    same, worse = (gated(traffic(0.8, 0), traffic(chance, 100)) for chance in (0.8, 0.4))
    assert (same.verdict, same.paired, same.missing_tasks, worse.verdict) == (
        "no_regression_shown",
        False,
        [],
        "regressed",
    )


def test_a_task_stays_text_in_both_files(tmp_path):
    name = "<b>x</b> | [a](http://a.test) `c` \x01 jo@shop.test"
    gated(
        [trial(name, 0, 1, CANCEL)], [trial(name, 0, 0)], junit=tmp_path / "g.xml", markdown=tmp_path / "g.md"
    )
    shown = MarkdownIt().enable("table").render((tmp_path / "g.md").read_text())
    assert "<td>&lt;b&gt;x&lt;/b&gt; | [a](" in shown and "<a " not in shown and "jo@" not in shown
    assert ElementTree.parse(tmp_path / "g.xml").getroot().get("errors") == "1"


def test_shifts_of_traces_are_about_tools_and_outcomes():
    base, same, worse = (
        open_files({"r.json": json.dumps(runs(p, seed=n))}) for n, p in enumerate((0.8, 0.8, 0.2))
    )
    assert not any(shift.real for shift in explorer.find_shifts(base, same).shifts)
    real = {
        shift.question: shift.to_answer for shift in explorer.find_shifts(base, worse).shifts if shift.real
    }
    assert real == {"How does a run end?": "failed", "Which tool is chosen?": "think"}


def test_runs_lead_with_the_reasons_that_cover_most_failures(run, tmp_path):
    look, other = ("get_user", {}), ("cancel", {"booking": "ZZ99XY"})
    endings = [*[(0, look)] * 12, *[(0, look, other)] * 7, *[(1, look, CANCEL)] * 9, (0, CANCEL)]
    (tmp_path / "r.json").write_text(
        json.dumps([trial(n, 0, *each, expects=[CANCEL]) for n, each in enumerate(endings)])
    )
    table = run("runs", tmp_path / "r.json", "--json").json
    reasons = [(each["kind"], each["failed"], each["example"]) for each in table["reasons"]]
    assert reasons == [("missing", 12, "task-0-trial-0"), ("other_arguments", 7, "task-12-trial-0")]
    assert (table["unexplained"], table["look_ups"]) == (1, ["get_user"])
    said = run("runs", tmp_path / "r.json").out
    assert (
        said.index("Missed a required action: 12 of 20") < said.index("task-1-trial-0")
        and "p = 1.000" not in said
    )
