"""A made-up installation under a set clock, watched by the real recorder.

with Past(tmp_path) as past:
    past.watch(HOUR)                                  # a look every period
    past.raise_issue("gateway_down", "critical", reason="killed")
    past.set(gateway.UP, 0)
    past.away(10 * MINUTE)                            # the bridge is stopped meanwhile
    assert "1 incident" in past.text()
"""

import asyncio
import random
from datetime import UTC, datetime

from bridge.channels.channel import Channel
from bridge.channels.interface import Confirmed, Failed
from bridge.daemon.reporter import ReportSender
from bridge.feeds.assemble import assemble
from bridge.history.keeper import HistoryWriter
from bridge.history.reading import history_file, read_store
from bridge.model.measures import all_measures
from bridge.reports.documents import make_report
from bridge.settings import settings_from
from bridge.text.render import as_text
from exporter.base.clock import DAY, HOUR, MINUTE, SetClock
from exporter.base.state_folder import Role, StateFolder
from exporter.model import verdicts
from exporter.model.issues import KINDS
from exporter.screen.snapshot import Installation, Snapshot
from exporter.sources import cron, disk, gateway, host, kanban, usage, version
from exporter.sources.cron.totals import RUNS_TOTAL
from exporter.sources.limits import account

START = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
"""A Monday."""
_ISSUE_METRICS = (verdicts.ISSUE.name, verdicts.ISSUE_INFO.name, verdicts.ISSUE_START.name, verdicts.ISSUE_CAUSE.name)


class Past:
    def __init__(self, folder, *, now=START, timezone="UTC", **bridge):
        """Other keywords are `bridge:` settings."""
        bridge = {"state_dir": str(folder), "exporters": ["http://127.0.0.1:1/metrics"], **bridge}
        self.settings = settings_from({"timezone": timezone, "bridge": bridge})
        self.path = history_file(self.settings)
        self.clock = SetClock(now)
        self.interval = self.settings.bridge.period
        self.failure = None
        self.samples = {}
        self.writer = HistoryWriter(self.path, self.settings.bridge, self.interval)
        self.set(verdicts.HEALTH, 1, status="healthy")
        for source in ("gateway", "cron", "config"):
            self.set(verdicts.SOURCE_STATE, 1, source=source, state="ok")
        self.start_gateway(now - DAY)
        self.set(usage.BEGAN, now - DAY)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.writer.close()

    @property
    def now(self):
        return self.clock.now()

    def set(self, metric, value, **labels):
        self.samples[metric.name, tuple(sorted(labels.items()))] = value

    def add(self, metric, more, **labels):
        self.set(metric, self.samples.get((metric.name, tuple(sorted(labels.items()))), 0) + more, **labels)

    def drop(self, *metrics, **labels):
        names = {getattr(metric, "name", metric) for metric in metrics}
        gone = [key for key in self.samples if key[0] in names and set(labels.items()) <= set(key[1])]
        for key in gone:
            del self.samples[key]

    def spend(self, usd, job=None, **labels):
        self.add(usage.COST, usd, **labels)
        self.add(usage.CALLS, 1)
        self.add(usage.TOKENS, round(usd * 200_000), **labels)
        if job:
            self.add(usage.JOB_COST, usd, job_id=f"id-{job}")
            self.set(cron.JOB_INFO, 1, job_id=f"id-{job}", name=job)

    def raise_issue(self, kind, severity="warning", subject="", *, reason="", since=None, **diagnosis):
        self.clear_issue(kind, subject)
        self.set(verdicts.ISSUE, 1, source=KINDS[kind].source, kind=kind, severity=severity, subject=subject)
        self.set(verdicts.ISSUE_INFO, 1, kind=kind, subject=subject, name=subject, reason=reason)
        self.set(verdicts.ISSUE_START, since or self.now, kind=kind, subject=subject)
        if diagnosis:
            self.set(verdicts.ISSUE_CAUSE, 1, kind=kind, subject=subject, **diagnosis)

    def clear_issue(self, kind, subject=""):
        self.drop(*_ISSUE_METRICS, kind=kind, subject=subject)

    def kill_gateway(self):
        self.set(gateway.UP, 0)
        self.drop(gateway.START_TIME, gateway.MEMORY)
        self.raise_issue("gateway_down", "critical", reason="killed", since=self.now - 25)

    def start_gateway(self, at=None):
        self.set(gateway.UP, 1)
        self.set(gateway.START_TIME, at or self.now)
        self.clear_issue("gateway_down")

    def set_source(self, source, state):
        self.drop(verdicts.SOURCE_STATE, source=source)
        self.set(verdicts.SOURCE_STATE, 1, source=source, state=state)

    def raw_samples(self):
        found = [
            (name, {"profile": "default", **dict(labels)}, value) for (name, labels), value in self.samples.items()
        ]
        return [*found, (verdicts.SCRAPE_TIME.name, {}, self.now)]

    def snapshot(self):
        installation = assemble("home", self.raw_samples(), self.now)
        return Snapshot((Installation("home", failure=self.failure) if self.failure else installation,), self.now)

    def look(self, told=()):
        self.writer.observe(self.snapshot(), told)

    def watch(self, seconds, meanwhile=lambda: None):
        """It begins and ends with a look."""
        self.look()
        for _ in range(round(seconds / self.interval)):
            self.clock.advance(self.interval)
            meanwhile()
            self.look()

    def away(self, seconds):
        self.writer.close()
        self.writer = HistoryWriter(self.path, self.settings.bridge, self.interval)
        self.clock.advance(seconds)

    def incidents(self):
        with read_store(self.path) as store:
            return store.incidents(0, self.now + 999 * DAY)

    def events(self):
        """Oldest first."""
        with read_store(self.path) as store:
            return store.events(0, self.now + 999 * DAY)[::-1]

    def report(self, seconds=DAY, *, chart=False):
        return make_report(self.settings, int(self.now - seconds), int(self.now), self.now, chart=chart)

    def json(self, seconds=DAY):
        return self.report(seconds).figures

    def text(self, seconds=DAY):
        return as_text(self.report(seconds).document)

    def size(self):
        return sum(file.stat().st_size for file in self.path.parent.glob("history.db*"))


