"""The one cache: results that are worked out once for a case, shared by its visitors, and freed with it."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from cachetools import LRUCache, cached
from cachetools.keys import methodkey

from explorer.limits import LIMITS

P = ParamSpec("P")
T = TypeVar("T")


class Cache:
    def __init__(self) -> None:
        self._memos: dict[object, Any] = {}

    def remembering(self, compute: Callable[P, T]) -> Callable[P, T]:
        """The function, with its latest results kept. Its first argument is the owner, and is in no key."""
        memo: Callable[P, T] | None = self._memos.get(compute)
        if memo is None:
            # With a condition, a second visitor waits for the first one's result instead of making it too.
            remember = cached(LRUCache(LIMITS.results_kept), methodkey, condition=threading.Condition())
            memo = self._memos.setdefault(compute, remember(compute))
        return memo

    def forget_views(self) -> None:
        """Drop each result that depends on more than the case. It may hold a visitor's notes or uploads."""
        for compute, memo in list(self._memos.items()):
            with memo.cache_condition:
                if any(memo.cache):
                    self._memos.pop(compute, None)


class _Owner(Protocol):
    @property
    def cache(self) -> Cache: ...


Owner = TypeVar("Owner", bound=_Owner)


def per_case(compute: Callable[Concatenate[Owner, P], T]) -> Callable[Concatenate[Owner, P], T]:
    """Keep results, by their hashable arguments, in the cache of the first: a case, or a part of one."""

    @wraps(compute)
    def remembered(case: Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return case.cache.remembering(compute)(case, *args, **kwargs)

    return remembered
