"""The one parser and the one printer of times. Everything is UTC, and nothing is guessed."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from dateutil import parser

from explorer.errors import ArgumentError
from explorer.statements import stated

When = str | datetime | date | int | float
DateOrder = Literal["day/month", "month/day"]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_TEXT = re.compile(r"(?:\d{9,13}|\d{16}|\d{19})(\.\d+)?")
_YEAR_LAST = re.compile(r"\s*(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4})(?!\d),?(.{0,50})", re.DOTALL)
_YEAR_MONTH = re.compile(r"\d{4}-\d\d")
_YEAR_FIRST = re.compile(r"\d{4}\D")
# Each is the year 5138 in the unit before, and 1973 in its own.
_MILLISECONDS_FROM, _MICROSECONDS_FROM, _NANOSECONDS_FROM = 1e11, 1e14, 1e17
# As seconds these are in 1970. They are far more likely a spreadsheet's count of days, or 20260304.
_NOT_SECONDS = ((36_526, 73_051), (19_700_101, 21_000_101))


def parse_time(value: object, order: DateOrder | None = None) -> datetime:
    """Read a time. No offset means UTC, and a bare date means the start of that day.

    `order` says how to read a date such as 03/04/2026, which is otherwise refused.
    """
    try:
        moment = _parse(value, order)
        if moment.tzinfo is UTC:
            return moment
        return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
    except ArgumentError:
        raise
    except (ValueError, ArithmeticError):
        raise ArgumentError(stated("not_a_date", value=str(value)[:60])) from None


def time_or_none(value: object, order: DateOrder | None = None) -> datetime | None:
    try:
        return None if value is None else parse_time(value, order)
    except ArgumentError:
        return None


def date_orders(text: str) -> tuple[DateOrder, ...]:
    """The orders in which a date such as 25/03/2026 can be read. Empty where the order does not matter."""
    match = _YEAR_LAST.fullmatch(text)
    if not match or int(match[1]) == int(match[3]):
        return ()
    if int(match[1]) > 12:
        return ("day/month",)
    return ("month/day",) if int(match[3]) > 12 else ("day/month", "month/day")


def _year_first(match: re.Match[str], order: DateOrder | None) -> str:
    orders = date_orders(match[0])
    if len(orders) == 2 and order is None:
        raise ArgumentError(stated("ambiguous_date", value=match[0]))
    day, month = int(match[1]), int(match[3])
    if (orders[0] if len(orders) == 1 else order) == "month/day":
        day, month = month, day
    return f"{date(int(match[4]), month, day)}{match[5]}"


def _parse(value: object, order: DateOrder | None) -> datetime:
    if isinstance(value, str):
        try:
            # fromisoformat would read ten digits as a compact date and an hour.
            if _EPOCH_TEXT.fullmatch(value):
                return _from_epoch(float(value) if "." in value else int(value))
            return datetime.fromisoformat(value)
        except ValueError:
            if match := _YEAR_LAST.fullmatch(value):
                return _parse(_year_first(match, order), order)
            return _parse(value.strip(), order) if value != value.strip() else _from_words(value)
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time.min)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _from_epoch(value)
    raise ValueError(value)


def _from_epoch(number: float) -> datetime:
    if any(low <= number < high for low, high in _NOT_SECONDS):
        raise ArgumentError(stated("ambiguous_date_number", number=number))
    if abs(number) >= _MICROSECONDS_FROM:
        return EPOCH + timedelta(microseconds=number // 1000 if abs(number) >= _NANOSECONDS_FROM else number)
    if abs(number) >= _MILLISECONDS_FROM:
        return EPOCH + timedelta(milliseconds=number)
    return EPOCH + timedelta(seconds=number)


def _from_words(text: str) -> datetime:
    """Read other spellings twice, with opposite assumptions, and accept only what both agree on."""
    if _YEAR_MONTH.fullmatch(text):
        return datetime.fromisoformat(f"{text}-01")
    if len(text) > 60 or not re.search(r"\d{4}", text):
        raise ValueError(text)
    # dateutil reads "GMT+2" the POSIX way, as two hours behind UTC. People mean ahead.
    spelled = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text)

    def zone(name: str | None, offset: int | None) -> int:
        if offset is None and name is not None:
            raise ArgumentError(stated("unknown_time_zone", value=text))
        return offset or 0

    def read(default: datetime, day_first: bool) -> datetime:
        return parser.parse(spelled, default=default, dayfirst=day_first, tzinfos=zone)

    moment = read(datetime.min, False)  # noqa: DTZ901
    if moment != read(datetime.min.replace(year=4, month=3, day=2), False):  # noqa: DTZ901
        raise ValueError(text)
    if not _YEAR_FIRST.match(text) and moment != read(datetime.min, True):  # noqa: DTZ901
        raise ArgumentError(stated("ambiguous_date", value=text))
    return moment


def format_time(moment: datetime) -> str:
    """ISO 8601 in UTC, with only as many decimals as the time has."""
    micro = moment.microsecond
    precision = "seconds" if not micro else "microseconds" if micro % 1000 else "milliseconds"
    return moment.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def describe_day(moment: datetime) -> str:
    return f"{moment.day} {moment:%B %Y}"


def time_of_day(moment: datetime) -> str:
    """With its decimals, which can decide what came first. The end of a day has none."""
    return "23:59:59" if moment.time() == time.max else format_time(moment)[11:-1]


def describe_time(moment: datetime) -> str:
    return f"{describe_day(moment)}, {time_of_day(moment)} UTC"


def describe_span(span: timedelta) -> str:
    """A length of time in its largest whole unit, such as "3 days"."""
    seconds = int(span.total_seconds())
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60))
    unit, size = next(((unit, size) for unit, size in units if seconds >= size), ("second", 1))
    return f"{seconds // size} {unit}{'' if seconds // size == 1 else 's'}"


def end_of_day(day: date) -> datetime:
    return datetime.combine(day, time.max, UTC)


def names_a_day(text: str) -> bool:
    """Whether a date that `parse_time` reads was written without a time of day."""
    return (
        not re.search(r":|\dT\d|\d{9}|\d ?[ap]\.?m\b", text, re.IGNORECASE)
        and parse_time(text).time() == time.min
    )
