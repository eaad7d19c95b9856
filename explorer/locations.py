"""Where the app's own files and the user's workspace are."""

import os
import re
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent

APP_ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
"""The folder with `app.py`, `pages/`, `data/` and `schemas/`: inside a wheel, or the checkout."""
RECEIVED = re.compile(r"(?:^|/)received-v1-(\d+)\.jsonl$")
"""The names of the files that `serve --receive` writes, with their format's version."""


def default_home() -> Path:
    """The folder of the workspace and the search cache."""
    chosen = os.environ.get("EXPLORER_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("decision-explorer")
