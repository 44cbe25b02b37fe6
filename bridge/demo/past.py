"""A made-up past: the demo home with its measures moved hour by hour, recorded and reported like a real one."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zoneinfo import ZoneInfo

from bridge.demo.scenes import HEALTHY
from bridge.demo.show import demo_installation
from bridge.history.keeper import HistoryWriter
from bridge.history.reading import history_file
from bridge.history.records import EventKind, HistoryEvent
from bridge.host.signals import stop_on_signal
from bridge.model.measures import all_measures
from bridge.page.access import new_link
from bridge.page.site import PageSite
from bridge.reports.documents import make_report
from bridge.settings import settings_from
from exporter.base.addresses import Address
from exporter.base.clock import DAY, HOUR, MINUTE, Clock
from exporter.base.http_server import Server
from exporter.model.issues import KINDS, Health
from exporter.screen import humanize
from exporter.screen.document import Document, line
from exporter.screen.snapshot import Facts, OpenIssue, Row, Snapshot, worst

REPORT = "report"
_MONTH = 30 * 24
_MODEL, _DEAR_MODEL, _SMALL_MODEL = "acme/large-1", "acme/max-2", "acme/mini-1"
# By hours before the end.
_MACHINE_OFF, _ON_A_TRIP, _UPDATE, _KILLED, _DEAR = (118, 112), (440, 398), 71, (24.99, 24.3), (226, 180)
_NO_CREDIT = {"cause": "out_of_credit", "provider": "openrouter", "evidence": f"HTTP 402, {_MODEL}"}
_NO_MODEL = {"cause": "model_gone", "provider": "openrouter", "evidence": "HTTP 404, acme/scout-1"}
_FAULTS: tuple[tuple[tuple[float, float], str, str, dict[str, str]], ...] = (
    ((610, 590), "disk_low", "", {}),
    ((530, 529), "platform_down", "discord", {}),
    ((310, 307), "provider_failing", "openrouter", _NO_CREDIT),
    ((220, 180), "usage_unusual", "", {"name": "telegram", "reason": "a dearer model"}),
    ((140, 131), "tool_failing", "browser_navigate", {}),
    ((40, 37), "cron_failed", "stock-sync", {"reason": "timeout"}),
    (_KILLED, "gateway_down", "", {"reason": "killed"}),
    ((9, -1), "cron_failed", "price-watch", _NO_MODEL),
)
_FACTORS = {
    "turns": (84, 79),
    "calls_per_turn": (2.7, 2.6),
    "prompt_tokens": (16400, 15100),
    "cache_ratio": (0.68, 0.71),
    "usd_per_million_tokens": (0.82, 0.85),
}
_TOOLS = {"terminal": 2.4, "web_search": 1.9, "read_file": 0.04, "browser_navigate": 6.5, "memory": 0.02}


class MadeUpJob(NamedTuple):
    name: str
    hours: int
    seconds: float
    usd: float


JOBS = (
    MadeUpJob("stock-sync", 1, 4, 0),
    MadeUpJob("inbox-triage", 2, 26, 0.012),
    MadeUpJob("price-watch", 3, 41, 0.02),
    MadeUpJob("morning-briefing", 24, 75, 0.16),
    MadeUpJob("nightly-research", 24, 430, 0.55),
    MadeUpJob("weekly-review", 168, 260, 0.9),
)


def demo_report(now: float, zone: ZoneInfo | None, *, chart: bool) -> Document:
    end = int(now // HOUR * HOUR)
    with TemporaryDirectory() as folder, closing(MadeUpPast(Path(folder), end, zone)) as past:
        past.record(days=7)
        document = make_report(past.settings, int(end - 7 * DAY), end, end, chart=chart).document
    return replace(document, lines=(line("DEMO · ", document.lines[0]), *document.lines[1:]))


async def serve_demo(zone: ZoneInfo | None, announce: Callable[[str, Address], None]) -> None:
    """Until a signal. On a free port, since a real bridge may run beside it."""
    clock, stop = Clock(), stop_on_signal()
    with TemporaryDirectory() as folder, closing(MadeUpPast(Path(folder), clock.now(), zone)) as past:
        past.record(days=31)
        site = PageSite(past.settings, Path(folder), clock, lambda: replace(past.snapshot(clock.now()), demo=True))
        with Server(Address("127.0.0.1", 0), "bridge.listen", site.routes()) as server:
            announce(new_link(Path(folder), f"http://{server.address}", clock.now()), server.address)
            while not (await asyncio.wait([asyncio.ensure_future(stop.wait())], timeout=MINUTE))[0]:
                past.writer.observe(past.snapshot(clock.now()))


class MadeUpPast:
    def __init__(self, folder: Path, end: float, zone: ZoneInfo | None, jobs: Sequence[MadeUpJob] = JOBS) -> None:
        bridge = {"state_dir": str(folder), "period": "1h", "alerts": {"after": "0"}, "exporters": ["http://demo"]}
        self.settings = replace(settings_from({"bridge": bridge}), timezone=zone)
        self.writer = HistoryWriter(history_file(self.settings), self.settings.bridge, HOUR)
        self._home = demo_installation("demo", end, HEALTHY)
        self._rows: defaultdict[str, dict[object, Row]] = defaultdict(dict)
        self._chance = random.Random(7)
        self._end, self._started_at, self._jobs = end, 0.0, jobs
        self._spent: list[float] = []
        self._issues: list[OpenIssue] = []

    def record(self, days: int) -> None:
        self._started_at = self._end - (days + 2) * DAY
        for factor, values in _FACTORS.items():
            for period, value in zip(("recent", "usual"), values, strict=True):
                self._set("usage_factor", value, factor=factor, period=period)
        self.writer.add(
            HistoryEvent(self._end - _KILLED[1] * HOUR - 70, EventKind.REMEDY, "The owner restarted the gateway")
        )
        for ago in sorted((*range(days * 24 + 1), *_KILLED), reverse=True):
            self._spent += [0] * (ago == int(ago))
            if not (_during(_MACHINE_OFF, ago) or _during(_ON_A_TRIP, ago)):
                self._live(ago, now := self._end - ago * HOUR)
                self.writer.observe(self.snapshot(now))

    def snapshot(self, now: float) -> Snapshot:
        [profile] = self._home.profiles
        rows = {metric: list(each.values()) for metric, each in self._rows.items()}
        health = worst([Health.HEALTHY, *(Health(issue.severity) for issue in self._issues)])
        facts = Facts({**profile.facts.by_name, **rows})
        profile = replace(profile, health=health, issues=tuple(self._issues), facts=facts)
        return Snapshot((replace(self._home, profiles=(profile,), scraped_at=now),), now)

    def close(self) -> None:
        self.writer.close()

    def _live(self, ago: float, now: float) -> None:
        self._issues = [
            OpenIssue("demo", "default", KINDS[kind].source, kind, KINDS[kind].severity, subject, **words)  # type: ignore[arg-type]
            for stretch, kind, subject, words in _FAULTS
            if _during(stretch, ago) and kind in KINDS
        ]
        if ago in (_MACHINE_OFF[1], _ON_A_TRIP[1], _UPDATE, _KILLED[1]):
            self._started_at = now - MINUTE
        model = _DEAR_MODEL if _during(_DEAR, ago) else _MODEL
        self._set("gateway_up", not _during(_KILLED, ago))
        self._set("gateway_start", self._started_at)
        self._set("gateway_memory", 260e6 + 2e5 * (now - self._started_at) ** 0.5 + self._chance.uniform(0, 15e6))
        self._set("free_disk", 38e9 + 76e6 * ago)
        self._set("version", 1, "only", version="0.22.1" if ago > _UPDATE else "0.22.2")
        self._set("model", 1, "only", model=model)
        self._add("cards_done", ago % 20 == 10)
        if ago == int(ago):
            self._run_jobs(int(ago), now)
            self._chat(now, model)
        for window, hours, whole in (("Session", 5, 2.5), ("Week", 168, 45)):
            left = int(ago + hours // 3) % hours + 1
            self._set(
                "limit_used", min(1, sum(self._spent[left - hours - 1 :]) / whole), provider="Claude", window=window
            )
            self._set("limit_reset", now + left * HOUR, provider="Claude", window=window)
        local = humanize.local(now, self.settings.timezone)
        self._set("month_cost", sum(self._spent[-((local.day - 1) * 24 + local.hour + 1) :]))

    def _run_jobs(self, ago: int, now: float) -> None:
        for number, job in enumerate(self._jobs):
            often = f"every {humanize.duration(job.hours * HOUR)}"
            self._set("job", 1, job_id=job.name, name=job.name, state="active", frequency=often)
            if (ago - 5 * number + 1) % job.hours == 0:
                fails, at = any(issue.subject == job.name for issue in self._issues), now - 7 * MINUTE
                self._set("job_ended", at, job_id=job.name)
                self._set("job_next", at + job.hours * HOUR, job_id=job.name)
                self._set("job_failed", at * fails, job_id=job.name)
                self._set("job_seconds", job.seconds * self._chance.uniform(0.7, 1.3), job_id=job.name)
                self._add("cron_runs", 1, status="failed" if fails else "completed")
                self._add("job_cost", usd := job.usd * self._chance.uniform(0.6, 1.4) * (not fails), job_id=job.name)
                self._spend(usd, 2 * bool(usd), "cron", _MODEL if job.hours >= 24 else _SMALL_MODEL)
        self._add("cron_failures", 0)

    def _chat(self, now: float, model: str) -> None:
        chance, local = self._chance, humanize.local(now, self.settings.timezone)
        turns = chance.randrange(8 if local.weekday() < 5 else 4) * (local.hour >= 8)
        platform, dear = chance.choice(("telegram", "telegram", "telegram", "discord")), 1 + 2 * (model != _MODEL)
        self._spend(turns * chance.uniform(0.01, 0.045) * dear, 3 * turns, platform, model)
        self._add("timed_turns", turns)
        self._add("turn_seconds", turns * chance.uniform(4, 11) * dear**0.6, part="model")
        self._add("turn_seconds", turns * chance.expovariate(1 / 1.3), part="waiting")
        for tool, seconds in _TOOLS.items():
            calls = chance.randrange(turns + 1) // (1 + (seconds > 5))
            fails = any(issue.subject == tool for issue in self._issues)
            self._add("tool_calls", calls, tool=tool, outcome="failed" if fails else "ok")
            self._add(
                "tool_seconds", seconds := calls * (60 if fails else seconds * chance.uniform(0.5, 1.5)), tool=tool
            )
            self._add("turn_seconds", seconds, part="tools")

    def _spend(self, usd: float, calls: int, platform: str, model: str) -> None:
        self._spent[-1] += usd
        for name, more in (("cost", usd), ("calls", calls), ("tokens", int(calls * self._chance.uniform(9e3, 22e3)))):
            self._add(name, more, platform=platform, model=model)

    def _set(self, name: str, value: float, key: object = None, /, **labels: str) -> None:
        """The demo home's own rows of that metric give way."""
        if measure := all_measures().get(name):
            labels = {label: wanted[0] for label, wanted in measure.where.items()} | labels
            self._rows[measure.metric.name][key or frozenset(labels.items())] = Row(labels, value)

    def _add(self, name: str, more: float, /, **labels: str) -> None:
        if measure := all_measures().get(name):
            labels = {label: wanted[0] for label, wanted in measure.where.items()} | labels
            before = self._rows[measure.metric.name].get(frozenset(labels.items()))
            self._set(name, more + (before.value if before else 0), **labels)


def _during(stretch: tuple[float, float], ago: float) -> bool:
    return stretch[0] >= ago > stretch[1]
