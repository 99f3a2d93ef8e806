"""Times as numbers. Dates, clock times and durations become seconds since the first of them."""

import datetime
import re
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.notation import printable
from polyideal._checks import check_number
from polyideal._data.inputs import read_array

_DAY = 86_400.0  # seconds
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*([ap]m)?", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"\d{4}[-/]\d|\d{8}T")
_YEAR_LAST = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4})\b,?(.*)")
_NAMED_MONTH = re.compile(
    r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\b\d{4}\b", re.IGNORECASE
)
_ZONE = re.compile(
    r"\s*\b(?:GMT|UTC)(?:([+-])(\d\d?):?(\d\d)?)?(?: \(.*\))?$"
)  # as JavaScript and SQL write it
_DAYS = re.compile(r"\d+ days?\b")  # as pandas and Python write durations
_ACCEPTED = "times must be numbers, dates such as 2024-03-01 12:30:00, or clock times such as 23:58:00"


class Times(NamedTuple):
    values: np.ndarray
    origin: str | None = None  # the first time as text, if the values are seconds since then

    @property
    def label(self) -> str:
        """For the axis of a plot."""
        return "t" if self.origin is None else f"seconds since {self.origin}"


class TimeError(ValueError):
    """A fault in one row of the times. The command line names the file's line in place of the row."""

    def __init__(self, fault: str, row: int, way_out: str) -> None:
        super().__init__(fault, row, way_out)
        self.fault, self.row, self.way_out = fault, row, way_out

    def __str__(self) -> str:
        return f"{self.fault} in row {self.row} (counted from 0); {self.way_out}."


class TimeOrderError(TimeError):
    """A time that is no later than the one before it."""


def read_times(t: Any) -> Times:
    """Finite, strictly rising times.

    >>> read_times(["23:59:58", "00:00:00", "00:00:02.5"])
    Times(values=array([0. , 2. , 4.5]), origin='23:59:58')
    """
    if np.ndim(t) != 1:
        raise ValueError(f"t must be a sequence of times, not of shape {np.shape(t)}.")
    cells = np.asarray(t)
    if cells.dtype.kind == "O" and all(hasattr(cell, "start_time") for cell in cells):  # pandas' periods
        cells = np.array([cell.start_time for cell in cells])
    if len(cells) and (cells.dtype.kind in "mMUT" or (cells.dtype.kind == "O" and any(map(_is_time, cells)))):
        times = Times(_seconds(cells), _text(cells[0]))
    else:
        cells = read_array(t, ["t"])[0][:, 0]
        times = Times(cells)
    for row in np.flatnonzero(np.diff(times.values) <= 0)[:1] + 1:
        repeats = times.values[row] == times.values[row - 1]
        fault = "repeats" if repeats else f"runs backwards from {_text(cells[row - 1])} to"
        raise TimeOrderError(
            f"The time {fault} {_text(cells[row])}",
            int(row),
            "times must rise, so sort the rows or give separate trajectories",
        )
    return times


def even_times(step: Any, count: int) -> Times:
    """`count` times from 0, for a step that is a number or a duration."""
    if isinstance(step, datetime.timedelta | np.timedelta64):
        seconds = float(
            step / np.timedelta64(1, "s") if isinstance(step, np.generic) else step.total_seconds()
        )
        return Times(np.arange(count) * check_number("t", seconds, positive=True), "the first sample")
    return Times(np.arange(count) * check_number("t", step, positive=True))


def _is_time(cell: object) -> bool:
    kinds = str, datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64
    return isinstance(cell, kinds)


def _text(cell: Any) -> str:
    if isinstance(cell, np.datetime64 | np.timedelta64) and np.datetime_data(cell.dtype)[0] == "ns":
        cell = cell.astype(f"{cell.dtype.char}8[us]")  # nanoseconds have no Python type
    value = cell.item() if isinstance(cell, np.generic) else cell
    return f"{value:.15g}" if isinstance(value, float) else printable(str(value).strip())


def _seconds(cells: np.ndarray) -> np.ndarray:
    import pandas as pd

    for row in np.flatnonzero(pd.isna(cells))[:1]:
        raise TimeError("The time is missing", int(row), "fill it in, or drop the row")
    if cells.dtype.kind in "mM":
        # Months and years have no fixed length, but the dates on which they start are whole days apart.
        moments = cells.astype(np.promote_types(cells.dtype, f"{cells.dtype.char}8[s]"))
        return (moments - moments[0]) / np.timedelta64(1, "s")
    parsed = _parse(cells)
    if isinstance(parsed, np.ndarray):
        return _past_midnights(parsed)
    return np.asarray((parsed - parsed[0]) / pd.Timedelta(seconds=1), dtype=np.float64)


