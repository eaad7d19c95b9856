"""A real small model is recorded, replayed and ablated: behind llama.cpp, and loaded locally."""

import pytest

from explorer import Endpoint, LocalModel, Rules, ablate, audit, load, replay, run_and_record
from explorer.errors import ProviderError
from explorer.providers.prompt_size import counted_tokens, fewest_tokens
from tests.builders.judges import RULES, bookings
from tests.builders.records import open_files
from tests.builders.traces import written
from tests.providers.llama_cpp import LLAMA_SERVER, NOTES, SMALL_MODEL, llama_server, recorded_run


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    if not LLAMA_SERVER:
        pytest.skip("llama-server is not installed: see `make llama`")
    with llama_server(SMALL_MODEL, tmp_path_factory.mktemp("llama")) as url:
        yield Endpoint("small", url, concurrency=1, request_timeout=300)


@pytest.fixture
def local():
    return LocalModel(SMALL_MODEL)


@pytest.mark.parametrize("how", ["served", "local"])
def test_the_recorded_seed_gives_the_recorded_call_and_each_part_can_be_withheld(request, tmp_path, how):
    providers = {"small": request.getfixturevalue(how)}
    run = recorded_run(providers["small"], 2)
    case = load(written(tmp_path / "run.json", run))
    asked = [node for _, node in case.decisions()][-1]
    assert asked.choice == run["messages"][-1]["tool_calls"][0]["function"]["name"]

    again = replay(case, providers=providers, node=asked.id)
    assert [(each.category, each.basis) for each in again.nodes] == [("no_change", "re-executed")]
    result = ablate(case, asked.id, providers, seeds=1)
    assert (result.provider_calls, result.not_run) == (4, [])
    assert {part.role: part.text for part in result.parts}["tool"] == NOTES[0]


def test_a_real_server_holds_a_record_to_its_answer_set(served):
    asked = {"question": "Is ice cold?", "answer_set": ["yes", "no"], "provider": served, "seed": 5}
    first, second = (run_and_record(node_id="n", provider_name="small", state={}, **asked) for _ in range(2))
    assert first.decision == second.decision in ("yes", "no")
    assert first.provider_fingerprint["system_fingerprint"]


def test_a_real_server_counts_no_fewer_tokens_than_we_expect_and_refuses_what_does_not_fit(served):
    def asked(times):
        return {"messages": [{"role": "user", "content": "The parcel was late. " * times}], "max_tokens": 1}

    assert counted_tokens(served.chat(asked(80))) >= fewest_tokens(asked(80)["messages"]) > 200
    with pytest.raises(ProviderError, match="context"):
        served.chat(asked(800))


def test_a_real_judge_answers_in_the_form_that_its_server_holds_it_to(served):
    case = open_files({"runs.json": bookings(3)})
    (counted,) = audit(case, Rules(RULES), judge=served).rules
    assert (counted.applied, counted.judge.model) == (3, "small") and counted.unchecked < 3
