"""A Telegram connection that says `connected` and carries nothing."""

from collections.abc import Iterator

from exporter.base.errors import Unsupported
from exporter.model.verdicts import SourceState
from exporter.probes.gateway.platforms import absent_platforms, chat_platforms
from exporter.probes.state_db import inbound_times
from exporter.sdk.source import Context, Finding, PartlyRead, Section, Source, Symptoms, Unchecked, each_part
from exporter.sources.telegram import issues
from exporter.sources.telegram.adapter import read_adapter
from exporter.sources.telegram.log import EVENTS, read_log
from exporter.sources.telegram.quiet import read_quiet


def read(context: Context) -> Iterator[Finding]:
    if not _is_in_use(context):
        if "telegram" not in context.shared(absent_platforms):
            raise Unsupported("not in use")
        yield from (
            PartlyRead(SourceState.UNSUPPORTED, "platform is missing"),
            Unchecked(""),
        )  # vanishing resolves nothing
        return
    yield from each_part(context, read_adapter, read_log, read_quiet)


def _is_in_use(context: Context) -> bool:
    platforms = chat_platforms(context)
    if platforms is not None:
        return "telegram" in platforms
    return context.profile.is_root and bool(context.log(EVENTS).recent or inbound_times(context, "telegram"))


SOURCE = Source(
    "telegram",
    read,
    title="Telegram",
    rank=30,
    section=Section.CHAT,
    watches=(EVENTS,),
    stores=("logs", "state.db"),
    symptoms={
        (
            issues.TELEGRAM_CONFLICT,
            issues.TELEGRAM_SEND_ERRORS,
            issues.TELEGRAM_NO_SENDS,
            issues.TELEGRAM_STALLED,
        ): Symptoms(r".*telegram|gateway\.(platforms\.base|stream_consumer)", r"telegram\.")
    },
)
