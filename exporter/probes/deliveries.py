"""Hermes' own record of its chat replies, and of whether each arrived. A streamed reply is not in it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from exporter.base.errors import SchemaMissing, Unknown, Unsupported
from exporter.hermes.fields import to_time
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.hermes.sqlite import Database
from exporter.probes import state_db
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context

DELIVERED = "delivered"
_MOST_ROWS = 2000  # Hermes keeps 500


class Delivery(NamedTuple):
    time: float
    state: str
    platform: str
    owner: str
    """The profile whose bot sent it."""
    chat: str
    began_at: float


def deliveries_by_chat(context: Context) -> Mapping[tuple[str, str], Sequence[Delivery]]:
    """For `context.shared`. In the order of their first attempts; none if they cannot be read."""
    by_chat = defaultdict(list)
    with suppress(Unknown, Unsupported):
        for delivery in sorted(
            (each for each in read_deliveries(context) if each.chat), key=lambda each: each.began_at
        ):
            by_chat[delivery.platform, delivery.chat].append(delivery)
    return dict(by_chat)


def read_deliveries(context: Context) -> Sequence[Delivery]:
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


def _served_by_root(context: Context) -> list[Delivery]:
    try:
        return [reply for reply in _ledger(context.of(context.home.root)) if reply.owner == context.profile.name]
    except Unsupported:
        return []
    except Unknown:
        if (gateway := known_gateway(context)) and gateway.guest:
            raise
        return []


def _ledger(context: Context) -> tuple[Delivery, ...]:
    ledger = state_db.query(context, _read_ledger)
    if ledger is None:
        raise Unsupported("no state.db")
    return ledger


def _read_ledger(database: Database) -> tuple[Delivery, ...]:
    columns = database.columns("delivery_obligations")
    if not columns:
        raise SchemaMissing("no reply on record")  # Hermes makes the table at its first reply
    more = ", ".join(name if name in columns else "NULL" for name in ("adapter_profile", "chat_id", "created_at"))
    rows = database.rows(
        f"SELECT platform, state, updated_at, {more} FROM delivery_obligations ORDER BY rowid DESC LIMIT ?",
        (_MOST_ROWS,),
    )
    replies = []
    for platform, state, updated_at, owner, chat, created_at in rows:
        time, owner = to_time(updated_at), owner or DEFAULT_PROFILE
        if time is None or not all(isinstance(text, str) for text in (platform, state, owner)):
            raise Unknown("state.db has a bad reply record")
        replies.append(Delivery(time, state, platform, owner, str(chat or ""), to_time(created_at) or time))
    return tuple(sorted(replies))
