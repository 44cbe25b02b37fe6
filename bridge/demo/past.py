"""A made-up past: the demo home with its measures moved hour by hour, recorded and reported like a real one."""

import random
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from bridge.demo.scenes import HEALTHY
from bridge.demo.show import demo_installation
from bridge.history.keeper import HistoryWriter
from bridge.history.measures import all_measures
from bridge.history.reading import history_file
from bridge.reports.documents import make_report
from bridge.settings import settings_from
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model.issues import KINDS, Health
from exporter.screen import humanize
from exporter.screen.document import Document, line
from exporter.screen.snapshot import Facts, OpenIssue, Row, Snapshot, worst

REPORT = "report"
# By hours before the end.
_MACHINE_OFF, _UPDATE, _COSTLY, _KILLED, _JOB_FAILS = (118, 112), 71, (31, 25), (24.99, 24.3), (14, 11)


def demo_report(now: float, zone: ZoneInfo | None, *, chart: bool) -> Document:
    end = int(now // HOUR * HOUR)
    with TemporaryDirectory() as folder, closing(MadeUpPast(Path(folder), end, zone)) as past:
        past.record(days=7)
        document = make_report(past.settings, int(end - 7 * DAY), end, end, chart=chart).document
    return replace(document, lines=(line("DEMO · ", document.lines[0]), *document.lines[1:]))


class MadeUpPast:
    def __init__(self, folder: Path, end: float, zone: ZoneInfo | None) -> None:
        bridge = {"state_dir": str(folder), "period": "1h", "alerts": {"after": "0"}, "exporters": ["http://demo"]}
        self.settings = replace(settings_from({"bridge": bridge}), timezone=zone)
        self._writer = HistoryWriter(history_file(self.settings), self.settings.bridge, HOUR)
        self._home = demo_installation("demo", end, HEALTHY)
        self._rows: defaultdict[str, dict[object, Row]] = defaultdict(dict)
        self._chance = random.Random(7)
        self._end, self._started_at = end, 0.0
        self._spent: list[float] = []

    def record(self, days: int) -> None:
        self._started_at = self._end - (days + 2) * DAY
        for ago in sorted((*range(days * 24 + 1), *_KILLED), reverse=True):
            if not _during(_MACHINE_OFF, ago):
                now = self._end - ago * HOUR
                self._writer.observe(self._snapshot(now, self._live(ago, now)))

    def close(self) -> None:
        self._writer.close()

    def _live(self, ago: float, now: float) -> list[OpenIssue]:
        if ago in (_MACHINE_OFF[1], _UPDATE, _KILLED[1]):
            self._started_at = now - MINUTE
        self._set("gateway_start", self._started_at)
        self._set("gateway_memory", 260e6 + 2e5 * (now - self._started_at) ** 0.5 + self._chance.uniform(0, 15e6))
        self._set("free_disk", 38e9 + 76e6 * ago)
        self._set("version", 1, "only", version="0.22.1" if ago > _UPDATE else "0.22.2")
        self._set("gateway_up", not _during(_KILLED, ago))
        self._add("cards_done", ago % 20 == 10)
        if _during(_KILLED, ago):
            return _issue("gateway_down", reason="killed")
        is_awake = humanize.local(now, self.settings.timezone).hour >= 8
        self._spent.append(usd := 0.8 if _during(_COSTLY, ago) else self._chance.uniform(0, 0.28) * is_awake)
        for name, more in (("cost", usd), ("tokens", int(usd * 2e5)), ("calls", 4 * bool(usd))):
            self._add(name, more)
        self._add("job_cost", usd * _during(_COSTLY, ago), job_id="morning-briefing")
        self._set("limit_used", min(1, 0.24 * sum(self._spent[-5:])), provider="Claude", window="Session")
        self._set("limit_used", 0.045 * sum(self._spent), provider="Claude", window="Week")
        self._add("cron_runs", 1, status="failed" if (fails := _during(_JOB_FAILS, ago)) else "completed")
        self._add("cron_failures", 0)
        return _issue("cron_failed", "stock-sync", reason="timeout") if fails else []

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

    def _snapshot(self, now: float, issues: list[OpenIssue]) -> Snapshot:
        [profile] = self._home.profiles
        rows = {metric: list(each.values()) for metric, each in self._rows.items()}
        health = worst([Health.HEALTHY, *(Health(issue.severity) for issue in issues)])
        profile = replace(profile, health=health, issues=tuple(issues), facts=Facts({**profile.facts.by_name, **rows}))
        return Snapshot((replace(self._home, profiles=(profile,), scraped_at=now),), now)


def _issue(kind: str, subject: str = "", reason: str = "") -> list[OpenIssue]:
    known = KINDS.get(kind)
    return [OpenIssue("demo", "default", known.source, kind, known.severity, subject, subject, reason)] if known else []


def _during(stretch: tuple[float, float], ago: float) -> bool:
    return stretch[0] >= ago > stretch[1]
