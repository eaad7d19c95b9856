"""The demo cases, the tour and the study's questions, as `data/demos.toml` lists them."""

import tomllib
from pathlib import Path
from typing import Any

from msgspec import Struct

from explorer.locations import APP_ROOT
from explorer.model.columns import Columns, columns_from


class Demo(Struct, frozen=True):
    folder: str
    title: str
    description: str
    question: str
    """What a newcomer can try to answer with it."""
    page: str
    link: dict[str, str] = {}
    """Where on that page to start."""

    columns: dict[str, Any] = {}
    rules: str | None = None

    @property
    def named_columns(self) -> Columns | None:
        return columns_from(self.columns or None)

    @property
    def case_id(self) -> str:
        return f"demo-{self.folder}"

    @property
    def path(self) -> Path:
        return APP_ROOT / "data" / "demos" / self.folder


class Stop(Struct, frozen=True):
    page: str
    title: str
    text: str
    link: dict[str, str] = {}


_LISTED = tomllib.loads((APP_ROOT / "data" / "demos.toml").read_text(encoding="utf-8"))
DEMOS = tuple(Demo(**demo) for demo in _LISTED["demo"])
TOUR = tuple(Stop(**stop) for stop in _LISTED["tour"])
STUDY = _LISTED["study"]
