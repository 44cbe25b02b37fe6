"""A made-up week: the demo home lives through it, and is scraped, recorded and reported like a real one."""

import random
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from bridge.demo.scenes import DemoStage
from bridge.feeds.text import parse_scrape
from bridge.history.reading import history_file
from bridge.history.writer import Writer
from bridge.reports.documents import make_report
from bridge.settings import Settings, settings_from
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.hermes.process_table import Usage
from exporter.screen import humanize
from exporter.screen.document import Document, line
from exporter.screen.snapshot import Snapshot
from exporter.sdk.stage import PID, START_TICKS, UPTIME, add_row
from exporter.sources import all_sources
from exporter.sources.cron import demo as cron
from exporter.sources.gateway import demo as gateway
from exporter.sources.kanban import demo as kanban
from exporter.sources.limits import demo as limits
from exporter.sources.limits.builtin import QUOTA
from exporter.sources.limits.quota import CLAUDE, Quota, Window
from exporter.sources.usage import demo as usage

REPORT = "report"
_WEEK = 7 * DAY
_SOURCES = {"gateway", "cron", "usage", "limits", "kanban", "disk", "version"}
# By hours since the week began.
_MACHINE_OFF, _UPDATE, _COSTLY, _KILLED, _JOB_FAILS = (50, 56), 97, (137, 143), (143.01, 143.7), (154, 157)


def demo_report(now: float, zone: ZoneInfo | None, *, chart: bool) -> Document:
    end = int(now // HOUR * HOUR)
    with TemporaryDirectory() as folder:
        settings = record_week(Path(folder), end, zone)
        document = make_report(settings, int(end - _WEEK), end, end, chart=chart).document
    return replace(document, lines=(line("DEMO · ", document.lines[0]), *document.lines[1:]))


def record_week(folder: Path, end: float, zone: ZoneInfo | None) -> Settings:
    """The settings under which its history can be read."""
    stage = DemoStage(folder, end - _WEEK)
    for scene in (gateway, cron, kanban, limits, usage):
        scene.populate(stage)
    with stage.database(kanban.ORCHARD) as board:
        board.execute("UPDATE tasks SET status = 'done'")
    stage.settings["disabled"] = [source.name for source in all_sources() if source.name not in _SOURCES]
    stage.settings |= {"limits": {"providers": CLAUDE}, "budget": {"monthly_usd": 150}}
    bridge = {"state_dir": str(folder), "period": "1h", "alerts": {"after": "0"}}
    settings = replace(settings_from({"exporter": {"home": str(stage.home)}, "bridge": bridge}), timezone=zone)
    life = _Life(stage, zone)
    with closing(stage.runner()) as runner, closing(Writer(history_file(settings), settings.bridge, HOUR)) as writer:
        for hour in sorted((*range(7 * 24 + 1), *_KILLED)):
            stage.now = end - _WEEK + hour * HOUR
            stage.clock.advance(stage.now - stage.clock.now())
            if not _during(_MACHINE_OFF, hour):
                life.live(hour)
                writer.observe(Snapshot((parse_scrape("demo", runner.scrape(), stage.now),), stage.now))
    return settings


def _during(stretch: tuple[float, float], hour: float) -> bool:
    return stretch[0] <= hour < stretch[1]


class _Life:
    def __init__(self, stage: DemoStage, zone: ZoneInfo | None) -> None:
        self._stage = stage
        self._zone = zone
        self._chance = random.Random(7)
        self._started_at = stage.now - UPTIME
        self._spent: list[float] = []

    def live(self, hour: float) -> None:
        stage = self._stage
        stage.disk_free -= 76 * 10**6
        if _during(_KILLED, hour):
            stage.processes.by_pid.pop(PID, None)
        else:
            self._serve(hour)
            self._run_jobs(hour)
            self._spend(hour)
        if hour % 20 == 10:
            kanban.add_card(stage, f"t_{int(hour):08x}", "done", 0, completed_at=stage.now)

    def _serve(self, hour: float) -> None:
        stage = self._stage
        if hour in (_MACHINE_OFF[1], _UPDATE, _KILLED[1]):
            self._started_at = stage.now - MINUTE
        memory = 260e6 + 2e5 * (stage.now - self._started_at) ** 0.5 + self._chance.uniform(0, 15e6)
        stage.processes.add(PID, START_TICKS, self._started_at).usage = Usage(int(memory))
        stage.write("state/gateway.heartbeat", {"pid": PID, "updated_at": stage.iso(0)})
        with stage.edit("gateway_state.json") as state:
            state["code_version"] = "0.22.1" if hour < _UPDATE else "0.22.2"

    def _run_jobs(self, hour: float) -> None:
        stage, fails = self._stage, _during(_JOB_FAILS, hour)
        for stamp in ("heartbeat", "last_success"):
            stage.write(f"cron/ticker_{stamp}", f"{stage.now}")
        with stage.edit("cron/jobs.json") as stored:
            for job in stored["jobs"]:
                job.update(last_run_at=stage.iso(0), next_run_at=stage.iso(-4 * HOUR), last_status="ok")
        if fails:
            cron.change_job(stage, last_status="error", last_error="Request timed out")
        cron.add_run(stage, cron.STOCK_SYNC, "failed" if fails else "completed", MINUTE)

    def _spend(self, hour: float) -> None:
        stage, is_costly = self._stage, _during(_COSTLY, hour)
        is_awake = humanize.local(stage.now, self._zone).hour >= 8
        self._spent.append(usd := 0.8 if is_costly else self._chance.uniform(0, 0.28) * is_awake)
        if usd:
            session = f"cron_{cron.BRIEFING}_20260101_{hour:06.0f}" if is_costly else f"chat_{hour}"
            add_row(stage, "sessions", id=session, source="cron" if is_costly else "cli", started_at=stage.now)
            cost = {"api_call_count": 4, "input_tokens": int(usd * 2e5), "estimated_cost_usd": usd}
            times = {"first_seen": stage.now, "last_seen": stage.now}
            add_row(stage, "session_model_usage", session_id=session, cost_status="estimated", **cost, **times)
        session_used = sum(self._spent[len(self._spent) // 5 * 5 :])
        windows = Window("Session", min(100, 24 * session_used), None), Window("Week", 4.5 * sum(self._spent), None)
        stage.answer(QUOTA, Quota(windows, "Max"), key=CLAUDE)
