import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from explorer.cli import main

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


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has a workspace of its own, and none of the user's settings."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("EXPLORER_HOME", str(folder))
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
