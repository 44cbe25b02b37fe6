"""Whether the agent's chat replies arrived, from Hermes' ledger of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from exporter.base.clock import CLOCK_SLACK, DAY
from exporter.base.errors import Unknown
from exporter.model.metrics import gauge
from exporter.probes.deliveries import read_deliveries
from exporter.probes.gateway.patterns import OF_A_PLATFORM
from exporter.sdk.source import Context, Finding, Section, Source, unknown_part
from exporter.sources.replies.issues import REPLY_LOST

LOST = ("failed", "abandoned")
_STATES = ("delivered", "pending", "attempting", *LOST)

REPLIES = gauge(
    "replies",
    "Chat replies of the last 24 hours in Hermes' ledger, which holds 500 at most. "
    "The state is delivered, pending, attempting, failed or abandoned.",
    *("platform", "state"),
)
LAST_DELIVERED = gauge(
    "reply_last_delivered_timestamp_seconds", "The newest reply that arrived.", "platform", detail=True
)


def read(context: Context) -> Iterator[Finding]:
    by_platform = defaultdict(list)
    for reply in read_deliveries(context):
        by_platform[reply.platform].append(reply)
    for platform, replies in by_platform.items():
        if replies[-1].time > context.now + CLOCK_SLACK:
            raise Unknown("a reply's time is in the future")
        recent = [reply for reply in replies if context.now - reply.time < DAY]
        counts = Counter(reply.state for reply in recent)
        yield from (REPLIES(counts[state], platform=platform, state=state) for state in _STATES)
        delivered = next((reply.time for reply in reversed(replies) if reply.state == "delivered"), None)
        yield LAST_DELIVERED(delivered, platform=platform)
        since_then = [reply for reply in recent if reply.time > (delivered or 0)]
        if lost := [reply for reply in since_then if reply.state in LOST]:
            yield REPLY_LOST(platform, name=platform, reason=lost[-1].state, since=lost[0].time)
        elif any(reply.state not in _STATES for reply in since_then):
            yield from unknown_part("a reply is in an unknown state", platform)


SOURCE = Source(
    "replies",
    read,
    title="Replies",
    rank=40,
    section=Section.CHAT,
    stores=("state.db",),
    symptoms={(REPLY_LOST,): OF_A_PLATFORM},
)
