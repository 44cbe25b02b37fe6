"""The `bridge.channels` and `bridge.dead_man` settings."""

from dataclasses import dataclass
from pathlib import Path

from exporter.base.clock import DAY
from exporter.settings import values as v
from exporter.settings.fields import optional, required, setting

_TAKEN = ("telegram", "discord", "terminal", "heartbeat", "dead_man")


def file_of_url(value: object) -> Path:
    """A URL typed where its file belongs would show in every message that names the path."""
    if "://" in v.text(value):
        raise ValueError("the path of a file that holds the URL, and not the URL itself, which is a secret")
    return v.path(value)


def _name(value: object) -> str:
    if (name := v.word(value)) in _TAKEN:
        raise ValueError(f"a name other than the bridge's own ({', '.join(_TAKEN)})")
    return name


@dataclass(frozen=True)
class ChannelSettings:
    url_file: Path = required(file_of_url, "File with one Apprise URL.")
    name: str = required(_name, "Its name in the message, in the log and in metrics.")
    when: str = setting(
        "always",
        v.choice("always", "critical", "fallback"),
        "Which alerts it gets: `always`, `critical`, or `fallback` for those that Telegram does not take.",
    )


@dataclass(frozen=True)
class DeadManSettings:
    ntfy_url_file: Path | None = optional(file_of_url, "File with an ntfy topic's URL, to hear of a dead machine.")
    # The bounds are those of ntfy's scheduled messages.
    after: float = setting("30m", v.duration(10, 3 * DAY), "How long the monitor is silent before ntfy tells you.")
