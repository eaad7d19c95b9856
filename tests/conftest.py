import json
import os
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from explorer.cli import main
from explorer.formats import stored_group, workers
from explorer.limits import LIMITS
from tests.builders.servers import model_server

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=100,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
DEMOS = ROOT / "data" / "demos"


SLOW = (
    *("browser/", "server/test_deep_links", "model/test_every_case", "formats/test_damage"),
    *("project/test_container", "project/test_manual", "project/test_packaging", "inputs/test_limits"),
    *("providers/", "search/test_precedents", "search/test_quality", "ui/test_precedents"),
    "search/test_embedder",
    *("cli/test_commands.py::test_queries_come_from_a_file", "drift/test_sweep.py::test_a_cluster"),
    *("drift/test_model_calls.py::test_a_cluster", "drift/test_stopping.py::test_a_cluster"),
)
"""How the ids begin of the tests that `make quick` leaves out."""


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(SLOW):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has a workspace of its own, and none of the user's settings."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("EXPLORER_HOME", str(folder))
    monkeypatch.setenv("EXPLORER_TRACEBACK", "1")
    for name in (
        "EXPLORER_MODEL",
        "EXPLORER_CONFIG",
        "EXPLORER_API_KEY",
        "EXPLORER_TOKEN",
        "EXPLORER_REVIEWERS",
    ):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(scope="session")
def corpus():
    """The folder of other people's sample files, which are not part of the project."""
    if not os.environ.get("EXPLORER_CORPUS"):
        pytest.skip("EXPLORER_CORPUS is not set")
    return Path(os.environ["EXPLORER_CORPUS"]).resolve()


@pytest.fixture
def limits():
    """Sets some limits, for every module."""
    usual = dict(vars(LIMITS))
    yield lambda **lower: vars(LIMITS).update(lower)
    vars(LIMITS).update(usual)


@pytest.fixture
def as_large(limits, monkeypatch):
    """Inside it, any case is a large one, of which two groups stay built. It counts the builds."""

    @contextmanager
    def as_large(batch_bytes=1, cores=1):
        usual = dict(vars(LIMITS))
        limits(small_case_bytes=0, runs_built_bytes=2, batch_bytes=batch_bytes)
        monkeypatch.setattr(workers, "cores", lambda: cores)
        with mock.patch.object(stored_group, "read_files", side_effect=stored_group.read_files) as builds:
            yield builds
        limits(**usual)

    return as_large


@pytest.fixture
def server():
    with model_server() as mock:
        yield mock


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys):
    """Runs the command line in this process."""

    def run(*words):
        capsys.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run
