"""Turning typed text into values. Each parser raises `ValueError` with what it expected."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from exporter.base.addresses import Address

T = TypeVar("T")
Parser = Callable[[object], T]

_YES, _NO = ("true", "yes", "y", "on", "1"), ("false", "no", "n", "off", "0")
_UNIT_SECONDS = {
    "ms": 0.001,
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


def text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("a single value")
    return value.strip()


def lower(value: object) -> str:
    return text(value).lower()


def word(value: object) -> str:
    """Fit for a part of a file's name, a label or a button's data."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name := lower(value)):
        raise ValueError("a word of up to 32 letters from a to z, digits, `-` and `_`")
    return name


def flag(value: object) -> bool:
    if (typed := lower(value)) not in (*_YES, *_NO):
        raise ValueError("yes or no")
    return typed in _YES


def number(least: float = 0, most: float = 1e15) -> Parser[float]:
    def parse(value: object) -> float:
        match = _NUMBER.fullmatch(lower(value))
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
        typed = lower(value)
        parts = _DURATION_PART.findall(typed[:100])
        may_be_months = re.search(r"M\b|M\d", text(value)) and not re.search(r"\d\s*[hs]", typed)
        unclear = may_be_months or (len(parts) > 1 and not all(unit for _, unit in parts))
        if not parts or unclear or _DURATION_PART.sub("", typed) or any(u not in _UNIT_SECONDS for _, u in parts):
            raise ValueError("a duration in s, m (minutes), h, d or w, such as 90s, 1.5m or 30d")
        seconds = sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in parts)
        if not least <= seconds <= most:
            raise ValueError(f"at least {_span(least)}" if seconds < least else f"at most {_span(most)}")
        return seconds

    return parse


def _span(seconds: float) -> str:
    unit = next((unit for unit in "dh" if seconds % _UNIT_SECONDS[unit] == 0), "s")
    return f"{seconds / _UNIT_SECONDS[unit]:g}{unit}"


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


def chat(value: object) -> str:
    typed = text(value).replace("−", "-").replace("–", "-")
    if not re.fullmatch(r"-?[1-9][0-9]{0,18}|@\w{4,}", typed):
        raise ValueError("a chat's number, such as -100123, or a public @channel")
    return typed


def command(value: object) -> tuple[str, ...]:
    try:
        words = value if isinstance(value, list) else shlex.split(text(value))
    except ValueError:
        words = []
    if not words or not all(isinstance(each, str) and "\0" not in each for each in words):
        raise ValueError("a list of arguments, such as [python3, check.py]")
    return (str(path(words[0])) if words[0].startswith("~") else words[0], *words[1:])


def variable(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name := text(value), re.ASCII):
        raise ValueError("the name of an environment variable, such as HTTPS_PROXY, with no `$` and no value")
    return name


def choice(*words: str) -> Parser[str]:
    def parse(value: object) -> str:
        if (typed := lower(value)) not in words:
            raise ValueError(f"one of {', '.join(words)}")
        return typed

    return parse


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
