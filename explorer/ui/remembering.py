"""Results that are worked out once for a case, shared by everyone who has it open, and freed with it."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from explorer.model import Case

T = TypeVar("T")


def per_case(compute: Callable[[Case], T]) -> Callable[[Case], T]:
    @wraps(compute)
    def remembered(case: Case) -> T:
        entry: dict[str, Any] = (
            vars(case).setdefault("remembered", {}).setdefault(compute, {"lock": threading.Lock()})
        )
        # A second visitor waits for the first one's result instead of doing the work again.
        with entry["lock"]:
            if "result" not in entry:
                entry["result"] = compute(case)
        result: T = entry["result"]
        return result

    return remembered
