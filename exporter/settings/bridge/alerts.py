"""The `bridge.alerts` settings."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from exporter.settings import values as v
from exporter.settings.fields import optional, setting

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class WeeklyWindow(NamedTuple):
    days: frozenset[int]
    """On which it begins; Monday is 0."""
    hours: v.DailyWindow

    def end_after(self, now: float, zone: tzinfo | None) -> float | None:
        """`None` unless `now` is within it."""
        today, (start, end) = datetime.fromtimestamp(now, zone).date(), self.hours
        for day in (today, today - timedelta(days=1)):
            until = datetime.combine(day + timedelta(days=end < start), end, zone).timestamp()
            if day.weekday() in self.days and datetime.combine(day, start, zone).timestamp() <= now < until:
                return until
        return None


def _weekly_window(value: object) -> WeeklyWindow:
    days, *hours = re.split(r"(?=\d)", v.lower(value), maxsplit=1)
    try:
        spans = re.sub(r"\s*(?:-|–|—|\bto\b)\s*", "-", days).replace(",", " ").split()
        numbers = frozenset(day for span in spans for day in _days_of(span))
        return WeeklyWindow(numbers or frozenset(range(7)), v.daily_window("".join(hours)))
    except ValueError:
        raise ValueError('days and hours, such as "sun 03:00-04:00", "mon-fri 23:30-00:30" or "03:00-04:00"') from None


def _days_of(span: str) -> list[int]:
    first, _, last = ("mon-sun" if span == "daily" else span).partition("-")
    [start], [end] = (
        [number for number, day in enumerate(_DAYS) if f"{day}s".startswith(word.rstrip(".:"))]
        for word in (first, last or first)
    )
    return [(start + offset) % 7 for offset in range((end - start) % 7 + 1)]


@dataclass(frozen=True)
class AlertSettings:
    enabled: bool = setting("true", v.flag, "Send the bridge's own alerts.")
    chat_id: str | None = optional(v.chat, "Chat for alerts; by default that of the pinned message.")
    thread_id: int | None = optional(v.positive_integer, "Topic for alerts.")
    after: float = setting("45s", v.duration(), "How long an issue stands, or is gone, before you are told.")
    remind_every: float = setting("1h", v.duration(0.2), "First reminder of a critical issue; it doubles up to a day.")
    quiet_hours: v.DailyWindow | None = optional(v.daily_window, "When nothing rings, such as `22:00-07:00`.")
    maintenance: tuple[WeeklyWindow, ...] = setting(
        "", v.list_of(_weekly_window), "When all alerts are muted, such as `sun 03:00-04:00`."
    )
    ring: tuple[str, ...] = setting(
        "agent_waiting", v.list_of(v.text), "Warnings that ring once, each as `KIND` or `KIND:SUBJECT`."
    )
    fallback_after: float = setting("2m", v.duration(), "How long an alert waits before a fallback channel gets it.")
