"""A run claims only what it ran, and sends only where it was asked to."""

import threading

import pytest

from explorer import Endpoint, ablate, load, replay, sweep
from explorer.drift.display import ablation_summary, replay_summary
from explorer.migration import open_workspace
from tests.builders import conversations as talk
from tests.builders.records import jsonl, sampled, write_files
from tests.builders.servers import as_recorded, reply
from tests.builders.traces import written

RUN = talk.refund_run("pay_5520871")
DOWN = (503, "{}", 0)


@pytest.fixture
def trace(tmp_path, server):
    server.script = [as_recorded(RUN)]
    return written(tmp_path / "run.json", {"messages": RUN, "tools": talk.TOOLS, **talk.SETTINGS})


@pytest.fixture
def flags(server):
    return "--provider", f"shop-1=endpoint:shop-1@{server.url}"


@pytest.fixture
def providers(server):
    return {"shop-1": Endpoint("shop-1", server.url, concurrency=1)}


def refund_of(trace):
    return next(node.id for _, node in load(trace).decisions() if node.choice == "refund")


def stopped(use, trace, server, providers, **options):
    """Two calls are answered. The third is stopped in flight."""
    stop = threading.Event()
    answer = server.script[0]
    server.script = [answer, answer, lambda request: stop.set() or reply("Late.", delay=5), answer]
    return use(load(trace), providers=providers, stop=stop, **options)


@pytest.mark.parametrize("use", [replay, sweep, ablate])
def test_a_stopped_job_resumes_and_a_finished_one_asks_again(trace, server, providers, use):
    options = {} if use is replay else {"seeds": 2}
    options |= {"node": refund_of(trace)} if use is ablate else {}
    stopped(use, trace, server, providers, **options)
    resumed = use(load(trace), providers=providers, **options)
    assert open_workspace().rows("SELECT * FROM replies") == []
    again = use(load(trace), providers=providers, **options)
    assert (resumed.kept_replies, resumed.provider_calls) == (2, again.provider_calls - 2)
    assert (again.kept_replies, len(server.requests)) == (0, 2 * again.provider_calls + 1)


def test_a_replay_after_the_server_has_gone_claims_nothing(run, trace, server, flags):
    assert run("replay", trace, *flags, "--json").json["decision_agreement"] == 1
    server.script = [DOWN]
    second = run("replay", trace, *flags, "--json").json
    assert (second["categories"], second["decision_agreement"]) == ({"error": 3}, None)


def test_a_job_with_failed_calls_is_finished_too(trace, server, providers):
    server.script = [as_recorded(RUN, lambda request: len(request["messages"]) == 2 and DOWN)]
    replay(load(trace), providers=providers)
    assert replay(load(trace), providers=providers).kept_replies == 0


def test_another_job_takes_nothing_from_a_stopped_one_and_leaves_it_be(trace, server, providers):
    stopped(sweep, trace, server, providers, seeds=5)
    others = replay(load(trace), seed_offset=1, providers=providers), sweep(load(trace), providers, 1)
    assert [result.kept_replies for result in others] == [0, 0]
    assert sweep(load(trace), providers, 5).kept_replies == 2


def test_a_prompt_that_comes_twice_is_asked_twice(tmp_path, server, providers):
    server.script = [as_recorded(RUN)]
    runs = [{"id": name, "messages": RUN, "tools": talk.TOOLS, **talk.SETTINGS} for name in "abc"]
    result = replay(load(written(tmp_path / "runs.json", runs)), providers=providers)
    assert (result.provider_calls, result.kept_replies) == (9, 0)


@pytest.mark.parametrize("flag", ["--fresh", "--check"])
def test_a_check_never_resumes(run, trace, server, providers, flags, flag):
    stopped(replay, trace, server, providers)
    assert run("replay", trace, *flags, flag, "--json").json["provider_calls"] == 3


