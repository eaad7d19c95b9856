"""Puts a numbered mask in the place of each credential, and of each piece of personal data.

A number says only which of its kind came first, so no guess at the value can be tried against it.
"""

import html
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain
from typing import Any, Literal, TypeVar, cast, get_args
from urllib.parse import quote

from ahocorasick_rs import AhoCorasick, MatchKind
from msgspec import Struct, structs

from explorer.errors import ArgumentError
from explorer.phrases import count
from explorer.statements import Statement, from_fact
from .credentials import Credential, credentials_in
from .personal import EMAIL, KINDS, Found, named_numbers, personal_in

T = TypeVar("T")
Level = Literal["none", "secrets", "personal"]
LEVELS: tuple[Level, ...] = get_args(Level)
MASK = re.compile(r"\[masked ([a-z0-9 ]{1,60}?) (\d{1,9})\]")
NOT_MASKED: dict[Level, str] = {
    "none": "Masking was switched off, so it may hold credentials and personal data.",
    "secrets": "Personal data is not masked.",
    "personal": "Names and postal addresses in free text are not found, and so are not masked.",
}

_LONG = 20
"""A credential of this length cannot be guessed, and is no part of another word by chance."""
_OPENING = 6
_AT_ONCE = 4_000_000
_BEFORE_A_WORD = re.compile(r"(?:[^\w]|_|\\[nrt]|\\u[0-9a-fA-F]{4}|\d+m)$")
_in_use: ContextVar["Masker | None"] = ContextVar("masker", default=None)


def changed(value: T, change: Callable[[str], str]) -> T:
    """With every text in it changed, and every number of a file that is long enough to be a person's."""
    given: Any = value
    if isinstance(given, Statement):
        values = {name: _field(each, change) for name, each in given.values.items()}
        is_same = values == given.values
        given = given if is_same else from_fact(Statement, {"statement": given.code, "values": values})
    elif isinstance(given, str):
        given = change(given)
    elif isinstance(given, Struct):
        fields = {name: _field(getattr(given, name), change) for name in given.__struct_fields__}
        given = structs.replace(given, **fields)
    elif isinstance(given, dict):
        given = {changed(key, change): changed(each, change) for key, each in given.items()}
    elif isinstance(given, list | tuple):
        items = [changed(each, change) for each in given]
        given = type(given)(*items) if hasattr(given, "_fields") else type(given)(items)
    elif type(given) is int and 10**6 <= given < 10**20 and (text := change(str(given))) != str(given):
        given = text
    return cast(T, given)


def _field(value: object, change: Callable[[str], str]) -> object:
    return value if type(value) is int else changed(value, change)


def texts_in(value: object) -> str:
    texts: dict[str, None] = {}
    changed(value, lambda text: texts.setdefault(text) or text)
    return "\n".join(texts)


def describe_masks(counts: Mapping[str, int]) -> str:
    kinds = [
        count(number, "e-mail address", "e-mail addresses") if kind == EMAIL else count(number, kind)
        for kind, number in counts.items()
        if kind in KINDS
    ]
    if credentials := {kind: number for kind, number in counts.items() if kind not in KINDS}:
        kinds.insert(0, f"{count(sum(credentials.values()), 'credential')} ({', '.join(credentials)})")
    return ", ".join(kinds) or "nothing"


def describe_masking(counts: Mapping[str, int], level: Level) -> str:
    return f"Masked: {describe_masks(counts)}. {NOT_MASKED[level]}"


def masks_in(text: str) -> list[tuple[str, str]]:
    return list(dict.fromkeys(MASK.findall(text))) if "[masked " in text else []


def without_numbers(text: str) -> str:
    return MASK.sub(r"[masked \1]", text) if "[masked " in text else text


def is_quoting() -> bool:
    return _in_use.get() is not None


def hidden(text: str) -> str:
    """For words that are quoted from a log. It comes before any cut, since half a key is not recognised."""
    if masker := _in_use.get():
        return masker.text(text)
    for credential in sorted(credentials_in(text), key=lambda credential: -len(credential.value)):
        text = text.replace(credential.value, mask_for(credential))
    return text


