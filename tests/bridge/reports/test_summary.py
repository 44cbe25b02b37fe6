"""The report's figures and words."""

import pytest

from bridge.reports.documents import history_document
from bridge.text.render import as_text
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model import verdicts
from exporter.model.issues import KINDS
from exporter.sources import disk, gateway, host, kanban, usage
from exporter.sources.cron.totals import RUNS_TOTAL
from exporter.sources.usage.budget import BUDGET
from tests.support.history import START, Past

GB = 1e9


@pytest.fixture
def past(tmp_path):
    with Past(tmp_path) as past:
        yield past


@pytest.fixture
def hourly(tmp_path):
    with Past(tmp_path, period="1h") as past:
        yield past


def coming(past):
    return next((line for line in past.text().splitlines() if line.startswith("Coming")), None)


def test_a_calm_period_is_two_lines_and_one_that_nobody_watched_is_not_calm(past):
    assert past.text() == "🌅 Last 24 hours · not watched, now not known"
    assert past.json() | {"from": "", "to": ""} == {
        "from": "",
        "to": "",
        "cost_usd": None,
        "tokens": None,
        "calls": None,
        "incidents": [],
        "cost_from": None,
        "cost_to": None,
        "cost_is_partial": None,
        "gateway": {"up_seconds": 0, "down_seconds": 0, "unseen_seconds": DAY},
        "cron": {"runs": None, "failed": None},
    }
    past.watch(HOUR)
    past.clock.advance(50)
    assert past.text(HOUR) == "🌅 Last hour · no incidents, now healthy\n\nGateway up 100%"
    past.away(20 * MINUTE - 50)
    assert past.text(HOUR).startswith("🌅 Last hour · no incidents, 20m unseen, now not known")


def test_a_bad_night(past):
    past.set(RUNS_TOTAL, 900, status="completed")
    past.set(RUNS_TOTAL, 7, status="failed")
    past.set(kanban.COMPLETED, 10)
    past.watch(3 * HOUR + 12 * MINUTE)
    past.kill_gateway()
    past.watch(9 * MINUTE)
    past.start_gateway()
    past.raise_issue("cron_failed", subject="stock-sync", reason="timeout")
    past.raise_issue("disk_low")
    past.add(RUNS_TOTAL, 39, status="completed")
    past.add(RUNS_TOTAL, 2, status="failed")
    past.add(kanban.COMPLETED, 6)
    past.set(kanban.TASKS, 1, status="review")
    past.spend(1.7, "nightly-research")
    past.spend(1.4)
    past.watch(39 * MINUTE)
    past.set(kanban.TASKS, 30, status="done")  # back from the archive
    past.watch(HOUR)
    assert past.text(5 * HOUR).splitlines() == [
        "🌅 Last 5 hours · 3 incidents, now warning",
        "",
        "Gateway up 97% · down 9m at 03:12 (killed)",
        "Cron 41 runs, 2 failed: stock-sync (timeout)",
        "Kanban 6 done · 1 waits for you",
        "💸 ~$3.10 · most: nightly-research $1.70",
        "🟡 03:21 Disk is nearly full · 1h39m and not over",
    ]


def test_only_watched_time_is_up_or_down_and_a_frozen_gateway_is_down(past):
    past.watch(10 * MINUTE)
    past.away(MINUTE)
    past.raise_issue("gateway_frozen", "critical")
    past.watch(5 * MINUTE)
    past.clock.jump(HOUR)  # a suspend
    past.clear_issue("gateway_frozen")
    past.drop(gateway.UP)
    past.watch(7 * MINUTE)
    past.set(gateway.UP, 1)
    past.failure = "no connection"
    past.watch(MINUTE)
    past.failure = None
    past.watch(2 * MINUTE)
    assert past.json(2 * HOUR)["gateway"] == {"up_seconds": 720, "down_seconds": 300, "unseen_seconds": 6180}


def test_a_clock_that_is_set_back_loses_no_time_and_no_spend(past):
    past.watch(HOUR, lambda: past.spend(0.5))
    past.clock.jump(-30 * MINUTE - 7)
    past.watch(HOUR, lambda: past.spend(0.5))
    report = past.json(2 * HOUR)
    assert (report["gateway"]["up_seconds"], report["cost_usd"]) == (2 * HOUR, 60)


