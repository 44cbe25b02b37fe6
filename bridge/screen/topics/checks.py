"""The owner's own checks."""

from collections.abc import Iterator

from bridge.screen.topic import Check, Topic, View, Wording
from bridge.text.document import Line, line, name
from exporter.sources import checks


def _checks(view: View) -> Iterator[Check]:
    results = view.facts.by(checks.UP, "check")
    failing = sum(not up for up in results.values())
    mark = "⚠️" if view.profile.issues_of(checks.CHECK_FAILED) else "⏳"
    yield Check("Checks", f"{mark} {failing} of {len(results)} failing" if failing else None)


def _details(view: View) -> Iterator[Line]:
    tried = view.facts.by(checks.TRIED, "check")
    for check, up in view.facts.by(checks.UP, "check").items():
        yield line(name(check), f" {'passed' if up else 'failed'} {view.ago(tried.get(check))}")


WORDING = {
    checks.CHECK_FAILED: Wording(
        "Your check fails",
        "Something that you said Hermes depends on has failed twice in a row.",
        "If it is the model's server, send /model to use another. Its URL or command is in `exporter.checks`.",
        recovery="Your check no longer fails",
    )
}

TOPIC = Topic("checks", "Checks", WORDING, _details, _checks)
