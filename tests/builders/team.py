"""A team's folder of Claude Code sessions, with large results like real ones."""

import json
import random
import sysconfig
import uuid
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

_RESULT = 7_000


@cache
def _source_code() -> str:
    """Real code, as agents read it."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    return "".join(path.read_text(errors="replace") for path in modules)


def _lines(number: int, calls: int) -> Iterator[dict[str, object]]:
    rng, code = random.Random(number), _source_code()
    session, parent = str(uuid.UUID(int=rng.getrandbits(128))), None
    time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)

    def line(kind: str, message: Mapping[str, object], **more: object) -> dict[str, object]:
        nonlocal parent, time
        before, parent = parent, str(uuid.UUID(int=rng.getrandbits(128)))
        time += timedelta(milliseconds=rng.randrange(9_000))
        stamp = time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        about = {"isSidechain": False, "cwd": "/srv/app", "version": "2.1.0", "gitBranch": "main"}
        ids = {"parentUuid": before, "sessionId": session, "uuid": parent, "timestamp": stamp}
        return {**ids, **about, "type": kind, "message": {"role": kind, **message}, **more}

    for call in range(calls):
        if not call % 20:
            yield line("user", {"content": f"Find out why job {number}-{call} fails, and mend it."})
        start = rng.randrange(len(code) - 3 * _RESULT)
        path, text = f"/srv/app/module_{rng.randrange(400)}.py", code[start : start + _RESULT]
        tool, given, result = rng.choice(
            [
                ("Read", {"file_path": path}, text),
                ("Read", {"file_path": path, "offset": call}, text),
                ("Bash", {"command": f"grep -n 'def ' {path} | head -{call + 9}"}, text),
                ("Edit", {"file_path": path, "old_string": text[:300], "new_string": text[300:700]}, "Done."),
            ]
        )
        call_id = f"toolu_{rng.getrandbits(96):024x}"
        content = [
            {"type": "text", "text": f"I will look at {path} next."},
            {"type": "tool_use", "id": call_id, "name": tool, "input": given},
        ]
        usage = {"input_tokens": 9, "cache_read_input_tokens": 2_000 * call, "output_tokens": 120}
        reply = {"id": f"msg_{call_id}", "model": "claude-sonnet-4-5", "content": content, "usage": usage}
        yield line("assistant", reply)
        answer = {"type": "tool_result", "tool_use_id": call_id, "content": result}
        yield line("user", {"content": [answer]}, toolUseResult={"stdout": text})


def write_session(folder: Path, number: int, calls: int) -> int:
    """Gives its size."""
    path = folder / f"project-{number % 12}" / f"session-{number}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.write_text("".join(json.dumps(line) + "\n" for line in _lines(number, calls)))


def write_team(folder: Path, size: float) -> Path:
    """Sessions of 10 to 200 calls, to so many bytes."""
    number = 0
    while size > 0:
        size -= write_session(folder, number, 10 + number * 37 % 191)
        number += 1
    return folder
