"""Silence that is long for this chat."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import sub

from exporter.base.errors import SetupError
from exporter.hermes.inbound import WEEK
from exporter.model.metrics import gauge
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
        return
    settings = context.settings.of(TelegramSourceSettings)
    threshold = min(max(2 * _longest_gap(times, context.now - WEEK), settings.quiet_min), settings.quiet_max)
    yield LAST_INBOUND(times[-1])
    yield QUIET_AFTER(round(threshold))
    if context.now - times[-1] >= threshold:
        yield TELEGRAM_QUIET(since=times[-1] + threshold)


def _longest_gap(times: Sequence[float], since: float) -> float:
    """A gap that began earlier counts from `since`. The silence that lasts now is no gap."""
    start = bisect_left(times, since)
    edges = (since, *times[start:]) if start else times
    longest: float = max(map(sub, edges[1:], edges), default=0)
    return longest
