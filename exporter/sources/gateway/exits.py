"""When a gateway ended on purpose, by its own log of exits."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from exporter.base.errors import Unknown
from exporter.base.files import open_regular
from exporter.hermes.fields import Fields

_PLANNED_CODES = (0, 75)  # 75 asks the service manager for a restart
_NEWEST_BYTES = 256 * 1024  # the file is never rotated


def planned_exits(home: Path) -> Iterator[float]:
    with suppress(Unknown):  # then no start is excused
        if file := open_regular(home / "logs" / "gateway-exit-diag.log"):
            with file:
                file.seek(max(0, os.fstat(file.fileno()).st_size - _NEWEST_BYTES))
                yield from filter(None, map(_planned_exit, file))


def _planned_exit(line: bytes) -> float | None:
    with suppress(Unknown):
        record = Fields.from_json(line, "the exit log")
        tag = record.text("tag")
        coded = tag == "asyncio.run.SystemExit" and (record.raw("code") or 0) in _PLANNED_CODES
        if coded or tag in ("gateway.exit_clean", "asyncio.run.KeyboardInterrupt"):
            return record.time("ts")
    return None