@pytest.mark.slow
@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("wrong_by", [HOUR, 3 * DAY, 3000 * DAY, -HOUR, -3 * DAY, -20_000 * DAY])
def test_a_clock_that_was_wrong_for_a_while_leaves_the_history_of_a_right_one(tmp_path, wrong_by, restarts):
    def live(folder, error):
        folder.mkdir()
        with Past(folder, period="5m") as past:
            past.drop(gateway.START_TIME)
            past.raise_issue("backup_stale")
            for step, has_fault in ((0, False), (error, True), (-error, False)):
                past.away(0) if restarts else None
                past.clock.jump(step)
                past.raise_issue("disk_low") if has_fault else past.clear_issue("disk_low")
                past.watch(2 * HOUR, lambda: past.spend(0.25))
            past.clear_issue("backup_stale")
            said = [past.text(seconds) for seconds in (3 * HOUR, DAY)]
            past.watch(4 * DAY)
            times = [round((time - START) / MINUTE) for each in past.incidents() for time in each[1:3]]
            return [each.count("\n") for each in said], times, past.events(), past.json(2 * DAY), past.json(5 * DAY)

    *wrong, wrong_total = live(tmp_path / "wrong", wrong_by)
    *right, right_total = live(tmp_path / "right", 0)
    assert wrong == right and wrong_total["cost_usd"] == right_total["cost_usd"] == 18
    assert wrong_total["gateway"] == pytest.approx(right_total["gateway"], abs=2)


@pytest.mark.parametrize("after_the_reset", [0.25, 70.0])
def test_spend_is_neither_lost_nor_doubled_by_a_gap_darkness_or_a_reset(past, after_the_reset):
    past.spend(50)
    past.watch(MINUTE, lambda: past.spend(1))
    past.away(HOUR)
    past.spend(2)
    past.look()
    served = dict(past.samples)
    past.drop(usage.BEGAN, usage.COST)
    past.watch(5 * MINUTE)
    past.samples = served
    past.spend(4)
    past.watch(MINUTE)
    past.set(usage.BEGAN, past.now)
    past.set(usage.COST, after_the_reset)
    past.watch(MINUTE)
    assert past.json()["cost_usd"] == 7 + after_the_reset


def test_spend_says_when_it_covers_another_time_than_the_period(past):
    past.watch(MINUTE)
    past.away(3 * DAY)
    past.spend(9)
    past.watch(HOUR)
    past.away(5 * HOUR)
    assert "💸 ~$9.00 from Mar 2 00:01 until 01:01" in past.text()
    assert [past.json()[key][:16] for key in ("cost_from", "cost_to")] == ["2026-03-02T00:01", "2026-03-05T01:01"]


def test_calls_with_no_price_are_never_zero_dollars(past):
    def call():
        past.add(usage.UNPRICED, 1)
        past.add(usage.CALLS, 1)
        past.add(usage.TOKENS, 500)

    past.watch(10 * MINUTE, call)
    assert past.json()["cost_usd"] is None and "💸 5,000 tokens, with no known price" in past.text(10 * MINUTE)
    past.watch(MINUTE, lambda: past.spend(2))
    assert "💸 ~$2.00+" in past.text(11 * MINUTE)


def test_usually_is_the_median_once_three_like_days_were_watched(hourly):
    said = []
    for usd in (1, 9, 2, 3):
        hourly.watch(DAY, lambda usd=usd: hourly.spend(usd / 24))
        said.append(hourly.text().splitlines()[-1])
    assert said[2:] == ["💸 ~$2.00", "💸 ~$3.00, usually ~$2.00"]


