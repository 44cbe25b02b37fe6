"""Whether the agent's chat replies arrived, from Hermes' ledger of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exporter.base.clock import CLOCK_SLACK, DAY
from exporter.base.errors import SchemaMissing, Unknown, Unsupported
from exporter.hermes.fields import to_time
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.hermes.sqlite import Database
from exporter.model.metrics import gauge
from exporter.probes import state_db
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context, Finding, Section, Source, unknown_part
from exporter.sources.replies.issues import REPLY_LOST

LOST = ("failed", "abandoned")
_STATES = ("delivered", "pending", "attempting", *LOST)
_MOST_ROWS = 2000  # Hermes keeps 500

REPLIES = gauge(
    "replies",
    "Chat replies of the last 24 hours in Hermes' ledger, which holds 500 at most. "
    "The state is delivered, pending, attempting, failed or abandoned.",
    *("platform", "state"),
)
LAST_DELIVERED = gauge(
    "reply_last_delivered_timestamp_seconds", "The newest reply that arrived.", "platform", detail=True
)


class _Reply(NamedTuple):
    time: float
    state: str
    platform: str
    owner: str
    """The profile whose bot sent it."""


def read(context: Context) -> Iterator[Finding]:
    by_platform = defaultdict(list)
    for reply in _replies_of_profile(context):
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


def _replies_of_profile(context: Context) -> Sequence[_Reply]:
    """Oldest first. A 0.22 gateway that serves several profiles keeps the replies of all in the root's ledger."""
    if context.profile.is_root:
        return [reply for reply in _ledger(context) if reply.owner == DEFAULT_PROFILE]
    served = _served_by_root(context)
    try:
        return sorted((*_ledger(context), *served))
    except Unsupported:
        if served:
            return served
        raise


def _served_by_root(context: Context) -> list[_Reply]:
    try:
        return [reply for reply in _ledger(context.of(context.home.root)) if reply.owner == context.profile.name]
    except Unsupported:
        return []
    except Unknown:
        if (gateway := known_gateway(context)) and gateway.guest:
            raise
        return []


def _ledger(context: Context) -> tuple[_Reply, ...]:
    ledger = state_db.query(context, _read_ledger)
    if ledger is None:
        raise Unsupported("no state.db")
    return ledger


def _read_ledger(database: Database) -> tuple[_Reply, ...]:
    columns = database.columns("delivery_obligations")
    if not columns:
        raise SchemaMissing("no reply on record")  # Hermes makes the table at its first reply
    owner_column = "adapter_profile" if "adapter_profile" in columns else "NULL"
    rows = database.rows(
        f"SELECT platform, state, updated_at, {owner_column} FROM delivery_obligations ORDER BY rowid DESC LIMIT ?",
        (_MOST_ROWS,),
    )
    replies = []
    for platform, state, updated_at, owner in rows:
        time, owner = to_time(updated_at), owner or DEFAULT_PROFILE
        if time is None or not all(isinstance(text, str) for text in (platform, state, owner)):
            raise Unknown("state.db has a bad reply record")
        replies.append(_Reply(time, state, platform, owner))
    return tuple(sorted(replies))


SOURCE = Source("replies", read, title="Replies", rank=40, section=Section.CHAT, stores=("state.db",))
