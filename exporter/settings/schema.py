"""What both programs read of the settings file. The bridge adds the rest of its own section."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from zoneinfo import ZoneInfo

from exporter.base.addresses import Address
from exporter.settings import values as v
from exporter.settings.fields import ProgramSettings, optional, pairs, section, setting

FORMAT_VERSION = 1


def _kind_and_subject(value: object) -> str:
    kind, _, subject = v.text(value).partition(":")
    return ":".join(filter(None, (v.lower(kind).replace("-", "_"), subject.strip())))


@dataclass(frozen=True)
class ExporterSettings(ProgramSettings):
    program = "exporter"

    home: Path | None = optional(v.path, "The Hermes home; by default `HERMES_HOME`, else `~/.hermes`.")
    profiles: tuple[str, ...] | None = optional(v.list_of(v.lower), "Profiles to watch; by default all.")
    log_timezone: ZoneInfo | None = optional(v.zone, "Zone of the times in Hermes' logs; by default found from them.")
    listen: Address = setting("127.0.0.1:19119", v.address, "Where the exporter serves.")
    state_dir: Path | None = optional(v.path, "The exporter's state folder; by default one for each home.")
    token_file: Path | None = optional(v.path, "File with the bearer token for `/metrics` and `/status`.")
    offline: bool = setting("false", v.flag, "Ask no provider and no GitHub; local limit sources still work.")
    disabled: tuple[str, ...] = setting("", v.list_of(v.lower), "Sources to switch off.")
    required: tuple[str, ...] = setting("", v.list_of(v.lower), "Sources whose absence makes the status unknown.")
    severity: dict[str, str] = pairs(
        v.map_of(v.choice("ignore", "info", "warning", "critical"), _kind_and_subject),
        "Sets `KIND`, `KIND:ID` or `KIND:NAME` to `ignore`, `info`, `warning` or `critical`.",
    )


@dataclass(frozen=True)
class BridgeAddress:
    """All that the exporter reads of `bridge:`, for the plugin. The bridge checks the other keys."""

    listen: Address = setting("127.0.0.1:19120", v.address, "Where the bridge serves its own routes.")


@dataclass(frozen=True)
class CommonSettings:
    version: int = setting(str(FORMAT_VERSION), v.positive_integer, "The format of this file.")
    timezone: ZoneInfo | None = optional(
        v.zone, "The zone of the message, quiet hours and budgets; by default Hermes', else the machine's."
    )
    exporter: ExporterSettings = section(ExporterSettings)
    bridge: BridgeAddress = section(BridgeAddress)


S = TypeVar("S", bound=CommonSettings)
