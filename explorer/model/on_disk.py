"""Bytes that stay in their file. They are checked whenever they are read, so no others are answered from."""

import hashlib
from collections.abc import Iterator

from msgspec import Struct

from explorer.errors import FileChangedError
from explorer.limits import MB


class OnDisk(Struct, frozen=True):
    """The first `size` bytes of a file, so a log that has only grown still has them."""

    path: str
    name: str
    size: int
    sha256: str | None = None
    """None until they are first hashed."""

    def read(self) -> bytes:
        data = b"".join(self._pieces(self.size))
        if self.sha256 and hashlib.sha256(data).hexdigest() != self.sha256:
            raise self._changed()
        return data

    def head(self, size: int) -> bytes:
        return next(self._pieces(size), b"")

    def digest(self) -> str:
        """Of the bytes that are there now."""
        digest = hashlib.sha256()
        for piece in self._pieces(MB):
            digest.update(piece)
        return digest.hexdigest()

    def confirm(self) -> None:
        if self.digest() != self.sha256:
            raise self._changed()

    def _pieces(self, size: int) -> Iterator[bytes]:
        left = self.size
        try:
            with open(self.path, "rb", buffering=0) as stream:  # noqa: PTH123
                while left and (piece := stream.read(min(size, left))):
                    left -= len(piece)
                    yield piece
        except OSError as error:
            raise self._changed(f"can no longer be read ({error.strerror})") from None
        if left:
            raise self._changed()

    def _changed(self, how: str = "has changed on disk since it was opened") -> FileChangedError:
        return FileChangedError(
            f"{self.name}: it {how}, so nothing is answered from it. Open the files again."
        )
