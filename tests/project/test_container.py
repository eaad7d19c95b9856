"""What can be checked of the Dockerfile without a container engine."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

from tests.conftest import ROOT
from tests.server.process import serving


def command_of(instruction):
    line = next(
        each for each in (ROOT / "Dockerfile").read_text().splitlines() if each.startswith(instruction)
    )
    return json.loads(line[line.index("[") :])


def test_the_build_context_makes_a_package_that_starts_and_passes_the_health_check(tmp_path, home):
    context, site = tmp_path / "context", tmp_path / "site"
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            source, copy = ROOT / line[1:], context / line[1:]
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, copy)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, context]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)

    *entry, port = command_of("ENTRYPOINT")
    assert entry[:2] + entry[-1:] == ["decision-explorer", "serve", "--port"]
    variables = {"PYTHONPATH": str(site), "EXPLORER_TOKEN": os.urandom(16).hex()}
    with serving(home, *entry[2:-1], environment=variables) as server:
        check = command_of("HEALTHCHECK")[-1].replace(port, server.url.rpartition(":")[2])
        assert subprocess.run([sys.executable, "-c", check]).returncode == 0
    assert subprocess.run([sys.executable, "-c", check], capture_output=True).returncode == 1
