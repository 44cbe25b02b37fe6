"""Whether each platform hears. A deaf one looks like one that nobody writes to, so the owner is asked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from exporter.base.clock import DAY, HOUR
from exporter.base.errors import Unknown, Unsupported
from exporter.hermes.inbound import WEEK
from exporter.model.metrics import Measure, gauge
from exporter.probes.gateway.platforms import chat_platforms
from exporter.probes.silence import NEVER, NEVER_AFTER, NOT_FOR_CHAT, connected_since, longest_gap
from exporter.probes.state_db import inbound_times
from exporter.sdk.source import Context, Finding, Section, Source
from exporter.sources.hearing.issues import PLATFORM_QUIET

_SHORTEST = 6 * HOUR
_KNOWN_AFTER = 3 * DAY

LAST_INBOUND = gauge(
    "platform_last_inbound_timestamp_seconds", "The newest message that reached the agent.", "platform"
)
USUAL_SILENCE = gauge("platform_usual_silence_seconds", "The longest gap of the week before that message.", "platform")


def read(context: Context) -> Iterator[Finding]:
    if not (platforms := (chat_platforms(context) or frozenset()) - NOT_FOR_CHAT):
        raise Unsupported("no chat platform")
    if "telegram" in platforms:
        with suppress(Unknown, Unsupported):  # its own source judges it, and says what it cannot read
            yield from _times("telegram", inbound_times(context, "telegram"))
    for platform in sorted(platforms - {"telegram"}):
        if times := inbound_times(context, platform):
            yield from _times(platform, times)
            # A first evening's chat says nothing of the nights.
            threshold = max(2 * _usual(times), _SHORTEST if times[-1] - times[0] >= _KNOWN_AFTER else DAY)
            if context.now - times[-1] >= threshold:
                yield PLATFORM_QUIET(platform, name=platform, since=times[-1] + threshold)
        elif (since := context.shared(connected_since).get(platform)) and context.now - since >= NEVER_AFTER:
            yield PLATFORM_QUIET(platform, name=platform, reason=NEVER, since=since + NEVER_AFTER)


def _times(platform: str, times: Sequence[float]) -> Iterator[Finding]:
    if times:
        yield LAST_INBOUND(times[-1], platform=platform)
        yield USUAL_SILENCE(round(_usual(times)), platform=platform)


def _usual(times: Sequence[float]) -> float:
    return longest_gap(times, times[-1] - WEEK)


SOURCE = Source(
    "hearing",
    read,
    title="Incoming messages",
    rank=31,
    section=Section.CHAT,
    measures=(Measure("inbound", LAST_INBOUND, is_kept=False),),
)
