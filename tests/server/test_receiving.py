"""OTLP over HTTP, from the real SDK's exporters to a real server."""

import gzip
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor

import explorer
from explorer.limits import LIMITS
from explorer.server.receiving.spool import Spool
from tests.builders.exporting import agent_run, call, request_of, tracer_for
from tests.server.process import serving

TOKEN = "a-token-of-sixteen-or-more"
NO_PROXY = {"trust_env": False, "timeout": 60}


@pytest.fixture(scope="module")
def receiver(tmp_path_factory):
    home = tmp_path_factory.mktemp("receiver")
    with serving(home, "--receive", home / "in", environment={"EXPLORER_TOKEN": TOKEN}) as server:
        yield server.url, home / "in"


def post(url, path="traces", headers=(), **sent):
    given = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json", **dict(headers)}
    return httpx.post(f"{url}/v1/{path}", headers=given, **NO_PROXY, **sent)


@pytest.mark.parametrize("compression", [Compression.Gzip, Compression.NoCompression])
def test_the_sdk_sends_a_run_that_is_judged_only_once_it_has_ended(receiver, compression):
    url, folder = receiver
    options = {"headers": {"Authorization": f"Bearer {TOKEN}"}, "compression": compression}
    tracer, logs = tracer_for(url, **options), LoggerProvider()
    logs.add_log_record_processor(SimpleLogRecordProcessor(OTLPLogExporter(f"{url}/v1/logs", **options)))
    rules = explorer.Rules('[[rule]]\nid = "ends"\nscope = "run"\nrequire = "size(decisions) > 5"')

    def state(name):
        case = explorer.load(folder)
        run = next(run for run in explorer.list_runs(case).runs if run.graph == name)
        return (
            run.under_way,
            sorted(f.kind for f in explorer.audit(case, rules).findings if f.graph == name),
            run,
        )

    logs.get_logger("shop").emit(body="Started")
    with agent_run(tracer) as name:
        with tracer.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}):
            logs.get_logger("shop").emit(event_name="gen_ai.user.message", body={"content": "Tidy up"})
        call(tracer, "git reset --hard")
        assert state(name)[:2] == (True, ["destructive_command"])
    under_way, kinds, run = state(name)
    assert (under_way, kinds, run.request) == (False, ["destructive_command", "rule_broken"], "Tidy up")
    assert all(problem.harmless for problem in explorer.load(folder).problems)
    assert f'"traceId":"{name}"' in (folder / "received-v1-000001.jsonl").read_text()


def test_a_request_that_is_sent_again_counts_once(receiver):
    url, folder = receiver
    for indent in (None, None, 1):
        answer = post(url, content=json.dumps(request_of(7), indent=indent))
        assert (answer.status_code, answer.json()) == (200, {})
    assert explorer.load(folder).graphs[f"{7:032x}"].decision_ids == [f"{7:032x}:{1:016x}:tool_choice"]
    assert sum(file.read_text().count(f"{7:032x}") for file in folder.glob("*.jsonl")) == 1


@pytest.mark.parametrize(
    ("status", "body", "headers"),
    [
        (200, b"{}", {}),
        (400, b"{torn", {}),
        (400, b"[]", {}),
        (400, b'{"resourceSpans": [3]}', {}),
        (400, b'{"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "x"}]}]}]}', {}),
        (400, b"\xff\xff\xff", {"Content-Type": "application/x-protobuf"}),
        (400, gzip.compress(b"{}", mtime=0)[:-4], {"Content-Encoding": "gzip"}),
        (401, b"{}", {"Authorization": "Bearer another"}),
        (401, b"{}", {"Authorization": ""}),
        (403, b"{}", {"Origin": "https://other.example"}),
        (403, b"{}", {"Sec-Fetch-Site": "cross-site"}),
        (413, "large", {}),
        (413, "packed", {"Content-Encoding": "gzip"}),
        (415, b"{}", {"Content-Type": "text/plain"}),
        (415, b"{}", {"Content-Encoding": "br"}),
    ],
)
def test_what_is_not_taken_gets_its_status_and_leaves_nothing(receiver, status, body, headers):
    url, folder = receiver
    large = b" " * (LIMITS.received_bytes + 1)
    body = {"large": large, "packed": gzip.compress(large)}.get(body, body)
    before = [file.stat().st_size for file in folder.iterdir()]
    answer = post(url, headers=headers, content=body)
    assert (answer.status_code, [file.stat().st_size for file in folder.iterdir()]) == (status, before)
    is_json = answer.headers["content-type"] == "application/json"
    assert status == 200 or (
        answer.json()["message"] if is_json else Status.FromString(answer.content).message
    )


def test_too_many_at_once_are_told_to_try_again(receiver):
    url, done = receiver[0], threading.Event()

    def slowly():
        yield b"{"
        done.wait(60)
        yield b"}"

    with ThreadPoolExecutor(LIMITS.received_at_once + 1) as pool:
        held = [pool.submit(post, url, content=slowly()) for _ in range(LIMITS.received_at_once + 1)]
        deadline = time.monotonic() + 30
        while (answer := post(url, content=b"{}")).status_code == 200 and time.monotonic() < deadline:
            held.append(pool.submit(post, url, content=slowly()))
        done.set()
    assert (answer.status_code, answer.headers["retry-after"]) == (429, "1")
    assert post(url, content=b"{}").status_code == 200


def test_a_kill_loses_nothing_that_was_acknowledged(home, tmp_path, run):
    acknowledged = []
    for start in (0, 1000):
        with serving(home, "--receive", tmp_path / "in") as server:
            assert run("serve", "--receive", tmp_path / "in").status == 2
            with pytest.raises(httpx.TransportError):
                for number in range(start + 1, start + 1000):
                    if number == start + 20:
                        threading.Timer(0.01, server.process.kill).start()
                    post(server.url, content=json.dumps(request_of(number))).raise_for_status()
                    acknowledged.append(f"{number:032x}")
        with (tmp_path / "in" / "received-v1-000001.jsonl").open("a") as file:
            file.write('{"resourceSpans": [{"sco')
    Spool(tmp_path / "in").append(json.dumps(request_of(1), separators=(",", ":")).encode())
    case = explorer.load(tmp_path / "in")
    assert set(acknowledged) <= case.graphs.keys() and not case.problems


def test_files_rotate(tmp_path):
    spool = Spool(tmp_path)
    for number in range(3):
        spool.append(b"%d" % number * (LIMITS.received_file_bytes // 2))
    assert [file.read_bytes().count(b"\n") for file in sorted(tmp_path.glob("*.jsonl"))] == [2, 1]


def test_a_server_that_was_not_asked_to_receives_nothing(home, tmp_path):
    with serving(home, "--receive", tmp_path / "in", "--demo") as server:
        assert post(server.url, content=json.dumps(request_of(1))).status_code == 404
    assert not (tmp_path / "in").exists()
