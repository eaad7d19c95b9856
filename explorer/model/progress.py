"""How long work reports how far it is."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Progress = Callable[[int, int], None]
"""Is told how much is done, and of how much."""


def unwatched(done: int, total: int) -> None:
    pass


Watcher = Callable[[], AbstractContextManager[Progress]]
whole_case_watcher = ContextVar[Watcher]("whole-case watcher", default=lambda: nullcontext(unwatched))


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Meanwhile it is opened for each pass over a large case, which any answer may need."""
    token = whole_case_watcher.set(watcher)
    try:
        yield
    finally:
        whole_case_watcher.reset(token)
