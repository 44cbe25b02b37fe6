"""The gateway and its platforms."""

from collections.abc import Iterator

from bridge.screen.topic import Case, Check, Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, joined, line, name
from exporter.probes.gateway.liveness import STOPPED
from exporter.sources import gateway
from exporter.sources.gateway.platforms import PLATFORM_DOWN, PLATFORM_INFO, PLATFORM_MISSING, PLATFORM_UP

_SPELLINGS = {"whatsapp": "WhatsApp", "api_server": "API", "sms": "SMS", "homeassistant": "Home Assistant"}


def platform_label(platform: str) -> str:
    return _SPELLINGS.get(platform, platform.capitalize())


def _checks(view: View) -> Iterator[Check]:
    if view.facts.value(gateway.UP) != 1:
        stopped = any(issue.reason == STOPPED for issue in view.profile.issues_of(gateway.DOWN))
        yield Check("Gateway", "🔴 stopped" if stopped else "🔴 down")
    elif view.profile.issues_of(gateway.FROZEN):
        yield Check("Gateway", "🔴 frozen")
    else:
        phase = view.facts.word(gateway.INFO, "phase") or ""
        yield Check("Gateway", None if phase == "running" else line("⏳ ", name(phase)))
        down = {issue.subject for issue in view.profile.issues_of(PLATFORM_DOWN, PLATFORM_MISSING)}
        for platform, up in view.facts.by(PLATFORM_UP, "platform").items():
            state = name(view.facts.word(PLATFORM_INFO, "state", platform=platform) or "down")
            yield Check(platform_label(platform), None if up else line("⚠️ " if platform in down else "⏳ ", state))


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    evidence = facts.word(gateway.INFO, "evidence")
    if evidence == "root":
        yield line("served by the default profile's gateway")
    elif evidence:
        started, memory, beat = map(facts.value, (gateway.START_TIME, gateway.MEMORY, gateway.HEARTBEAT))
        yield joined(
            " · ",
            (
                f"up {humanize.duration(view.now - started)}" if started else "up",
                f"uses {humanize.size(memory)}" if memory else None,
                f"seen alive {view.ago(beat)}" if beat else None,
            ),
        )
    if evidence == "heartbeat":
        yield line("Its process is hidden from here, so a crash takes 90s to show")


WORDING = {
    gateway.DOWN: Wording(
        "Gateway is down",
        "The agent answers no message, runs no cron job and starts no Kanban worker.",
        "Run `hermes gateway start`. If it stops again, read the end of `logs/errors.log`.",
        recovery="Gateway is back",
        by_reason={
            STOPPED: Case("Gateway was stopped", "When you are ready, run `hermes gateway start`.", planned=True)
        },
    ),
    gateway.FROZEN: Wording(
        "Gateway is frozen",
        "The process exists, so a service manager sees nothing wrong, but it does no work.",
        "It cannot read your chat now. Run `hermes gateway restart`, and check that the machine has memory left.",
        lambda view, issue: f"last seen alive {view.ago(issue.since)}" if issue.since else None,
        recovery="Gateway is no longer frozen",
    ),
    gateway.RESTART_LOOP: Wording(
        "Gateway keeps restarting",
        "It starts and dies, over and over, and every turn under way is lost each time.",
        "Stop the service and run `hermes gateway run` in a terminal to see why it exits.",
        recovery="Gateway has stopped restarting",
    ),
    gateway.DESCRIPTORS_LOW: Wording(
        "Gateway is running out of file descriptors",
        "At the limit it can open no file and no connection, and fails in ways that look unrelated.",
        "Send /restart, or run `hermes gateway restart`. If it comes back, raise `LimitNOFILE`.",
        recovery="Gateway is no longer short of file descriptors",
    ),
    gateway.HALTED: Wording(
        "Hermes is paused",
        "Someone used the emergency stop. No job, card or new chat turn starts until it is lifted.",
        "When it is safe, send /pause off, or run `hermes resume`.",
        recovery="Hermes is no longer paused",
    ),
    PLATFORM_DOWN: Wording(
        "Platform is down",
        "The gateway runs, but messages on that platform neither arrive nor leave.",
        "Send /restart from another platform, or run `hermes gateway restart`. Check its token and the network.",
        recovery="Platform is no longer down",
    ),
    PLATFORM_MISSING: Wording(
        "Platform is missing",
        "The gateway started without it, for want of its token or library, and does not try to connect.",
        "Ask the agent on another platform why it is missing, and send /restart there after the fix. Or put its token "
        "back into `.env` and run `hermes gateway restart`. "
        "If you dropped it on purpose, run `hermes config set platforms.{id}.enabled false`.",
        recovery="Platform is no longer missing",
    ),
}

TOPIC = Topic("gateway", "Gateway", WORDING, _details, _checks)
