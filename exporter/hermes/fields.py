"""Typed values out of the loose ones that Hermes stores. A wrong type is `Unknown`, never a default."""

import math
from collections.abc import Mapping
from datetime import datetime, tzinfo

from exporter.base.errors import Unknown
from exporter.base.files import check_count, decode_utf8, parse_json

_EARLIEST, _LATEST = 86400.0, 1e11  # every zone can still write these as dates


def to_number(value: object) -> float | None:
    """A finite number, also from text; `None` for anything else."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def to_time(value: object, zone: tzinfo | None = None) -> float | None:
    """Epoch seconds from an epoch or ISO text; `None` for anything else. No offset means `zone` or the machine's."""
    seconds = None
    if isinstance(value, str) and "-" in value:
        try:
            moment = datetime.fromisoformat(value.strip().upper())
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        except (ValueError, OverflowError, OSError):
            return None
    else:
        seconds = to_number(value)
    return seconds if seconds is not None and _EARLIEST <= seconds < _LATEST else None


class Fields:
    """One JSON object or database row. A missing or null field is `None`."""

    def __init__(self, value: object, file: str) -> None:
        if not isinstance(value, Mapping):
            raise Unknown(f"{file} has an unexpected shape")
        self._values: Mapping[str, object] = value
        self._file = file

    @classmethod
    def from_json(cls, data: bytes, file: str) -> "Fields":
        return cls(parse_json(decode_utf8(data, file), file), file)

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def raw(self, key: str) -> object:
        value = self._values.get(key)
        if isinstance(value, list | dict):
            check_count(len(value), self._file, "entries")
        return value

    def names(self) -> list[str]:
        check_count(len(self._values), self._file, "entries")
        return list(self._values)

    def text(self, key: str) -> str | None:
        value = self._values.get(key)
        if value is None or isinstance(value, str):
            return value
        raise self.bad(key)

    def flag(self, key: str) -> bool | None:
        value = self._values.get(key)
        if value not in (None, True, False):
            raise self.bad(key)
        return None if value is None else bool(value)

    def number(self, key: str) -> float | None:
        return self._checked(key, to_number(self._values.get(key)))

    def integer(self, key: str) -> int | None:
        number = self.number(key)
        if number is not None and (abs(number) > 2**53 or not number.is_integer()):
            raise self.bad(key)
        return None if number is None else int(number)

    def time(self, key: str, zone: tzinfo | None = None) -> float | None:
        return self._checked(key, to_time(self._values.get(key), zone))

    def child(self, key: str) -> "Fields":
        """A nested object; an empty one if it is missing."""
        value = self._values.get(key)
        return Fields({} if value is None else value, self._file)

    def items(self, key: str) -> list[object]:
        value = self.raw(key)
        if value is None or isinstance(value, list):
            return value or []
        raise self.bad(key)

    def bad(self, key: str) -> Unknown:
        """`key` must be one of our own words: it shows in the reason."""
        return Unknown(f"{self._file} has a bad {key}")

    def _checked(self, key: str, parsed: float | None) -> float | None:
        if parsed is None and self._values.get(key) not in (None, ""):
            raise self.bad(key)
        return parsed
