"""Personal data that has a form: e-mail addresses, phone, card and bank numbers, and login names in paths.

Names and postal addresses in free text have none, and are not found.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import phonenumbers
from stdnum import iban, luhn

EMAIL, PHONE, CARD, BANK, LOGIN = KINDS = "email", "phone number", "card number", "bank number", "login name"

_MAY_HOLD = re.compile(r"@|%40|\d\d|[Uu]sers|home")
_ESCAPE = re.compile(r"\\+(?:[nrt]|u00(?:[01][0-9a-f]|a0|3[ce])|u20[0-9a-f]{2}|xa0)")
_EMAIL = re.compile(
    r"(?<![\w.+-])\w[\w.+'-]{0,63}(?:@|%40)"
    r"(?:(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}\b|[\w.-]{0,99}(?=…))"
)
_LOGIN = re.compile(
    r"""(?x) (?:(?<![\w.-])/home/ | (?<![\w.-])/Users/ | /(?:mnt/)?[a-zA-Z]/Users/
      | \b[A-Za-z]:(?:\\+|/)[Uu]sers(?:\\+|/))
      (\w[\w.-]*(?:\ [A-Z]\w+(?=[/\\]))?)
    | (?<!\w)-(?:home|Users)-(\w+)"""
)
_NOBODY = ("shared", "public", "default")
_IBAN = re.compile(r"(?i)(?<![^\W_])[a-z]{2}\d{2}(?:[ -]?[a-z0-9]{4}){2,7}(?:[ -]?[a-z0-9]{1,3})?(?![^\W_])")
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_DIGITS = re.compile(
    rf"(?<![^\W_])(?:{_UUID}|(?<!\d[.,:])"
    r"((?:\(?\+|\()?\d(?:(?:[ .\xa0/-]|\) ?| ?\(){0,2}\d){6,40})(?![^\W_]))"
)
_GROUP = re.compile(r"(?:\(?\+|\()?\d+")
_CARD = re.compile(r"(?=4|5[0-8]|2[2-7]|3[04-8]|6)(?:\d{13,19}|\d{4}([ -])\d{4,6}(?:\1\d{3,5}){1,3})")
_AMERICAN = re.compile(r"(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}")
_NATIONAL = re.compile(r"(?!\d\d[./-]\d\d[./-]\d{4})\(?0\d{1,4}\)?[ ./-][\d .-]+")
_REGIONS = ("GB", "DE", "FR", "NL", "CH", "SE", "AU", "IN", "JP", "ZA")
_NAMED = re.compile(
    r"""(?x) (?: (phone|mobile|\btel\b|\bfax\b)
      | (?:bank.?account|account.?(?:number|no\b)|routing|sort.?code) )
    [\w ]{0,12}? [\\"':=\#.\ ]{1,8} (\+?\(?\d[\d\ ()-]{5,20}\d) (?![\w.]\w)"""
)
_NAMES = ("phone", "mobile", "tel", "fax", "bank", "account", "routing", "sort")


class Found(NamedTuple):
    start: int
    end: int
    kind: str
    value: str
    """The same however it is spelled."""


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def _line(number: str) -> str:
    """With or without its country's code."""
    return _digits(number)[-9:]


def named_numbers(text: str) -> dict[str, str]:
    """The kind of each number that only a word beside it, or its column's heading, gives away."""
    lower = text.lower()
    starts = (start for name in _NAMES for start in _places_of(name, lower))
    named = filter(None, (_NAMED.match(lower, start) for start in starts))
    return {_digits(found[2]): PHONE if found[1] else BANK for found in named}


def _places_of(word: str, text: str) -> Iterator[int]:
    """Ten times as fast as a search for the whole pattern."""
    place = -1
    while (place := text.find(word, place + 1)) >= 0:
        yield place


def personal_in(text: str, named: Mapping[str, str]) -> Iterator[Found]:
    """Some may overlap. The text may be JSON, whose escapes part words as a space does."""
    if not _MAY_HOLD.search(text):
        return
    spaced = _ESCAPE.sub(lambda escape: " " * len(escape[0]), text) if "\\" in text else text
    if "@" in text or "%40" in text:
        for found in _EMAIL.finditer(spaced):
            if not found[0].startswith("git@"):
                yield Found(*found.span(), EMAIL, found[0].lower().replace("%40", "@"))
    if "home" in text or "sers" in text:
        yield from _logins(text)
        yield from _logins(spaced) if spaced is not text else ()
    for found in _IBAN.finditer(spaced):
        if number := _iban_in(found[0]):
            yield Found(found.start(), found.start() + len(number), BANK, iban.compact(number))
    for found in _DIGITS.finditer(spaced):
        yield from _numbers_in(found, named) if found[1] else ()


def _logins(text: str) -> Iterator[Found]:
    for found in _LOGIN.finditer(text):
        name = (found[1] or found[2]).rstrip(".")
        if name.lower() not in _NOBODY:
            start = found.start(1 if found[1] else 2)
            yield Found(start, start + len(name), LOGIN, name.lower())


def _iban_in(words: str) -> str | None:
    """The word after it may have been taken along."""
    while len(words) >= 15:
        if iban.is_valid(words, check_country=False):
            return words
        words = words.rpartition(" ")[0]
    return None


def _numbers_in(run: re.Match[str], named: Mapping[str, str]) -> Iterator[Found]:
    """A run of digits may hold several numbers, or one beside a date. The longest at each place is taken."""
    text, groups = run.string, list(_GROUP.finditer(run.string, *run.span()))
    for first, group in enumerate(groups):
        if first and text[group.start() - 1] in ".-":
            continue
        for last in reversed(groups[first : first + 7]):
            number = text[group.start() : last.end()]
            if len(number) >= 7 and (kind := _kind_of(number) or named.get(_digits(number))):
                yield Found(
                    group.start(), last.end(), kind, _line(number) if kind == PHONE else _digits(number)
                )
                break


def _kind_of(number: str) -> str | None:
    if _CARD.fullmatch(number) and 13 <= len(_digits(number)) <= 19 and luhn.is_valid(_digits(number)):
        return CARD
    if _AMERICAN.fullmatch(number):
        return PHONE
    try:
        if "+" in number[:2]:
            reason = phonenumbers.is_possible_number_with_reason(phonenumbers.parse(number))
            return PHONE if reason == phonenumbers.ValidationResult.IS_POSSIBLE else None
        if _NATIONAL.fullmatch(number) and 10 <= len(_digits(number)) <= 12:
            lines = (phonenumbers.parse(number, region) for region in _REGIONS)
            return PHONE if any(map(phonenumbers.is_valid_number, lines)) else None
    except phonenumbers.NumberParseException:
        return None
    return None
