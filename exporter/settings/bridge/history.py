"""The `bridge.history` and `bridge.report` settings."""

from dataclasses import dataclass
from datetime import time

from exporter.base.clock import DAY
from exporter.settings import values as v
from exporter.settings.bridge.times import WeeklyTime, time_of_day, weekly_time
from exporter.settings.fields import optional, setting


@dataclass(frozen=True)
class HistorySettings:
    enabled: bool = setting("true", v.flag, "Keep incidents, events and series in the state folder.")
    keep: float = setting("400d", v.duration(DAY), "How long they are kept; at least a day.")


@dataclass(frozen=True)
class ReportSettings:
    daily: time | None = optional(time_of_day, "When to send the daily report, such as `08:00`.")
    weekly: WeeklyTime | None = optional(weekly_time, "When to send the weekly report, such as `mon 08:00`.")
