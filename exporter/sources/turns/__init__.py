"""Whether the agent answers: how chat turns end, and what else keeps its owner from an answer."""

from collections.abc import Iterator

from exporter.hermes.logpattern import Pattern
from exporter.model.metrics import Measure
from exporter.model.verdicts import SourceState
from exporter.probes.causes.diagnose import WATCHES
from exporter.probes.causes.patterns import OF_THE_MODEL
from exporter.sdk.source import Context, Finding, PartlyRead, Section, Source, Symptoms, each_part, unknown_part
from exporter.sources.turns.approvals import TIMEOUTS, read_approvals
from exporter.sources.turns.chats import STEP_WATCHES
from exporter.sources.turns.compression import ATTEMPTS, read_compression
from exporter.sources.turns.issues import COMPRESSION_FAILING, MESSAGE_UNANSWERED, TURNS_FAILING
from exporter.sources.turns.outcomes import read_outcomes
from exporter.sources.turns.pace import SECONDS, TIMED
from exporter.sources.turns.patterns import API_CRASHES
from exporter.sources.turns.refusals import REFUSED, read_refusals
from exporter.sources.turns.transcripts import read_transcripts
from exporter.sources.turns.unanswered import read_unanswered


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
    measures=(Measure("turn_seconds", SECONDS, by=("part",)), Measure("timed_turns", TIMED)),
    stores=("logs",),
    symptoms={
        (TURNS_FAILING, MESSAGE_UNANSWERED): OF_THE_MODEL._replace(texts=(*OF_THE_MODEL.texts, *API_CRASHES)),
        (COMPRESSION_FAILING,): Symptoms(r"agent\.\w*compress", texts=(Pattern("Context compression failed after "),)),
    },
)
