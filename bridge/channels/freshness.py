"""Judging from the record alone whether the status message is being kept up to date."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import msgspec

from bridge.channels.discord import api as discord_api
from bridge.channels.discord import channel as discord
from bridge.channels.telegram import causes as telegram_causes
from bridge.channels.telegram import record as telegram
from bridge.text.humanize import duration
from exporter.base.clock import HOUR, MINUTE
from exporter.base.store import Format, Stored


class Age(Enum):
    FRESH = auto()
    LATE = auto()
    STALE = auto()
    MISSING = auto()


@dataclass(frozen=True)
class Freshness:
    age: Age
    text: str


class Told(msgspec.Struct):
    """When `check --quiet` last spoke, and of which confirmation."""

    at: float | None = None
    confirmed_at: float | None = None

    def is_due_again(self, confirmed_at: float | None, now: float) -> bool:
        return self.at is None or self.confirmed_at != confirmed_at or not 0 <= now - self.at < HOUR


TOLD_FORMAT = Format("check", 1, Told)


def read_record(folder: Path) -> Stored[telegram.TelegramRecord] | Stored[discord.DiscordRecord]:
    """Telegram's, unless only Discord has one. The settings cannot tell: a caller need not have the bot's token."""
    # Without the folder's lock, which would make a `once` that starts meanwhile skip its tick.
    first = Stored(folder / telegram.RECORD_FORMAT.file_name(), telegram.RECORD_FORMAT, writable=False)
    if first.problem or first.value.period:
        return first
    return Stored(folder / discord.RECORD_FORMAT.file_name(), discord.RECORD_FORMAT, writable=False)


def judge(record: telegram.TelegramRecord | discord.DiscordRecord, period: float, now: float) -> Freshness:
    known = telegram_causes.ADVICE if isinstance(record, telegram.TelegramRecord) else discord_api.ADVICE
    advice = next((text for cause, text in known.items() if cause == record.failure), None)
    why = advice or "is `hermes-bridge run` running, with the same flags as this check?"
    if record.last_confirmed_at is None:
        return Freshness(Age.MISSING, f"the status message was never confirmed; {why}")
    if record.message_id is None:
        return Freshness(Age.MISSING, f"the status message is lost; {why}")
    age = now - record.last_confirmed_at
    if age < -MINUTE:
        return Freshness(Age.STALE, f"the last confirmation is stamped {duration(-age)} ahead; check the clock")
    confirmed = f"the status message was confirmed {duration(age)} ago"
    if age <= period + min(period / 2, MINUTE):
        return Freshness(Age.FRESH, confirmed)
    return Freshness(Age.LATE if age <= 2 * period else Age.STALE, f"{confirmed}; {why}")
