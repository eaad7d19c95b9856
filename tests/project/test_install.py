"""What `make run` installs, with a pip that only notes what it is asked."""

import os
import re
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.builders.records import write_files
from tests.conftest import ROOT

PIP = """#!/bin/sh
echo "$*" >> asked
case "$*" in *$REFUSED*) exit 1;; esac
"""


def test_the_package_takes_a_range_of_torch_and_the_constraints_pin_it():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (torch,) = (each for each in map(Requirement, listed) if each.name == "torch")
    (pin,) = re.findall(r"^torch==(.*)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert all(release in torch.specifier for release in (pin, "2.6.0", "2.11.0", "2.14.1"))
    assert "2.5.1" not in torch.specifier, "transformers would run without it"


@pytest.mark.parametrize(
    ("refused", "index", "expected"),
    [
        ("nothing", "http://127.0.0.1/cpu", ["torch", "pinned"]),
        ("--index-url", "http://127.0.0.1/cpu", ["torch", "pinned"]),
        ("nothing", "", ["pinned"]),
        ("--constraint", "http://127.0.0.1/cpu", ["torch", "pinned", "unpinned"]),
    ],
    ids=["the CPU build", "its index cannot be reached", "no index", "a platform that the pins do not fit"],
)
def test_make_installs(tmp_path, refused, index, expected):
    write_files(tmp_path, {".venv/bin/python": PIP, "pyproject.toml": "", "constraints.txt": ""})
    (tmp_path / ".venv/bin/python").chmod(0o755)
    words = ["make", "-f", ROOT / "Makefile", "install", f"TORCH_INDEX={index}", f"PYTHON={sys.executable}"]
    subprocess.run(
        words,
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "REFUSED": refused},
        check=True,
        capture_output=True,
    )
    asked = (tmp_path / "asked").read_text().splitlines()
    assert [
        "torch" if index and index in each else "pinned" if "constraint" in each else "unpinned"
        for each in asked
    ] == expected
