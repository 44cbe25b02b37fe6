"""The whole settings file."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from exporter.settings import values as v
from exporter.settings.bridge import BridgeSettings
from exporter.settings.exporter import ExporterSettings
from exporter.settings.fields import optional, section, setting

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Settings:
    version: int = setting(str(FORMAT_VERSION), v.positive_integer, "The format of this file.")
    timezone: ZoneInfo | None = optional(
        v.zone, "The zone of the message, quiet hours and budgets; by default the machine's."
    )
    exporter: ExporterSettings = section(ExporterSettings)
    bridge: BridgeSettings = section(BridgeSettings)
