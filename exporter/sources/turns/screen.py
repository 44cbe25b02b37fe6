"""Whether the agent answers."""

from collections.abc import Iterator

from exporter.screen.document import Line, joined, line
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Topic, View
from exporter.sources.turns import approvals, outcomes
from exporter.sources.turns.issues import APPROVAL_TIMED_OUT, TURNS_FAILING


def _details(view: View) -> Iterator[Line]:
    answered_at, failed = map(view.facts.value, (outcomes.LAST_ANSWER, outcomes.IN_A_ROW))
    if answered_at or failed:
        last = f"last good answer {view.ago(answered_at)}" if answered_at else "no good answer in the log"
        yield joined(" · ", (last, f"{failed:.0f} failed since" if failed else None))
    elif view.profile.answers("turns"):
        yield line("no chat in the log yet")


def _in_a_row(view: View, _: OpenIssue) -> str | None:
    count = view.facts.value(outcomes.IN_A_ROW)
    return f"{count:.0f} in a row" if count else None


def _dropped(view: View, _: OpenIssue) -> str | None:
    count = view.facts.value(approvals.RECENT_TIMEOUTS)
    return f"{count:.0f} in 6h" if count and count > 1 else None


TOPIC = Topic(details=_details, figures={TURNS_FAILING: _in_a_row, APPROVAL_TIMED_OUT: _dropped})
