"""Silence that is long for this chat."""

from collections.abc import Iterator

from exporter.base.errors import SetupError
from exporter.hermes.inbound import WEEK
from exporter.model.metrics import gauge
from exporter.probes.silence import NEVER, NEVER_AFTER, connected_since, longest_gap
from exporter.probes.state_db import inbound_times
from exporter.sdk.source import Context, Finding
from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings
from exporter.sources.telegram.issues import TELEGRAM_QUIET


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
