"""Our own side: the bridge, its state folder, the exporter, and what would tell of a dead machine."""

import asyncio
from collections.abc import Iterator

from bridge.channels.freshness import Age, current_records, is_watched, judge_ticks, last_run
from bridge.channels.interface import Failed
from bridge.channels.ntfy import Topic, find_dead_man_topic
from bridge.feeds.feed import look_once
from bridge.host.state import bridge_folder, is_bridge_running, is_embedded, why_unwritable
from bridge.model.finding import Finding, Level
from bridge.screen.gaps import not_checked
from bridge.settings import Settings
from exporter.base.clock import DAY, Clock
from exporter.base.errors import SetupError
from exporter.base.store import Problem
from exporter.screen.humanize import duration

_PUBLIC_NTFY_SHARE = 200
"""Of the 250 messages a day that ntfy.sh takes from one address. Alerts need the rest."""
_RECORD_FIXES = {
    Problem.DAMAGED: "is damaged; the next run sets it aside and looks for the pinned message",
    Problem.NEWER: "is from a newer release; upgrade, or give this one its own `bridge.state_dir`",
    Problem.UNREADABLE: "cannot be read; run as its owner",
}


def check_state_folder(settings: Settings) -> Iterator[Finding]:
    folder = bridge_folder(settings).absolute()
    record = next((stored for _, stored in current_records(folder, settings) if stored.problem), None)
    if reason := why_unwritable(folder):
        advice = "free the disk, or set `bridge.state_dir` to a writable folder"
        yield Finding(Level.FAILED, "State", f"cannot write in {folder} ({reason}); {advice}")
    elif record and record.problem:
        yield Finding(Level.FAILED, "State", f"{record.path} {_RECORD_FIXES[record.problem]}")
    else:
        yield Finding(Level.PASSED, "State", str(folder))


def check_bridge(settings: Settings, clock: Clock) -> Iterator[Finding]:
    run = last_run(bridge_folder(settings))
    ticks = judge_ticks(run, clock.now())
    is_running = is_bridge_running(settings)
    if is_running and run.ticked_at and ticks.age is Age.STALE and clock.now() > run.ticked_at:
        yield Finding(Level.FAILED, "Bridge", "it runs, but has stopped recording its updates; restart it")
    elif is_watched(settings, clock.now()):
        yield Finding(Level.PASSED, "Bridge", "it is running" if is_running else "`once` runs on time")
        yield from (Finding(Level.FAILED, f"Alerts to {name}", advice) for name, advice in run.failing.items())
    else:
        advice = "start its service, or run `hermes-bridge setup` to install one"
        yield Finding(Level.FAILED, "Bridge", f"none is running with these settings, so nothing is watched; {advice}")


def check_exporter(settings: Settings, clock: Clock) -> Iterator[Finding]:
    for installation in look_once(settings, clock).installations:
        topic = "Exporter" if is_embedded(settings) else f"Exporter {installation.name}"
        if installation.failure:
            advice = "start `hermes-exporter` there, and check the URL and its `token_file`"
            yield Finding(Level.FAILED, topic, f"{installation.failure}; {advice}")
            continue
        yield Finding(Level.PASSED, topic, f"answers; the agent's status is {installation.health}")
        for gap in not_checked(installation):
            what = f"[{gap.profile}] {gap.source or 'the profile'} is not checked ({gap.reason})"
            yield Finding(Level.WARNING, topic, f"{what}; mend that, or list the source in `exporter.disabled`")


def check_heartbeat(settings: Settings) -> Iterator[Finding]:
    bridge = settings.bridge
    if bridge.heartbeat_url:
        yield Finding(Level.PASSED, "Heartbeat", "`heartbeat_url` is set")
    try:
        if topic := find_dead_man_topic(settings):
            yield _dead_man(topic, bridge.dead_man.after)
        elif not bridge.heartbeat_url:
            advice = "run `hermes-bridge setup` for a dead-man on ntfy, or set `bridge.heartbeat_url`"
            yield Finding(Level.WARNING, "Heartbeat", f"nothing would tell you of a dead machine; {advice}")
    except SetupError as error:
        yield Finding(Level.FAILED, "Dead-man", str(error))


def _dead_man(topic: Topic, after: float) -> Finding:
    if isinstance(outcome := asyncio.run(topic.rehearse("doctor")), Failed):
        return Finding(Level.FAILED, "Dead-man", outcome.advice)
    if topic.is_public and (pushes := 3 * DAY / after) > _PUBLIC_NTFY_SHARE:
        advice = "raise `bridge.dead_man.after` to 30m"
        return Finding(Level.WARNING, "Dead-man", f"it takes {pushes:.0f} of ntfy.sh's 250 messages a day; {advice}")
    return Finding(Level.PASSED, "Dead-man", f"ntfy would tell you after {duration(after)} of silence")
