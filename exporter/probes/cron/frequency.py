"""How often a job runs, in a word or three, from its stored schedule."""

import re
from typing import NamedTuple

from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.hermes.fields import Fields


class Frequency(NamedTuple):
    words: str
    seconds: float | None = None


ONCE = Frequency("Once")
_OTHER = Frequency("Other")
_WEEKDAYS = ("1-5", "mon-fri", "1,2,3,4,5", "mon,tue,wed,thu,fri")
_HIGHEST = (59, 23, 31, 12, 7)
_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def frequency(schedule: Fields) -> Frequency:
    kind = schedule.text("kind")
    if kind == "once":
        return ONCE
    if kind == "interval":
        minutes = schedule.number("minutes") or 0
        return _every(minutes * MINUTE) if 1 <= minutes < 1e7 else _OTHER
    expression = (schedule.text("expr") or "").strip().lower()
    parts = _SHORTHANDS.get(expression, expression).split()
    return _of_cron(*parts) if kind == "cron" and len(parts) == 5 else _OTHER


def _of_cron(minute: str, hour: str, day: str, month: str, weekday: str) -> Frequency:
    if month != "*":
        return _OTHER
    if (day, weekday) == ("*", "*"):
        if hour == "*" and (step := _step(minute, 60)):
            return _every(step * MINUTE)
        if minute.isdigit() and (step := _step(hour, 24)):
            return _every(step * HOUR)
    if not (minute.isdigit() and hour.isdigit()):
        return _OTHER
    if day == "*" and weekday in _WEEKDAYS:
        return Frequency("Weekdays", 7 * DAY / 5)
    if day == "*" and re.fullmatch(r"[0-7]|[a-z]{3}", weekday):
        return _every(7 * DAY)
    return Frequency("Monthly", 30 * DAY) if day.isdigit() and weekday == "*" else _OTHER


def _step(field: str, cycle: int) -> int | None:
    """The even gap between the field's values, if it has one."""
    if field.isdigit():
        return cycle
    match = re.fullmatch(r"\*(?:/([1-9][0-9]?))?", field)
    step = int(match[1] or 1) if match else 0
    return step if step and cycle % step == 0 else None


def _every(seconds: float) -> Frequency:
    named = {HOUR: "Hourly", DAY: "Daily", 7 * DAY: "Weekly"}.get(seconds)
    size, unit = next(((size, unit) for size, unit in ((DAY, "days"), (HOUR, "h")) if seconds % size == 0), (60, "min"))
    return Frequency(named or f"Every {seconds / size:g} {unit}", seconds)


def is_malformed(schedule: Fields) -> bool:
    """Only what Hermes' parser is sure to refuse: the wrong number of fields, or a number out of its range."""
    parts = (schedule.text("expr") or "").split() if schedule.text("kind") == "cron" else None
    if not parts or parts[0].startswith("@"):
        return False
    return not 5 <= len(parts) <= 7 or any(
        int(number) > highest
        for part, highest in zip(parts, _HIGHEST, strict=False)
        for number in re.findall(r"(?<![/\d])\d{1,9}", part)
    )
