"""Whether the agent answers."""

from collections.abc import Iterator

from exporter.screen import humanize
from exporter.screen.document import Line, joined, line
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Topic, View
from exporter.sources import turns
from exporter.sources.turns import outcomes, pace, unanswered
from exporter.sources.turns.issues import APPROVAL_TIMED_OUT, CHAT_PAUSED, MESSAGE_UNANSWERED, TURNS_FAILING, TURNS_SLOW


def _details(view: View) -> Iterator[Line]:
    answered_at, failed = map(view.facts.value, (outcomes.LAST_ANSWER, outcomes.IN_A_ROW))
    if answered_at or failed:
        last = f"last good answer {view.ago(answered_at)}" if answered_at else "no good answer in the log"
        usual = view.facts.value(pace.USUAL)
        takes = f"usually in {humanize.duration(usual)}" if usual else None
        yield joined(" · ", (last, f"{failed:.0f} failed in a row" if failed else None, takes))
    elif view.profile.answers("turns"):
        yield line("no chat in the log yet")


def _in_a_row(view: View, _: OpenIssue) -> str | None:
    count = view.facts.value(outcomes.IN_A_ROW)
    return f"{count:.0f} in a row" if count else None


def _unanswered(view: View, issue: OpenIssue) -> str | None:
    count = view.facts.value(unanswered.UNANSWERED, platform=issue.subject)
    return f"{count:.0f} messages" if count and count > 1 else None


def _held(view: View, issue: OpenIssue) -> str | None:
    count = view.facts.value(unanswered.PAUSED, platform=issue.subject)
    return f"{humanize.plural(count, 'message')} waiting" if count else None


def _slow(view: View, _: OpenIssue) -> str | None:
    lately, usual = map(view.facts.value, (pace.LATELY, pace.USUAL))
    return f"{humanize.duration(lately)} each, usually {humanize.duration(usual)}" if lately and usual else None


def _dropped(view: View, _: OpenIssue) -> str | None:
    count = view.facts.value(turns.RECENT_TIMEOUTS)
    return f"{count:.0f} in 6h" if count and count > 1 else None


TOPIC = Topic(
    details=_details,
    figures={
        TURNS_FAILING: _in_a_row,
        MESSAGE_UNANSWERED: _unanswered,
        CHAT_PAUSED: _held,
        TURNS_SLOW: _slow,
        APPROVAL_TIMED_OUT: _dropped,
    },
)
