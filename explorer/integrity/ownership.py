"""Whether a checkpoint was taken of these files at all."""

from collections.abc import Hashable
from pathlib import PurePosixPath

from explorer.errors import ArgumentError
from explorer.formats.registry import format_named
from explorer.inputs.files import title_of
from explorer.inputs.parts import Part
from explorer.model import Case
from explorer.phrases import listing
from .checkpoint import Checkpoint, PartDigest, files_of, parts_of


def identity_of(part: Part | PartDigest) -> Hashable:
    return None if part.id is None else (part.noun, part.id, part.graph)


def check_belongs(case: Case, checkpoint: Checkpoint, name: str) -> None:
    """Refuse the checkpoint of other files. Under the same names they may have been replaced: a break."""
    names = {PurePosixPath(file.name).name for file in checkpoint.files}
    if names.isdisjoint(PurePosixPath(f.name).name for f in case.files) and is_foreign(case, checkpoint):
        raise ArgumentError(
            f"{name} was taken of {listing(file.name for file in checkpoint.files)}, and nothing that it "
            f"holds is in {title_of(case.files)}: this is not its checkpoint, or every record was replaced. "
            "Pick the one that was taken of these files."
        )


def is_foreign(case: Case, checkpoint: Checkpoint) -> bool:
    old = [part for file in checkpoint.files for part in file.parts]
    hashes = {file.sha256 for file in checkpoint.files if file.format}
    if not old or any(file.sha256 in hashes for file in case.files):
        return False
    # Wrappers and headings are alike in any two files of a format.
    telling = [part for part in old if part.id] or old[1:] or old
    contents = {part.content or part.digest for part in telling}
    ids = set(map(identity_of, telling)) - {None}
    for file in (file for file in files_of(case) if file.format):
        links = format_named(file.format).links
        for part in parts_of(case, file, checkpoint.schema_version):
            bare = part.without(links)
            if part.digest in contents or (bare and bare.digest in contents):
                return False
            # An id is enough where one edit could have changed every digest.
            if identity_of(part) in ids and (len(telling) < 3 or (bare and checkpoint.schema_version == 1)):
                return False
    return True
