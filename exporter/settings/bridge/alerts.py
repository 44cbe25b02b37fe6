"""The `bridge.alerts` settings."""

from dataclasses import dataclass

from exporter.settings import values as v
from exporter.settings.bridge.times import DailyWindow, WeeklyWindow, daily_window, weekly_window
from exporter.settings.fields import optional, setting


@dataclass(frozen=True)
class AlertSettings:
    enabled: bool = setting("true", v.flag, "Send the bridge's own alerts.")
    chat_id: str | None = optional(v.chat, "Chat for alerts; by default that of the pinned message.")
    thread_id: int | None = optional(v.positive_integer, "Topic for alerts.")
    after: float = setting("45s", v.duration(), "How long an issue stands, or is gone, before you are told.")
    remind_every: float = setting("1h", v.duration(0.2), "First reminder of a critical issue; it doubles up to a day.")
    quiet_hours: DailyWindow | None = optional(daily_window, "When nothing rings, such as `22:00-07:00`.")
    maintenance: tuple[WeeklyWindow, ...] = setting(
        "", v.list_of(weekly_window), "When all alerts are muted, such as `sun 03:00-04:00`."
    )
    ring: tuple[str, ...] = setting(
        "agent_waiting", v.list_of(v.text), "Warnings that ring once, each as `KIND` or `KIND:SUBJECT`."
    )
    fallback_after: float = setting("2m", v.duration(), "How long an alert waits before a fallback channel gets it.")
