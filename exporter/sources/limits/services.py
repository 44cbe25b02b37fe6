"""Asking Claude, Codex and OpenRouter for an account's quotas, with the requests that Hermes makes."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta

import msgspec

from exporter.base.errors import Unknown
from exporter.base.files import MB
from exporter.hermes.fields import Fields, to_number
from exporter.sdk.background import Throttled, answer_key
from exporter.sdk.remote import Refused, ask
from exporter.sdk.script_json import to_typed_time
from exporter.sources.limits.credentials import Login, claims
from exporter.sources.limits.quota import (
    CLAUDE,
    CODEX,
    OPENROUTER,
    UNKNOWN_FORM,
    Quota,
    Window,
    distinct,
    scrubbed,
    window_in,
)

DEADLINE = 45.0
_ANSWER = "the answer"
_LONGEST_PLAN = 24
_CODEX_LABELS_BY_SECONDS: Mapping[float | None, str] = {18000: "Session", 604800: "Weekly"}
_LABELS = {"session": "Current session", "weekly_all": "Current week"}
_OLDER_KEYS = (
    ("five_hour", _LABELS["session"], ""),
    ("seven_day", _LABELS["weekly_all"], ""),
    ("seven_day_opus", "Opus week", "Opus"),
    ("seven_day_sonnet", "Sonnet week", "Sonnet"),
)
_LONGEST_MODEL = 40


def _claude_quota(answer: Fields, token: str, plan: str) -> Quota:
    """Its list of quotas, and the older keys for what the list leaves out."""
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


def fetch_quota(provider: str, login: Login, api_url: str | None, now: float, deadline: float = DEADLINE) -> Quota:
    def get(url: str, headers: Mapping[str, str], share: float) -> Fields:
        sent = {"Authorization": f"Bearer {login.token}", "Accept": "application/json", **headers}
        return Fields.from_json(ask(url, sent, deadline=deadline * share, limit=1 * MB, now=now).body, _ANSWER)

    quota = _SERVICES[provider](get, login, (api_url or "").rstrip("/"), now)
    if quota.is_empty and not quota.unfit_login:
        raise Unknown(quota.remark or f"{_ANSWER} holds no quota")
    plan = scrubbed(quota.plan, login.token, _LONGEST_PLAN).replace("_", " ").replace("-", " ").title()
    return msgspec.structs.replace(quota, plan=plan)


_Get = Callable[[str, Mapping[str, str], float], Fields]
"""From a URL, more headers and a share of the deadline."""


def _claude(get: _Get, login: Login, api_url: str, _now: float) -> Quota:
    headers = {"anthropic-beta": "oauth-2025-04-20", "User-Agent": "claude-code/2.1.0"}
    try:
        answer = get(f"{api_url or 'https://api.anthropic.com'}/api/oauth/usage", headers, 1)
    except Refused as refusal:
        # A blocked country or address is refused too, and that can pass.
        if b"user:profile" not in refusal.body and b"permission_error" not in refusal.body:
            raise
        return Quota(remark="a setup-token login has no figures", unfit_login=answer_key(login.token))
    return _claude_quota(answer, login.token, login.plan)


def _codex(get: _Get, login: Login, api_url: str, _now: float) -> Quota:
    base = (api_url or login.base_url.rstrip("/") or "https://chatgpt.com/backend-api").removesuffix("/codex")
    workspace = claims(login.token).child("https://api.openai.com/auth")
    headers = {
        "User-Agent": "codex-cli",
        "ChatGPT-Account-ID": login.account or workspace.text("chatgpt_account_id"),
        "x-openai-internal-codex-residency": workspace.text("chatgpt_data_residency")
        or workspace.text("chatgpt_compute_residency"),
    }
    url = base + ("/wham/usage" if "/backend-api" in base else "/api/codex/usage")
    answer = get(url, {name: value for name, value in headers.items() if value}, 1)
    credit = answer.child("credits")
    balance = to_number(credit.raw("balance")) if credit.raw("has_credits") else None
    return Quota(distinct(_codex_windows(answer.child("rate_limit"))), answer.text("plan_type") or "", credits=balance)


def _codex_windows(limit: Fields) -> Iterator[Window]:
    for key, by_place in (("primary_window", "Session"), ("secondary_window", "Weekly")):
        # An account with only a weekly limit has it in first place.
        label = _CODEX_LABELS_BY_SECONDS.get(to_number(limit.child(key).raw("limit_window_seconds")), by_place)
        if window := window_in(limit.child(key), label, "used_percent", "reset_at"):
            yield msgspec.structs.replace(window, severity="critical") if limit.raw("limit_reached") is True else window


def _openrouter(get: _Get, login: Login, api_url: str, now: float) -> Quota:
    base = api_url or login.base_url.rstrip("/") or "https://openrouter.ai/api/v1"
    answers, remark = [], ""
    for path in ("credits", "key"):
        try:
            answers.append(get(f"{base}/{path}", {}, 0.5).child("data"))
        except Throttled:
            raise
        except Unknown as error:
            answers.append(Fields({}, _ANSWER))
            # The balance is for management keys, so a refusal of it is no fault.
            remark = remark if path == "credits" and isinstance(error, Refused) else remark or str(error)
    account, key = answers
    # An ordinary key can be told that nothing was ever bought, whatever the account holds.
    bought, spent = account.number("total_credits"), account.number("total_usage")
    balance = to_number(max(0, bought - spent)) if bought and spent is not None else None
    today = datetime.fromtimestamp(now, UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return Quota(
        tuple(_key_windows(key, today)),
        balance_usd=balance,
        remark=remark,
        month_usd=key.number("usage_monthly"),
        daily_usd=_key_pace(key, today),
    )


def _key_windows(key: Fields, today: datetime) -> Iterator[Window]:
    resets = {
        "daily": (today + timedelta(1)).timestamp(),
        "weekly": (today + timedelta(7 - today.weekday())).timestamp(),
        "monthly": (today.replace(day=28) + timedelta(4)).replace(day=1).timestamp(),
    }
    limit, left = key.number("limit"), key.number("limit_remaining")
    if limit and limit > 0 and left is not None and left <= limit:
        left, resets_at = max(0, left), resets.get(str(key.raw("limit_reset")))
        yield Window("API key quota", (limit - left) / limit * 100, resets_at, left_usd=left)
    free = key.child("free_model_daily_requests")
    used, allowed = free.number("used") or 0, free.number("limit") or 0
    if used > 0 and allowed > 0:
        yield Window("Free models", min(used / allowed, 1) * 100, resets["daily"], "free")


def _key_pace(key: Fields, today: datetime) -> float | None:
    """Over the whole days of the week or the month, whichever is lower: one dear day is no pace."""
    sums = ((key.number("usage_weekly"), today.weekday()), (key.number("usage_monthly"), today.day - 1))
    paces = ((usd - (key.number("usage_daily") or 0)) / days for usd, days in sums if usd is not None and days >= 3)
    return min(paces, default=None)


_SERVICES: Mapping[str, Callable[[_Get, Login, str, float], Quota]] = {
    CLAUDE: _claude,
    CODEX: _codex,
    OPENROUTER: _openrouter,
}
