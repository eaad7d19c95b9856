"""What a reviewer has told the app, so that it need not be said again.

rules/<source>.toml               the rules that a case is checked against
columns/<digest of headings>.json what the columns of a table with those headings meant last time
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from explorer.inputs import decode
from explorer.inputs.files import read_file
from explorer.model.columns import Columns
from .store import Workspace


class _KeptColumns(Struct, frozen=True):
    format_version: int
    columns: Columns


def _name(headings: Sequence[str]) -> str:
    return f"columns/{hashlib.sha256(msgspec.json.encode(sorted(headings))).hexdigest()[:20]}.json"


def keep_columns(workspace: Workspace, headings: Sequence[str], columns: Columns) -> None:
    workspace.write(_name(headings), msgspec.json.encode(_KeptColumns(1, columns)))


def kept_columns(workspace: Workspace, headings: Sequence[str]) -> Columns | None:
    """It is only an offer, so one that cannot be read is none."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((workspace.home / _name(headings)).read_bytes(), type=_KeptColumns).columns
    return None


def keep_rules(workspace: Workspace, source: str, text: str) -> None:
    workspace.write(f"rules/{source}.toml", text.encode())


def kept_rules(workspace: Workspace, places: Sequence[str]) -> str | None:
    """Those of the first place that has any."""
    paths = (workspace.home / "rules" / f"{place}.toml" for place in places)
    return next((decode(read_file(path)) for path in paths if path.exists()), None)
