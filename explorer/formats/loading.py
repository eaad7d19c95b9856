"""One reading of a case's files: each is recognised by content, and read unless it is remembered."""

from collections.abc import Iterable, Sequence
from functools import partial

from explorer.inputs import Format, InputFile, Reading
from explorer.inputs.archives import unpack
from explorer.inputs.files import check_room
from explorer.limits import LIMITS
from explorer.model import CaseFile, OnDisk, Problem, Progress, unwatched
from explorer.model.columns import Columns
from explorer.statements import stated
from explorer.traces.reading import fold_silence
from . import unknown
from .memory import Memory
from .one_reading import read_files
from .registry import all_formats, format_named
from .run_reader import RunReader, may_hold_traces
from .run_store import RunStore

_BESIDE = "none, as it is kept beside a log"


def _is_large(files: Iterable[InputFile]) -> bool:
    return sum(file.size for file in files) > LIMITS.small_case_bytes


class Loading:
    def __init__(
        self, originals: Sequence[InputFile], memory: Memory, progress: Progress, columns: Columns | None
    ) -> None:
        self._memory, self._reading = memory, Reading(progress=progress, columns=columns)
        self._stay_on_disk = len(originals) > 1 and _is_large(originals)
        if self._stay_on_disk:
            # Before anything is hashed, so that the refusal is quick.
            large = (file for file in originals if file.size > LIMITS.batch_bytes)
            check_room(file for file in large if not may_hold_traces(file))
        else:
            for file in originals:
                file.hold()
        if self._stay_on_disk or memory.follows:
            # Those that are known to hold traces then need not be opened, even to see if they are packed.
            RunReader(memory, progress, is_large=self._stay_on_disk).recall(originals)
            memory.note_files(originals)
        self.files, self._reading.problems = unpack(originals)
        self.formats: dict[str, str] = {}
        """Of each file that was read."""
        # One file has to be in memory whole, so there is nothing to gain unless it is opened again.
        is_large = _is_large(self.files) and (len(self.files) > 1 or memory.has_disk)
        self._runs = RunReader(memory, progress, is_large=is_large) if is_large or memory.follows else None
        self.store = RunStore(memory.cache) if is_large else None

    def read(self) -> Reading:
        for file in self.files if self._memory.follows else ():
            file.verdicts = self._memory.recall("verdicts", [file], file.verdicts.copy)
        if self._runs:
            self._runs.survey(self.files)
        if self._stay_on_disk:
            self._pass_over_those_beside()
            # Any file that is not known to hold traces is in memory while the formats look at it.
            check_room(file for file in self.files if not file.known_format)
        files = self._without_repeats(self.files)
        for file_format in all_formats():
            files = self._offer(file_format, files) if files or file_format.take else files
        for file in files:
            describe = partial(unknown.describe, file.bare() if self._stay_on_disk else file)
            self._reading.problems.append(self._memory.recall("unknown", [file], describe))
        return self._reading

    def case_file(self, file: InputFile) -> CaseFile:
        """Only the graphs of traces are read again. Any other kind points into its bytes."""
        name = self.formats.get(file.name)
        if isinstance(file.content, OnDisk) and (name is None or format_named(name).runs):
            sha256 = file.sha256
            return CaseFile(file.name, file.content, name, sha256)
        return CaseFile(file.name, file.data, name, file.known_sha256)

    def _pass_over_those_beside(self) -> None:
        """What a tool keeps beside its logs is known by its name, so no format need read it."""
        others = [file for file in self.files if not file.known_format]
        for known in all_formats():
            if known.beside and (logs := [file for file in self.files if file.known_format == known.name]):
                for file in known.beside(logs, others):
                    file.known_format = file.known_format or _BESIDE

    def _without_repeats(self, files: list[InputFile]) -> list[InputFile]:
        for file_format in all_formats():
            if file_format.repeats and (aside := dict.fromkeys(f.name for f in file_format.repeats(files))):
                files = [file for file in files if file.name not in aside]
                message = stated("input_repeats_logs", number=len(aside), logs=file_format.description)
                self._reading.problems.append(Problem(next(iter(aside)), None, message, harmless=True))
        return files

    def _offer(self, file_format: Format, files: list[InputFile]) -> list[InputFile]:
        """Gives the files that are left."""
        offered = files if file_format.runs else [file for file in files if not file.known_format]
        claimed = self._read(file_format, offered) if file_format.take else file_format.claim(offered)
        if not claimed:
            return files
        names = {file.name for file in claimed}
        files = [file for file in files if file.name not in names]
        beside = file_format.beside(claimed, files) if file_format.beside else ()
        if aside := dict.fromkeys(file.name for file in beside):
            claimed, files = ([file for file in some if file.name not in aside] for some in (claimed, files))
            code = "input_many_kept_beside" if len(aside) > 1 else "input_kept_beside"
            message = stated(code, more=len(aside) - 1, logs=file_format.description)
            self._reading.problems.append(Problem(next(iter(aside)), None, message, harmless=True))
        self.formats.update((file.name, file_format.name) for file in claimed)
        if claimed and file_format.runs:
            self._read_runs(file_format, claimed)
        elif not file_format.take:
            self._read(file_format, claimed)
        return files

    def _read_runs(self, file_format: Format, files: list[InputFile]) -> None:
        reading = self._runs.read(file_format, files) if self._runs else self._anew(file_format, files)[1]
        fold_silence(reading)
        self._reading.add(reading)

    def _read(self, file_format: Format, files: list[InputFile]) -> list[InputFile]:
        """Gives those that it took."""
        is_one_by_one = self._memory.follows and file_format.stands_alone
        taken: set[str] = set()
        for some in [[file] for file in files] if is_one_by_one else [files]:
            indexes = self._indexes(file_format, some)
            work = partial(self._anew, file_format, some, indexes)
            names, reading = self._memory.recall((file_format.name, self._reading.columns), some, work)
            self._reading.add(reading)
            taken.update(names)
        return [file for file in files if file.name in taken]

    def _indexes(self, file_format: Format, files: list[InputFile]) -> dict[str, object]:
        indexer, progress = file_format.indexer, self._reading.progress
        return {file.name: self._memory.index(indexer, file, progress) for file in files} if indexer else {}

    def _anew(
        self, file_format: Format, files: list[InputFile], indexes: dict[str, object] | None = None
    ) -> tuple[list[str], Reading]:
        settings = self._reading
        begin = partial(Reading, progress=settings.progress, columns=settings.columns, indexes=indexes or {})
        taken, reading = read_files(file_format, files, begin)
        reading.progress = unwatched
        return [file.name for file in taken], reading
