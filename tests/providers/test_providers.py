"""Registering providers, an endpoint against a local mock server, and a real local model."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from explorer import Endpoint, LocalModel, run_and_record
from explorer.drift.case_replay import replay_case
from explorer.errors import ProviderError
from explorer.providers.registry import registered_providers
from tests.builders.records import case_of, record, sampled, write_files

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Mock(BaseHTTPRequestHandler):
    """Plays the server's `script` of (status, body, delay), and repeats its last entry."""

    def do_POST(self):
        server = self.server
        with server.lock:
            server.requests.append(
                (self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            status, body, delay = server.script.pop(0) if len(server.script) > 1 else server.script[0]
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
        time.sleep(delay)
        with server.lock:
            server.busy -= 1
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Retry-After-Ms": "1",
            "Location": "/elsewhere",
        }.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def reply(text, delay=0):
    return 200, json.dumps({"choices": [{"message": {"role": "assistant", "content": text}}]}), delay


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as mock:
        mock.lock, mock.requests, mock.busy, mock.busiest = threading.Lock(), [], 0, 0
        mock.url, mock.handle_error = f"http://127.0.0.1:{mock.server_port}/v1", lambda *_: None
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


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
    headers, body = server.requests[-1]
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
    failed, after = replay_case(
        case_of(sampled("x"), record("y", provider="ok")), {"judge": endpoint, "ok": lambda *_: "a"}
    ).nodes
    assert (failed.category, after.category, len(server.requests)) == ("error", "no_change", requests)
    assert said in failed.note
    assert "s3cret" not in failed.note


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
    assert replay_case(case_of(record("a", provider="broken")), providers).categories == {"error": 1}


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
    report = replay_case(case_of(record("a")), {"judge": LocalModel(str(tmp_path))})
    assert "cannot be loaded" in report.nodes[0].note
