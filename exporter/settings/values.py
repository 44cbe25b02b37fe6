"""Turning typed text into values. Each parser raises `ValueError` with what it expected."""

import re
import shlex
from collections.abc import Callable
from datetime import time
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from exporter.base.addresses import Address, is_loopback

T = TypeVar("T")
Parser = Callable[[object], T]

_UNIT_SECONDS = {
    **dict.fromkeys(("ms",), 0.001),
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
    **dict.fromkeys(("w", "week", "weeks"), 604800.0),
}
_LONGEST_DURATION = 3650 * 86400
_DURATION_PART = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*")
_NUMBER = re.compile(r"\+?\s*(\d[\d_]*(?:\.\d*)?|\.\d+)(e[-+]?\d+)?")
_SIGNS_OF_UNITS = {"percent": "%", "usd": "$"}
_UNITS_OF_KEYS = {*_SIGNS_OF_UNITS, "gb", "mb", "kb", "bytes", "tokens"}
_TIME_OF_DAY = r"(\d{1,2})(?:[:.](\d\d))?\s*([ap]m)?"


class DailyWindow(NamedTuple):
    start: time
    end: time

    def covers(self, moment: time) -> bool:
        if self.start <= self.end:
            return self.start <= moment < self.end
        return moment >= self.start or moment < self.end


def text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("a single value")
    return value.strip()


def flag(value: object) -> bool:
    word = text(value).lower()
    if word not in ("true", "yes", "y", "on", "1", "false", "no", "n", "off", "0"):
        raise ValueError("yes or no")
    return word in ("true", "yes", "y", "on", "1")


def number(least: float = 0, most: float = 1e15) -> Parser[float]:
    def parse(value: object) -> float:
        match = _NUMBER.fullmatch(text(value).lower())
        if not match or not least <= (result := float(match[1] + (match[2] or ""))) <= most:
            span = f"from {least:g} to {most:g}" if most < 1e15 else f"of at least {least:g}"
            raise ValueError(f"a number {span}, with a point for decimals and no thousands separator")
        return result

    return parse


def in_unit_of(key: str, parse: Parser[T]) -> Parser[T]:
    """A key that ends in its unit, such as `low_gb`, takes that unit beside the number, and no other."""
    unit = key.rpartition("_")[2]
    sign = _SIGNS_OF_UNITS.get(unit, unit)

    def parse_with_unit(value: object) -> T:
        try:
            return parse(re.sub(rf"^\+?{re.escape(sign)}|({unit}|{re.escape(sign)})$", "", lower(value)))
        except ValueError as error:
            raise ValueError(f"in {unit.upper() if len(unit) < 4 else unit}: {error}") from None

    return parse_with_unit if unit in _UNITS_OF_KEYS else parse


def positive_integer(value: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,17}", digits := text(value)):
        raise ValueError("a whole number above 0")
    return int(digits)


def duration(least: float = 0, most: float = _LONGEST_DURATION) -> Parser[float]:
    def parse(value: object) -> float:
        typed = text(value).lower()
        parts = _DURATION_PART.findall(typed[:100])
        may_be_months = re.search(r"M\b|M\d", text(value)) and not re.search(r"\d\s*[hs]", typed)
        unclear = may_be_months or (len(parts) > 1 and not all(unit for _, unit in parts))
        if not parts or unclear or _DURATION_PART.sub("", typed) or any(u not in _UNIT_SECONDS for _, u in parts):
            raise ValueError("a duration in s, m (minutes), h, d or w, such as 90s, 1.5m or 30d")
        seconds = sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in parts)
        if not least <= seconds <= most:
            raise ValueError(f"at least {least:g}s" if seconds < least else f"at most {most:.0f}s")
        return seconds

    return parse


def path(value: object) -> Path:
    try:
        return Path(text(value)).expanduser()
    except RuntimeError:
        raise ValueError("a path whose ~ names a user of this machine") from None


def zone(value: object) -> ZoneInfo:
    name = text(value).replace(" ", "_")
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return ZoneInfo(known)
    raise ValueError("a time zone that this machine knows, such as Europe/Berlin or UTC")


