"""The net for failures that no other source knows: one error that keeps coming."""

from bisect import bisect
from collections.abc import Iterator, Sequence

import msgspec

from exporter.base.clock import CLOCK_SLACK
from exporter.base.store import Format
from exporter.hermes.logpattern import TESTED
from exporter.hermes.tally import LOG_IS_AHEAD
from exporter.model.metrics import gauge
from exporter.probes.gateway.liveness import known_gateway
from exporter.probes.version import hermes_version
from exporter.probes.version.number import order
from exporter.sdk.source import Context, Finding, Source, unknown_part
from exporter.sources.errors.issues import ERRORS_REPEATING
from exporter.sources.errors.records import ERRORS, REMEMBERED_FOR, STARTS, Error, ErrorHistory

_MOST_REMEMBERED = 100
_FORK = "0.22.2.post1"
_MOST_SERVED = 10

RECENT = gauge("errors_recent", "Errors of the last 15 minutes that no other issue explains.", detail=True)
RECENT_BY_LOGGER = gauge(
    "errors_recent_by_logger",
    "Unexplained errors of the last 15 minutes, for the ten most frequent.",
    "logger",
    "exception",
)
STEADY = gauge(
    "errors_steady",
    "1 for an error that has repeated at a steady rate for a week.",
    "logger",
    "exception",
    detail=True,
)
UNTESTED = gauge(
    "errors_engine_untested",
    "1 if Hermes is newer than the official release that was run, and is not the fork that was.",
    "tested",
    detail=True,
)


class _Remembered(msgspec.Struct):
    errors: dict[str, ErrorHistory] = {}
    """By `Error.key`."""


ERRORS_FORMAT = Format("errors", 1, _Remembered)


def read(context: Context) -> Iterator[Finding]:
    if context.profile.is_root and (version := hermes_version(context)):
        yield UNTESTED(order(version.number) > order(TESTED[0]) and version.number != _FORK, tested=TESTED[0])
    log, stored, now = context.log(ERRORS), context.stored(ERRORS_FORMAT), context.now
    is_ahead = bool(log.recent) and log.recent[-1].time > now + CLOCK_SLACK

    def catch_up() -> None:
        stored.value.errors = _caught_up(context, stored.value.errors, log.recent)
        stored.save()

    context.files.remember((context.path, ERRORS), (log.total, context.open_kinds, is_ahead), catch_up)
    recent = [(history.recent(now), key) for key, history in stored.value.errors.items()]
    yield RECENT(sum(count for count, _ in recent) if log.has_log else None)
    for rank, (count, key) in enumerate(sorted(recent, reverse=True)):
        history, (logger, _, exception) = stored.value.errors[key], key.partition(" ")
        if count and rank < _MOST_SERVED:
            yield RECENT_BY_LOGGER(count, logger=logger, exception=exception)
        if history.is_repeating(now) and history.is_steady(now):
            yield STEADY(1, logger=logger, exception=exception)
        elif history.is_repeating(now):
            yield ERRORS_REPEATING(logger, name=logger, reason=exception, since=history.repeating_since)
    if is_ahead:
        yield from unknown_part(LOG_IS_AHEAD)


def _caught_up(context: Context, known: dict[str, ErrorHistory], logged: Sequence[Error]) -> dict[str, ErrorHistory]:
    gateway, latest = known_gateway(context), context.now + CLOCK_SLACK
    # Each start logs errors, which must not add up. One that has no time on record died before its first heartbeat.
    started_at = (gateway.started_at or latest) if gateway else 0
    starts = sorted(context.log(STARTS).recent)
    earliest = context.now - REMEMBERED_FOR
    histories = {key: history for key, history in known.items() if earliest < history.last <= latest}
    counted = {key: history.last for key, history in histories.items()}
    for error in sorted(error for error in logged if counted.get(error.key, earliest) < error.time <= latest):
        history = histories.get(error.key) or histories.setdefault(error.key, ErrorHistory())
        later = bisect(starts, error.time)
        history.add(error, max(started_at, starts[later - 1] if later else 0), context.open_kinds)
    for history in histories.values():
        history.forget_if_explained(context.open_kinds)
    return dict(sorted(histories.items(), key=lambda item: item[1].last)[-_MOST_REMEMBERED:])


SOURCE = Source("errors", read, title="Errors", rank=180, watches=(ERRORS, STARTS), last=True, stores=("logs",))
