"""Commands that were dropped because nobody answered the request for approval."""

from collections.abc import Iterator

from exporter.base.clock import CLOCK_SLACK, HOUR
from exporter.hermes.logtail import LogRecord
from exporter.model.metrics import gauge
from exporter.sdk.source import Context, Finding
from exporter.sources.turns.issues import APPROVAL_TIMED_OUT
from exporter.sources.turns.logs import BothLogs
from exporter.sources.turns.patterns import APPROVAL_RESULT, NO_APPROVAL
from exporter.sources.turns.transcripts import read_transcripts

_WINDOW = 6 * HOUR

RECENT_TIMEOUTS = gauge("approval_recent_timeouts", "Approvals that timed out in the last 6 hours.", detail=True)


def _parse(record: LogRecord) -> tuple[float] | None:
    return (record.time,) if APPROVAL_RESULT.match(record.first_line) else None


TIMEOUTS = BothLogs([NO_APPROVAL], _parse, lambda events: [time for (time,) in events])


def read_approvals(context: Context) -> Iterator[Finding]:
    # Most are in both, so the database speaks only where the log has no recent one.
    for known in (TIMEOUTS.read(context), context.shared(read_transcripts).approval_timeouts):
        if times := [time for time in known if -CLOCK_SLACK <= context.now - time < _WINDOW]:
            yield RECENT_TIMEOUTS(len(times))
            yield APPROVAL_TIMED_OUT(since=min(times))
            return
