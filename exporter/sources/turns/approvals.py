"""Commands that were dropped because nobody answered the request for approval."""

from collections.abc import Iterator

from exporter.base.clock import CLOCK_SLACK, HOUR
from exporter.hermes.fields import to_time
from exporter.hermes.logtail import LogRecord
from exporter.hermes.patterns.turns import APPROVAL_RESULT, APPROVAL_TIMED_OUT
from exporter.hermes.sqlite import Database
from exporter.model.issues import warning
from exporter.model.metrics import gauge
from exporter.sdk.source import Context, Finding
from exporter.sources.turns.evidence import NEWEST_MESSAGES, BothLogs, stored

_WINDOW = 6 * HOUR
_MESSAGES_SEARCHED = 200

RECENT_TIMEOUTS = gauge(
    "approval_recent_timeouts", "Approvals that timed out in the last 6 hours.", detail=True
)

TIMED_OUT = warning(
    "turns", "approval_timed_out", "A command was dropped in the last 6 hours because nobody answered in time."
)


def _parse(record: LogRecord) -> tuple[float] | None:
    return (record.time,) if APPROVAL_RESULT.match(record.first_line) else None


TIMEOUTS = BothLogs([APPROVAL_TIMED_OUT], _parse, lambda events: [time for (time,) in events])


def read_approvals(context: Context) -> Iterator[Finding]:
    logged, recorded = (
        [time for time in times if -CLOCK_SLACK <= context.now - time < _WINDOW]
        for times in (TIMEOUTS.read(context), stored(context, _tool_results) or ())
    )
    # Compression writes old results again under a new time, so the database speaks only where the log never did.
    times = logged if TIMEOUTS.read(context) else recorded
    yield RECENT_TIMEOUTS(len(times) or None)
    if times:
        yield TIMED_OUT(since=min(times))


def _tool_results(database: Database) -> list[float]:
    rows = database.rows(
        f"SELECT timestamp, substr(content, 1, 200) AS start FROM messages WHERE {NEWEST_MESSAGES}"
        " AND role = 'tool' AND instr(start, ?)",
        (_MESSAGES_SEARCHED, APPROVAL_TIMED_OUT.text),
    )
    return [to_time(time) or 0 for time, start in rows if APPROVAL_RESULT.match(str(start))]
