"""A real server, in a process of its own."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.conftest import ROOT


class Server(NamedTuple):
    url: str
    process: subprocess.Popen
    log: Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(home, *words, plain_streamlit=False, environment=None, port=None):
    port = port or free_port()
    if plain_streamlit:
        command = ["streamlit", "run", ROOT / "app.py", "--server.port", port, *words]
    else:
        command = ["explorer", "serve", "--port", port, *words]
    log, url = home / f"server-{port}.log", f"http://127.0.0.1:{port}"
    variables = os.environ | {"EXPLORER_HOME": str(home), "PYTHONPATH": str(ROOT)} | (environment or {})
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, command)], cwd=home, env=variables, stdout=output, stderr=output
        )
    try:
        _wait_for(url, process, log)
        yield Server(url, process, log)
    finally:
        process.kill()
        process.wait()
    assert "Traceback" not in log.read_text(), log.read_text()


def _wait_for(url, process, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1200):
        assert process.poll() is None, log.read_text()
        try:
            return direct.open(f"{url}/_stcore/health", timeout=5).close()
        except OSError:
            time.sleep(0.1)
    raise AssertionError(f"The server did not start: {log.read_text()}")
