"""Reading some files of one format: a pure function of their bytes, which any process can run."""

from collections.abc import Callable, Sequence

from explorer.inputs import Format, InputFile, Reading
from explorer.inputs.reader import FileDates
from explorer.inputs.text import decoding_note
from explorer.model import Problem


def read_files(
    file_format: Format, files: Sequence[InputFile], begin: Callable[[], Reading] = Reading
) -> tuple[list[InputFile], Reading]:
    """Those that the format took, and what they hold."""
    taken, reading = _read(file_format, files, begin())
    if orders := {name: order for name, dates in reading.dates.items() if (order := dates.settled())}:
        # The date that settles the others may be a file's last.
        reading = begin()
        reading.dates.update((name, FileDates(order)) for name, order in orders.items())
        taken, reading = _read(file_format, files, reading)
    for file in taken:
        if reading.share and file.name != reading.share.home:
            continue
        if not (file.binary or file.foreign) and (note := decoding_note(file.name, file.data)):
            reading.problems.append(note)
        if file.name in reading.dates and (assumption := reading.dates[file.name].assumption()):
            reading.problems.append(Problem(file.name, *assumption, harmless=True))
    return taken, reading


def _read(
    file_format: Format, files: Sequence[InputFile], reading: Reading
) -> tuple[list[InputFile], Reading]:
    taken = file_format.take(files, reading) if file_format.take else list(files)
    file_format.read(taken, reading)
    return taken, reading
