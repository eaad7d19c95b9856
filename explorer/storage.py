"""Writing a file whole or not at all, whatever happens to the disk or the process meanwhile."""

import os
import uuid
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, data: bytes, *, replacing: bool = True) -> None:
    """Without `replacing`, a name that is taken, or that another writer is taking, is a FileExistsError."""
    # Readers pass over names that start like this.
    draft = path.with_name(f"._{uuid.uuid4().hex if replacing else path.name}.tmp")
    file = draft.open("xb")
    try:
        with file:
            if not replacing and path.exists():
                raise FileExistsError(path)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise
