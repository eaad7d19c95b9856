"""What was made from one version and cost time or money: replays, sweeps, ablations and a model's replies."""

import json
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from explorer.drift.results import Result
from explorer.errors import WorkspaceError
from explorer.statements import as_fact, from_fact
from explorer.times import describe_time
from .reviews import SourceReview

ResultKind = Literal["replay", "what-if", "sweep", "ablate"]
TITLES = {"replay": "Replay", "what-if": "What if", "sweep": "Sweep", "ablate": "Ablation"}


class About(msgspec.Struct, frozen=True):
    id: str
    kind: ResultKind
    started_at: datetime
    settings: str
    """In words."""
    form: dict[str, Any] = {}
    """The page's fields as they stood, which never hold a key."""
    link: dict[str, str | None] = {}
    """The parameters of the page's address that the settings depend on."""

    def __str__(self) -> str:
        return f"{TITLES[self.kind]} of {describe_time(self.started_at)}: {self.settings}"


class KeptResults:
    """The results and the replies of one version. JSON is Python's own, which keeps NaN and half an emoji."""

    def __init__(self, source: SourceReview) -> None:
        self._source, self._workspace = source, source.workspace

    def keep(self, about: About, result: Result) -> None:
        texts = (
            json.dumps(msgspec.to_builtins(about)),
            json.dumps(msgspec.to_builtins(result, enc_hook=as_fact)),
        )
        self._workspace.run("INSERT INTO results VALUES (?, ?, ?, ?)", about.id, self._version(), *texts)

    def _version(self) -> str:
        return self._source.register().digest

    def listed(self) -> list[About]:
        """The latest first."""
        query = "SELECT about FROM results WHERE version = ? ORDER BY rowid DESC"
        return [self._decoded(text, About) for text in self._workspace.column(query, self._source.digest)]

    def read(self, about: About) -> Result:
        if not (text := self._workspace.value("SELECT result FROM results WHERE id = ?", about.id)):
            raise WorkspaceError("That result has just been deleted. Run it again.")
        result: Result = self._decoded(text, Result)
        return result

    def delete(self, result_id: str) -> None:
        self._workspace.run(
            "DELETE FROM results WHERE id = ? AND version = ?", result_id, self._source.digest
        )

    def reply_to(self, request: str) -> tuple[Any, datetime] | None:
        """One that was given for another version becomes this one's too."""
        query = "SELECT at, version = ?, response FROM replies WHERE request = ?"
        if not (rows := self._workspace.rows(query, self._source.digest, request)):
            return None
        at, is_own, text = max(rows)
        if not is_own:
            self._workspace.run(
                "REPLACE INTO replies VALUES (?, ?, ?, ?)", request, self._version(), text, at
            )
        return self._decoded(text, Any), datetime.fromisoformat(at)

    def keep_reply(self, request: str, response: Any) -> None:
        text, now = json.dumps(response, default=str), datetime.now(UTC).replace(microsecond=0).isoformat()
        self._workspace.run("REPLACE INTO replies VALUES (?, ?, ?, ?)", request, self._version(), text, now)

    def forget_replies(self, job: str) -> None:
        self._workspace.run("DELETE FROM replies WHERE request GLOB ?", f"{job}:*")

    def _decoded(self, text: str, shape: Any) -> Any:
        try:
            return msgspec.convert(json.loads(text), shape, dec_hook=from_fact)
        except (ValueError, TypeError) as error:
            raise WorkspaceError(
                f"A kept result is damaged ({error}). Delete it, and run it again."
            ) from None