class Inbox:
    """A channel that keeps what it is sent, and the scheduled sending to it."""

    def __init__(self, past, name="phone", when="always"):
        self.messages = []
        self.is_down = False
        self.channel = Channel(name, self, None, past.clock, past.interval, when=when)

    async def alert(self, message, *, ring, reply_to=None):
        assert not ring
        if self.is_down:
            return Failed("network")
        self.messages.append(message)
        return Confirmed()

    @property
    def headlines(self):
        return [as_text(message).partition("\n")[0] for message in self.messages]


def send_due(past, *inboxes):
    """As a new process would, with nothing but the state folder to go by."""
    with StateFolder(past.path.parent, "bridge", Role.ONE_SHOT) as state:
        asyncio.run(ReportSender(past.settings, state, [each.channel for each in inboxes], past.clock).send_due())


class BusyLife:
    """An agent that works all day: 12 jobs with a price, 4 limits, 20 tools, and about five faults a day."""

    def __init__(self, past):
        self._past = past
        self._chance = random.Random(1)
        self._mends = []
        self._last = past.now
        self._disk = 300e9

    def __call__(self):
        past, chance = self._past, self._chance
        hours, self._last = min(1, abs(past.now - self._last) / HOUR), past.now
        for job in range(12):
            if chance.random() < hours:
                past.spend(chance.uniform(0, 0.02), f"job-{job}", model=f"model-{job % 3}", platform="cron")
                past.set(cron.LAST_RUN, past.now, job_id=f"id-job-{job}")
                past.add(RUNS_TOTAL, 1, status="completed")
        past.spend(chance.uniform(0, 0.1) * hours, model="model-0", platform=chance.choice(("telegram", "discord")))
        if chance.random() < 6 * hours:
            self._answer()
        for provider in ("Claude", "Codex"):
            for window, length in (("Session", 5 * HOUR), ("Week", 7 * DAY)):
                used = past.now % length / length * (0.3 + 0.1 * len(provider) - 0.06 * len(window))
                past.set(account.USED, used, provider=provider, window=window)
        self._disk -= chance.uniform(0, 1e7) * hours
        past.set(disk.FREE, self._disk)
        past.set(host.MEMORY_AVAILABLE, chance.uniform(2e9, 3e9))
        past.set(usage.PERIOD_COST, past.now % (30 * DAY) / DAY * 4.1, period="month")
        past.set(kanban.COMPLETED, past.now // DAY)
        past.set(kanban.TASKS, 1, status="blocked")
        past.drop(version.INFO)
        past.set(version.INFO, 1, version=f"0.{past.now // (12 * DAY) % 1000:.0f}.0")
        self._fail(hours)

    def _answer(self):
        def add(measure, more, **labels):
            self._past.add(all_measures()[measure].metric, more, **labels)

        add("timed_turns", 1)
        for part in ("model", "tools", "waiting"):
            add("turn_seconds", self._chance.uniform(0, 9), part=part)
        for tool in self._chance.sample(range(20), 4):
            add("tool_calls", 1, tool=f"tool-{tool}", outcome="failed" if tool == 7 else "ok")
            add("tool_seconds", self._chance.uniform(0, 3), tool=f"tool-{tool}")

    def _fail(self, hours):
        past, chance = self._past, self._chance
        for mend in [each for each in self._mends if each[0] <= past.now]:
            self._mends.remove(mend)
            mend[1]()
        if chance.random() < hours / 60:
            past.kill_gateway()
            self._mends.append((past.now + chance.uniform(2, 90) * MINUTE, past.start_gateway))
        elif started_at := past.samples.get((gateway.START_TIME.name, ())):
            past.set(gateway.MEMORY, 260e6 + 2e5 * abs(past.now - started_at) ** 0.5 + chance.uniform(0, 1e7))
        if chance.random() < hours / 5:
            job = f"job-{chance.randrange(12)}"
            past.raise_issue("cron_failed", subject=job, reason="timeout")
            past.add(RUNS_TOTAL, 1, status="failed")
            self._mends.append((past.now + 15 * MINUTE, lambda: past.clear_issue("cron_failed", job)))
