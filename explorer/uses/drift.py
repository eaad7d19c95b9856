"""Sweeps and ablations from Python, whose replies the workspace keeps."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from explorer.drift import case_sweep
from explorer.drift.calls import ablation
from explorer.migration import open_workspace
from explorer.model import Case
from explorer.workspace.results import KeptResults
from .review import open_review

Home = str | os.PathLike[str] | None


class RepliesAt:
    """It opens the workspace only once a model is to be asked."""

    def __init__(self, home: Home, case: Case) -> None:
        self._home, self._case = home, case

    @cached_property
    def _kept(self) -> KeptResults:
        return KeptResults(open_review(open_workspace(Path(self._home) if self._home else None), self._case))

    def reply_to(self, request: str) -> Any:
        return self._kept.reply_to(request)

    def keep_reply(self, request: str, response: Any) -> None:
        self._kept.keep_reply(request, response)


def sweep(
    case: Case,
    providers: Mapping[str, Any] | None = None,
    seeds: int = 20,
    *,
    home: Home = None,
    **options: Any,
) -> case_sweep.Sweep:
    return case_sweep.sweep(case, providers, seeds, replies=RepliesAt(home, case), **options)


def ablate(
    case: Case,
    node: str,
    providers: Mapping[str, Any] | None = None,
    seeds: int = 20,
    *,
    home: Home = None,
    **options: Any,
) -> ablation.Ablation:
    return ablation.ablate(case, node, providers, seeds, replies=RepliesAt(home, case), **options)
