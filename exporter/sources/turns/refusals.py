"""An allow-list that turns away the owner. User ids are only compared, and kept nowhere but in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from exporter.hermes.fields import to_time
from exporter.hermes.inbound import WEEK
from exporter.hermes.logpattern import match_any
from exporter.hermes.logtail import LogRecord
from exporter.hermes.sqlite import Database
from exporter.sdk.source import Context, Finding
from exporter.sources.turns.chats import read_ledger
from exporter.sources.turns.issues import OWNER_BLOCKED
from exporter.sources.turns.logs import BothLogs
from exporter.sources.turns.patterns import REFUSALS
from exporter.sources.turns.transcripts import query


class _User(NamedTuple):
    platform: str
    id: str


def _parse(record: LogRecord) -> tuple[float, _User] | None:
    found = match_any(REFUSALS, record.first_line)
    return (record.time, _User(found["platform"].lower(), found["user"])) if found else None


def _by_user(refusals: Sequence[tuple[float, _User]]) -> Mapping[_User, Sequence[float]]:
    times: dict[_User, list[float]] = {}
    for time, user in refusals:
        times.setdefault(user, []).append(time)
    return times


REFUSED = BothLogs(REFUSALS, _parse, _by_user)


def read_refusals(context: Context) -> Iterator[Finding]:
    refusals = REFUSED.read(context)
    if not refusals:
        return
    homes = {_User(platform, _home_channel(context, platform)) for platform in {user.platform for user in refusals}}
    chats, recorded = context.shared(read_ledger).chats, query(context, _last_messages, tuple(refusals)) or {}
    for user, times in refusals.items():
        served_at = max(chats[user].heard_at if user in chats else 0, recorded.get(user, 0))
        since = next((time for time in times if time > served_at), None)
        # Someone who was taken off the list on purpose is a stranger after a week.
        if since and (user in homes or max(since - served_at, context.now - since) < WEEK):
            yield OWNER_BLOCKED(user.platform, name=user.platform, since=since)


def _home_channel(context: Context, platform: str) -> str:
    """A private chat has the id of its user."""
    variable = f"{platform.upper()}_HOME_CHANNEL"
    keys = (variable, f"platforms.{platform}.home_channel.chat_id")
    return context.env.get(variable, "").strip() or next(filter(None, map(context.config.text, keys)), "")


def _last_messages(database: Database, users: Sequence[_User]) -> Mapping[_User, float]:
    last: dict[_User, float] = {}
    for platform in {user.platform for user in users}:
        ids = [user.id for user in users if user.platform == platform]
        rows = database.rows(
            "SELECT user_id, max((SELECT timestamp FROM messages WHERE session_id = sessions.id AND role = 'user'"
            " ORDER BY timestamp DESC LIMIT 1)) FROM sessions"
            f" WHERE source = ? AND user_id IN ({', '.join('?' * len(ids))}) GROUP BY 1",
            (platform, *ids),
        )
        last |= {_User(platform, str(user)): to_time(time) or 0 for user, time in rows}
    return last
