"""What an agent was shown, indexed for the values of its calls. Each value is looked up once."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from ahocorasick_rs import AhoCorasick

from explorer.traces.arguments import readable
from explorer.traces.calls.branches import is_among
from explorer.traces.calls.model_call import Message
from explorer.traces.messages import error_in
from . import identifiers, matches
from .identifiers import SHORTEST_PART
from .matches import Day, Stretch, folded, tokens
from .value_kinds import URL

SOURCES = {"system": "system", "definition": "definition", "user": "user", "result": "tool"}
"""The role of each kind of message that a value can come from."""
_NOT_FOUND = re.compile(
    r"not found|no such|does not exist|doesn't exist|\bno \w+ (?:found|match)|\binvalid\b|\bunknown\b",
    re.IGNORECASE,
)
_CANDIDATE = re.compile(r"[\w#][\w@./:#+=?&%-]{1,200}\w", re.ASCII)
_CANDIDATES_COMPARED = 5_000
_SELECTIVE, _LONGEST = 4, 400
"""The lengths of the values whose letters are indexed. Fewer stand in every message."""
_ENCODED = re.compile(r"%[2-7C-Fc-f][0-9A-Fa-f]")
_TIME = re.compile(r"[T ](\d\d?):(\d\d)")


class Sighting(NamedTuple):
    place: int
    """Of the message."""
    start: int
    end: int


def _is_in(place: int, places: Sequence[int]) -> bool:
    at = bisect_left(places, place)
    return at < len(places) and places[at] == place


def _endings(joined: bytes) -> list[bytes]:
    """What the last group of a code may be, wherever somebody has parted it."""
    return [joined[-length:] for length in range(2, min(len(joined), 15))]


def _keys(value: Any) -> set[bytes]:
    """The tokens by which a value can be found, in any spelling."""
    own = tokens(str(value))
    joined = b"".join(own)
    keys = {*own, *tokens(unquote(str(value))), joined, *_endings(joined)}
    return keys | ({own[0][-3:], own[0][:-3] + b"k"} if own else set())


class Shown:
    def __init__(self, messages: Sequence[Message], values: Iterable[Any]) -> None:
        self._messages = messages
        self._texts = {
            place: readable(message.text) for place, message in enumerate(messages) if message.kind in SOURCES
        }
        self._values = set(values)
        wanted = {key for value in self._values for key in _keys(value)} | matches.MONTH_TOKENS
        self._holding: dict[bytes, list[int]] = {}
        for place, said in self._texts.items():
            for token in wanted.intersection(tokens(said)):
                self._holding.setdefault(token, []).append(place)
        self._found: dict[tuple[object, ...], list[Sighting]] = {}
        self._refused: dict[int, str | None] = {}
        """Of each result that is an error, the arguments of its call. None where those are not known."""
        self._numbers: dict[int, dict[Decimal, Stretch]] = {}

    def copied(self, value: Any) -> list[Sighting]:
        """Everywhere in the conversation, earliest first."""
        if (key := (True, type(value), value)) not in self._found:
            self._found[key] = self._sightings(value, self._copies(value))
        return self._found[key]

    def respelled(self, value: Any, is_code: bool) -> list[Sighting]:
        if (key := (False, is_code, type(value), value)) not in self._found:
            self._found[key] = self._sightings(value, self._respellings(value, is_code))
        return self._found[key]

    def without(self, found: list[Sighting], undone: tuple[range, ...]) -> list[Sighting]:
        """`found` is from `copied` or `respelled`. Calls of one branch share their `undone`."""
        key = id(found), id(undone)
        if key not in self._found:
            self._found[key] = [sighting for sighting in found if not is_among(sighting.place, undone)]
        return self._found[key]

    def _sightings(self, value: Any, found: Iterable[tuple[int, Stretch | None]]) -> list[Sighting]:
        first_in = dict(sorted((each for each in found if each[1]), reverse=True))
        return [
            Sighting(place, *stretch)
            for place, stretch in reversed(first_in.items())
            if stretch and not self._echoes(place, value)
        ]

    def _echoes(self, place: int, value: Any) -> bool:
        """An error that repeats what the model sent is the model's own word."""
        message, said = self._messages[place], self._texts[place]
        if message.kind != "result":
            return False
        if place not in self._refused:
            failed = message.failed or error_in(said) or (len(said) < 300 and _NOT_FOUND.search(said))
            sent = folded(readable(message.answers.text)) if message.answers else None
            self._refused[place] = sent if failed else ""
        refused = self._refused[place]
        return refused is None or (bool(refused) and folded(str(value)) in refused)

    def _with_all(self, wanted: Sequence[bytes]) -> Sequence[int]:
        holders = [self._holding.get(token, []) for token in wanted]
        return min(holders, key=len) if holders else list(self._texts)

    def _copies(self, value: Any) -> Iterator[tuple[int, Stretch | None]]:
        written = str(value).strip()
        is_number = bool(matches.PLAIN_NUMBER.fullmatch(written))
        # As JSON values, 1200 and 1200.0 are one.
        twin = None if type(value) is str else written[:-2] if written.endswith(".0") else f"{written}.0"
        places = self._with_all(tokens(written)[: 1 if is_number else None])
        if matches.ISO_DAY.fullmatch(written):
            places = self._iso_days.get(written, ())
        for place in places:
            said = self._texts[place]
            found = matches.copied(written, said, is_number=is_number)
            yield place, found or (matches.copied(twin, said, is_number=True) if twin else None)

    def _respellings(self, value: Any, is_code: bool) -> Iterator[tuple[int, Stretch | None]]:
        written = str(value).strip()
        if day := matches.date_of(written):
            time = _TIME.search(written)
            clock = f"{int(time[1])}:{time[2]}" if time and time[0][1:] != "00:00" else ""
            found = [each for key in {day, (None, *day[1:])} for each in self._spelled_days.get(key, ())]
            iso = f"{day[0]}-{day[1]:02}-{day[2]:02}"
            for place in self._iso_days.get(iso, ()):
                found.append((place, (start := self._texts[place].index(iso), start + len(iso))))
            yield from ((place, stretch) for place, stretch in found if clock in self._texts[place])
            return
        own = tokens(written)
        if is_code or identifiers.is_address(written):
            if places := self._may_hold_identifier(written):
                find = identifiers.finder_of(written)
                yield from ((place, find(self._texts[place])) for place in places)
        elif matches.PLAIN_NUMBER.fullmatch(written):
            number = Decimal(written)
            for place in self._with_any((own[0], own[0][-3:], own[0][:-3] + b"k")):
                if place not in self._numbers:
                    self._numbers[place] = dict(reversed(list(matches.numbers_in(self._texts[place]))))
                yield place, self._numbers[place].get(number)
        else:
            for place in self._with_letters(written, [b"".join(own)]):
                yield place, matches.respelled(written, self._texts[place])

    def _may_hold_identifier(self, written: str) -> set[int]:
        if identifiers.is_address(written):
            url = URL.fullmatch(written)
            own = tokens(unquote(written[url.start(1) :] if url else written))
            return {*self._with_all(own), *self._with_percent_signs & self._with_any(own)}
        own = tokens(written)
        joined = b"".join(own)
        if identifiers.PHONE.fullmatch(written):
            places = {*self._with_all(own), *self._with_any([joined, *_endings(joined)])}
        else:
            places = self._with_letters(written, [joined, *_endings(joined)])
        if identifiers.LONG_CODE.fullmatch(f"{joined.decode()}0"):
            for part in (joined[:SHORTEST_PART], joined[-SHORTEST_PART:]):
                places.update(self._parts_of_long_codes.get(part.decode(), ()))
        return places

    def _with_letters(self, written: str, telling: Sequence[bytes]) -> set[int]:
        """Those with its letters in a row, however parted, and with its own tokens or one of the telling."""
        holders = [self._with_all(tokens(written)), *(self._holding.get(token, []) for token in telling)]
        places = self._letters.get(matches.squeezed(written))
        if places is None:
            return {place for listed in holders for place in listed}
        return {place for place in places if any(_is_in(place, listed) for listed in holders)}

    @cached_property
    def _letters(self) -> dict[str, list[int]]:
        """The messages with the letters of each value. One pass over each finds them all."""
        squeezed = {matches.squeezed(str(value)) for value in self._values}
        wanted = [letters for letters in squeezed if _SELECTIVE <= len(letters) <= _LONGEST]
        holding: dict[str, list[int]] = {letters: [] for letters in wanted}
        finder = AhoCorasick(wanted)
        for place, said in self._texts.items() if wanted else ():
            for letters in set(finder.find_matches_as_strings(matches.squeezed(said), overlapping=True)):
                holding[letters].append(place)
        return holding

    @cached_property
    def _with_percent_signs(self) -> set[int]:
        return {place for place, said in self._texts.items() if _ENCODED.search(said)}

    @cached_property
    def _parts_of_long_codes(self) -> dict[str, list[int]]:
        """The messages with each start and each end."""
        holding: dict[str, list[int]] = {}
        for place, said in self._texts.items():
            for code in set(identifiers.LONG_CODE.findall(said)):
                holding.setdefault(code[:SHORTEST_PART], []).append(place)
                holding.setdefault(code[-SHORTEST_PART:], []).append(place)
        return holding

    def _with_any(self, wanted: Iterable[bytes]) -> set[int]:
        return {place for token in wanted for place in self._holding.get(token, ())}

    @cached_property
    def _iso_days(self) -> dict[str, list[int]]:
        days: dict[str, list[int]] = {}
        for place, said in self._texts.items():
            for day in set(matches.iso_days_in(said)):
                days.setdefault(day, []).append(place)
        return days

    @cached_property
    def _spelled_days(self) -> dict[Day, list[tuple[int, Stretch]]]:
        days: dict[Day, list[tuple[int, Stretch]]] = {}
        with_months = self._with_any(matches.MONTH_TOKENS)
        for place, said in self._texts.items():
            if place in with_months or matches.may_hold_numeric_days(said):
                for day, stretch in dict(reversed(list(matches.spelled_days_in(said)))).items():
                    days.setdefault(day, []).append((place, stretch))
        return days

    def has_every_word(self, value: str, before: int) -> bool:
        return all(self._holding.get(token, [before])[0] < before for token in tokens(unquote(value)))

    @cached_property
    def _candidates(self) -> tuple[list[str], list[int]]:
        first_in: dict[str, int] = {}
        for place, said in self._texts.items():
            for word in _CANDIDATE.findall(said):
                is_plain_word = word.isalpha() and not word.isupper()
                if word not in first_in and not is_plain_word and not self._echoes(place, word):
                    first_in[word] = place
        return list(first_in), list(first_in.values())

    def nearest(self, value: str, before: int) -> str | None:
        """The most similar code or address among the latest that were shown, if any is half alike."""
        from rapidfuzz import fuzz, process

        words, places = self._candidates
        end = bisect_left(places, before)
        best = process.extractOne(
            value, words[max(end - _CANDIDATES_COMPARED, 0) : end], scorer=fuzz.ratio, score_cutoff=50
        )
        return best[0] if best else None
