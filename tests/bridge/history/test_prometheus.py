"""The same day, told to the store and to a real Prometheus, gives the same report."""

import time

import pytest

from bridge.history.reading import NoHistory
from bridge.reports.period import forecasts, open_period
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model import verdicts
from exporter.sources import disk, gateway, usage
from exporter.sources.cron.totals import RUNS_TOTAL
from tests.support.history import Past
from tests.support.programs import free_port
from tests.support.prometheus import Prometheus, promtool

pytestmark = pytest.mark.slow

END = (time.time() - 4 * HOUR) // HOUR * HOUR
BLUR = 4 * MINUTE
"""A sample counts for two periods after it, and for the step of the query before it."""


class Scraped(Past):
    def __init__(self, folder):
        super().__init__(folder, now=END - 30 * HOUR)
        self.lines = []

    def look(self, told=()):
        super().look(told)
        samples = [("up", {}, 0)] if self.failure else [("up", {}, 1), *self.raw_samples()]
        for target in ('job="hermes",instance="home"', *(f'job="fleet",instance="{name}"' for name in "ab")):
            for name, labels, value in samples:
                pairs = "".join(f',{label}="{text}"' for label, text in labels.items())
                self.lines.append((f"{name}{{{target}{pairs}}}", self.now, value))

    def show(self, status):
        for each in ("healthy", "critical"):
            self.set(verdicts.HEALTH, each == status, status=each)


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    with Scraped(tmp_path_factory.mktemp("store")) as past:

        def work():
            past.spend(0.002)
            past.add(disk.FREE, -1e6)

        past.set(disk.FREE, 19e9)
        past.set(gateway.MEMORY, 3e8)
        past.set(RUNS_TOTAL, 0, status="failed")
        past.spend(40)
        past.watch(10 * HOUR, work)
        past.kill_gateway()
        past.show("critical")
        past.clock.advance(MINUTE)
        past.watch(29 * MINUTE)
        past.start_gateway()
        past.show("healthy")
        past.away(2 * HOUR)
        past.spend(5, "research")
        past.add(RUNS_TOTAL, 3, status="failed")
        past.watch(8 * HOUR, work)
        past.failure = "no connection"
        past.clock.advance(MINUTE)
        past.watch(HOUR - MINUTE)
        past.failure = None
        past.drop(usage.COST, usage.CALLS, usage.TOKENS, usage.JOB_COST)
        past.set(usage.BEGAN, past.now)
        past.clock.advance(MINUTE)
        past.watch(END - past.now, work)
    return past


@pytest.fixture(scope="module")
def prometheus(lived, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    text = "".join(f"{series} {float(value)} {at}\n" for series, at, value in sorted(lived.lines))
    (folder / "day.txt").write_text(text + "# EOF\n")
    blocks = ("tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=72h")
    made = promtool(*blocks, folder / "day.txt", folder / "prometheus-data")
    assert made.returncode == 0, made.stdout
    with Prometheus(folder, {}) as server:
        yield server


def asking(folder, url, job="hermes"):
    return Past(folder, now=END, exporters=[], prometheus={"url": url, "job": job})


def test_the_figures_are_those_of_the_store(lived, prometheus, tmp_path):
    with asking(tmp_path, prometheus.url) as past:
        ours, theirs = lived.json(), past.json()
        assert theirs["cost_usd"] == pytest.approx(ours["cost_usd"]) == 5 + 0.002 * (240 + 480 + 509)
        assert [theirs[key] for key in ("cron", "calls", "tokens")] == [
            ours[key] for key in ("cron", "calls", "tokens")
        ]
        assert theirs["gateway"] == pytest.approx(ours["gateway"], abs=BLUR)
        assert sum(theirs["gateway"].values()) == DAY and theirs["gateway"]["unseen_seconds"] > 2.9 * HOUR
        report = past.report(chart=True)
        assert report.document.picture.startswith(b"\x89PNG")
        assert "\n💸 ~$7.46 · most: research $5.00\nComing: disk full in about " in past.text()
        forecasts_of, hours = [], []
        for each in (past, lived):
            with open_period(each.settings, int(END - DAY), int(END), END) as period:
                forecasts_of += forecasts(period.series, END)
                hours += period.series.sums("cost", range(period.start, period.end + 1, 6 * 3600)).values()
        assert forecasts_of[0].at == pytest.approx(forecasts_of[1].at, abs=DAY)
        assert hours[0] == pytest.approx(hours[1], abs=0.01)


def test_a_fleet_sums_its_spend_and_its_seconds_still_add_up(lived, prometheus, tmp_path):
    with asking(tmp_path, prometheus.url, "fleet") as past:
        assert past.json()["cost_usd"] == pytest.approx(2 * lived.json()["cost_usd"])
        assert past.json()["gateway"] == pytest.approx(lived.json()["gateway"], abs=BLUR)
        assert "most: a research" in past.text()
        with open_period(past.settings, int(END - DAY), int(END), END, "a") as one:
            assert one.spend.usd == pytest.approx(lived.json()["cost_usd"])


def test_only_incidents_and_events_are_stored_and_a_dead_prometheus_is_named(tmp_path):
    with asking(tmp_path, f"http://127.0.0.1:{free_port()}") as past:
        past.raise_issue("disk_low")
        past.watch(5 * MINUTE, lambda: past.spend(1))
        with pytest.raises(NoHistory, match=r"Prometheus gave no series \(no connection\)"):
            past.report()
    with Past(tmp_path, now=past.now) as stored:
        report = stored.json()
        assert (len(report["incidents"]), report["cost_usd"], report["gateway"]["up_seconds"]) == (1, None, 0)


def test_a_period_that_is_longer_than_the_series_loses_none_of_their_first_hours(lived, prometheus, tmp_path):
    with asking(tmp_path, prometheus.url) as past:
        assert past.json(30 * DAY)["cost_usd"] == pytest.approx(lived.json(30 * DAY)["cost_usd"], abs=0.003)
