"""Whether the agent answers: how chat turns end, and what else keeps its owner from an answer."""

from collections.abc import Iterator

from exporter.base.clock import CLOCK_SLACK, HOUR
from exporter.hermes.logpattern import Pattern
from exporter.hermes.logtail import LogRecord
from exporter.model.metrics import Measure, gauge
from exporter.model.verdicts import SourceState
from exporter.probes.causes.diagnose import WATCHES
from exporter.probes.causes.patterns import OF_THE_MODEL
from exporter.sdk.source import Context, Finding, PartlyRead, Section, Source, Symptoms, each_part, unknown_part
from exporter.sources.turns.chats import STEP_WATCHES
from exporter.sources.turns.compression import ATTEMPTS, read_compression
from exporter.sources.turns.issues import APPROVAL_TIMED_OUT, COMPRESSION_FAILING, MESSAGE_UNANSWERED, TURNS_FAILING
from exporter.sources.turns.logs import BothLogs
from exporter.sources.turns.outcomes import read_outcomes
from exporter.sources.turns.pace import SECONDS, TIMED
from exporter.sources.turns.patterns import API_CRASHES, APPROVAL_RESULT, NO_APPROVAL
from exporter.sources.turns.refusals import REFUSED, read_refusals
from exporter.sources.turns.transcripts import read_transcripts
from exporter.sources.turns.unanswered import ANSWERED, HEARD, read_unanswered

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


def read(context: Context) -> Iterator[Finding]:
    yield from each_part(context, read_outcomes, read_unanswered, read_refusals, read_approvals, read_compression)
    if problem := context.shared(read_transcripts).problem:
        yield from unknown_part(problem)
    if not any(context.log(watch).has_log for watch in STEP_WATCHES):
        yield PartlyRead(SourceState.UNSUPPORTED, "no log")


SOURCE = Source(
    "turns",
    read,
    title="Turns",
    rank=20,
    section=Section.CHAT,
    watches=(*WATCHES, *STEP_WATCHES, *REFUSED.watches, *TIMEOUTS.watches, *ATTEMPTS.watches),
    measures=(
        Measure("turn_seconds", SECONDS, by=("part",)),
        Measure("timed_turns", TIMED),
        Measure("heard", HEARD, is_kept=False),
        Measure("answered", ANSWERED, is_kept=False),
    ),
    stores=("logs",),
    symptoms={
        (TURNS_FAILING, MESSAGE_UNANSWERED): OF_THE_MODEL._replace(texts=(*OF_THE_MODEL.texts, *API_CRASHES)),
        (COMPRESSION_FAILING,): Symptoms(r"agent\.\w*compress", texts=(Pattern("Context compression failed after "),)),
    },
)
