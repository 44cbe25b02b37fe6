"""What each view says of a known past."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from bridge.feeds.assemble import assemble
from bridge.history.records import HistoryEvent
from bridge.model.measures import all_measures
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model import verdicts
from exporter.screen.snapshot import Installation, Snapshot
from exporter.sources import cron, usage
from tests.support.history import START, BusyLife, Past
from tests.support.page import RANGES, VIEWS, Visitor, figures_in

SAMPLES = Path(__file__).parents[2] / "formats"


@pytest.fixture
def past(tmp_path):
    with Past(tmp_path, period="1h", alerts={"after": "0"}) as past:
        yield past


@pytest.fixture
def visitor(past):
    with Visitor(past.settings, past.clock, lambda: past.snapshot()) as visitor:
        visitor.text = signed_in(visitor, visitor.text)
        visitor.page = signed_in(visitor, visitor.page)
        yield visitor


def signed_in(visitor, ask):
    """Anew each time, since the clock runs on by weeks."""
    return lambda address: visitor.sign_in() and ask(address)


def metric(measure):
    return all_measures()[measure].metric


def strip(visitor, part, address="now"):
    marks = visitor.page(address).partition(f'aria-label="{part}:')[2].partition("</div>")[0]
    return re.findall(r'<i class="(\w+)"', marks)


def test_the_totals_are_those_of_the_report_and_the_bars_add_up_to_them(past, visitor):
    life = BusyLife(past)
    past.watch(10 * DAY, life)
    past.away(DAY)
    past.watch(DAY, life)
    for length, seconds in zip(RANGES, (DAY, 7 * DAY, 30 * DAY, 365 * DAY), strict=True):
        report = past.json(seconds)
        shown = figures_in("".join(visitor.page(f"{view}?range={length}") for view in ("incidents", "jobs", "spend")))
        assert shown.pop("Jobs") == 12
        assert shown == {
            "Estimated spend": report["cost_usd"],
            "Model calls": report["calls"],
            "Tokens": report["tokens"],
            "Runs": report["cron"]["runs"],
            "Failed runs": report["cron"]["failed"],
            "Gateway up": report["gateway"]["up_seconds"],
            "Incidents": len(report["incidents"]),
        }
        bars = re.findall(r"^[^\n]+\n\$([\d.]+)", "\n\n".join(visitor.tips(f"spend?range={length}")), re.MULTILINE)
        assert sum(map(float, bars)) == pytest.approx(report["cost_usd"], abs=0.005 * len(bars))


def test_a_day_is_green_only_where_that_part_was_seen_to_be_well(past, visitor):
    past.watch(DAY)
    past.set(verdicts.SOURCE_GAP, 1, source="cron", state="unknown", reason="locked")
    past.watch(DAY)
    past.drop(verdicts.SOURCE_GAP)
    past.away(36 * HOUR)
    past.watch(18 * HOUR)
    past.raise_issue("cron_failed", subject="sync")
    past.watch(HOUR)
    past.clear_issue("cron_failed", "sync")
    past.watch(DAY)
    past.kill_gateway()
    past.watch(HOUR)
    assert strip(visitor, "Machine") == [
        *["unseen"] * 24,
        "healthy",
        "healthy",
        "unseen",
        "partly",
        "healthy",
        "healthy",
    ]
    assert strip(visitor, "Work")[-6:] == ["healthy", "partly", "unseen", "partly", "warning", "critical"]


def test_unseen_spend_is_not_zero_and_days_are_the_owners(tmp_path):
    berlin = START + 26 * DAY - HOUR  # the midnight before the clocks go forward, less a day
    with Past(tmp_path, now=berlin, period="1h", timezone="Europe/Berlin") as past:
        past.watch(47 * HOUR, lambda: past.add(usage.COST, 1, model="large", platform="telegram"))
        past.away(25 * HOUR)
        past.watch(5 * HOUR)
        with Visitor(past.settings, past.clock, past.snapshot) as visitor:
            visitor.sign_in()
            assert visitor.tips("spend?range=week&by=platform")[-4:] == [
                "Sat, Mar 28\n$24.00\ntelegram: $24.00",
                "Sun, Mar 29\n$23.00\ntelegram: $23.00",
                "Mon, Mar 30\nUnseen",
                "Tue, Mar 31\n$0.00\n1h unseen",
            ]


def test_with_no_price_the_tokens_are_drawn(past, visitor):
    def call():
        past.add(usage.UNPRICED, 1)
        past.add(usage.TOKENS, 5000, model="local")

    past.watch(3 * HOUR, call)
    assert "Estimated spend No price" in visitor.text("spend")
    assert visitor.tips("spend")[-1].endswith("5k tokens\nlocal: 5k")


def test_an_incident_keeps_its_address_and_first_cause_and_stands_among_the_changes(past, visitor):
    past.watch(HOUR)
    past.raise_issue("provider_failing", subject="openrouter", cause="out_of_credit", evidence="HTTP 402")
    past.raise_issue("disk_low")
    past.watch(HOUR)
    [address] = re.findall(r'href="(incident\?[^"]+)"', visitor.page("incidents?kind=provider_failing"))
    past.writer.add(HistoryEvent(past.now, "remedy", "The owner restored the config"))
    past.raise_issue("provider_failing", subject="openrouter")
    past.watch(HOUR)
    past.clear_issue("provider_failing", "openrouter")
    past.watch(2 * DAY)
    said = visitor.text(address)
    assert "no credit left (HTTP 402)" in said and "The owner restored the config" in said and "after 2h" in said
    assert {each["cause"] for each in past.json(3 * DAY)["incidents"]} == {"out_of_credit", None}
    listed = [visitor.page(f"incidents?{query}") for query in ("kind=changes", "range=day", "day=2026-03-02")]
    assert [(each.count('href="incident?'), "The owner restored" in each) for each in listed] == [
        (0, True),
        (1, False),
        (2, True),
    ]


def test_a_job_keeps_its_last_50_runs_with_their_outcomes(past, visitor):
    past.set(cron.JOB_INFO, 1, job_id="j", name="digest", state="active", frequency="Hourly")
    for number in range(60):
        past.clock.advance(HOUR)
        past.set(cron.LAST_RUN, past.now - 1, job_id="j")
        past.set(metric("job_seconds"), number, job_id="j")
        past.set(metric("job_reported"), number == 57, job_id="j")
        past.set(cron.DELIVERY_STREAK, number == 58, job_id="j")
        past.set(cron.LAST_FAILURE, past.now - 1, job_id="j") if number == 56 else None
        past.look()
    outcomes = [tip.partition("\n")[2] for tip in visitor.tips("jobs")]
    assert len(outcomes) == 50 and outcomes[0] == "Good, 10s"
    assert outcomes[-4:] == ["Failed, 56s", "Reported a failure, 57s", "Not delivered, 58s", "Good, 59s"]
    assert "digest" in visitor.text("jobs?q=DIG") and "No job has that name" in visitor.text("jobs?q=other")


def test_the_time_to_answer_is_a_mean_and_each_tool_has_its_row(past, visitor):
    def hour():
        past.add(metric("timed_turns"), 2)
        for part, seconds in {"model": 16, "tools": 6, "waiting": 2}.items():
            past.add(metric("turn_seconds"), seconds, part=part)
        for outcome, calls in {"ok": 2, "refused": 1, "failed": 1}.items():
            past.add(metric("tool_calls"), calls, tool="terminal", outcome=outcome)
        past.add(metric("tool_seconds"), 6, tool="terminal")

    hour()
    past.watch(3 * HOUR, hour)
    assert visitor.tips("speed")[-1].endswith("12s, the mean of 2\nModel: 8s\nTools: 3s\nWaiting: 1s")
    assert "terminal 12 3 1.5s18s" in visitor.text("speed")


def test_the_history_of_the_release_shows_what_it_has(tmp_path):
    shutil.copy(SAMPLES / "history.v1.db", tmp_path / "history.db")
    with Past(tmp_path, now=START + 2 * HOUR) as past, Visitor(past.settings, past.clock, past.snapshot) as visitor:
        visitor.sign_in()
        assert "Gateway is down (killed)" in visitor.text("incidents") and "will be timed" in visitor.text("speed")
        assert visitor.tips("spend?range=week")[-1].startswith("Mon, Mar 2\n$0.60\nNot split: $0.60")
        assert "digest: $0.60" in visitor.tips("spend?range=week&by=job")[-1]


def test_each_installation_of_a_fleet_has_its_own_figures_and_its_own_unseen_time(past, visitor):
    def fleet():
        days = (past.now - START) / DAY
        past.set(usage.COST, days)
        office = assemble("office", past.raw_samples(), past.now)
        past.set(usage.COST, 10 * days)
        shop = assemble("office 2", past.raw_samples(), past.now)
        hidden = Installation("office 2", failure="no connection")
        return Snapshot((office, hidden if 1 <= days < 2 or days >= 3 else shop), past.now)

    single, past.snapshot = Past.snapshot, fleet
    past.watch(3 * DAY + HOUR)
    assert re.findall(r'href="now\?i=([^"]+)', visitor.page("")) == ["office+2", "office"]
    assert re.findall(r'href="now\?i=([^"]+)', visitor.page("fleet?q=unreach")) == ["office+2"]
    costs = [figures_in(visitor.page(f"spend?i={name}"))["Estimated spend"] for name in ("office", "office 2", "")]
    assert costs == pytest.approx([73 / 24, 710 / 24, 783 / 24])
    assert strip(visitor, "Machine", "now?i=office")[-4:] == ["healthy"] * 4
    assert strip(visitor, "Machine", "now?i=office 2")[-4:] == ["healthy", "unseen", "healthy", "unseen"]
    assert "Unreachable" not in visitor.text("incidents?i=office")
    assert visitor.client.get("now?i=nobody").status_code == 404
    past.snapshot = lambda: single(past)
    assert "All is well" in visitor.text("fleet?i=office")


@pytest.mark.parametrize("state", ["new", "off", "damaged", "unreachable", "starting"])
def test_every_view_answers_whatever_is_missing_and_whatever_is_typed(tmp_path, state):
    with Past(tmp_path) as past:
        past.path.write_bytes(b"no database" * 999) if state == "damaged" else None
        past.failure = "no connection" if state == "unreachable" else None
        bridge = replace(past.settings.bridge, history=replace(past.settings.bridge.history, enabled=state != "off"))
        latest = (lambda: None) if state == "starting" else past.snapshot
        with Visitor(replace(past.settings, bridge=bridge), past.clock, latest) as visitor:
            visitor.sign_in()
            for query in (
                "",
                "range=year",
                "range=%00&page=²&day=9999-12-31&kind='&by=x&q=%ff",
                "day=0001-01-01&page=9",
            ):
                said = " ".join(visitor.text(f"{view}?{query}") for view in VIEWS)
            assert ("No history" in said) == (state in ("off", "damaged")) and "$0.00" not in said
            assert ("All is well" in said) == (state not in ("unreachable", "starting"))
            missing = [visitor.client.get(each).status_code for each in ("incident?id=1-2", "incident?id=²", "other")]
            assert state == "starting" or missing == [404] * 3


def test_a_bridge_that_has_stopped_looking_says_so(past):
    snapshot = past.snapshot()
    with Visitor(past.settings, past.clock, lambda: snapshot) as visitor:
        visitor.sign_in()
        assert not visitor.client.get("pulse").json()["is_stale"] and "All is well" in visitor.text("now")
        past.clock.advance(MINUTE)
        assert visitor.client.get("pulse").json()["is_stale"] and 'class="gone"' in visitor.page("now")
