"""Claude's answer: a list of limits, and the older keys for what the list leaves out."""

from collections.abc import Iterator
from datetime import UTC

from exporter.base.errors import Unknown
from exporter.hermes.fields import Fields
from exporter.sdk.script_json import to_typed_time
from exporter.sources.limits.quota import UNKNOWN_FORM, Quota, Window, scrubbed, window_in

_LABELS = {"session": "Current session", "weekly_all": "Current week"}
_OLDER_KEYS = (
    ("five_hour", _LABELS["session"], ""),
    ("seven_day", _LABELS["weekly_all"], ""),
    ("seven_day_opus", "Opus week", "Opus"),
    ("seven_day_sonnet", "Sonnet week", "Sonnet"),
)
_LONGEST_MODEL = 40


def claude_quota(answer: Fields, token: str, plan: str) -> Quota:
    listed = list(_listed(answer.raw("limits"), token))
    # `utilization` is always in percent. Hermes takes 1 or less for a fraction, and so shows 1% as 100%.
    older = (
        window_in(answer.child(key), label, "utilization", "resets_at", scope) for key, label, scope in _OLDER_KEYS
    )
    fullest_last = sorted(filter(None, listed), key=lambda window: window.used_percent or 0)
    windows = {window.label: window for window in (*filter(None, older), *fullest_last)}.values()
    return Quota(
        tuple(sorted(windows, key=lambda window: (window.scope, window.label))),
        plan,
        remark=UNKNOWN_FORM if None in listed else "",
    )


def _listed(limits: object, token: str) -> Iterator[Window | None]:
    """`None` for each that we cannot read."""
    for entry in limits if isinstance(limits, list) else [None] if limits else ():
        try:
            yield _window(Fields(entry, "the answer"), token)
        except Unknown:
            yield None


def _window(limit: Fields, token: str) -> Window | None:
    kind, used, scope = limit.text("kind") or "", limit.number("percent"), limit.child("scope")
    name = scope.child("model").text("display_name") or scope.child("model").text("id")
    model = scrubbed(name, token, _LONGEST_MODEL) if kind == "weekly_scoped" else ""
    label = f"{model} week" if model else _LABELS.get(kind)
    if label is None or used is None or used < 0:
        return None
    severity = next((word for word in ("warning", "critical") if word == limit.raw("severity")), "")
    return Window(label, min(used, 100), to_typed_time(limit.raw("resets_at"), UTC), model, severity)
