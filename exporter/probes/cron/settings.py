"""The `exporter.cron` settings."""

from exporter.settings import values as v
from exporter.settings.fields import pairs, setting, source_settings


@source_settings("cron")
class CronSettings:
    labels: dict[str, str] = pairs(v.map_of(v.text), "Your own name for a job, by job id.")
    expect: dict[str, float] = pairs(
        v.map_of(v.duration(60)), "By job id or name: how long it may go without a good run."
    )
    overdue_after: float = setting("15m", v.duration(60), "How late a job may be.")
    stuck_after: float = setting("2h", v.duration(60), "How long a run may go without progress.")
