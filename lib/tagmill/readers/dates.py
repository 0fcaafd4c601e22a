"""Times from text: ISO 8601, EXIF, Unix time, spreadsheet serials, and dates as people write them."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import dateutil.parser
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.readers.values import Parsed, all_match, parse_distinct, plain

CLOCK, INSTANT = pa.timestamp("us"), pa.timestamp("us", "UTC")

_ISO_DAY, _ISO_TIME = r"[12]\d{3}-\d\d-\d\d", r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_YEAR_LAST = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d\d)(?!\d),?(.*)", re.DOTALL)
_YEAR_FIRST = re.compile(r"(\d{4})([./:-])(\d{1,2})\2(\d{1,2})(?!\d)(.*)", re.DOTALL)
_TWEETED = re.compile(r"[A-Z]{3} [A-Z]{3} \d\d \d\d:\d\d:\d\d [-+]\d{4} \d{4}")
# An offset needs no zone name. Left beside it, GMT makes dateutil reverse its sign, as POSIX does.
_ZONE_NAME = re.compile(
    r"(?:GMT|UTC) ?(?=[-+]\d)|(?<=[-+]\d{4}) (?:[A-Z]+|\(.*\))$|(?<=[-+]\d\d:\d\d)\[.*\]$"
)
_OTHER_CLOCK = re.compile(rf"^({_ISO_DAY})[ T_](\d\d?)([.-])(\d\d)(?:\3(\d\d))?(?!\d)")  # 10.30, 10-30-00
_EPOCH, _SERIAL_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1899, 12, 30)
_EARLIEST, _LATEST = datetime(1000, 1, 1), datetime(3000, 1, 1)

# Zones by their hours from UTC. CST and IST are missing, as each is widely used for several zones.
_ZONES = {
    name: round(hours * 3600)
    for hours, names in {
        -10: "HST",
        -9: "AKST",
        -8: "PST AKDT",
        -7: "PDT MST",
        -6: "MDT",
        -5: "EST CDT",
        -4: "EDT",
        -3: "ADT BRT",
        0: "WET",
        1: "CET MEZ BST WEST WAT",
        2: "CEST MESZ EET SAST CAT",
        3: "EEST MSK EAT",
        5: "PKT",
        7: "WIB ICT",
        8: "SGT HKT PHT AWST",
        9: "JST KST",
        9.5: "ACST",
        10: "AEST",
        10.5: "ACDT",
        11: "AEDT",
        12: "NZST",
        13: "NZDT",
    }.items()
    for name in names.split()
}


def times(column: pa.Array, kind: pa.DataType, order: Callable[[str], str]) -> Parsed:
    """Read a camera's CLOCK, which drops any zone, or an INSTANT, which is in UTC unless it names one.

    `order` is asked for "dmy" or "mdy" only about a date that reads both ways.
    """
    if pa.types.is_timestamp(column.type):
        if kind == CLOCK and column.type.tz not in (None, "UTC"):
            column = pc.local_timestamp(column)
        values = column.cast(kind, safe=False)
        usual = pc.and_(
            pc.greater(values, pa.scalar(_EARLIEST, kind)), pc.less(values, pa.scalar(_LATEST, kind))
        )
        return Parsed(_without_zero(pc.if_else(usual, values, None)), {})
    try:
        if all_match(column, f"{_ISO_DAY}({_ISO_TIME})?"):
            return Parsed(_without_zero(column.cast(CLOCK).cast(kind)), {})
        if kind == INSTANT and all_match(column, rf"{_ISO_DAY}{_ISO_TIME}(Z|[-+]\d\d:\d\d)"):
            return Parsed(_without_zero(column.cast(INSTANT)), {})
        if all_match(column, r"[1-9]\d{8,9}"):  # Unix seconds
            return Parsed(column.cast(pa.int64()).cast(pa.timestamp("s")).cast(kind), {})
    except pa.ArrowInvalid:
        pass  # a day that no month has, which gets its reason below
    values, faults = parse_distinct(column, lambda text: _time(text, kind, order), kind)
    return Parsed(_without_zero(values), faults)


def orders_shown(texts: pa.Array) -> set[str]:
    """The orders that these dates prove: 31/01/2020 can only be day first."""
    matches = (_YEAR_LAST.fullmatch(text.strip()) for text in texts.drop_null().unique().to_pylist())
    return {order for match in matches if match and (order := _own_order(int(match[1]), int(match[3])))}


def _own_order(first: int, second: int) -> str | None:
    return "dmy" if second <= 12 < first <= 31 else "mdy" if first <= 12 < second <= 31 else None


def _without_zero(values: pa.Array) -> pa.Array:
    """Unix time 0 is how many programs write that they do not know."""
    return pc.if_else(pc.equal(values.cast(pa.int64()), 0), None, values)


def _time(written: str, kind: pa.DataType, order: Callable[[str], str]) -> datetime | None:
    text = plain(written)
    if text is None or not text.strip("0:-/. tz+"):
        return None
    try:
        text = text.upper()
        moment = _parse(re.sub(r" (?:CST|IST)\b", "", text) if kind == CLOCK else text, order)
        if moment.year == 1:  # the zero date of .NET and Go
            return None
        if kind == INSTANT and moment.tzinfo:
            moment = moment.astimezone(UTC)
        if _EARLIEST < (moment := moment.replace(tzinfo=None)) < _LATEST:
            return moment
    except (ValueError, ArithmeticError):
        pass
    raise ValueError("is not a date")


def _parse(text: str, order: Callable[[str], str]) -> datetime:
    if re.fullmatch(r"(19|20)\d{6}(\d{4}|\d{6})?", text):
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    if re.fullmatch(r"\d+([.,]\d+)?(E\+?\d\d?)?", text):
        return _from_number(float(text.replace(",", ".")))
    if _TWEETED.fullmatch(text):  # far quicker than `_from_words`
        return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y")
    if match := _YEAR_LAST.fullmatch(text):
        first, second = int(match[1]), int(match[3])
        both_ways = first != second and 0 < first <= 12 and 0 < second <= 12
        day_first = (order(text) if both_ways else _own_order(first, second)) == "dmy"
        day, month = (first, second) if day_first else (second, first)
        year = match[4] if len(match[4]) == 4 else _past_year(int(match[4]))
        text = f"{year}-{month:02}-{day:02}{match[5]}"
    elif match := _YEAR_FIRST.fullmatch(text):
        text = f"{match[1]}-{match[3]:0>2}-{match[4]:0>2}{match[5]}"
    text = _OTHER_CLOCK.sub(lambda at: f"{at[1]} {at[2]:0>2}:{at[4]}:{at[5] or '00'}", text)
    text = _ZONE_NAME.sub("", text)
    try:
        return datetime.fromisoformat(re.sub("[ _]UTC", "Z", text))
    except ValueError:
        return _from_words(text)


def _from_number(number: float) -> datetime:
    if 10_000 <= number < 100_000:  # days, as spreadsheets count them
        return _SERIAL_EPOCH + timedelta(seconds=round(number * 86_400))
    if number < 10**8:
        raise ValueError(number)
    while number >= 10**11:  # milliseconds, microseconds or nanoseconds
        number /= 1000
    return _EPOCH + timedelta(seconds=number)


def _from_words(text: str) -> datetime:
    """Such as 31 Jan 2020 5:04 PM. Parsing with two defaults shows whether any of the date was made up."""
    if not (re.search(r"[A-Z]{3}", text) or re.match(_ISO_DAY, text)):
        raise ValueError(text)
    first, second = (
        dateutil.parser.parse(text, _WORDS, default=default, tzinfos=_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if first != second:
        raise ValueError(text)
    return first


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None and (seconds := _ZONES.get(name)) is None:
        raise ValueError(name)
    return seconds


def _past_year(last_digits: int) -> int:
    """No photo is from the future, so 55 is 1955."""
    this_year = datetime.now(UTC).year
    return this_year - (this_year - last_digits) % 100


class _PastYears(dateutil.parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year >= 100 else _past_year(year)


_WORDS = _PastYears()
