"""Registering providers, an endpoint against a local mock server, and a real local model."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from explorer import Endpoint, LocalModel, replay, run_and_record
from explorer.errors import ProviderError
from explorer.providers.registry import registered_providers
from tests.builders.records import case_of, record, sampled, write_files
from tests.builders.servers import reply
from tests.providers.llama_cpp import SMALL_MODEL


def test_an_endpoint_gets_the_seed_the_answer_set_and_the_key(server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "s3cret")
    server.script = [(429, "{}", 0), reply('{"answer": "b"}')]
    endpoint = Endpoint("m", server.url, api_key_env="TEST_KEY")
    made = run_and_record(
        node_id="n",
        question="Which {answers}?",
        answer_set=["a", "b"],
        provider=endpoint,
        provider_name="e",
        seed=7,
        state={},
        inputs={"x": 1},
        consumed_fields=["x"],
    )
    headers, body, _ = server.requests[-1]
    assert (made.decision, made.provider_fingerprint["model"], body["seed"]) == ("b", "m", 7)
    assert body["response_format"]["json_schema"]["schema"]["properties"]["answer"]["enum"] == ["a", "b"]
    assert body["messages"][0]["content"].startswith("x: 1\n\nWhich {answers}?")
    assert headers["Authorization"] == "Bearer s3cret"
    assert "s3cret" not in made.as_line()


def test_no_key_is_sent_unless_one_is_configured(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-service")
    server.script = [reply("B.")]
    assert Endpoint("m", server.url, structured=False)("q", ["a", "b"], {}, None) == "b"
    assert "Authorization" not in server.requests[0][0]


@pytest.mark.parametrize(
    ("fault", "requests", "said"),
    [
        ((500, "{}", 0), 2, "500"),
        ((401, '{"error": "bad key s3cret"}', 0), 1, "(the key)"),
        ((307, "", 0), 1, "307"),
        ((200, "<html>", 0), 1, "holds no answer"),
        ((200, '{"choices": []}', 0), 1, "holds no answer"),
        (reply("probably a or b"), 1, "not in the answer set"),
        (reply("a", delay=3), 2, "timed out"),
    ],
)
def test_a_fault_marks_the_node_after_bounded_retries(server, monkeypatch, fault, requests, said):
    monkeypatch.setenv("TEST_KEY", "s3cret")
    server.script = [fault]
    endpoint = Endpoint("m", server.url, api_key_env="TEST_KEY", retries=1, request_timeout=1)
    failed, after = replay(
        case_of(sampled("x"), record("y", provider="ok")), providers={"judge": endpoint, "ok": lambda *_: "a"}
    ).nodes
    assert (failed.category, after.category, len(server.requests)) == ("error", "no_change", requests)
    assert said in failed.note
    assert "s3cret" not in failed.note


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (reply('{"ans', finish="length"), "cut off at the token limit"),
        (reply("a", finish="content_filter"), "content filter"),
        (reply(refusal="I cannot help with that."), "refused (refusal: I cannot help"),
    ],
)
def test_a_reply_that_is_no_answer_is_named_and_is_no_drift(server, answer, said):
    server.script = [answer]
    (failed,) = replay(case_of(sampled("x")), providers={"judge": Endpoint("m", server.url)}).nodes
    assert (failed.category, failed.decision_agreed) == ("error", None)
    assert said in failed.note and "answer set" not in failed.note


def test_what_a_reasoning_model_refuses_is_learnt_once(server):
    def reasoning(request):
        for name, code in (("max_tokens", "unsupported_parameter"), ("temperature", "unsupported_value")):
            if name in request:
                return (
                    400,
                    {"error": {"message": f"'{name}' is not supported.", "param": name, "code": code}},
                    0,
                )
        return reply("a", system_fingerprint="fp_1")

    server.script, endpoint = [reasoning], Endpoint("o", server.url)
    assert [endpoint("q", ["a"], {}, None) for _ in range(2)] == ["a", "a"]
    assert (len(server.requests), server.requests[-1].body["max_completion_tokens"]) == (4, 256)
    assert endpoint.fingerprint["refused"] == ["max_tokens", "temperature"]
    assert endpoint.fingerprint["system_fingerprint"] == "fp_1"


def test_only_what_the_settings_name_is_sent_and_azure_keeps_its_version(server, monkeypatch):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Team: private")
    monkeypatch.setenv("TEST_KEY", "s3cret")
    server.script = [reply("a")]
    address = server.url.replace("/v1", "/openai/deployments/d?api-version=2024-10-21")
    Endpoint("m", address, api_key_env="TEST_KEY", headers={"X-Named": "1"})("q", ["a"], {}, None)
    headers, _, path = server.requests[0]
    assert path == "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    assert (headers["api-key"], headers["X-Named"], "private" in str(headers)) == ("s3cret", "1", False)


def test_a_long_retry_after_is_not_waited_for(server):
    server.script, server.headers = [(429, "{}", 0)], {"Retry-After": "3600"}
    with pytest.raises(ProviderError, match="Retry-After of 3600 s"):
        Endpoint("m", server.url)("q", ["a"], {}, None)
    assert len(server.requests) == 1


def test_concurrency_is_bounded(server):
    server.script = [reply("a", delay=0.2)]
    endpoint = Endpoint("m", server.url, concurrency=2)
    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(lambda seed: endpoint("q", ["a"], {}, seed), range(6))) == {"a"}
    assert server.busiest == 2


def test_providers_come_from_entry_points_the_config_file_and_flags(home, tmp_path, monkeypatch):
    files = {
        "plugged.py": "ask = lambda *_: 'c'",
        "plugged-1.dist-info/METADATA": "Name: plugged\nVersion: 1",
        "plugged-1.dist-info/entry_points.txt": "[decision_explorer.providers]\nplug=plugged:ask\nbroken=n:f",
    }
    monkeypatch.syspath_prepend(write_files(tmp_path, files))
    config = '[providers.mine]\nkind = "function"\nfunction = "plugged:ask"\n'
    config += '[providers.lm]\nkind = "local-model"\nmodel = "x/y"\ntemperature = 0'
    write_files(home, {"config.toml": config.encode("utf-8-sig")})
    providers = registered_providers(["web=endpoint:llama3:8b@http://127.0.0.1:1/v1"])
    assert providers["plug"]("q", ["c"], {}, None) == providers["mine"]("q", ["c"], {}, None) == "c"
    assert (providers["lm"], providers["web"].model) == (LocalModel("x/y", temperature=0), "llama3:8b")
    assert replay(case_of(record("a", provider="broken")), providers=providers).categories == {"error": 1}


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("[providers.x", "not valid TOML"),
        ("format_version = 2", "Upgrade"),
        ("[provider.x]", "not understood"),
        ("[providers.x]\nmodel = 'm'", "needs a `kind`"),
        ("[providers.x]\nkind = 'endpoint'\nmodel = 'm'", "base_url"),
        ("[providers.x]\nkind = 'endpoint'\napi_key = 'k'", "api_key is not a setting"),
        ("[providers.x]\nkind = 'local-model'\nmodel = 3", "Expected `str`"),
    ],
)
def test_a_bad_config_file_is_named_with_its_fault(tmp_path, config, said):
    with pytest.raises(ProviderError, match=rf"bad\.toml.*{said}"):
        registered_providers(config=str(write_files(tmp_path, {"bad.toml": config}) / "bad.toml"))


def test_a_local_model_scores_as_if_each_answer_ran_alone_and_runs_a_prompt_once():
    import torch

    model = LocalModel(SMALL_MODEL)
    scorer, answers = model.prepare(), ("Paris", "Paris, Texas", "the old town of Bratislava")
    lead, options = scorer.tokens("Name a city.", answers)
    for score, tokens in zip(scorer.scores("Name a city.", answers), options, strict=True):
        with torch.inference_mode():
            rows = scorer.model(torch.tensor([lead + tokens])).logits[0, len(lead) - 1 : -1].log_softmax(-1)
        assert score == pytest.approx(
            sum(float(row[token]) for row, token in zip(rows, tokens, strict=True)), abs=1e-2
        )

    model.forget()
    warm = LocalModel(SMALL_MODEL, temperature=5)
    drawn = [warm("Pick one.", ["Red", "Blue"], {}, seed) for seed in (*range(30), *range(30))]
    assert (set(drawn), drawn[:30], scorer.scores.cache_info().misses) == ({"Red", "Blue"}, drawn[30:], 1)
    assert model("What is the capital of France?", ["Madrid", "Paris", "Rome"], {}, None) == "Paris"


def test_the_study_with_a_real_model_reproduces_its_stored_seeds(run):
    result = run("study", "--graphs", 2, "--provider", f"small=local-model:{SMALL_MODEL}", "--json").json[
        "results"
    ][1]
    assert (result["provider"], result["decisions"], result["stored_seed_agreement"]) == ("small", 10, 1)


def test_a_model_that_cannot_be_loaded_is_an_error_on_its_nodes(tmp_path):
    report = replay(case_of(record("a")), providers={"judge": LocalModel(str(tmp_path))})
    assert "cannot be loaded" in report.nodes[0].note
