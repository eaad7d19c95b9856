"""Printing and saving. Text from a file never reaches the terminal as a control sequence or a line break."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from tabulate import tabulate
from tqdm import tqdm

from explorer.errors import ArgumentError
from explorer.phrases import clip
from explorer.times import format_time
from explorer.uses.results import as_json

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CELL_WIDTH = 70
STOPPED = 130
"""The exit status after Ctrl-C."""


def _safe(text: str, encoding: str | None) -> str:
    escaped = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
    return escaped.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")


def say(*lines: str) -> None:
    """Each argument is one line, whatever it holds."""
    print("\n".join(_safe(line, sys.stdout.encoding) for line in lines))


def tell(*lines: str) -> None:
    # Where even this cannot be written, the exit status still has to be right.
    with suppress(OSError):
        print("\n".join(_safe(line, sys.stderr.encoding) for line in lines), file=sys.stderr, flush=True)


def warn(*warnings: object) -> None:
    for warning in warnings:
        tell(f"warning: {warning}")


def print_json(result: object, **more: object) -> None:
    """One object: the keys of `result`, and any more."""
    print(json.dumps(as_json(result) | as_json(more), indent=2))


def _cell(value: object, width: int | None) -> str:
    if value is None:
        return "-"
    text = format_time(value) if isinstance(value, datetime) else str(value)
    return _safe(clip(text, width or len(text) + 1), sys.stdout.encoding)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], width: int | None = _CELL_WIDTH
) -> None:
    """Cells longer than `width` end in an ellipsis; --json has them whole."""
    cells = [[_cell(value, width) for value in row] for row in rows]
    say(*tabulate(cells, headers, disable_numparse=True).split("\n"))


# Its thread would keep the reading of a large case from forking.
tqdm.monitor_interval = 0


@contextmanager
def progress(doing: str, unit: str) -> Iterator[Callable[..., None]]:
    """A bar on a terminal, if the work takes over a second. Meanwhile stray prints stay off stdout."""
    counted: dict[str, Any] = {"unit": "B", "unit_scale": True} if unit == "bytes" else {"unit": f" {unit}"}
    with (
        tqdm(desc=doing, delay=1, mininterval=0.5, leave=False, disable=None, **counted) as bar,
        redirect_stdout(sys.stderr),
    ):

        def advance(done: int, total: int, remark: str = "") -> None:
            bar.set_postfix_str(remark, refresh=False)
            bar.total = total
            bar.update(done - bar.n)

        yield advance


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