def mask_for(credential: Credential) -> str:
    masker = _in_use.get()
    return (
        masker.mask_of(credential.kind, _unescaped(credential.value))
        if masker
        else f"[masked {credential.kind}]"
    )


def _unescaped(value: str) -> str:
    with suppress(ValueError):
        while "\\" in value:
            value = json.loads(f'"{value}"')
    return value


def _spellings(value: str) -> set[str]:
    """As JSON within JSON, HTML and an address write it. A key of many lines is also known by each."""
    spellings = {
        value,
        html.escape(value),
        quote(value, safe="", errors="replace"),
        value.replace("/", "\\/"),
    }
    for is_ascii in (True, False):
        escaped = value
        for _ in range(3):
            escaped = json.dumps(escaped, ensure_ascii=is_ascii)[1:-1]
            spellings.add(escaped)
    if "\n" in value:
        spellings.update(line for line in value.split() if len(line) >= _LONG and "--" not in line)
    return spellings


class Masker:
    """A credential that it has learnt anywhere is masked everywhere, also where nothing gives it away."""

    def __init__(self, level: Level) -> None:
        if level not in LEVELS:
            raise ArgumentError(f"There is no mask {level!r}. Write one of: {', '.join(LEVELS)}.")
        self.level = level
        self._credentials: dict[str, Credential] = {}
        self._openings: dict[str, list[str]] = {}
        """These two are by spelling."""
        self._finder: tuple[AhoCorasick, list[str]] | None = None
        self._named: dict[str, str] = {}
        self._masks: dict[tuple[str, str], str] = {}
        self._originals: dict[str, str] = {}
        self._numbers = Counter[str]()

    @property
    def has_work(self) -> bool:
        return self.level == "personal" or bool(self._credentials)

    def learn(self, text: str) -> None:
        if self.level != "none":
            self.learn_credentials(credentials_in(text))
        if self.level == "personal":
            self.learn_numbers(named_numbers(text))

    def learn_from(self, texts: Iterable[str]) -> None:
        """Some at a time."""
        some: list[str] = []
        size = 0
        for text in texts if self.level != "none" else ():
            some.append(text)
            size += len(text)
            if size > _AT_ONCE:
                self.learn("\n".join(some))
                some, size = [], 0
        self.learn("\n".join(some))

    def learn_credentials(self, credentials: Iterable[Credential]) -> None:
        for found in credentials:
            plain = self._credentials.get(found.value) or found._replace(value=_unescaped(found.value))
            for spelling in {found.value, *_spellings(plain.value)} - self._credentials.keys():
                if spelling.isascii() or spelling.isprintable():
                    self._credentials[spelling] = plain
                    self._openings.setdefault(spelling[:_OPENING], []).append(spelling)
                    self._finder = None

    def learn_numbers(self, named: Mapping[str, str]) -> None:
        self._named |= named

    def go_on_after(self, masks: Iterable[tuple[str, str]]) -> None:
        """A text that was masked before keeps its numbers to itself. These are its `masks_in`."""
        for kind, number in masks:
            self._numbers[kind] = max(self._numbers[kind], int(number))

    @contextmanager
    def quoting(self) -> Iterator[None]:
        """Meanwhile, `hidden` gives this masker's masks."""
        token = _in_use.set(self if self.level != "none" else None)
        try:
            yield
        finally:
            _in_use.reset(token)

    def text(self, text: str) -> str:
        masked = self.without_credentials(text)
        if self.level != "personal":
            return masked
        found = list(personal_in(masked, self._named))
        if masked[:1] in "{[" and any(masked[each.start : each.end].isdigit() for each in found):
            with suppress(ValueError, RecursionError):
                # A bare number in JSON needs quotes once it is a mask.
                return json.dumps(self.data(json.loads(masked)), ensure_ascii=False)
        return self._replaced(masked, found)

    def without_credentials(self, text: str) -> str:
        return self._replaced(text, list(self._credentials_in(text))) if self._credentials else text

    def would_mask(self, text: str) -> bool:
        found = chain(
            self._credentials_in(text) if self._credentials else (),
            personal_in(text, self._named) if self.level == "personal" else (),
        )
        return any(found)

    def data(self, value: T) -> T:
        return changed(value, self.text) if self.has_work else value

    def whole(self, value: T) -> T:
        """As `data`, having learnt from all of it first."""
        if self.level != "none":
            self.learn(texts_in(value))
        return self.data(value)

    def unmasked(self, value: T) -> T:
        """With the values of those masks that this masker has given."""
        return changed(value, lambda text: MASK.sub(lambda mask: self._originals.get(mask[0], mask[0]), text))

    def counts(self, text: str | None = None) -> dict[str, int]:
        """How many different values of each kind it has masked: in all, or in this text."""
        found = MASK.finditer("".join(self._originals) if text is None else text)
        masks = {mask[0]: mask[1] for mask in found if mask[0] in self._originals}
        return dict(sorted(Counter(masks.values()).items()))

    @property
    def has_masked_guessable(self) -> bool:
        return any(kind in KINDS or len(value) < _LONG for kind, value in self._masks)

    @property
    def may_mask_guessable(self) -> bool:
        return self.level == "personal" or any(
            len(found.value) < _LONG for found in self._credentials.values()
        )

    def _credentials_in(self, text: str) -> Iterator[Found]:
        if self._finder is None:
            spellings = list(self._credentials)
            self._finder = AhoCorasick(spellings, matchkind=MatchKind.LeftmostLongest), spellings
        finder, spellings = self._finder
        searched = text if text.isascii() else text.encode(errors="replace").decode()
        for number, start, end in finder.find_matches_as_indexes(searched):
            kind, value, _ = self._credentials[spellings[number]]
            if _is_meant(text, start, end):
                yield Found(start, end, kind, value)
        for cut in re.finditer("…", text):
            yield from self._cut_at(text, cut.start())

    def _cut_at(self, text: str, end: int) -> Iterator[Found]:
        for start in range(max(end - 400, 0), end - _OPENING + 1):
            for spelling in self._openings.get(text[start : start + _OPENING], ()):
                if spelling.startswith(text[start:end]) and not _is_a_word(spelling):
                    yield Found(start, end, *self._credentials[spelling][:2])
                    return

    def _replaced(self, text: str, found: list[Found]) -> str:
        parts: list[str] = []
        reached = 0
        for start, end, kind, value in sorted(found, key=lambda each: (each.start, -each.end)):
            if start >= reached:
                parts += text[reached:start], self.mask_of(kind, value, text[start:end])
                reached = end
        return "".join(parts) + text[reached:] if parts else text

    def mask_of(self, kind: str, value: str, spelling: str = "") -> str:
        kind = self._credentials[value].kind if value in self._credentials else kind
        if (kind, value) not in self._masks:
            name = re.sub("[^a-z0-9]+", " ", kind.lower())[:60]
            self._numbers[name] += 1
            mask = self._masks[kind, value] = f"[masked {name} {self._numbers[name]}]"
            self._originals[mask] = spelling if kind in KINDS else value
        return self._masks[kind, value]


def _is_a_word(value: str) -> bool:
    return value.isalpha() and len(value) < 12


def _is_meant(text: str, start: int, end: int) -> bool:
    """A password such as `postgres` is masked only where it is one."""
    spelling = text[start:end]
    if len(spelling) >= _LONG:
        return True
    if _is_a_word(spelling):
        near = text[max(start - 100, 0) : end + 100]
        return not text[end : end + 1].isalnum() and any(
            found.value == spelling for found in credentials_in(near)
        )
    is_at_start = not start or _BEFORE_A_WORD.search(text[max(start - 6, 0) : start])
    return bool(is_at_start) and not text[end : end + 1].isalnum()
