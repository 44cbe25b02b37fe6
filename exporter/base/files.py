"""Bounded reading and parsing of files that others wrote. Failures raise `Unknown` with a few fixed words."""

import errno
import io
import json
import os
import re
import stat
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import yaml

from exporter.base.errors import Unknown
from exporter.base.inputs import depend_on_file

MB = 1024 * 1024
MAX_JSON_BYTES = 32 * MB
MAX_TEXT_BYTES = 4 * MB
MAX_NESTING = 100
MAX_ENTRIES = 5_000
"""Of one list, such as jobs or platforms, where each becomes a record or a series."""
_MAX_YAML_VALUES = 100_000
_MAX_JSON_VALUES = 500_000
_MAX_FOLDER_ENTRIES = 100_000
_JSON_VALUE = re.compile(r'(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+"?)*+(.)?', re.DOTALL)

YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def unreadable(name: str, error: OSError) -> Unknown:
    denied = error.errno in (errno.EACCES, errno.EPERM)
    return Unknown(f"{name}: permission denied" if denied else f"{name} is unreadable")


def open_regular(path: Path, name: str = "") -> BinaryIO | None:
    """The open file, or `None` if there is none. A FIFO or a device is refused without blocking."""
    name = name or path.name
    depend_on_file(path)
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise unreadable(name, error) from None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise Unknown(f"{name} is not a regular file")
    return os.fdopen(descriptor, "rb")


def read_bytes(path: Path, limit: int, name: str = "") -> bytes | None:
    """The file's content, or `None` if there is none. `name` stands for the file in reasons."""
    name = name or path.name
    file = open_regular(path, name)
    if file is None:
        return None
    try:
        with file:
            size = os.fstat(file.fileno()).st_size
            # Asking for `limit` bytes at once would allocate them.
            data = b"" if size > limit else file.read(size + 1)
            if len(data) > size:
                data += file.read(limit + 1 - len(data))
    except OSError as error:
        raise unreadable(name, error) from None
    if max(size, len(data)) > limit:
        raise Unknown(f"{name} is over the {limit // MB} MB limit")
    return data


def list_folder(path: Path) -> list[Path]:
    """A folder's entries in order; none if there is no folder."""
    depend_on_file(path)
    try:
        with os.scandir(path) as entries:
            names = [entry.name for entry in islice(entries, _MAX_FOLDER_ENTRIES + 1)]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise unreadable(path.name, error) from None
    check_count(len(names), path.name, "files", _MAX_FOLDER_ENTRIES)
    return [path / name for name in sorted(names)]


def check_count(count: int, name: str, things: str, limit: int = MAX_ENTRIES) -> None:
    if count > limit:
        raise Unknown(f"{name} is over the limit of {limit:,} {things}")


def check_json(text: str, name: str) -> None:
    """Count before parsing, where three bytes of `{},` become a hundred. Commas within strings are no values."""
    if sum(map(text.count, ",[{")) > _MAX_JSON_VALUES:
        values = islice(_JSON_VALUE.finditer(text), _MAX_JSON_VALUES + 1)
        check_count(sum(1 for value in values if value.lastindex), name, "values", _MAX_JSON_VALUES)


def stat_file(path: Path) -> os.stat_result | None:
    """`None` only if there is no such file: one that may not be looked at is unknown, not absent."""
    depend_on_file(path)
    try:
        return path.stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise unreadable(path.name, error) from None


def stat_regular(path: Path, name: str) -> os.stat_result | None:
    """Like `stat_file`, but also `None` for a folder or a device. `name` stands for the file in reasons."""
    depend_on_file(path)
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise unreadable(name, error) from None
    return status if stat.S_ISREG(status.st_mode) else None


def decode_utf8(data: bytes, name: str) -> str:
    """For files that Hermes reads: in another encoding they fail there too."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Unknown(f"{name} is not UTF-8") from None


def decode_typed(data: bytes, name: str, errors: str = "strict") -> str:
    """For files that people and their scripts save: any of JSON's encodings, with any line ends."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()
    except UnicodeError:
        raise Unknown(f"{name} is not UTF-8 or UTF-16") from None


def parse_json(text: str, name: str) -> object:
    if not text.strip():
        raise Unknown(f"{name} is empty")
    check_json(text, name)
    try:
        value: object = json.loads(text, strict=False)  # Hermes accepts raw control characters in strings
    except ValueError:
        raise Unknown(f"{name} is not valid JSON") from None
    except RecursionError:
        raise _too_deep(name) from None
    level = [value]
    for _ in range(MAX_NESTING):
        groups = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [child for group in groups for child in group if isinstance(child, dict | list)]
        if not level:
            return value
    raise _too_deep(name)


def check_yaml(text: str, name: str) -> None:
    """Refuse deep nesting and alias bombs before anything recurses into them. Raises `YAMLError` on bad syntax."""
    try:
        _measure_yaml(text, name)
    except yaml.MarkedYAMLError as error:
        if "nesting" in (error.problem or ""):  # libyaml reads ahead, and may meet its own limit first
            raise _too_deep(name) from None
        raise


def _measure_yaml(text: str, name: str) -> None:
    anchored: dict[str | None, tuple[int, int]] = {}
    enclosing: list[tuple[str | None, int, int]] = []
    values = deepest = 0
    for event in yaml.parse(text, YAML_LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append((event.anchor, values, deepest))
            anchored[event.anchor] = (0, MAX_NESTING + 1)  # an alias to it from inside would never end
            deepest = len(enclosing)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, deepest_before = enclosing.pop()
            anchored[anchor] = (values - values_before, deepest - len(enclosing))
            deepest = max(deepest, deepest_before)
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchored.get(event.anchor, (0, 0))
            values += size
            deepest = max(deepest, len(enclosing) + height)
        values += 1
        if deepest > MAX_NESTING:
            raise _too_deep(name)
        check_count(values, name, "values, aliases expanded", _MAX_YAML_VALUES)


def _too_deep(name: str) -> Unknown:
    return Unknown(f"{name} is over the nesting limit of {MAX_NESTING}")