@pytest.mark.parametrize(
    ("hours", "free", "said"),
    [
        (25, lambda hour: 13 - hour / 24, "Coming: disk full in about 12 days"),
        (100, lambda hour: 14 - hour // 24, "Coming: disk full in about 10 days"),
        (25, lambda hour: 2.3 - hour / 24, "Coming: disk full in about 1 day"),
        (23, lambda hour: 13 - hour / 24, None),
        (25, lambda hour: 33 - hour / 24, None),
        (25, lambda hour: 13 - 6 * (hour > 20) - hour / 1000, None),
        (40, lambda hour: 13 - min(hour, 30) / 24, None),
    ],
    ids=["steady", "once a night", "one day", "under a day", "far off", "one download", "it has stopped"],
)
def test_the_disk_is_forecast_only_by_a_trend_that_holds(hourly, hours, free, said):
    hourly.watch(hours * HOUR, lambda: hourly.set(disk.FREE, GB * free((hourly.now - START) / HOUR)))
    assert coming(hourly) == said


def test_a_leak_is_forecast_until_the_gateway_restarts(hourly):
    hourly.set(host.MEMORY_AVAILABLE, 1.2 * GB)
    hourly.watch(30 * HOUR, lambda: hourly.add(gateway.MEMORY, 0.01 * GB))
    assert coming(hourly) == "Coming: the gateway runs out of memory in about 5 days"
    hourly.watch(HOUR, lambda: hourly.set(gateway.MEMORY, 0.01 * GB))
    assert coming(hourly) is None


@pytest.mark.parametrize(
    ("budget", "hours", "said"),
    [(101, 48, "Coming: budget spent about Mar 12"), (101, 20, None), (305, 48, None), (10, 48, None)],
    ids=["this month", "under a day", "next month", "spent already"],
)
def test_the_budget_is_forecast_within_its_month(hourly, budget, hours, said):
    hourly.set(BUDGET, budget, period="month")
    hourly.watch(hours * HOUR, lambda: hourly.add(usage.PERIOD_COST, 10 / 24, period="month"))
    assert coming(hourly) == said


def test_one_look_is_no_zero_spend_and_two_far_apart_tell_the_growth(past):
    past.spend(50)
    past.look()
    assert (past.json()["cost_usd"], past.json()["calls"]) == (None, None)
    past.away(HOUR)
    past.look()
    assert past.json()["cost_usd"] == 0


def test_a_total_that_falls_while_counting_goes_on_is_not_counted_again(past):
    past.spend(500)
    past.watch(MINUTE)
    past.add(usage.COST, -2)  # the exporter's state came back from a backup
    past.watch(MINUTE)
    past.watch(MINUTE, lambda: past.spend(1))
    assert past.json()["cost_usd"] == 1


def test_a_job_that_cost_nothing_in_the_period_is_not_named(past):
    past.watch(MINUTE, lambda: past.spend(1, "digest"))
    past.watch(2 * HOUR, lambda: past.spend(0.01))
    assert past.text(HOUR).endswith("💸 ~$0.60")


def test_a_second_profile_that_is_out_of_sight_is_neither_up_nor_free(past):
    def show_work(state):
        past.drop(verdicts.SOURCE_STATE, gateway.UP, usage.BEGAN, usage.COST, profile="work")
        for source in ("gateway", "usage"):
            past.set(verdicts.SOURCE_STATE, 1, profile="work", source=source, state=state)
        past.drop(verdicts.HEALTH, profile="work")
        past.set(verdicts.HEALTH, 1, profile="work", status="healthy" if state == "ok" else state)
        if state == "ok":
            for metric, value in ((gateway.UP, 1), (usage.BEGAN, START), (usage.COST, (past.now - START) / HOUR)):
                past.set(metric, value, profile="work")

    show_work("ok")
    past.watch(HOUR, lambda: show_work("ok"))
    show_work("unknown")
    past.watch(HOUR)
    assert past.json(2 * HOUR)["gateway"] == {"up_seconds": HOUR, "down_seconds": 0, "unseen_seconds": HOUR}
    assert past.text(2 * HOUR).startswith("🌅 Last 2 hours · no incidents, 1h partly unreadable, now not known")
    assert "💸 ~$1.00+" in past.text(2 * HOUR) and past.json()["cost_is_partial"]
    past.watch(10 * MINUTE, lambda: show_work("ok"))
    assert past.text(130 * MINUTE).endswith("💸 ~$2.17")


def test_a_clock_that_is_set_back_a_little_hides_no_outage_behind_the_calm_that_was_there(past):
    past.watch(HOUR)
    past.raise_issue("disk_low")
    past.watch(2 * MINUTE)
    past.clock.jump(-4 * MINUTE)
    past.kill_gateway()
    past.watch(10 * MINUTE)
    assert past.text(40 * MINUTE).startswith("🌅 Last 40m · 2 incidents, now critical\n\nGateway up 75% · down 10m")
    assert "Disk is nearly full" in as_text(history_document(past.settings, past.now))
    past.start_gateway()
    past.watch(HOUR)
    assert past.json(2 * HOUR)["gateway"] == {"up_seconds": 6600, "down_seconds": 600, "unseen_seconds": 0}


def test_a_history_with_nothing_in_it_says_what_was_not_watched(past):
    def listed():
        return as_text(history_document(past.settings, past.now)).splitlines()

    assert listed() == ["📜 Last 7 days · not watched"]
    past.watch(HOUR)
    assert listed() == ["📜 Last 7 days · no incident or event · watched only since Mar 2 00:00"]
    past.away(10 * DAY)
    assert listed() == ["📜 Last 7 days", "", "Mar 12", "⚪ 01:00 Nobody has watched for 10d"]
    past.watch(HOUR)
    assert listed() == ["📜 Last 7 days", "", "Mar 12", "⚪ 01:00 Watching again after 10d unseen"]


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"source_unknown", "exporter_down"}))
def test_every_kind_has_its_line_beside_one_that_is_far_more_frequent(tmp_path, kind):
    with Past(tmp_path, alerts={"after": "0"}) as past:
        past.drop(gateway.UP)
        for number in range(20):
            past.raise_issue("source_crashed", "critical", f"source-{number}")
        past.raise_issue(kind, KINDS[kind].severity)
        past.watch(MINUTE)
        lines = past.text().splitlines()[2:]
    assert "more like it" in lines[0] or "more like it" in lines[1]
    assert any(KINDS[kind].title in line for line in lines) and len(lines) <= 2
