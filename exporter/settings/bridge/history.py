"""The `bridge.history` and `bridge.report` settings."""

import contextlib
import re
from dataclasses import dataclass
from datetime import time
from typing import NamedTuple

from exporter.base.clock import DAY
from exporter.settings import values as v
from exporter.settings.fields import optional, setting

_WEEKDAYS = ("mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays")


class WeeklyTime(NamedTuple):
    weekday: int
    time: time


def _weekly_time(value: object) -> WeeklyTime:
    match = re.fullmatch(r"([a-z]{3,})[.,\s]+(?:at\s+)?(.+)", v.lower(value))
    for weekday, name in enumerate(_WEEKDAYS):
        if match and name.startswith(match[1]):
            with contextlib.suppress(ValueError):
                return WeeklyTime(weekday, v.time_of_day(match[2]))
    raise ValueError("a weekday and a time of day, such as mon 08:00 or Sunday 6pm")


@dataclass(frozen=True)
class HistorySettings:
    enabled: bool = setting("true", v.flag, "Keep incidents, events and series in the state folder.")
    keep: float = setting("400d", v.duration(DAY), "How long they are kept; at least a day.")


@dataclass(frozen=True)
class ReportSettings:
    daily: time | None = optional(v.time_of_day, "When to send the daily report, such as `08:00`.")
    weekly: WeeklyTime | None = optional(_weekly_time, "When to send the weekly report, such as `mon 08:00`.")
