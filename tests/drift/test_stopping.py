"""After a stop nothing more is sent, what is in flight is hung up on, and every call made is counted."""

import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from explorer import Endpoint, ablate, load, replay, sweep
from tests.builders import conversations as talk
from tests.builders.records import case_of, sampled
from tests.builders.servers import HANG, reply
from tests.builders.traces import written

PATIENCE = 120
"""Only a failing test waits this long. The endpoint would wait far longer."""
RECORDS = case_of(*(sampled("a", graph_id=f"g{number}", provider="shop-1") for number in range(3)))


@pytest.fixture
def trace(tmp_path):
    run = {"messages": talk.refund_run(), "tools": talk.TOOLS, **talk.SETTINGS}
    return written(tmp_path / "run.json", run)


def patient(server, **settings):
    return {"shop-1": Endpoint("m", server.url, **{"request_timeout": 3600, "concurrency": 2} | settings)}


def wait_for_requests(server, number):
    deadline = time.monotonic() + PATIENCE
    while len(server.requests) < number:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stopped_after(server, requests, use, *arguments, **options):
    stop = threading.Event()
    running = ThreadPoolExecutor(1).submit(use, *arguments, stop=stop, **options)
    wait_for_requests(server, requests)
    stop.set()
    return running.result(PATIENCE)


def are_hung_up(server, number):
    return all(server.hung_up.acquire(timeout=PATIENCE) for _ in range(number))


@pytest.mark.parametrize("timeout", [None, 30])
@pytest.mark.parametrize("use", [replay, sweep, ablate])
def test_calls_in_flight_are_hung_up_on_and_counted(server, trace, use, timeout):
    case = load(trace)
    node = {"node": next(case.decisions())[1].id} if use is ablate else {}
    # The first connection is used twice.
    server.script = [reply("No."), HANG]
    result = stopped_after(server, 3, use, case, providers=patient(server), timeout=timeout, **node)
    assert are_hung_up(server, 2)
    assert result.provider_calls == len(server.requests) == 3


@pytest.mark.parametrize(("use", "in_flight"), [(replay, 1), (sweep, 2)])
def test_the_calls_of_records_are_too(server, use, in_flight):
    server.script = [HANG]
    result = stopped_after(server, in_flight, use, RECORDS, providers=patient(server), timeout=30)
    assert are_hung_up(server, in_flight)
    assert result.provider_calls == len(server.requests) == in_flight


def test_a_wait_for_a_retry_ends_and_the_retry_is_not_sent(server):
    server.script = [(429, "{}", 0)]
    server.headers["Retry-After-Ms"] = "1000000"
    result = stopped_after(server, 1, replay, RECORDS, providers=patient(server))
    assert (result.remaining, result.provider_calls, len(server.requests)) == (3, 1, 1)


def test_retries_are_counted(server, trace):
    server.script = [(503, "{}", 0)]
    assert replay(load(trace), providers=patient(server)).provider_calls == len(server.requests) == 9


def test_a_call_that_is_given_up_on_is_hung_up_on(server):
    server.script = [HANG]
    endpoint = patient(server)["shop-1"]
    providers = {"shop-1": lambda *call: endpoint(*call)}
    result = replay(RECORDS, providers=providers, graph="g0", timeout=2)
    assert result.categories == {"error": 1}
    assert are_hung_up(server, len(server.requests))


def test_ctrl_c_ends_the_command_with_what_it_has(server, trace):
    server.script = [HANG]
    words = ["sweep", trace, "--seeds", "20", "--provider", f"shop-1=endpoint:m@{server.url}", "--json"]
    # A test runner in the background ignores the signal, and its children would too.
    start = "import signal, sys; from explorer.cli import main\n"
    start += "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    command = [sys.executable, "-c", start, *words, "--timeout", "3600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            wait_for_requests(server, 8)
            process.send_signal(signal.SIGINT)
            printed = json.loads(process.communicate(timeout=PATIENCE)[0])
        finally:
            process.kill()
    assert (process.returncode, printed["stopped"]) == (130, True)
    assert printed["provider_calls"] == len(server.requests) == 8


def test_a_cluster_is_told_of_the_stop(server):
    from distributed import LocalCluster

    server.script = [HANG]
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        result = stopped_after(
            server, 2, sweep, RECORDS, patient(server), scheduler=cluster.scheduler_address
        )
        assert are_hung_up(server, 2)
    assert result.provider_calls == len(server.requests) == 2
