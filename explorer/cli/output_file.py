"""Writing a command's output file: whole or not at all, and never over an input."""

import argparse
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from explorer.errors import ArgumentError


def add_output(parser: argparse.ArgumentParser, metavar: str = "FILE") -> None:
    parser.add_argument("-o", "--output", required=True, metavar=metavar, help="the file to write")


def check_output(output: str, inputs: Iterable[str]) -> None:
    """Refuse before the work is done. A new file in an input folder would become part of the case."""
    target = Path(os.path.realpath(output))
    for name in inputs:
        source = Path(os.path.realpath(name))
        with suppress(OSError):
            if target == Path(f"{source}-wal") or target.samefile(source):
                raise ArgumentError(
                    f"-o {output}: that is an input, and inputs are never changed. Name another file."
                )
        if source in target.parents or source in Path(os.path.realpath(Path(output).parent), "file").parents:
            raise ArgumentError(
                f"-o {output}: that is inside the input {name}. Write it outside that folder."
            )
    if os.path.isdir(target):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        raise ArgumentError(f"-o {output}: that is a folder. Name a file.")


def save(output: str, data: bytes) -> None:
    target = Path(output)
    temporary = target.with_name(f".{os.getpid()}.decision-explorer.tmp")
    try:
        if target.exists() and not target.is_file():
            target.write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.write_bytes(data)
        temporary.replace(target)
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        raise ArgumentError(
            f"-o {output}: it cannot be written ({error.strerror}). Name another file."
        ) from None
