"""The `exporter.cron` settings."""

from exporter.settings import values as v
from exporter.settings.fields import pairs, setting, source_settings


@source_settings("cron")
class CronSettings:
    labels: dict[str, str] = pairs(v.map_of(v.text), "Your own name for a job, by job id.")
    overdue_after: float = setting("15m", v.duration(60), "How late a job may be.")
    stuck_after: float = setting("2h", v.duration(60), "How long a run may go without progress.")