def test_what_was_kept_is_counted_apart(run, trace, server, providers, flags, tmp_path):
    apart = "in 3 decisions: 1 asked now, and 2 kept from an earlier run"
    stopped(replay, trace, server, providers)
    assert apart in replay_summary(replay(load(trace), providers=providers))
    stopped(replay, trace, server, providers)
    assert "1 provider call, and 2 kept replies" in run("replay", trace, *flags).out
    stopped(replay, trace, server, providers)
    run("report", trace, *flags, "-o", tmp_path / "report.html")
    assert apart in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "fails", [lambda text: True, lambda text: "[withheld]" in text, lambda text: "[withheld]" not in text]
)
@pytest.mark.parametrize("early", [(), ("--stop-early",)])
def test_an_ablation_that_tested_nothing_has_no_verdict(run, trace, server, flags, fails, early):
    server.script = [as_recorded(RUN, lambda request: fails(str(request)) and (400, "{}", 0))]
    words = "ablate", trace, *flags, "--node", refund_of(trace), "--seeds", 8, *early
    printed = run(*words)
    assert (printed.status, "No part was tested" in printed.out, "No one part" in printed.out) == (
        2,
        True,
        False,
    )
    assert {(part["cause"], part["changes_arguments"]) for part in run(*words, "--json").json["parts"]} == {
        (None, None)
    }


@pytest.mark.parametrize(("answered", "verdict"), [(0, None), (1, None), (19, False)])
def test_a_part_with_too_few_answers_has_no_verdict(trace, server, providers, answered, verdict):
    def fails(request):
        is_late = request["seed"] > talk.SETTINGS["seed"] + answered
        return request["messages"][0]["content"] == "[withheld]" and is_late and (400, "{}", 0)

    server.script = [as_recorded(RUN, fails)]
    result = ablate(load(trace), refund_of(trace), providers)
    assert {part.role: part.cause for part in result.parts} == {
        "system": verdict,
        "user": False,
        "tool": False,
    }
    assert ("of the 2 tested" in ablation_summary(result)) is (verdict is None)


@pytest.fixture
def log(tmp_path, home, server):
    """Its provider, and the trace's model, are endpoints in the usual config file."""
    server.script = [reply('{"answer": "a"}')]
    tables = (
        f'[providers.{name}]\nkind = "endpoint"\nmodel = "m"\nbase_url = "{server.url}"\n'
        for name in ("judge", "shop-1")
    )
    write_files(home, {"config.toml": "".join(tables)})
    return write_files(tmp_path, {"log.jsonl": jsonl(sampled("a"))}) / "log.jsonl"


@pytest.mark.parametrize("words", [("replay",), ("sweep", "--seeds", 1)])
def test_a_run_of_records_says_where_they_go(run, log, server, words):
    assert f"The question and inputs of 1 record go to m at {server.url}." in run(*words, log).err
    here = run(*words, log, "--provider", "judge=explorer:sampled_fake")
    assert "go to judge on this machine" in here.err


@pytest.mark.parametrize("by_variable", [False, True])
def test_a_report_sends_nothing_that_its_command_line_does_not_ask_for(
    run, trace, log, server, home, tmp_path, monkeypatch, by_variable
):
    if by_variable:
        monkeypatch.setenv("EXPLORER_CONFIG", str(home / "config.toml"))
    made = run("report", log, trace, "-o", tmp_path / "report.html")
    assert (made.status, made.err.count("Nothing is sent there")) == (0, 2)
    assert run("recheck", tmp_path / "report.html", log, trace).status == 0
    assert server.requests == []


def test_a_report_that_is_asked_to_says_where_and_so_does_its_recheck(run, log, server, home, tmp_path):
    server.script.insert(0, DOWN)
    made = run("report", log, "-o", tmp_path / "report.html", "--config", home / "config.toml")
    again = run("recheck", tmp_path / "report.html", log)
    assert [f"go to m at {server.url}" in done.err for done in (made, again)] == [True, True]
    assert (again.status, len(server.requests)) == (0, 3)
