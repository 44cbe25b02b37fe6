"""The answer of a local limit source."""

from datetime import tzinfo

import msgspec

from exporter.base.errors import Unknown
from exporter.sdk.script_json import TypedRecord
from exporter.sources.limits.quota import Quota, Window, distinct, scrubbed

OK, LOGIN_EXPIRED, UNAVAILABLE = "ok", "login_expired", "unavailable"
_CONTRACT = 1
_MOST_WINDOWS = 6
_LONGEST_NAME, _LONGEST_LABEL, _LONGEST_REASON = 24, 40, 60
_SEVERITIES = ("normal", "warning", "critical")


class LocalAnswer(msgspec.Struct, frozen=True):
    provider: str
    state: str
    quota: Quota = Quota()
    login_expires_at: float | None = None
    fetched_at: float | None = None


def parse_answer(data: bytes, key: str, zone: tzinfo | None) -> LocalAnswer:
    answer = TypedRecord.from_json(data, "the answer")
    if answer.number("contract") != _CONTRACT:
        raise answer.bad("contract", str(_CONTRACT))
    provider, state = scrubbed(answer.text("provider"), key, _LONGEST_NAME), answer.word("state")
    if not provider:
        raise answer.missing("provider")
    if state is None or state not in (OK, LOGIN_EXPIRED, UNAVAILABLE):
        raise answer.bad("state", "ok, login_expired or unavailable")
    records = answer.records("windows") if state == OK else []
    if len(records) > _MOST_WINDOWS:
        raise Unknown(f"the answer is over the limit of {_MOST_WINDOWS} windows")
    windows = distinct(_window(record, key, zone) for record in records)
    reason = "" if state == OK else scrubbed(answer.text("reason"), key, _LONGEST_REASON) or state.replace("_", " ")
    quota = Quota(windows, scrubbed(answer.text("plan"), key, _LONGEST_NAME), remark=reason)
    return LocalAnswer(provider, state, quota, answer.time("login_expires_at", zone), answer.time("fetched_at", zone))


def _window(record: TypedRecord, key: str, zone: tzinfo | None) -> Window:
    used, severity = record.number("used_percent"), record.word("severity")
    if used is not None and not 0 <= used <= 100:
        raise record.bad("used_percent", "from 0 to 100")
    if severity is not None and severity not in _SEVERITIES:
        raise record.bad("severity", "normal, warning or critical")
    label = scrubbed(record.text("label"), key, _LONGEST_LABEL) or "Limit"
    scope = scrubbed(record.text("scope"), key, _LONGEST_LABEL)
    return Window(label, used, record.time("resets_at", zone), scope, severity or "")
