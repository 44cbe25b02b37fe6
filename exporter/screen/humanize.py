"""Numbers and times as short words."""

import math
from datetime import UTC, datetime, tzinfo

from exporter.base.clock import DAY, HOUR, MINUTE

NO_DATA = "no data"
_UNITS = ((DAY, "d"), (HOUR, "h"), (MINUTE, "m"))


def duration(seconds: float) -> str:
    """`40s`, `45m`, `1h21m`, `4d3h`: rounded down, to two units at most."""
    seconds = max(0, seconds)
    for index, (size, unit) in enumerate(_UNITS):
        if seconds >= size:
            smaller = [
                f"{int(seconds % size // s)}{u}" for s, u in _UNITS[index + 1 : index + 2] if seconds % size >= s
            ]
            return f"{int(seconds // size)}{unit}{''.join(smaller)}"
    return f"{int(seconds)}s"


def countdown(seconds: float) -> str:
    """Rounded up: to the minute under a day, and to the hour beyond."""
    step = MINUTE if seconds < DAY else HOUR
    return duration(max(1, math.ceil(seconds / step)) * step)


def local(time: float, zone: tzinfo | None) -> datetime:
    """`zone=None` is the machine's."""
    return datetime.fromtimestamp(time, UTC).astimezone(zone)


def moment(time: float, zone: tzinfo | None, *, with_zone: bool = False) -> str:
    """`Dec 25 09:40`"""
    at = local(time, zone)
    return f"{at:%b} {at.day} {at:%H:%M}" + (f" {at:%Z}" if with_zone else "")


def size(count: float) -> str:
    """Bytes in powers of ten, rounded down."""
    scale, unit = next(((s, u) for s, u in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB")) if count >= s), (1e3, "kB"))
    amount = count / scale
    return f"{math.floor(amount * 10) / 10:g} {unit}" if amount < 100 else f"{math.floor(amount)} {unit}"


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount < 10 else f"${amount:,.0f}"


def estimate(amount: float) -> str:
    return "$0" if amount == 0 else "<$0.01" if amount < 0.005 else f"~{dollars(amount)}"


def short(count: float) -> str:
    scale, unit = next(((s, u) for s, u in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if count >= s * 0.9995), (1, ""))
    return f"{count / scale:.3g}{unit}" if count < 1e12 else f"{count / scale:,.0f}{unit}"


def platform(name: str) -> str:
    spellings = {"whatsapp": "WhatsApp", "api_server": "API", "sms": "SMS", "homeassistant": "Home Assistant"}
    return spellings.get(name, name.capitalize())
