"""JSON that an operator's own script wrote: any usual encoding, letter case, and spelling of flags, numbers, times."""

import json
import re
from collections.abc import Mapping
from datetime import tzinfo
from functools import partial

from exporter.base.errors import Unknown
from exporter.base.files import check_count, check_json, decode_typed, parse_json
from exporter.hermes.fields import to_number, to_time

_YES = ("true", "yes", "y", "on", "1", "ok", "success")
_NO = ("false", "no", "n", "off", "0", "failed", "failure", "error")
_NOTHING = ("", "null", "none", "n/a")
_STRAY_BYTE = "\ufffd"
_NOT_OF_A_KEY = re.compile(r"[\s_-]")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_DECIMAL_COMMA = re.compile(r"\d+,(?:\d{1,2}|\d{4,})")  # three digits could be thousands
_DOT_NET_DATE = re.compile(r"/DATE\((\d+)(?:[-+]\d{4})?\)/")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T_ ](\d\d?)(:.*)")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)[T_ -](\d\d)(\d\d.*)")
_WITH_MONTH_NAME = re.compile(r"(?=.*\b\d{4}\b)(?=.*\d:\d\d)[A-Z0-9 ,:+-]+")
_WORDS_OF_A_DATE = re.compile(
    r"\b(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC|MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|\b(?:UTC|GMT)\b"
)
_NAMED_UTC = re.compile(r"([-+]00:?00)? ?(?:UTC|GMT)$")
_LATEST_IN_SECONDS = 1e11


def without_colours(text: str) -> str:
    return _COLOURS.sub("", text)


def to_typed_number(value: object) -> float | None:
    if isinstance(value, str):
        value = _spaced(value).removesuffix("%").strip()
        value = value.replace(",", ".") if _DECIMAL_COMMA.fullmatch(value) else value
    return to_number(value)


def to_typed_time(value: object, zone: tzinfo | None = None) -> float | None:
    """`None` also where it would take a guess: 01/02/2027, or a zone's abbreviation."""
    text = _spaced(value).upper()[:100] if isinstance(value, str) else ""
    dot_net = _DOT_NET_DATE.fullmatch(text)
    if (number := to_typed_number(dot_net[1] if dot_net else value)) is not None:
        if re.fullmatch(r"20\d{6}(\d{4}|\d{6})?", f"{number:.0f}"):
            return None  # 20270102030405 is a date, and would pass for an epoch
        return to_time(number / 1000 if number >= _LATEST_IN_SECONDS else number)
    if _WITH_MONTH_NAME.fullmatch(text) and not re.search("[A-Z]", _WORDS_OF_A_DATE.sub("", text)):
        text = _mail_date_as_iso(text) or text
    if parts := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        text = f"{parts[1]}-{parts[2]:0>2}-{parts[3]:0>2}T{parts[4]:0>2}{parts[5]}"
    return to_time(_NAMED_UTC.sub(lambda match: match[1] or "Z", text).replace(" +", "+").replace(" -", "-"), zone)


def _mail_date_as_iso(text: str) -> str | None:
    """Mail and HTTP dates, and what `date -u` prints."""
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(text).isoformat()
    except (ValueError, OverflowError):
        return None


class TypedRecord:
    """One JSON object. A field that is missing, null or blank is `None`; one that makes no sense is `Unknown`."""

    def __init__(self, value: object, name: str) -> None:
        if not isinstance(value, Mapping):
            raise Unknown(f"{name} has an unexpected shape")
        self._values: Mapping[str, object] = value
        self._name = name

    @classmethod
    def from_json(cls, data: bytes, name: str) -> "TypedRecord":
        text = decode_typed(data, name, "replace").lstrip("\ufeff").rstrip("\x1a\0 \r\n")
        check_json(text, name)
        value = None
        try:
            value = json.loads(text, strict=False, object_pairs_hook=partial(_by_plain_key, name))
        except json.JSONDecodeError as error:
            if text.strip():
                raise Unknown(f"{name} is not valid JSON at line {error.lineno}, column {error.colno}") from None
        except (ValueError, RecursionError):
            pass
        parse_json(text, name)  # it names the remaining faults, and holds the limit on nesting
        return cls(value, name)

    def raw(self, key: str) -> object:
        value = self._values.get(_plain(key))
        return None if isinstance(value, str) and _spaced(value).lower() in _NOTHING else value

    def text(self, key: str) -> str | None:
        value = self.raw(key)
        if isinstance(value, list | dict):
            raise self.bad(key, "text")
        return None if value is None else without_colours(str(value)).strip()

    def word(self, key: str) -> str | None:
        """In lower case, with `_` between its parts."""
        text = self.text(key)
        return text and _NOT_OF_A_KEY.sub("_", _spaced(text).lower())

    def flag(self, key: str) -> bool | None:
        word = self.word(key)
        if word is not None and word not in (*_YES, *_NO):
            raise self.bad(key, "true or false")
        return None if word is None else word in _YES

    def number(self, key: str) -> float | None:
        return self._checked(key, to_typed_number(self.raw(key)), "a number")

    def time(self, key: str, zone: tzinfo | None) -> float | None:
        """A time with no offset is in `zone`."""
        return self._checked(key, to_typed_time(self.raw(key), zone), "an ISO time or an epoch")

    def records(self, key: str) -> list["TypedRecord"]:
        value = self.raw(key)
        # PowerShell writes a list of one as that one item.
        items = [] if value is None else value if isinstance(value, list) else [value]
        check_count(len(items), self._name, "entries")
        return [TypedRecord(item, self._name) for item in items]

    def bad(self, key: str, expected: str) -> Unknown:
        return Unknown(f"{key} in {self._name} is not {expected}")

    def missing(self, key: str) -> Unknown:
        return Unknown(f"{self._name} has no {key}")

    def _checked(self, key: str, parsed: float | None, expected: str) -> float | None:
        if parsed is None and self.raw(key) is not None:
            raise self.bad(key, expected)
        return parsed


def _spaced(text: str) -> str:
    """In a number, a time or a word, the one byte of a code page that makes sense is its no-break space."""
    return " ".join(text.replace(_STRAY_BYTE, " ").split())


def _plain(key: str) -> str:
    return _NOT_OF_A_KEY.sub("", key).lower()


def _by_plain_key(name: str, pairs: list[tuple[str, object]]) -> dict[str, object]:
    values: dict[str, object] = {}
    for key, value in pairs:
        first = values.setdefault(_plain(key), value)
        if first is not value and first != value and _STRAY_BYTE not in key:
            raise Unknown(f"{name} gives one field two values")
    return values
