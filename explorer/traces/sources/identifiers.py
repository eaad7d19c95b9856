"""The other spellings of an identifier: only those in which it is still the same one.

A name may lose its accents and its punctuation. But `my-bank.example` is another host than `mybank.example`,
and `48.21` is not the id `4821`.
"""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from urllib.parse import unquote

from .matches import Stretch
from .value_kinds import EMAIL, HOST, URL

Finder = Callable[[str], Stretch | None]
LONG_CODE = re.compile(r"(?<![0-9A-Za-z])[0-9a-f]{8,64}(?![0-9A-Za-z])")
"""What a short hash, or a phone number without its country, may be a part of."""
SHORTEST_PART = 7
_SHORT_HASH = re.compile(r"[0-9a-f]{7,39}")
PHONE = re.compile(r"(?<![\w.,+])\+?\(?\d(?:[ ().\u00a0-]{0,3}\d){6,17}(?!\w|[.,]\d)")
_TICKET = re.compile(r"[A-Z][A-Z0-9]+-\d+")
_WORD_BEFORE = re.compile(r"(?<![^\W_])[A-Za-z][a-z]+[-_]$")
_WORD_AFTER = re.compile(r"[-_][A-Za-z][a-z]+(?![^\W_])")
_PARTS = re.compile(r"[^\W_]+")
_START, _END = r"(?:(?<![^\W_])|(?<=\\[nt])|(?<=[\u2e80-\uffff]))", r"(?:(?![^\W_])|(?=[\u2e80-\uffff]))"


def is_address(value: str) -> bool:
    return bool(URL.fullmatch(value) or EMAIL.fullmatch(unquote(value)) or HOST.fullmatch(value))


def finder_of(value: str) -> Finder:
    ways = [_address(value)] if is_address(value) else list(_ways_of_code(value))
    return lambda said: next(filter(None, (way(said) for way in ways)), None)


def _first(pattern: str, fits: Callable[[re.Match[str]], bool] = lambda match: True) -> Finder:
    compiled = re.compile(pattern)
    return lambda said: next((match.span() for match in compiled.finditer(said) if fits(match)), None)


def _address(value: str) -> Finder:
    """With or without the scheme, `www.`, a last slash and percent-encoding. Only a path has a case."""
    url = URL.fullmatch(value)
    host, path = (url[1], value[url.end(1) :].rstrip("/")) if url else (value, "")
    spelled = f"(?i:{_encodable(host)}){_encodable(path)}"
    before = r"(?:(?<![\w.+-])|(?<=\\[nt])|(?<=%2[F0])|(?<=%3D)|(?<=[\u2e80-\uffff]))"
    return _first(rf"{before}{'' if '@' in host else '(?i:www[.])?'}{spelled}{_END}(?![_.+@-]\w)")


def _encodable(text: str) -> str:
    pattern = []
    for letter in unquote(text):
        encoded = "".join(f"%{byte:02x}" for byte in letter.encode(errors="replace"))
        is_plain = letter.isascii() and letter.isalnum()
        pattern.append(letter if is_plain else f"(?:{re.escape(letter)}|(?i:{encoded}))")
    return "".join(pattern)


def _ways_of_code(value: str) -> Iterator[Finder]:
    digits = re.sub(r"\D", "", value)
    if re.fullmatch(r"-?\d{1,18}", value):
        grouped = f"{int(value):,}" if not digits.startswith("0") else value
        yield _first(rf"{_START}(?:{value}|{grouped})(?:\.0+)?{_END}", _is_whole_number)
    if _SHORT_HASH.fullmatch(value):
        yield _first(rf"{_START}{value}[0-9a-f]+{_END}", lambda match: len(match[0]) in (40, 64))
    if PHONE.fullmatch(value):
        yield _first(PHONE.pattern, lambda match: _is_same_phone(value, match[0]))
    is_short_number = len(digits) < SHORTEST_PART and not any(map(str.isalpha, value))
    if (parts := _PARTS.findall(value)) and not (is_short_number or value.startswith(("-", "+"))):
        letters = r"[ \u00a0_:#-]{0,3}".join(map(re.escape, "".join(parts)))
        yield _first(f"{_START}(?i:{letters}){_END}", lambda match: _is_same_code(value, match))


def _is_whole_number(match: re.Match[str]) -> bool:
    """It may follow a label, as in `customer_123`, and be one of a list. But no part of an amount."""
    before, after = _around(match)
    is_group = len(match[0]) == 3 and (re.search(r"\d,$", before) or re.match(r",\d{3}(?!\d)", after))
    goes_on = re.search(r"\d[.-]$", before) or re.match(r"[.-]\d|,\d\d?(?!\d)", after)
    return not (is_group or goes_on)


def _around(match: re.Match[str]) -> tuple[str, str]:
    start, end = match.span()
    return match.string[max(start - 30, 0) : start], match.string[end : end + 30]


def _is_same_phone(one: str, other: str) -> bool:
    """One of them has its country's code, and the other may lack that, and have a leading zero instead."""
    whole, local = (one, other) if one.startswith("+") else (other, one)
    if not whole.startswith("+"):
        return False
    digits, own = (re.sub(r"\D", "", number.replace("(0)", "")) for number in (whole, local))
    if local.startswith(("+", "00")):
        return own.lstrip("0") == digits
    return any(digits[country:] in (own, own.removeprefix("0")) for country in range(4))


def _is_same_code(value: str, match: re.Match[str]) -> bool:
    """Separators may be left out, but not moved. Case counts only where both mix it."""
    ours, theirs = _PARTS.findall(value), _PARTS.findall(match[0])
    breaks, other_breaks = (set(accumulate(map(len, parts))) for parts in (ours, theirs))
    spellings = {"".join(ours), "".join(theirs)}
    is_cased_alike = len(spellings) == 1 or any(text in (text.lower(), text.upper()) for text in spellings)
    is_parted_alike = breaks <= other_breaks or other_breaks <= breaks
    return is_cased_alike and is_parted_alike and not _goes_on(value, match)


def _goes_on(value: str, match: re.Match[str]) -> bool:
    """`INV-4821-B` is another code than `INV-4821`, but a branch `PROJ-1234-fix-login` names its ticket."""
    before, after = _around(match)
    if _TICKET.fullmatch(value):
        before, after = _WORD_BEFORE.sub("", before), "" if _WORD_AFTER.match(after) else after
    in_decimals = re.match(r"[.,]\d", after) or re.search(r"\d[.,]$", before)
    is_joined = re.match(r"[-_][^\W_]", after) or re.search(r"[^\W_][-_]$", before)
    return bool((is_joined and not value.isalnum()) or (in_decimals and value.isdigit()))
