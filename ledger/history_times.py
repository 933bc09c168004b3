"""Reads the `at` of history rows, as people and spreadsheets write a time."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

_EPOCH = re.compile(r"\d{10}(\d{3}|\.\d+)?")
_DAY_NUMBER = re.compile(r"\d{5}([.,]\d+)?")
_IN_NUMBERS = re.compile(r"(?<![\d:.+-])(\d{1,4})([/.-]) ?(\d{1,2})\2 ?(\d{1,4})(?![\d:])\.?")
# Where the year, month and day stand: day first, month first, year first.
_ORDERS = frozenset({(2, 1, 0), (2, 0, 1), (0, 1, 2)})
# dateutil reads UTC+1 as POSIX does, as an hour behind.
_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
_YEARS = parser.parserinfo()
_ADVICE = "Write it as 2026-03-04 09:30"

Order = tuple[int, int, int]


class Times:
    """The times of one file. A date that can be read in one way only shows how the others are written."""

    def __init__(self, texts: Iterable[str]) -> None:
        shown = (dates.keys() for text in texts if (dates := _dates(text)) and not _starts_with_year(text))
        self._orders = _ORDERS.intersection(*shown)

    def read(self, text: str) -> datetime | str:
        """Raises ValueError with the cause. Seconds since 1970 are left as they are."""
        if _EPOCH.fullmatch(text):
            return text
        if _DAY_NUMBER.fullmatch(text):
            raise ValueError("that looks like a spreadsheet's day number. Format the column as a date, and save again")
        if _IN_NUMBERS.search(text):
            text = _IN_NUMBERS.sub(self._date_in(text), text, count=1)
        text = _BEFORE_OFFSET.sub("", text)
        try:
            # What the text leaves out comes from the default, so two defaults show it.
            one, other = (parser.parse(text, default=default, tzinfos=_zone) for default in _DEFAULTS)
        except _UnknownZone as error:
            raise ValueError(f"{error} can mean several time zones. Write an offset, such as +0100") from error
        except (ValueError, ArithmeticError) as error:
            raise ValueError(f"that is not a date. {_ADVICE}") from error
        if one != other:
            raise ValueError(f"its day, month or year is missing. {_ADVICE}")
        return one

    def _date_in(self, text: str) -> str:
        dates = _dates(text)
        possible = sorted(set(dates.values()))
        if not possible:
            raise ValueError(f"there is no such date. {_ADVICE}")
        fitting = possible if len(possible) == 1 else {dates[order] for order in self._orders & dates.keys()}
        if len(fitting) != 1:
            readings = " or ".join(f"{date.day} {date:%B %Y}" for date in possible)
            others = "no other row shows which" if self._orders else "the other rows are written in both ways"
            raise ValueError(f"that could be {readings}, and {others}. {_ADVICE}")
        return f"{min(fitting):%Y-%m-%d}"


def _starts_with_year(text: str) -> bool:
    return bool((found := _IN_NUMBERS.search(text)) and len(found[1]) == 4)


def _dates(text: str) -> dict[Order, datetime]:
    """What a date in numbers means in each order that it can be read in."""
    dates: dict[Order, datetime] = {}
    if found := _IN_NUMBERS.search(text):
        for order in _ORDERS:
            year, month, day = (found.group(1, 3, 4)[at] for at in order)
            if len(year) in (2, 4):
                with suppress(ValueError):
                    dates[order] = datetime(_YEARS.convertyear(int(year), len(year) == 4), int(month), int(day))
    return dates


class _UnknownZone(Exception):
    pass


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if name and offset is None:
        raise _UnknownZone(name)
    return timezone(timedelta(seconds=offset)) if offset else UTC
