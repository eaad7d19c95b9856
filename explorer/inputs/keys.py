"""Matching keys that other tools have respelled: `nodeId`, `Node ID` and `NODE_ID` are all `node_id`."""

from collections.abc import Iterable
from typing import Any


def _fold(key: str) -> str:
    return (key if key.isidentifier() else "".join(key.replace("-", "").split())).replace("_", "").lower()


class Keys:
    """The keys of one kind of object, as its format spells them.

    `names` may be one string of words. `inner` gives the keys of the object, or the list of objects,
    under a key. Whatever is not named there is somebody's data, and is never respelled.
    """

    def __init__(self, names: str | Iterable[str], **inner: "Keys") -> None:
        self.names = frozenset([*(names.split() if isinstance(names, str) else names), *inner])
        self._by_fold = {_fold(name): name for name in self.names}
        self.inner = inner
        self._settled = set(self.names)
        """Keys that were seen to need no other spelling."""

    def spelling(self, key: str) -> str:
        return key if key in self.names else self._by_fold.get(_fold(key), key)

    def of(self, value: object) -> dict[str, Any]:
        """The value respelled if it is an object, and otherwise an empty one."""
        return self.respell(value) if type(value) is dict else {}

    def respell(self, value: dict[str, Any]) -> dict[str, Any]:
        """The object with known keys in their own spelling. A key that is already right always wins."""
        result = value
        if not self._settled.issuperset(value):
            result = {}
            for key, item in value.items():
                name = key if key in self._settled else self._by_fold.get(_fold(key), key)
                if name == key and len(key) < 64 and len(self._settled) < 1_000:
                    self._settled.add(key)
                result[key if name in value or name in result else name] = item
        for name, keys in self.inner.items():
            if type(item := result.get(name)) is dict:
                result = result | {name: keys.respell(item)}
            elif type(item) is list:
                result = result | {
                    name: [keys.respell(each) if type(each) is dict else each for each in item]
                }
        return result


def scalar_text(value: object) -> str | None:
    """A string, or a number or boolean that stands for one, such as a numeric id."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, str | int | float) else None
