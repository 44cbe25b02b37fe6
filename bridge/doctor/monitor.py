"""Our own side: the state folder, the exporter and the heartbeat."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import closing

from bridge.channels.freshness import current_records
from bridge.feeds.feed import open_feed
from bridge.host.state import bridge_folder, is_embedded
from bridge.model.finding import Finding, Level
from bridge.screen.gaps import not_checked
from exporter.base.clock import Clock
from exporter.base.state_folder import Role
from exporter.base.store import Problem
from exporter.settings.schema import Settings

_RECORD_FIXES = {
    Problem.DAMAGED: "is damaged; the next run sets it aside and looks for the pinned message",
    Problem.NEWER: "is from a newer release; upgrade, or give this one its own `bridge.state_dir`",
    Problem.UNREADABLE: "cannot be read; run as its owner",
}


def check_state_folder(settings: Settings) -> Iterator[Finding]:
    folder = bridge_folder(settings).absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    record = next((stored for _, stored in current_records(folder, settings) if stored.problem), None)
    if not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
        yield Finding(Level.FAILED, "State", f"cannot write in {nearest}; set `bridge.state_dir` to a writable folder")
    elif record and record.problem:
        yield Finding(Level.FAILED, "State", f"{record.path} {_RECORD_FIXES[record.problem]}")
    else:
        yield Finding(Level.PASSED, "State", str(folder))


def check_exporter(settings: Settings, clock: Clock) -> Iterator[Finding]:
    with closing(open_feed(settings, Role.DRY_RUN, clock)) as feed:
        snapshot = asyncio.run(feed.snapshot())
    for installation in snapshot.installations:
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
    if settings.bridge.heartbeat_url:
        yield Finding(Level.PASSED, "Heartbeat", "`heartbeat_url` is set")
    else:
        advice = "set `bridge.heartbeat_url` to a check at Healthchecks, Uptime Kuma or the like"
        yield Finding(Level.WARNING, "Heartbeat", f"nothing would tell you of a dead machine; {advice}")
