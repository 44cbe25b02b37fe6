"""Errors that keep coming, and that no other topic explains."""

from collections.abc import Iterator

from exporter.screen.document import Line, bracketed, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Topic, View
from exporter.sources import errors
from exporter.sources.errors.issues import ERRORS_REPEATING


def _count(view: View, issue: OpenIssue) -> str | None:
    count = view.facts.value(errors.RECENT_BY_LOGGER, logger=issue.subject, exception=issue.reason)
    return f"{count:.0f} in 15m" if count else None


def _details(view: View) -> Iterator[Line]:
    if count := view.facts.value(errors.RECENT):
        yield line(f"{count:.0f} unexplained in the last 15 minutes")
    for row in view.facts.rows(errors.STEADY):
        yield line(
            name(row.label("logger")), bracketed(name(row.label("exception"))), " has failed steadily for a week"
        )
    for row in view.facts.rows(errors.UNTESTED):
        if row.value:
            yield line(
                "Tested on Hermes ",
                name(row.label("tested")),
                " and a fork; newer ones were only read, so faults may go unseen",
            )


TOPIC = Topic(details=_details, figures={ERRORS_REPEATING: _count})
