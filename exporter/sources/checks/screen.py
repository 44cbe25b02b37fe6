"""The owner's own checks."""

from collections.abc import Iterator

from exporter.screen.document import Line, line, name
from exporter.screen.topic import Check, Topic, View
from exporter.sources import checks
from exporter.sources.checks.issues import CHECK_FAILED


def _checks(view: View) -> Iterator[Check]:
    results = view.facts.by(checks.UP, "check")
    failing = sum(not up for up in results.values())
    mark = "⚠️" if view.profile.issues_of(CHECK_FAILED) else "⏳"
    yield Check("Checks", f"{mark} {failing} of {len(results)} failing" if failing else None)


def _details(view: View) -> Iterator[Line]:
    tried = view.facts.by(checks.TRIED, "check")
    for check, up in view.facts.by(checks.UP, "check").items():
        yield from () if up else [line(name(check), f" failed {view.ago(tried.get(check))}")]


TOPIC = Topic(details=_details, checks=_checks)
