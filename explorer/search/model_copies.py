"""Where the 8-bit copy of each model is kept, and when it is made again.

The copies are a cache beside the models. Each has a note of what it was made from and of its own digest, so a
stale or damaged one is never run. A model that can have no copy has only the note, which says why.

A copy is made by this module in a process of its own. So the caller's never imports torch, which would hold
up its other threads for seconds.
"""

import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec

from explorer.errors import ModelUnavailableError
from explorer.providers.functions import describe_failure
from explorer.storage import write_whole
from .published_model import PublishedModel

COPY_VERSION = 1

_NETWORK, _NOTE = "model.onnx", "note.json"
_MAKERS = ("sentence-transformers", "transformers", "torch", "onnxruntime")
_UNAVAILABLE = 3


class _Note(msgspec.Struct):
    schema_version: int
    source: str
    digest: str | None = None
    why_no_copy: str | None = None


def copy_of(name: str) -> tuple[Path, str] | None:
    """The file and its digest. None if the model can have no copy, or if there is nowhere to keep one."""
    from huggingface_hub import cached_assets_path

    place = os.fsencode(Path(name).resolve() if os.path.isdir(name) else name)  # noqa: PTH112 - never raises
    try:
        folder = cached_assets_path("decision-explorer", "int8", hashlib.sha256(place).hexdigest()[:32])
        if (note := _current_note(name, folder)) is None and os.access(folder, os.W_OK):
            _make_apart(name, folder)
            note = _current_note(name, folder)
    except (OSError, ValueError):
        return None
    return (folder / _NETWORK, note.digest) if note and note.digest else None


def _current_note(name: str, folder: Path) -> _Note | None:
    with suppress(OSError, msgspec.DecodeError):
        note = msgspec.json.decode((folder / _NOTE).read_bytes(), type=_Note)
        is_current = (note.schema_version, note.source) == (COPY_VERSION, _source(name))
        if is_current and (note.digest is None or note.digest == _digest(folder / _NETWORK)):
            return note
    return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _source(name: str) -> str:
    """A digest of the model's files and of the releases that copy it. Empty if its files are not found."""
    files = [
        (path.relative_to(folder).as_posix(), _digest(path))
        for folder in _folders(name)
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    return hashlib.sha256(ascii([files, *map(version, _MAKERS)]).encode()).hexdigest() if files else ""


def _folders(name: str) -> Iterator[Path]:
    """Where sentence-transformers may find the model on this machine."""
    from huggingface_hub import try_to_load_from_cache

    if (Path(name) / "config.json").is_file() or (Path(name) / "modules.json").is_file():
        yield Path(name)
        return
    for repository in (name, f"sentence-transformers/{name}"):
        with suppress(ValueError):
            cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
            if isinstance(file := try_to_load_from_cache(repository, "config.json", cache), str):
                yield Path(file).parent


def _make_apart(name: str, folder: Path) -> None:
    # With -P and this path it imports what this process would, and nothing from the current folder besides.
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__, name, folder],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode == _UNAVAILABLE:
        raise ModelUnavailableError(done.stdout.decode(errors="replace").strip())


def _make(name: str, folder: Path) -> None:
    """Downloads the model if need be."""
    model = PublishedModel(name)
    from .quantisation import quantised

    note = _Note(COPY_VERSION, _source(name), why_no_copy="its files were not found")
    if note.source:
        try:
            network = quantised(model)
        except Exception as error:  # noqa: BLE001 - each kind of model fails to export in its own way
            note.why_no_copy = describe_failure(error)
        else:
            write_whole(folder / _NETWORK, network)
            note.digest, note.why_no_copy = hashlib.sha256(network).hexdigest(), None
    write_whole(folder / _NOTE, msgspec.json.encode(note))


if __name__ == "__main__":
    try:
        _make(sys.argv[1], Path(sys.argv[2]))
    except ModelUnavailableError as unavailable:
        print(unavailable)
        sys.exit(_UNAVAILABLE)
