"""A Telegram connection that says `connected` and carries nothing."""

from collections.abc import Iterator

from exporter.base.errors import SetupError, Unsupported
from exporter.hermes.inbound import WEEK
from exporter.model.metrics import gauge
from exporter.model.verdicts import SourceState
from exporter.probes.gateway.platforms import absent_platforms, chat_platforms
from exporter.probes.silence import NEVER, NEVER_AFTER, connected_since, longest_gap
from exporter.probes.state_db import inbound_times
from exporter.sdk.source import Context, Finding, PartlyRead, Section, Source, Symptoms, Unchecked, each_part
from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings
from exporter.sources.telegram import issues
from exporter.sources.telegram.adapter import read_adapter
from exporter.sources.telegram.issues import TELEGRAM_QUIET
from exporter.sources.telegram.log import EVENTS, read_log


@source_settings("telegram")
class TelegramSourceSettings:
    quiet_min: float = setting("6h", v.duration(60), "Shortest silence that can raise `telegram_quiet`.")
    quiet_max: float = setting("48h", v.duration(60), "Silence that always raises `telegram_quiet`.")

    def __post_init__(self) -> None:
        if self.quiet_min > self.quiet_max:
            raise SetupError("`exporter.telegram.quiet_min` is above `quiet_max`, which is 48h unless set; raise that")


LAST_INBOUND = gauge("telegram_last_inbound_timestamp_seconds", "The newest Telegram message that reached the agent.")
QUIET_AFTER = gauge("telegram_quiet_threshold_seconds", "The silence from which `telegram_quiet` is raised.")


def read_quiet(context: Context) -> Iterator[Finding]:
    times = inbound_times(context, "telegram")
    if not times:
        if (since := context.shared(connected_since).get("telegram")) and context.now - since >= NEVER_AFTER:
            yield TELEGRAM_QUIET(reason=NEVER, since=since + NEVER_AFTER)
        return
    settings = context.settings.of(TelegramSourceSettings)
    threshold = min(max(2 * longest_gap(times, context.now - WEEK), settings.quiet_min), settings.quiet_max)
    yield LAST_INBOUND(times[-1])
    yield QUIET_AFTER(round(threshold))
    if context.now - times[-1] >= threshold:
        yield TELEGRAM_QUIET(since=times[-1] + threshold)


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