def to_seconds(cells: np.ndarray) -> np.ndarray:
    """Dates as seconds since 1970 in UTC, clock times as those since midnight, and durations in seconds.

    A missing cell is NaN. One that cannot be read raises a `TimeError`.
    """
    import pandas as pd

    present, seconds = ~pd.isna(cells), np.full(len(cells), np.nan)
    if present.any():
        parsed = _parse(cells[present])
        if isinstance(parsed, pd.DatetimeIndex):
            parsed = parsed - pd.Timestamp(0, unit="s", tz="UTC")
        seconds[present] = parsed if isinstance(parsed, np.ndarray) else parsed / pd.Timedelta(seconds=1)
    return seconds


def _parse(cells: np.ndarray) -> Any:
    """A pandas index of dates or of durations, or an array of clock times in seconds."""
    import pandas as pd

    if isinstance(cells[0], datetime.timedelta | np.timedelta64):
        parsed = pd.to_timedelta(cells, errors="coerce")
    elif isinstance(cells[0], datetime.date | np.datetime64):
        parsed = pd.to_datetime(cells, utc=True, errors="coerce")
    else:
        texts = [_ZONE.sub(_offset, str(cell).strip()) for cell in cells]
        if _YEAR_FIRST.match(texts[0]):
            parsed = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
        elif _YEAR_LAST.match(texts[0]):
            parsed = pd.to_datetime(_year_first(texts), format="mixed", utc=True, errors="coerce")
        elif _NAMED_MONTH.search(texts[0]):
            dates = [text if _NAMED_MONTH.search(text) else "" for text in texts]
            parsed = pd.to_datetime(dates, format="mixed", utc=True, errors="coerce")
        elif _DAYS.match(texts[-1]):
            durations = [text if _DAYS.match(text) else f"0 days {text}" for text in texts]
            parsed = pd.to_timedelta(durations, errors="coerce")
        else:
            return np.array([_clock_seconds(text, row) for row, text in enumerate(texts)])
    for row in np.flatnonzero(pd.isna(parsed))[:1]:
        raise TimeError(f"The time {_text(cells[row])!r} cannot be read", int(row), _ACCEPTED)
    return parsed


def _offset(zone: re.Match[str]) -> str:
    """GMT+2 as +02:00. The parser of dates would take it in the sense of POSIX, which is the opposite one."""
    return f"{zone[1] or '+'}{zone[2] or 0:0>2}:{zone[3] or '00'}"


def _year_first(texts: list[str]) -> list[str]:
    """Dates such as 30.01.2024 or 1/30/2024 as 2024-01-30. One that cannot be a date becomes empty.

    With dots the day comes first. Otherwise a day past 12 must settle the order, unless all are on one day.
    """
    matches = list(map(_YEAR_LAST.fullmatch, texts))
    dates = {(int(match[1]), int(match[3]), match[4]) for match in matches if match}
    day_first = "." in texts[0][:3] or any(first > 12 for first, _, _ in dates)
    if not day_first and len(dates) > 1 and all(second <= 12 for _, second, _ in dates):
        raise TimeError(
            f"The date {texts[0]!r} could have the day or the month first", 0, "write it as 2024-03-01"
        )
    day, month = (1, 3) if day_first else (3, 1)
    return [
        f"{match[4]}-{match[month]:0>2}-{match[day]:0>2}{match[5]}"
        if match and int(match[month]) <= 12
        else ""
        for match in matches
    ]


def _clock_seconds(text: str, row: int) -> float:
    """The seconds since midnight. With seconds given, the hours may go past 24, as a stopwatch's do."""
    if not (match := _CLOCK.fullmatch(text)):
        raise TimeError(f"The time {text!r} cannot be read", row, _ACCEPTED)
    hours, minutes, seconds, half_day = int(match[1]), int(match[2]), match[3], match[4]
    if seconds is None and hours > 24:
        raise TimeError(f"The time {text!r} could be hh:mm or mm:ss", row, "write it as hh:mm:ss")
    if half_day:
        hours = hours % 12 + 12 * (half_day.lower() == "pm")
    return 3600 * hours + 60 * minutes + float((seconds or "0").replace(",", "."))


def _past_midnights(seconds: np.ndarray) -> np.ndarray:
    """Seconds since the first time. A clock that falls back by over half a day has passed midnight."""
    midnights = np.cumsum(np.diff(seconds, prepend=seconds[0]) < -_DAY / 2) * (seconds.max() <= _DAY)
    return seconds - seconds[0] + _DAY * midnights
