"""Failed model calls, from the one record that Hermes logs for each attempt."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from exporter.base.clock import CLOCK_SLACK, MINUTE
from exporter.base.errors import Unknown
from exporter.base.store import Format
from exporter.hermes.fields import to_time
from exporter.hermes.logtail import LogRecord, Watch
from exporter.hermes.sqlite import Database
from exporter.hermes.tally import LOG_IS_AHEAD, Tally
from exporter.model.issues import Issue
from exporter.model.metrics import counter, gauge
from exporter.probes import state_db
from exporter.probes.providers.issues import PROVIDER_FAILING
from exporter.probes.providers.patterns import ERROR_TYPE, FAILED_CALL, PROVIDER, STATUS
from exporter.sdk.source import Context, Finding

_ENOUGH, _WINDOW = 5, 15 * MINUTE
_ROWS_AT_ONCE = 4000

FAILED_CALLS = counter(
    "provider_failures_total",
    "Failed model calls, one per attempt. The status is an HTTP code, timeout, network or other.",
    *("provider", "status"),
)
RECENT = gauge("provider_recent_failures", "Failed model calls in the last 15 minutes.", "provider", detail=True)
LAST_FAILURE = gauge(
    "provider_last_failure_timestamp_seconds", "The newest failed call in the log.", "provider", detail=True
)


FAILURES_FORMAT = Format("provider-failures", 1, Tally)


class _Failure(NamedTuple):
    time: float
    provider: str
    status: str


def _parse(record: LogRecord) -> _Failure | None:
    if FAILED_CALL.match(record.text) is None:
        return None
    # The summary is the provider's own text, and may hold anything.
    fields, _, summary = record.first_line.partition(" summary=")
    provider, error_type = PROVIDER.search(fields), ERROR_TYPE.search(fields)
    status = _status(summary, error_type[1] if error_type else "")
    return _Failure(record.time, provider[1].lower() if provider else "unknown", status)


def _status(summary: str, error_type: str) -> str:
    if code := STATUS.match(summary):
        return code[1]
    if "Timeout" in error_type:
        return "timeout"
    return "network" if any(word in error_type for word in ("Connect", "Protocol", "ReadError", "SSL")) else "other"


FAILURES = Watch((FAILED_CALL.needle,), _parse)


def read_failures(context: Context) -> Iterator[Finding]:
    failures = context.log(FAILURES).recent
    stored = context.stored(FAILURES_FORMAT)
    tally = stored.value
    since = min(tally.until, context.now)
    tally.add(((each.time, f"{each.provider} {each.status}") for each in failures if each.time >= since), context.now)
    stored.save()
    for key, count in tally.counts.items():
        provider, _, status = key.partition(" ")
        yield FAILED_CALLS(count, provider=provider, status=status)
    recent = Counter(failure.provider for failure in _in_window(context))
    for provider, time in {failure.provider: failure.time for failure in failures}.items():
        yield RECENT(recent[provider], provider=provider)
        yield LAST_FAILURE(time, provider=provider)
    yield from failing_providers(context)
    if failures and failures[-1].time > context.now + CLOCK_SLACK:
        raise Unknown(LOG_IS_AHEAD)


def failing_providers(context: Context) -> Iterator[Issue]:
    by_provider = defaultdict(list)
    for failure in _in_window(context):
        by_provider[failure.provider].append(failure)
    for provider, failures in by_provider.items():
        if len(failures) < _ENOUGH:
            continue
        answers = _answers(context)
        streak = [failure for failure in failures if failure.time > answers.get(provider, 0)]
        if len(streak) >= _ENOUGH:
            began, status = streak[0].time, streak[-1].status
            yield PROVIDER_FAILING(
                provider,
                name=provider,
                reason=f"HTTP {status}" if status.isdigit() else status,
                since=began,
                critical=not any(time > began for time in answers.values()),
            )


def _in_window(context: Context) -> list[_Failure]:
    earliest, latest = context.now - _WINDOW, context.now + CLOCK_SLACK
    return [failure for failure in context.log(FAILURES).recent if earliest <= failure.time <= latest]


def _answers(context: Context) -> Mapping[str, float]:
    answers = state_db.query(context, _last_answers) or {}
    return {provider: time for provider, time in answers.items() if time <= context.now + CLOCK_SLACK}


def _last_answers(database: Database) -> Mapping[str, float]:
    """By provider. `last_seen` has no index, so this runs only while calls fail, and in short steps."""
    answers: dict[str, float] = {}
    following = "SELECT min(rowid) FROM session_model_usage WHERE rowid >= ?"
    start = database.rows(following, (0,))[0][0]
    while start is not None:
        # A side call, such as the one for a title, may use another model and proves nothing.
        rows = database.rows(
            "SELECT billing_provider, max(last_seen) FROM session_model_usage"
            " WHERE rowid >= ? AND rowid < ? AND task = '' AND api_call_count > 0 GROUP BY 1",
            (start, start + _ROWS_AT_ONCE),
        )
        for provider, seen in rows:
            name = str(provider).lower()
            answers[name] = max(answers.get(name, 0), to_time(seen) or 0)
        start = database.rows(following, (start + _ROWS_AT_ONCE,))[0][0]
    return answers
