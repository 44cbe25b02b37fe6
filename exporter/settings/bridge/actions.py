"""The `bridge.actions` settings: commands that the owner wrote, and can confirm from the phone."""

from dataclasses import dataclass

from exporter.base.clock import HOUR
from exporter.settings import values as v
from exporter.settings.fields import optional, required, setting


@dataclass(frozen=True)
class Action:
    command: tuple[str, ...] = required(v.command, "What runs, as a list of arguments. There is no shell.", secret=True)
    label: str | None = optional(v.text, "The words on its button; by default its name.")
    for_: tuple[str, ...] = setting("", v.list_of(v.lower), "The issue kinds whose alerts carry its button.")
    timeout: float = setting("2m", v.duration(0.1, HOUR), "When it is killed, with its process group.")
