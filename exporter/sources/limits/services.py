"""Asking Claude, Codex and OpenRouter for an account's limits, with the requests that Hermes makes."""

from collections.abc import Callable, Iterator, Mapping

import msgspec

from exporter.base.errors import Unknown
from exporter.base.files import MB
from exporter.hermes.fields import Fields, to_number
from exporter.sdk.background import Throttled
from exporter.sdk.remote import ask
from exporter.sources.limits.claude import claude_quota
from exporter.sources.limits.credentials import Login, claims
from exporter.sources.limits.quota import CLAUDE, CODEX, OPENROUTER, Quota, Window, distinct, scrubbed, window_in

DEADLINE = 45.0
_ANSWER = "the answer"
_LONGEST_PLAN = 24
_CODEX_LABELS_BY_SECONDS: Mapping[float | None, str] = {18000: "Session", 604800: "Weekly"}


def fetch_quota(provider: str, login: Login, api_url: str | None, now: float, deadline: float = DEADLINE) -> Quota:
    def get(url: str, headers: Mapping[str, str], share: float) -> Fields:
        sent = {"Authorization": f"Bearer {login.token}", "Accept": "application/json", **headers}
        return Fields.from_json(ask(url, sent, deadline=deadline * share, limit=1 * MB, now=now).body, _ANSWER)

    quota = _SERVICES[provider](get, login, (api_url or "").rstrip("/"))
    if quota.is_empty:
        raise Unknown(quota.remark or f"{_ANSWER} holds no limit")
    plan = scrubbed(quota.plan, login.token, _LONGEST_PLAN).replace("_", " ").replace("-", " ").title()
    return msgspec.structs.replace(quota, plan=plan)


_Get = Callable[[str, Mapping[str, str], float], Fields]
"""From a URL, more headers and a share of the deadline."""


def _claude(get: _Get, login: Login, api_url: str) -> Quota:
    headers = {"anthropic-beta": "oauth-2025-04-20", "User-Agent": "claude-code/2.1.0"}
    answer = get(f"{api_url or 'https://api.anthropic.com'}/api/oauth/usage", headers, 1)
    return claude_quota(answer, login.token, login.plan)


def _codex(get: _Get, login: Login, api_url: str) -> Quota:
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


def _openrouter(get: _Get, login: Login, api_url: str) -> Quota:
    base = api_url or login.base_url.rstrip("/") or "https://openrouter.ai/api/v1"
    answers, remark = [], ""
    for path in ("credits", "key"):  # a key may be allowed only one of the two
        try:
            answers.append(get(f"{base}/{path}", {}, 0.5).child("data"))
        except Throttled:
            raise
        except Unknown as error:
            answers.append(Fields({}, _ANSWER))
            remark = remark or str(error)
    account, key = answers
    bought, spent = account.number("total_credits"), account.number("total_usage")
    limit, left = key.number("limit"), key.number("limit_remaining")
    windows = []
    if limit and limit > 0 and left is not None and left <= limit:
        windows.append(Window("API key quota", (limit - max(0, left)) / limit * 100))
    balance = None if bought is None or spent is None else to_number(max(0, bought - spent))
    return Quota(tuple(windows), balance_usd=balance, remark=remark)


_SERVICES: Mapping[str, Callable[[_Get, Login, str], Quota]] = {CLAUDE: _claude, CODEX: _codex, OPENROUTER: _openrouter}
