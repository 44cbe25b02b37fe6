"""The `bridge.alerts` settings."""

from dataclasses import dataclass

from exporter.settings import values as v
from exporter.settings.fields import optional, setting


@dataclass(frozen=True)
class AlertSettings:
    enabled: bool = setting("true", v.flag, "Send the bridge's own alerts.")
    chat_id: str | None = optional(v.chat, "Chat for alerts; by default that of the pinned message.")
    thread_id: int | None = optional(v.positive_integer, "Topic for alerts.")
    after: float = setting("45s", v.duration(), "How long an issue stands, or is gone, before you are told.")
    remind_every: float = setting("1h", v.duration(0.2), "First reminder of a critical issue; it doubles up to a day.")
    quiet_hours: v.DailyWindow | None = optional(v.daily_window, "When nothing rings, such as `22:00-07:00`.")