def address(value: object) -> Address:
    match = re.fullmatch(r"(?:(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):)?([0-9]{1,5})", text(value))
    if not match or int(match[3]) > 65535:
        raise ValueError("HOST:PORT, such as 127.0.0.1:19119")
    # As in Prometheus, ":PORT" is every interface; a bare port stays on loopback.
    return Address(match[1] or match[2] or ("127.0.0.1" if match[2] is None else "0.0.0.0"), int(match[3]))


def url(value: object) -> str:
    typed = text(value)
    try:
        parts = urlsplit(typed)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not typed.isprintable() or " " in typed:
        raise ValueError("a URL that starts with http:// or https://")
    return typed


def loopback_url(value: object) -> str:
    parts = urlsplit(typed := url(value))
    if parts.scheme != "http" or not is_loopback(parts.hostname or "") or "@" in parts.netloc:
        raise ValueError("an http:// URL on loopback (127.0.0.1, ::1 or localhost) with no credentials in it")
    return typed


def key_variable(value: object) -> str:
    name = text(value)
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or name.upper().endswith(("_BOT_TOKEN", "_TELEGRAM_TOKEN")):
        raise ValueError("the name of an environment variable that holds no bot token (none ending in _BOT_TOKEN)")
    return name


def chat(value: object) -> str:
    typed = text(value).replace("−", "-").replace("–", "-")
    if not re.fullmatch(r"-?[1-9][0-9]{0,18}|@\w{4,}", typed):
        raise ValueError("a chat's number, such as -100123, or a public @channel")
    return typed


def colour(value: object) -> int:
    if not (match := re.fullmatch(r"(?:#|0x)?([0-9a-f]{6})", text(value).lower())):
        raise ValueError('a colour in quotes, such as "#2ecc71"')
    return int(match[1], 16)


def daily_window(value: object) -> DailyWindow:
    match = re.fullmatch(rf"{_TIME_OF_DAY}\s*(?:-|–|—|to)\s*{_TIME_OF_DAY}", text(value).lower())
    times = [_time_of_day(*match.groups()[at : at + 3]) for at in (0, 3)] if match else [None, None]
    start, end = times
    if start is None or end is None or start == end:
        raise ValueError("two different times of day, such as 22:00-07:00")
    return DailyWindow(start, end)


def time_of_day(value: object) -> time:
    match = re.fullmatch(_TIME_OF_DAY, text(value).lower())
    if (moment := _time_of_day(*match.groups()) if match else None) is None:
        raise ValueError("a time of day such as 08:00 or 8am")
    return moment


def _time_of_day(hours: str, minutes: str | None, half: str | None) -> time | None:
    hour, minute = int(hours), int(minutes or 0)
    if hour > (12 if half else 24) or minute > 59:
        return None
    return time(hour % 12 + 12 * (half == "pm") if half else hour % 24, minute)


def command(value: object) -> tuple[str, ...]:
    try:
        words = value if isinstance(value, list) else shlex.split(text(value))
    except ValueError:
        words = []
    if not words or not all(isinstance(word, str) and "\0" not in word for word in words):
        raise ValueError("a list of arguments, such as [python3, check.py]")
    return (str(path(words[0])) if words[0].startswith("~") else words[0], *words[1:])


def choice(*words: str) -> Parser[str]:
    def parse(value: object) -> str:
        if (word := text(value).lower()) not in words:
            raise ValueError(f"one of {', '.join(words)}")
        return word

    return parse


def lower(value: object) -> str:
    return text(value).lower()


def as_list(value: object) -> list[object]:
    """A YAML list, or one value with commas between its items."""
    if isinstance(value, str):
        return [item for item in value.split(",") if item.strip()]
    return [item for item in value if item is not None] if isinstance(value, list) else [value]


def list_of(item: Parser[T]) -> Parser[tuple[T, ...]]:
    return lambda value: tuple(map(item, as_list(value)))


def map_of(item: Parser[T], key: Parser[str] = text) -> Parser[dict[str, T]]:
    def parse(value: object) -> dict[str, T]:
        if not isinstance(value, dict):
            raise ValueError("`name: value` pairs")
        return {key(name): item(entry) for name, entry in value.items() if entry is not None}

    return parse
