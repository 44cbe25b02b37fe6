"""Failed model calls, the fallback, dead logins and Gemini's refusals."""

from collections.abc import Iterator, Sequence

from exporter.base.clock import DAY
from exporter.probes.providers import failures
from exporter.probes.providers.issues import PROVIDER_FAILING
from exporter.screen import humanize
from exporter.screen.document import Line, bracketed, first_of, joined, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Topic, View
from exporter.sources.providers import fallback, gemini
from exporter.sources.providers.issues import FALLBACK_IN_USE, GEMINI_DAILY_LIMIT

_QUOTAS = {"minute": "per minute", "day": "per day"}


def gemini_lines(view: View) -> Iterator[Line]:
    """Gemini's line among the quotas: only during a pause, or for an hour after another refusal."""
    if until := view.facts.value(gemini.PAUSED_UNTIL):
        yield line(f"⚠️ Gemini daily quota ({humanize.countdown(until - view.now)})")
    elif view.facts.value(gemini.MARKED):
        yield line(f"⚠️ Gemini refused a call {view.ago(view.facts.value(gemini.LAST_REFUSAL))}")


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    failed_at = facts.by(failures.LAST_FAILURE, "provider")
    shown = {provider: time for provider, time in failed_at.items() if view.now - time < DAY}
    for provider, time in shown.items():
        recent = facts.value(failures.RECENT, provider=provider)
        last = line(name(provider), f": last failed call {view.ago(time)}")
        yield joined(" · ", (last, f"{recent:.0f} in the last 15m" if recent else None))
    for row in facts.rows(fallback.FALLBACK_TURNS):
        turns = "turn" if row.value == 1 else f"{row.value:.0f} turns"
        yield line("the fallback ", name(row.label("model")), f" answered the last {turns}")
    for row in facts.rows(gemini.LAST_REFUSAL):
        about = bracketed(name(row.label("model")), _QUOTAS.get(row.label("quota")))
        yield line(f"Gemini last refused {view.at(row.value)}", about)


def _footer(views: Sequence[View]) -> Line:
    models = dict.fromkeys(filter(None, (view.facts.word(fallback.ANSWERING, "model") for view in views)))
    return first_of([name(model) for model in models], 2)


def _unanswered(view: View, issue: OpenIssue) -> str | None:
    count = view.facts.value(failures.UNANSWERED, provider=issue.subject, cause=issue.cause) or 0
    return f"{count:.0f} times" if count > 1 else None


def _stand_in(view: View, _: OpenIssue) -> Line | None:
    model = view.facts.word(fallback.FALLBACK_TURNS, "model")
    return line("now ", name(model)) if model else None


def _back_in(view: View, _: OpenIssue) -> str | None:
    until = view.facts.value(gemini.PAUSED_UNTIL)
    return f"back in {humanize.countdown(until - view.now)}" if until else None


TOPIC = Topic(
    details=_details,
    footer=_footer,
    figures={PROVIDER_FAILING: _unanswered, FALLBACK_IN_USE: _stand_in, GEMINI_DAILY_LIMIT: _back_in},
)
