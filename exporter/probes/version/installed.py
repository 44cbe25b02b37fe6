"""The version of the Hermes on disk, from its files. Running it to ask would write in the home."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from exporter.base.errors import Unknown
from exporter.base.files import MAX_TEXT_BYTES, list_folder, stat_file
from exporter.hermes.fields import Fields
from exporter.hermes.files import Files
from exporter.probes.version.number import to_version

_LITERAL = re.compile(rb"""^(?:__version__|version)\s*=\s*["']([ -~]+?)["']""", re.MULTILINE)
_DISTRIBUTION = re.compile(r"hermes_agent\w*-(.+)\.dist-info")


class Code(NamedTuple):
    folder: Path
    version: str


def code_of_program(files: Files, program: Path) -> Code | None:
    """`program` is `hermes_cli/main.py`, or the `hermes` script of an environment or a checkout."""
    with suppress(Unknown, OSError, ValueError):  # another machine's path, or no path at all
        return next(filter(None, (code_in(files, folder) for folder in _code_folders(program))), None)
    return None


def code_in(files: Files, folder: Path) -> Code | None:
    version = _version_in(files, folder)
    return Code(folder, version) if version else None


def _version_in(files: Files, folder: Path) -> str | None:
    """`folder` is a checkout or a `site-packages`. A checkout's metadata lags behind `git pull`, so it comes last."""
    with suppress(Unknown, OSError):
        status = stat_file(folder)
        return status and (
            files.parse(folder / "install-stamp.json", _stamped)
            or files.parse(folder / "hermes_cli" / "__init__.py", _literal, MAX_TEXT_BYTES)
            or files.remember((folder, _distributed), status.st_mtime_ns, lambda: _distributed(folder))
            or (files.parse(folder / "pyproject.toml", _literal) if stat_file(folder / "hermes_cli") else None)
        )
    return None


def _code_folders(program: Path) -> Iterator[Path]:
    if program.parent.name == "hermes_cli":
        yield program.parent.parent
        return
    folder = Path(os.path.realpath(program)).parent
    if folder.name not in ("bin", "Scripts"):
        yield folder
        return
    environment = folder.parent
    if stat_file(environment.parent / "hermes_cli"):
        yield environment.parent
    yield from environment.glob("lib/python3*/site-packages")
    yield environment / "Lib" / "site-packages"


def _stamped(data: bytes) -> str | None:
    return to_version(Fields.from_json(data, "install-stamp.json").raw("baseVersion"))


def _literal(data: bytes) -> str | None:
    match = _LITERAL.search(data)
    return to_version(match[1].decode()) if match else None


def _distributed(folder: Path) -> str | None:
    matches = (_DISTRIBUTION.fullmatch(path.name) for path in list_folder(folder))
    return next((to_version(match[1]) for match in matches if match), None)
