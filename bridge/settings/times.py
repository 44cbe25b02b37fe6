"""Times of the day and of the week, as people write them."""

import contextlib
import re
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple

from exporter.settings import values as v

_WEEKDAYS = ("mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays")


class DailyWindow(NamedTuple):
    start: time
    end: time

    def covers(self, moment: time) -> bool:
        if self.start <= self.end:
            return self.start <= moment < self.end
        return moment >= self.start or moment < self.end


class WeeklyWindow(NamedTuple):
    days: frozenset[int]
    """On which it begins; Monday is 0."""
    hours: DailyWindow

    def end_after(self, now: float, zone: tzinfo | None) -> float | None:
        """`None` unless `now` is within it."""
        today, (start, end) = datetime.fromtimestamp(now, zone).date(), self.hours
        for day in (today, today - timedelta(days=1)):
            until = datetime.combine(day + timedelta(days=end < start), end, zone).timestamp()
            if day.weekday() in self.days and datetime.combine(day, start, zone).timestamp() <= now < until:
                return until
        return None


class WeeklyTime(NamedTuple):
    weekday: int
    time: time


def time_of_day(value: object) -> time:
    if match := re.fullmatch(r"(\d{1,2})(?:[:.](\d\d))?\s*([ap]m)?", v.lower(value)):
        hour, minute, half = int(match[1]), int(match[2] or 0), match[3]
        if hour <= (12 if half else 24) and minute <= 59:
            return time(hour % 12 + 12 * (half == "pm") if half else hour % 24, minute)
    raise ValueError("a time of day such as 08:00 or 8am")


def daily_window(value: object) -> DailyWindow:
    with contextlib.suppress(ValueError):
        start, end = map(time_of_day, re.split("-|–|—|to", v.lower(value)))
        if start != end:
            return DailyWindow(start, end)
    raise ValueError("two different times of day, such as 22:00-07:00")


def weekly_time(value: object) -> WeeklyTime:
    if match := re.fullmatch(r"([a-z]{3,})[.,\s]+(?:at\s+)?(.+)", v.lower(value)):
        with contextlib.suppress(ValueError):
            return WeeklyTime(_weekday(match[1]), time_of_day(match[2]))
    raise ValueError("a weekday and a time of day, such as mon 08:00 or Sunday 6pm")


def weekly_window(value: object) -> WeeklyWindow:
    days, *hours = re.split(r"(?=\d)", v.lower(value), maxsplit=1)
    try:
        spans = re.sub(r"\s*(?:-|–|—|\bto\b)\s*", "-", days).replace(",", " ").split()
        numbers = frozenset(day for span in spans for day in _days_of(span))
        return WeeklyWindow(numbers or frozenset(range(7)), daily_window("".join(hours)))
    except ValueError:
        raise ValueError('days and hours, such as "sun 03:00-04:00", "mon-fri 23:30-00:30" or "03:00-04:00"') from None


def _days_of(span: str) -> list[int]:
    first, _, last = ("mon-sun" if span == "daily" else span).partition("-")
    start, end = _weekday(first), _weekday(last or first)
    return [(start + offset) % 7 for offset in range((end - start) % 7 + 1)]


def _weekday(word: str) -> int:
    """Raises `ValueError` unless the word is the start of exactly one day's name."""
    [number] = (number for number, name in enumerate(_WEEKDAYS) if name.startswith(word.rstrip(".:")))
    return number
