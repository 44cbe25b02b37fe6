"""The gateway and its platforms."""

from collections.abc import Iterator

from exporter.probes.gateway.liveness import STOPPED
from exporter.screen import humanize
from exporter.screen.document import Line, joined, line, name
from exporter.screen.topic import Check, Topic, View
from exporter.sources import gateway
from exporter.sources.gateway import issues
from exporter.sources.gateway.platforms import PLATFORM_INFO, PLATFORM_UP


def _checks(view: View) -> Iterator[Check]:
    if view.facts.rows(gateway.INFO, phase="at_rest"):
        yield Check("Gateway at rest")
    elif view.profile.issues_of(issues.PROFILE_PARKED):
        yield Check("Gateway", "🔴 not served")
    elif view.facts.value(gateway.UP) != 1:
        stopped = any(issue.reason == STOPPED for issue in view.profile.issues_of(issues.GATEWAY_DOWN))
        yield Check("Gateway", "🔴 stopped" if stopped else "🔴 down")
    elif view.profile.issues_of(issues.GATEWAY_FROZEN):
        yield Check("Gateway", "🔴 frozen")
    else:
        phase = view.facts.word(gateway.INFO, "phase") or ""
        yield Check("Gateway", None if phase == "running" else line("⏳ ", name(phase)))
        down = {issue.subject for issue in view.profile.issues_of(issues.PLATFORM_DOWN, issues.PLATFORM_MISSING)}
        for platform, up in view.facts.by(PLATFORM_UP, "platform").items():
            state = name(view.facts.word(PLATFORM_INFO, "state", platform=platform) or "down")
            yield Check(humanize.platform(platform), None if up else line("⚠️ " if platform in down else "⏳ ", state))


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    evidence = facts.word(gateway.INFO, "evidence")
    if facts.rows(gateway.INFO, phase="at_rest"):
        yield line("at rest: it left for want of work, and the next `hermes chat` starts it")
    elif evidence == "root":
        yield line("served by the default profile's gateway")
    elif evidence:
        started, memory = facts.value(gateway.START_TIME), facts.value(gateway.MEMORY)
        yield joined(
            " · ",
            (
                f"up {humanize.duration(view.now - started)}" if started else "up",
                f"uses {humanize.size(memory)}" if memory else None,
            ),
        )
    if evidence == "heartbeat":
        yield line("Its process is hidden from here, so a crash takes 90s to show")


TOPIC = Topic(
    details=_details,
    checks=_checks,
    figures={
        issues.GATEWAY_FROZEN: lambda view, issue: f"last seen alive {view.ago(issue.since)}" if issue.since else None
    },
    under_way=lambda view: (
        [] if view.facts.value(gateway.UP) is None else [("turn", view.facts.value(gateway.ACTIVE_AGENTS) or 0)]
    ),
)
