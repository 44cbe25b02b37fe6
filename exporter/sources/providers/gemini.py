"""Gemini reports no quota figure, so its refusals are all that there is to show."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from exporter.base.clock import CLOCK_SLACK, DAY, HOUR, MINUTE
from exporter.base.store import Format
from exporter.hermes.logpattern import match_any, needles
from exporter.hermes.logtail import LogRecord, Watch
from exporter.model.metrics import counter, gauge
from exporter.probes.providers.patterns import (
    FROM_GEMINI,
    GEMINI_MODEL,
    GEMINI_REFUSED,
    GEMINI_RETRY,
    GEMINI_SIGNS,
    OF_CHATS,
)
from exporter.sdk.source import Context, Finding
from exporter.sources.providers.issues import GEMINI_DAILY_LIMIT

_SAME_REFUSAL_WITHIN = 10.0
_DAILY_FROM = 2 * MINUTE
_LONGEST_PAUSE = 2 * DAY
_MARKED_FOR = HOUR

_RETRY_PART = re.compile(r"([\d.]+)(ms|[hms])")
_UNITS = {"ms": 0.001, "s": 1.0, "m": MINUTE, "h": HOUR}

COUNT = counter("gemini_refusals_total", "Gemini's refusals for quota; records within 10 s are one.")
LAST_REFUSAL = gauge(
    "gemini_last_refusal_timestamp_seconds",
    "Gemini's last refusal. The quota is minute, day, or unknown when it named no retry time.",
    *("model", "quota"),
    detail=True,
)
MARKED = gauge(
    "gemini_refused_recently", "1 for an hour after a refusal that was not for the daily quota.", detail=True
)
PAUSED_UNTIL = gauge(
    "gemini_paused_until_timestamp_seconds", "When the used-up daily quota returns.", "model", detail=True
)


class _Refusal(msgspec.Struct, frozen=True):
    time: float
    model: str = ""
    retry_at: float | None = None
    daily: bool = False


class _Remembered(msgspec.Struct):
    count: int = 0
    last: _Refusal | None = None
    pause: _Refusal | None = None
    """Kept apart: a later refusal of another model does not end it."""


REFUSALS_FORMAT = Format("gemini-refusals", 1, _Remembered)


class _Record(NamedTuple):
    time: float
    model: str
    wait: float | None


def _parse(record: LogRecord) -> _Record | None:
    is_own = match_any(FROM_GEMINI, record.text) is not None if record.quotes else not OF_CHATS.match(record.logger)
    if not is_own or not GEMINI_REFUSED.search(record.first_line[:1000]):
        return None
    model, retry = GEMINI_MODEL.search(record.text), GEMINI_RETRY.search(record.text)
    wait = sum(float(number) * _UNITS[unit] for number, unit in _RETRY_PART.findall(retry[1])) if retry else None
    return _Record(record.time, model[1] if model else "", wait)


REFUSALS = Watch(needles(GEMINI_SIGNS), _parse)


def read_gemini(context: Context) -> Iterator[Finding]:
    stored = context.stored(REFUSALS_FORMAT)
    remembered = stored.value
    horizon = context.now + CLOCK_SLACK
    if remembered.last and remembered.last.time > horizon:  # the clock was set back
        remembered.last = remembered.pause = None
    since = remembered.last.time if remembered.last else 0
    for record in context.log(REFUSALS).recent:
        if since <= record.time <= horizon:
            _note(remembered, record)
    stored.save()
    last, pause = remembered.last, remembered.pause
    if last is None:
        return
    yield COUNT(remembered.count)
    yield LAST_REFUSAL(last.time, model=last.model, quota=_quota(last))
    yield MARKED(not last.daily and context.now - last.time < _MARKED_FOR)
    if pause and pause.retry_at and context.now < pause.retry_at:
        yield PAUSED_UNTIL(pause.retry_at, model=pause.model)
        yield GEMINI_DAILY_LIMIT("gemini", name=pause.model or "gemini", since=pause.time)


def _quota(refusal: _Refusal) -> str:
    return "day" if refusal.daily else "minute" if refusal.retry_at else "unknown"


def _note(remembered: _Remembered, record: _Record) -> None:
    retry_at = None if record.wait is None else record.time + min(record.wait, _LONGEST_PAUSE)
    refusal = _Refusal(record.time, record.model, retry_at, (record.wait or 0) > _DAILY_FROM)
    last = remembered.last
    if last is None or record.time - last.time > _SAME_REFUSAL_WITHIN:
        remembered.count += 1
    elif retry_at is None:  # a repeat that Hermes cut short
        refusal = _Refusal(record.time, record.model or last.model, last.retry_at, last.daily)
    remembered.last = refusal
    if refusal.daily:
        remembered.pause = refusal
