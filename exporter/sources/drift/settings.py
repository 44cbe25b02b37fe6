"""The `exporter.drift` settings."""

from pathlib import Path

from exporter.settings import values as v
from exporter.settings.fields import optional, refuse_both, setting, source_settings


@source_settings("drift")
class DriftSettings:
    report_file: Path | None = optional(v.path, "JSON report that your own drift check writes.")
    command: tuple[str, ...] | None = optional(v.command, "Your own drift check, as a list of arguments.", secret=True)
    pass_env: tuple[str, ...] = setting("", v.list_of(v.variable), "Further variables that the command inherits.")
    every: float = setting("15m", v.duration(1), "How often the command runs.")
    ignore: tuple[str, ...] = setting("", v.list_of(v.text), "Config keys that do not count; `*` matches anything.")

    def __post_init__(self) -> None:
        refuse_both("exporter.drift.command", "report_file", self.command and self.report_file)
