"""Failed sends, polling conflicts and outages, from the error log."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exporter.base.clock import CLOCK_SLACK, HOUR, MINUTE
from exporter.base.errors import Unknown
from exporter.base.store import Format
from exporter.hermes.logpattern import first_match, needles
from exporter.hermes.logtail import LogRecord, Watch
from exporter.hermes.tally import LOG_IS_AHEAD, Tally
from exporter.model.metrics import counter, gauge
from exporter.sdk.source import Context, Finding
from exporter.sources.telegram.issues import TELEGRAM_CONFLICT, TELEGRAM_SEND_ERRORS
from exporter.sources.telegram.patterns import DELAY, SEND_CAUSES, TROUBLES, ErrorType

_CONFLICTS, _CONFLICT_WINDOW = 2, 10 * MINUTE
_FAILED_SENDS, _SEND_WINDOW = 3, HOUR
_ATTEMPT_TAKES = MINUTE
_UNANNOUNCED_RETRY_WITHIN = 15.0

ERRORS = counter(
    "telegram_errors_total",
    "Logged Telegram errors by type: send (the retries of one send count once), conflict, network and connect.",
    "type",
)
RECENT_SEND_ERRORS = gauge("telegram_recent_send_errors", "Sends that failed in the last hour.", detail=True)
LAST_SEND_ERROR = gauge(
    "telegram_last_send_error_timestamp_seconds", "The newest failed send in the log.", "reason", detail=True
)


ERRORS_FORMAT = Format("telegram-errors", 1, Tally)


class _Logged(NamedTuple):
    time: float
    what: ErrorType
    cause: str = ""
    delay: float = 0


def _parse(record: LogRecord) -> _Logged | None:
    text = record.first_line
    found = first_match(TROUBLES, text)
    if found is None:
        return None
    what = found[0]
    if what is ErrorType.SEND:
        cause = next((cause for cause, pattern in SEND_CAUSES.items() if pattern.search(text.lower())), "other")
        return _Logged(record.time, what, cause)
    delay = DELAY.search(text)
    return _Logged(record.time, what, delay=float(delay[1]) if delay else 0)


EVENTS = Watch(needles(TROUBLES), _parse)


def read_log(context: Context) -> Iterator[Finding]:
    log = context.log(EVENTS)
    if not (log.has_log or log.total):  # moving the log away does not undo what was read
        return
    errors = context.files.remember((context.path, EVENTS), log.total, lambda: tuple(_without_retries(log.recent)))
    stored = context.stored(ERRORS_FORMAT)
    since = min(stored.value.until, context.now)
    stored.value.add(((error.time, error.what.value) for error in errors if error.time >= since), context.now)
    stored.save()
    yield from (
        ERRORS(stored.value.counts.get(what, 0), type=what) for what in ErrorType if what is not ErrorType.RETRY
    )

    conflicts = _within(errors, ErrorType.CONFLICT, _CONFLICT_WINDOW, context.now)
    if len(conflicts) >= _CONFLICTS:
        yield TELEGRAM_CONFLICT(since=conflicts[0].time)
    sends = _within(errors, ErrorType.SEND, _SEND_WINDOW, context.now)
    yield RECENT_SEND_ERRORS(len(sends))
    if last := next((event for event in reversed(log.recent) if event.what is ErrorType.SEND), None):
        yield LAST_SEND_ERROR(last.time, reason=last.cause)
    if len(sends) >= _FAILED_SENDS:
        yield TELEGRAM_SEND_ERRORS(reason=sends[-1].cause, since=sends[0].time)
    if errors and errors[-1].time > context.now + CLOCK_SLACK:
        raise Unknown(LOG_IS_AHEAD)


def _within(errors: Sequence[_Logged], what: ErrorType, window: float, now: float) -> list[_Logged]:
    earliest, latest = now - window, now + CLOCK_SLACK
    return [error for error in errors if earliest <= error.time <= latest and error.what is what]


def _without_retries(events: Sequence[_Logged]) -> Iterator[_Logged]:
    announced: deque[float] = deque()  # for each retry under way, by when it would have failed
    unannounced_until = 0.0
    for event in events:
        if event.what is ErrorType.RETRY:
            announced.append(event.time + event.delay + _ATTEMPT_TAKES)
            unannounced_until = 0.0
        elif event.what is not ErrorType.SEND:
            yield event
        else:
            while announced and announced[0] < event.time:
                announced.popleft()  # that retry got through
            if announced:
                announced.popleft()
            elif event.time > unannounced_until:
                unannounced_until = event.time + _UNANNOUNCED_RETRY_WITHIN
                yield event
