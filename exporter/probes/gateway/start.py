"""What the logs tell of a gateway's start, and of the end of the one before."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from exporter.base.errors import Unknown
from exporter.base.files import open_regular
from exporter.base.store import Format
from exporter.hermes.fields import Fields
from exporter.hermes.logpattern import needles
from exporter.hermes.logtail import LogRecord, Watch
from exporter.probes.gateway.patterns import DUPLICATE_REFUSED, OLD_ONE_KILLED
from exporter.sdk.source import Context

_PLANNED_CODES = (0, 75)  # 75 asks the service manager for a restart
_NEWEST_BYTES, _LAST_START_BYTES = 256 * 1024, 16 * 1024  # the file is never rotated


class _Milestone(NamedTuple):
    time: float
    pid: int | None
    is_start: bool
    replaces: bool
    is_planned_exit: bool


class _Duplicates(msgspec.Struct):
    """When a second profile's bot was last refused, by platform. It is logged once, and logs rotate."""

    refused_at: dict[str, float] = {}


DUPLICATES_FORMAT = Format("gateway-duplicates", 1, _Duplicates)


def _parse(record: LogRecord) -> tuple[float, str] | None:
    if found := DUPLICATE_REFUSED.match(record.first_line):
        return record.time, found["platform"]
    return None if OLD_ONE_KILLED.match(record.first_line) is None else (record.time, "")


START_TROUBLE = Watch(needles((DUPLICATE_REFUSED, OLD_ONE_KILLED)), _parse)


def refused_duplicates(context: Context) -> dict[str, float]:
    stored = context.stored(DUPLICATES_FORMAT)
    with suppress(Unknown):
        stored.value.refused_at |= {platform: time for time, platform in context.log(START_TROUBLE).recent if platform}
    stored.save()
    return stored.value.refused_at


def replaced_at(context: Context, pid: int, running_since: float) -> float | None:
    """With `--replace` the old gateway writes on while the new one starts. This is when it had ended."""
    milestones = [each for each in _milestones(context.path, _LAST_START_BYTES) if each.time <= running_since]
    start = next((each for each in reversed(milestones) if each.is_start and each.pid == pid), None)
    if start is None or not start.replaces:
        return None
    ends = [each.time for each in milestones if not each.is_start and each.pid != pid]
    with suppress(Unknown):
        ends += (time for time, platform in context.log(START_TROUBLE).recent if not platform and time <= running_since)
    return max((end for end in ends if end > start.time), default=None)


def planned_exits(home: Path) -> list[float]:
    return [each.time for each in _milestones(home, _NEWEST_BYTES) if each.is_planned_exit]


def _milestones(home: Path, size: int) -> Iterator[_Milestone]:
    with suppress(Unknown):  # then nothing is excused
        if file := open_regular(home / "logs" / "gateway-exit-diag.log"):
            with file:
                file.seek(max(0, os.fstat(file.fileno()).st_size - size))
                yield from filter(None, map(_milestone, file))


def _milestone(line: bytes) -> _Milestone | None:
    with suppress(Unknown):
        record = Fields.from_json(line, "the exit log")
        tag, time = record.text("tag"), record.time("ts")
        coded = tag == "asyncio.run.SystemExit" and (record.raw("code") or 0) in _PLANNED_CODES
        planned = coded or tag in ("gateway.exit_clean", "asyncio.run.KeyboardInterrupt")
        if time:
            return _Milestone(time, record.integer("pid"), tag == "gateway.start", bool(record.raw("replace")), planned)
    return None
