"""Failed model calls, dead logins and Gemini's refusals."""

from collections.abc import Iterator

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, bracketed, joined, line, name
from exporter.base.clock import DAY
from exporter.probes.providers import failures, logins
from exporter.sources.providers import gemini

_QUOTAS = {"minute": "per minute", "day": "per day"}


def gemini_lines(view: View) -> Iterator[Line]:
    """Gemini's line among the limits: only during a pause, or for an hour after another refusal."""
    if until := view.facts.value(gemini.PAUSED_UNTIL):
        yield line(f"⚠️ Gemini daily limit ({humanize.countdown(until - view.now)})")
    elif view.facts.value(gemini.MARKED):
        yield line(f"⚠️ Gemini refused a call {view.ago(view.facts.value(gemini.LAST_REFUSAL))}")


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    failed_at = facts.by(failures.LAST_FAILURE, "provider")
    shown = {provider: time for provider, time in failed_at.items() if view.now - time < DAY}
    for provider, time in shown.items():
        recent = facts.value(failures.RECENT, provider=provider)
        last = line(name(provider), f": last failed call {view.ago(time)}")
        yield joined(" · ", (last, f"{recent:.0f} in 15m" if recent else None))
    if not shown and view.profile.answers("providers"):
        yield line("no failed call logged in 24h")
    for row in facts.rows(gemini.LAST_REFUSAL):
        about = bracketed(name(row.label("model")), _QUOTAS.get(row.label("quota")))
        yield line(f"Gemini last refused {view.at(row.value)}", about)


def _recent(view: View, issue: OpenIssue) -> str | None:
    count = view.facts.value(failures.RECENT, provider=issue.subject)
    return f"{count:.0f} in 15m" if count else None


def _back_in(view: View, _: OpenIssue) -> str | None:
    until = view.facts.value(gemini.PAUSED_UNTIL)
    return f"back in {humanize.countdown(until - view.now)}" if until else None


WORDING = {
    logins.LOGIN_DEAD: Wording(
        "Login is dead",
        "The provider revoked or refused the login, and Hermes will not try it again.",
        "Log in again with `hermes auth add PROVIDER`, or drop the old login with `hermes auth remove`.",
    ),
    failures.FAILING: Wording(
        "Model calls are failing",
        "Turns and cron jobs that use this provider get no answer, unless a fallback takes over.",
        "Look for `API call failed` in `logs/errors.log`: 401 is the login, 429 the quota, 5xx the provider.",
        _recent,
    ),
    gemini.DAILY_LIMIT: Wording(
        "Gemini's daily quota is used up",
        "Every call to that model is refused until the quota returns.",
        "Wait, choose another model with `/model`, or turn on billing for the key.",
        _back_in,
    ),
}

TOPIC = Topic("providers", "Providers", WORDING, _details)
