"""Finding one value in one text: as it is, or in another spelling."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

Stretch = tuple[int, int]
Day = tuple[int | None, int, int]
"""Year, month and day. People often leave out the year."""

_SEPARATE = bytes(c | 32 if chr(c).isalnum() and c < 128 else 32 for c in range(256))
_ACCENTS = re.compile("[\u0300-\u036f]")
_BETWEEN = re.compile(r"[\W_]+")
_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
MONTHS = [name[:3] for name in _NAMES]
_MONTH = f"({'|'.join([*_NAMES, 'sept', *MONTHS])})"
ISO_DAY = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?!\d)")
_ISO_FROM_HYPHEN = re.compile(r"-\d\d-\d\d(?<=\d{4}-\d\d-\d\d)(?!\d)")
_NUMERIC_DAYS = [re.compile(pattern) for pattern in (r"/\d\d?/\d", r"\.\d\d?\.\d", r"-\d\d?-\d{4}")]
MONTH_TOKENS = frozenset(name.encode() for name in (*_NAMES, *MONTHS, "sept"))
_DAY_FIRST = re.compile(
    rf"(\d\d?)(?<!\d\d\d)(?:(?:st|nd|rd|th|\.)?[ -](?:of )?{_MONTH}\b\.?(?:,?[ -](\d{{4}}))?"
    r"|([/.-])(\d\d?)\4(\d{4}|\d\d(?![/.-]\d))(?!\d)|(\d\d)([/.年])(\d\d?)[/.月](\d\d?)(?!\d))",
    re.IGNORECASE,
)
_MONTH_FIRST = re.compile(
    rf"\b{_MONTH}\.? (?:the )?(\d\d?)(?:st|nd|rd|th)?\b(?:,? (\d{{4}}))?", re.IGNORECASE
)
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:[.,' \u00a0\u202f]\d{3}(?!\d))*(?:[.,]\d+)?(?:[kK]\b)?")
_MINUS = re.compile(r"(?<!\d)(?:−[$€£¥]?|-[$€£¥])$")
PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d{1,12})?")


def _plain(said: str) -> str:
    return said if said.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", said))


def tokens(said: str) -> list[bytes]:
    """Its runs of Latin letters and digits, without case or accents. What holds a value holds these."""
    said = _plain(said)
    found = said.encode("ascii", "replace").translate(_SEPARATE).split()
    if "\\n" in said or "\\t" in said:
        found += [token[1:] for token in found if token[0] in b"nt"]
    return found


def squeezed(said: str) -> str:
    """Its Latin letters and digits in a row."""
    return _plain(said).encode("ascii", "ignore").translate(_SEPARATE).replace(b" ", b"").decode()


def _joins(letter: str) -> bool:
    """Scripts that are written without spaces have no word to be inside of."""
    return letter == "_" or (letter.isalnum() and letter < "\u2e80")


def copied(value: str, said: str, *, is_number: bool = False) -> Stretch | None:
    """Where it stands as a whole: not inside a longer word, number, address or hyphenated code."""
    start = said.find(value)
    while start >= 0:
        end = start + len(value)
        before, after = said[max(start - 2, 0) : start].rjust(2), said[end : end + 2].ljust(2)
        if before in ("\\n", "\\t"):
            before = "  "
        edges = (value[0], before[1], before[0]), (value[-1], after[0], after[1])
        if not any(_runs_on(value, *edge, is_number) for edge in edges) and not (
            is_number and _in_a_longer_number(said, start, end)
        ):
            return start, end
        start = said.find(value, start + 1)
    return None


def _runs_on(value: str, own: str, beside: str, beyond: str, is_number: bool) -> bool:
    if _joins(beside):
        return _joins(own) or is_number
    if beside not in "-.:/+" or not _joins(beyond):
        return False
    if is_number:
        return beyond.isdigit() or beside == "-"
    in_address = beside in ".-+" and ("@" in value or "://" in value)
    in_decimals = beside == "." and own.isdigit() and beyond.isdigit()
    return in_address or in_decimals or (beside == "-" and "-" in value)


def _in_a_longer_number(said: str, start: int, end: int) -> bool:
    grouped = re.match(r",\d{3}(?!\d)|,\d\d?(?![\d,\]])", said[end : end + 5]) and end - start <= 3
    follows = (
        said[start - 1 : start] == "," and said[max(start - 2, 0) : start - 1].isdigit() and end - start == 3
    )
    return bool(grouped or follows or said[max(start - 1, 0) : start] in ("-", "."))


def folded(value: str) -> str:
    """Its letters and digits alone, without case or accents."""
    return _BETWEEN.sub("", _lowered(value))


class _Lowered(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = (_plain(chr(code)).casefold() or " ")[0]
        return self[code]


_LOWERED = _Lowered()


def _lowered(said: str) -> str:
    """Letter for letter, so that places in it are places in the text."""
    return said.lower() if said.isascii() else said.translate(_LOWERED)


def respelled(value: str, said: str) -> Stretch | None:
    """A name: the same letters and digits as whole words, whatever their case, accents and separators."""
    wanted, lowered = folded(value), _lowered(said)
    start = lowered.find(wanted[0]) if wanted else -1
    while start >= 0:
        if not (start and _in_one_word(lowered, start)) or said[max(start - 2, 0) : start] == "\\n":
            end = _end_of(wanted, lowered, start)
            if end and not _in_one_word(lowered, end) and not _is_a_piece(value, said, start, end):
                return start, end
        start = lowered.find(wanted[0], start + 1)
    return None


def _in_one_word(said: str, place: int) -> bool:
    pair = said[place - 1 : place + 1]
    return len(pair) == 2 and pair.isalnum() and max(pair) < "\u2e80"


def _end_of(wanted: str, said: str, place: int) -> int | None:
    for letter in wanted:
        limit = min(place + 3, len(said) - 1)
        while place < limit and not said[place].isalnum():
            place += 1
        if said[place : place + 1] != letter:
            return None
        place += 1
    return place


def _is_a_piece(value: str, said: str, start: int, end: int) -> bool:
    """A name with digits and its own separators is another one if it goes on."""
    if value.isalnum() or not any(map(str.isdigit, value)):
        return False
    before, after = said[max(start - 2, 0) : start].rjust(2), said[end : end + 2].ljust(2)
    return (before[1] in "-_" and _joins(before[0])) or (after[0] in "-_" and _joins(after[1]))


def numbers_in(said: str) -> Iterator[tuple[Decimal, Stretch]]:
    """Each way in which each number can be read: 1,200 and 1.200 are either."""
    for match in _NUMBER.finditer(said):
        written, scale = match[0].rstrip("kK"), 1000 if match[0][-1] in "kK" else 1
        if _MINUS.search(said, max(match.start() - 3, 0), match.start()):
            scale = -scale
        after = said[match.end() : match.end() + 2].ljust(2)
        runs_on = after[0] in "_0123456789" or (after[0] in "-:/" and after[1].isdigit())
        if len(written) > 40 or runs_on:
            continue
        for point, comma in (".,", ",."):
            whole, _, fraction = written.partition(point)
            groups = re.split(rf"[{comma}' \u00a0\u202f]", whole)
            is_thousands = point == "," and len(fraction) == 3
            is_grouped = all(len(group) == 3 for group in groups[1:])
            if is_grouped and (fraction or "0").isdecimal() and not is_thousands:
                yield Decimal(f"{''.join(groups)}.{fraction or 0}") * scale, match.span()


def iso_days_in(said: str) -> list[str]:
    # It starts at the hyphen, which is found much faster than a digit.
    return [said[m.start() - 4 : m.end()] for m in _ISO_FROM_HYPHEN.finditer(said)]


def may_hold_numeric_days(said: str) -> bool:
    return "年" in said or any(pattern.search(said) for pattern in _NUMERIC_DAYS)


def spelled_days_in(said: str) -> Iterator[tuple[Day, Stretch]]:
    """A date such as 03/04/2026 is given both ways round."""
    for m in _MONTH_FIRST.finditer(said):
        yield (int(m[3]) if m[3] else None, MONTHS.index(m[1][:3].lower()) + 1, int(m[2])), m.span()
    for m in _DAY_FIRST.finditer(said):
        if m[2]:
            yield (int(m[3]) if m[3] else None, MONTHS.index(m[2][:3].lower()) + 1, int(m[1])), m.span()
        elif m[4]:
            year = int(m[6]) + 2000 * (len(m[6]) == 2)
            yield from (((year, int(a), int(b)), m.span()) for a, b in ((m[1], m[5]), (m[5], m[1])))
        else:
            yield (int(m[1] + m[7]), int(m[9]), int(m[10])), m.span()


def date_of(value: str) -> Day | None:
    """The day, if the value is a date with at most a time after it."""
    if len(value) > 40 or not any(map(str.isdigit, value)):
        return None
    iso = ISO_DAY.match(value)
    found = [((int(iso[1]), int(iso[2]), int(iso[3])), iso.span())] if iso else spelled_days_in(value)
    for day, (start, end) in found:
        if not start and value[end : end + 1] in ("", "T", " ") and 0 < day[1] <= 12 and 0 < day[2] <= 31:
            return day
    return None
