"""The real monitor under a set clock, fed with made-up snapshots, and sending to a chat in memory.

bench = Bench(after="45s")                      # keywords are `bridge.alerts:` settings
[alert] = bench.ticks(2, home(issue("gateway_down")))
assert alert.ring and alert.text.startswith("🔴 Gateway")
bench.chat.mishap = "down"                      # or "answer lost", "crash before", "crash after"
bench.restart()                                 # keeps only what is stored
"""

import asyncio
import contextlib
from dataclasses import dataclass, replace

import msgspec

from bridge.alertmanager.inbox import INBOX_FORMAT
from bridge.alerts.ledger import LEDGER_FORMAT
from bridge.channels.interface import Confirmed, Failed
from bridge.daemon.monitor import Monitor
from bridge.settings import settings_from
from bridge.text.render import as_text
from exporter.base.clock import SetClock
from exporter.base.state_folder import Role, StateFolder
from exporter.model.issues import KINDS, Health, Severity
from exporter.model.verdicts import SourceState
from exporter.screen.snapshot import Facts, Installation, OpenIssue, Profile, Snapshot, SourceStatus
from exporter.sources import all_sources

NOON = 1798200000
all_sources()


def issue(kind, subject="", severity=None, **more):
    severity = Severity(severity or KINDS[kind].severity)
    return OpenIssue("", "", KINDS[kind].source, kind, severity, subject, **more)


def home(*issues, name="local", profile="default", dark=(), off=(), unlisted=None):
    """As in a fleet, only the sources that are dark are listed."""
    own = tuple(replace(each, instance=name, profile=profile) for each in issues)
    sources = {source: SourceStatus(source, SourceState.UNKNOWN, "timed out") for source in dark}
    sources |= {source: SourceStatus(source, SourceState.OFF) for source in off}
    return Installation(
        name, (Profile(profile, Health.HEALTHY, own, unlisted or {}, sources, Facts()),), scraped_at=NOON
    )


def unreachable(name="local"):
    return Installation(name, failure="no connection")


class Crash(BaseException):
    """The bridge dies here."""


@dataclass(frozen=True)
class Alert:
    id: str
    text: str
    ring: bool
    reply_to: str | None
    answered: bool


class Chat:
    keeps_screen = True

    def __init__(self, clock, name="chat", when="always"):
        self.when, self.refuses_edits, self.receiver = when, False, self
        self.name, self.alerts, self.mishap, self.last_confirmed_at = name, [], None, None
        self.key, self._clock = name, clock

    async def show(self, compose, *, final=False):
        if self.refuses_edits:
            return Failed("token", "The token is revoked; get a new one.")
        self.compose, self.last_confirmed_at = compose, self._clock.now()
        return Confirmed()

    async def alert(self, message, *, ring, reply_to=None):
        if self.mishap in (None, "answer lost", "crash after"):
            self.alerts.append(Alert(str(len(self.alerts) + 1), as_text(message), ring, reply_to, not self.mishap))
        if self.mishap in ("crash before", "crash after"):
            raise Crash
        return Failed(self.mishap) if self.mishap else Confirmed(self.alerts[-1].id)

    async def close(self):
        pass


class Bench:
    def __init__(self, *, folder=None, others=(), bridge=None, **alerts):
        self.clock = SetClock(NOON)
        self.settings = settings_from({"timezone": "UTC", "bridge": {"alerts": alerts, **(bridge or {})}})
        self.chat = Chat(self.clock)
        self.destinations = [self.chat, *others]
        self.installations = (home(),)
        self._folder, self.state = folder, None
        self.restart()

    def restart(self):
        earlier = self.state
        if earlier:
            earlier.close()
        self.state = StateFolder(self._folder, "bridge", Role.ONE_SHOT)
        if earlier and not self._folder:  # through the stored form, sparing thousands of runs the disk
            for stored_format, key in (*((LEDGER_FORMAT, each.name) for each in self.destinations), (INBOX_FORMAT, "")):
                data = msgspec.json.encode(earlier.stored(stored_format, key).value)
                self.state.stored(stored_format, key).value = msgspec.json.decode(data, type=stored_format.type)
        self.monitor = Monitor(self.settings, self, self.state, self.open_destinations(), self.clock)

    def open_destinations(self):
        return self.destinations

    async def snapshot(self):
        return Snapshot(self.installations, self.clock.now())

    async def tick(self, *installations, every=60):
        self.clock.advance(every)
        self.installations = installations or (home(),)
        with contextlib.suppress(Crash):
            return await self.monitor.tick()
        others = asyncio.all_tasks() - {asyncio.current_task()}  # a bridge that has died sends on no channel
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        self.restart()
        return None

    def ticks(self, count, *installations, every=60):
        """The alerts that these ticks bring. With no installation given, one that is healthy."""

        async def run():
            for _ in range(count):
                await self.tick(*installations, every=every)

        before = len(self.chat.alerts)
        asyncio.run(run())
        return self.chat.alerts[before:]

    @property
    def ledger(self):
        return self.state.stored(LEDGER_FORMAT, "chat").value
