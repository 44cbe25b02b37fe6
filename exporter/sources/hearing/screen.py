"""The platforms that lose their ✓, and the question about one that is quiet."""

from collections.abc import Iterator

from exporter.probes.silence import NEVER
from exporter.screen import humanize
from exporter.screen.document import Line, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Check, Topic, View
from exporter.sources.gateway.platforms import PLATFORM_UP
from exporter.sources.hearing import LAST_INBOUND, USUAL_SILENCE
from exporter.sources.hearing.issues import PLATFORM_DEAF, PLATFORM_QUIET


def _checks(view: View) -> Iterator[Check]:
    marks = {PLATFORM_QUIET.name: "❔ quiet", PLATFORM_DEAF.name: "🔴 does not hear"}
    troubles = {each.subject: mark for kind, mark in marks.items() for each in view.profile.issues if each.kind == kind}
    for platform, mark in troubles.items():
        if view.facts.value(PLATFORM_UP, platform=platform) != 0:  # else the gateway's topic says why
            yield Check(humanize.platform(platform), mark)


def question(view: View, issue: OpenIssue) -> Line:
    platform = issue.subject or issue.source
    label = name(humanize.platform(platform))
    last, usual = (view.facts.value(metric, platform=platform) for metric in (LAST_INBOUND, USUAL_SILENCE))
    if issue.reason == NEVER:
        return line("Nothing has ever come in on ", label, ", though it has been connected for over a day.")
    if last is None:
        return ()
    usually = f"; usually it is at most {humanize.duration(usual)}" if usual and usual < view.now - last else None
    return line("Nothing has come in on ", label, f" for {humanize.duration(view.now - last)}", usually, ".")


def _silence(view: View, issue: OpenIssue) -> str | None:
    last = view.facts.value(LAST_INBOUND, platform=issue.subject)
    return f"last message {view.ago(last)}" if last else None


TOPIC = Topic(checks=_checks, question=question, figures={PLATFORM_QUIET: _silence})
