"""The log records behind an issue, for the owner on the machine. Nothing here may reach a metric or a message."""

import math
from collections.abc import Iterable
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any

from exporter.base.clock import MINUTE
from exporter.hermes.logtail import ERRORS_LOG, LogRecord, LogTail, Watch
from exporter.screen.snapshot import OpenIssue
from exporter.sources import all_sources

_BEFORE_THE_ONSET = 15 * MINUTE
_SHOWN = 3


def records_behind(issue: OpenIssue, logs: Path, zone: tzinfo | None, now: float) -> list[LogRecord]:
    """The last few in `errors.log` that its source reads, and that name its subject if it has one."""
    watches = [watch for source in all_sources() if source.name == issue.source for watch in source.watches]
    needles = tuple(dict.fromkeys(needle for watch in watches for needle in watch.needles))
    if not needles:
        return []
    every = Watch(needles, partial(_if_behind, issue, watches), ERRORS_LOG, keep=_SHOWN)
    tail = LogTail(logs, zone, [every])
    tail.catch_up(now)
    return list(tail.events(every).recent)


def _if_behind(issue: OpenIssue, watches: Iterable[Watch[Any]], record: LogRecord) -> LogRecord | None:
    if record.time < (issue.since or -math.inf) - _BEFORE_THE_ONSET:
        return None
    said = f"{record.session} {record.logger} {record.first_line}".casefold()
    if issue.subject and not any(word.casefold() in said for word in (issue.subject, issue.name) if word):
        return None
    own = (
        watch
        for watch in watches
        if any(needle in f" {record.level} {record.logger} {record.text}" for needle in watch.needles)
    )
    return record if any(watch.parse(record) is not None for watch in own) else None
