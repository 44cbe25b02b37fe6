"""What rings, when, and in which words."""

import asyncio
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from bridge.alerts.mutes import mute
from bridge.alerts.targets import parse_target
from bridge.channels.channel import Channel
from bridge.daemon.loop import Daemon
from bridge.daemon.terminal import Terminal
from bridge.demo.scenes import set_stage
from bridge.feeds.text import parse_scrape
from bridge.model.causes import events_of
from bridge.screen.describe import advice, title
from bridge.screen.notes import Notes
from bridge.text.render import as_text
from exporter.base.clock import DAY, HOUR, SetClock
from exporter.collect.active_issues import ActiveIssues
from exporter.model.issues import KINDS, Severity
from exporter.screen.document import line, text_of
from exporter.screen.snapshot import PROMETHEUS, Installation
from tests.support.alerting import NOON, Bench, Chat, home, issue, unreachable
from tests.support.homes import copy_home
from tests.support.loopback import Canned, Response
from tests.support.scraping import scrape_home

DOWN = issue("gateway_down", reason="killed")
STOPPED = replace(DOWN, reason="stopped")
FAILED = issue("cron_failed", "j1", name="stock-sync")
OVERDUE = [issue("cron_overdue", f"j{index}") for index in range(30)]


def called(kind):
    return text_of(title(kind))


def test_an_alert_says_what_broke_since_when_and_what_to_try_and_its_recovery_replies():
    bench = Bench()
    assert bench.ticks(1, home(DOWN)) == []
    [alert] = bench.ticks(10, home(DOWN))
    assert alert.ring
    assert alert.text.splitlines() == [
        f"🔴 {called('gateway_down')} (killed)",
        "Since Dec 25 12:01 (1m)",
        f"→ {text_of(advice(DOWN))}",
    ]
    assert bench.ticks(1) == []
    [recovery] = bench.ticks(100)
    assert recovery.text == "✅ Gateway is back · after 11m"
    assert (recovery.ring, recovery.reply_to) == (False, alert.id)
    assert bench.ledger.entries == ()


@pytest.mark.parametrize(("after", "every", "ticks"), [("45s", 10, 5), ("45s", 600, 1), ("0", 60, 1)])
def test_what_stands_for_less_than_after_or_for_one_tick_gives_nothing(after, every, ticks):
    bench = Bench(after=after)
    assert bench.ticks(ticks, home(DOWN), every=every) + bench.ticks(9, every=every) == []
    assert len(bench.ticks(ticks + 1, home(DOWN), every=every)) == 1


def test_a_waiting_agent_is_announced_at_the_next_tick_every_time():
    bench, waiting = Bench(), replace(FAILED, source="agent", kind="agent_waiting")
    for _ in range(5):
        [alert] = bench.ticks(1, home(waiting), every=5)
        assert alert.ring and "Flapping" not in alert.text
        assert len(bench.ticks(2, every=5)) == 1


def test_one_ticks_changes_share_a_message_with_causes_first_and_consequences_folded_in():
    everything = home(FAILED, *OVERDUE, DOWN, unlisted={("cron_overdue", Severity.WARNING): 5})
    [alert] = Bench().ticks(5, everything)
    first, second = alert.text.split("\n\n")
    assert first.startswith(f"🔴 {called('gateway_down')}")
    assert f"Because of it: {called('cron_overdue')} ×35" in first
    assert second.startswith(f"🟡 {called('cron_failed')}: stock-sync")


def test_what_was_folded_must_stand_on_its_own_for_after_once_its_cause_is_gone():
    bench, silent = Bench(after="150s"), issue("cron_ticker_silent")
    assert bench.ticks(2, home(DOWN, silent)) + bench.ticks(3, home(silent)) + bench.ticks(1) == []
    assert len(bench.ticks(9, home(DOWN)) + bench.ticks(9, home(DOWN, silent, *OVERDUE))) == 1
    assert bench.ticks(3, home(silent)) == []
    [alert] = bench.ticks(1, home(silent))
    assert alert.ring and called("cron_ticker_silent") in alert.text and "✅" in alert.text


def test_reminders_double_up_to_a_day_and_survive_restarts():
    bench, hours = Bench(), []
    [alert] = bench.ticks(2, home(DOWN))
    for hour in range(1, 80):
        bench.restart()
        for reminder in bench.ticks(1, home(DOWN), every=HOUR):
            assert reminder.ring and reminder.reply_to == alert.id and reminder.text.startswith("🔴 Still: ")
            hours.append(hour)
    assert hours == [1, 3, 7, 15, 31, 55, 79]


@pytest.mark.parametrize(
    ("standing", "rings"),
    [(replace(DOWN, reason="stopped"), True), (issue("budget_exceeded", "daily"), True), (FAILED, False)],
)
def test_warnings_a_spent_budget_and_a_stop_on_purpose_are_told_once(standing, rings):
    assert [alert.ring for alert in Bench().ticks(60, home(standing), every=HOUR)] == [rings]


def test_a_warning_that_turns_critical_rings_and_a_milder_severity_is_no_recovery():
    bench = Bench()
    low, full, noted = (home(issue("disk_low", severity=each)) for each in ("warning", "critical", "info"))
    assert bench.ticks(3, noted) == []
    assert [alert.ring for alert in bench.ticks(3, low)] == [False]
    assert bench.ticks(1, full) + bench.ticks(1, low) == []
    [worse] = bench.ticks(3, full)
    assert worse.ring and worse.text.startswith("🔴 Now critical: ")
    assert bench.ticks(9, low, every=HOUR) + bench.ticks(9, noted, every=HOUR) == []
    assert len(bench.ticks(2)) == 1


def test_an_issue_that_flaps_is_announced_as_flapping_once_and_resolved_when_it_stays_away():
    bench = Bench()
    for _ in range(60):
        bench.ticks(2, home(DOWN))
        bench.ticks(2)
    assert [alert.text[0] for alert in bench.chat.alerts] == ["🔴", "✅", "🔴", "✅", "🔴"]
    assert bench.chat.alerts[-1].text.startswith("🔴 Flapping: ")
    assert [(alert.text[:8], alert.ring) for alert in bench.ticks(6, home(DOWN))] == [("🔴 Still:", True)]
    assert bench.ticks(60, home(DOWN)) == []
    assert bench.ticks(29) == []
    assert [alert.text[0] for alert in bench.ticks(2)] == ["✅"]


def test_slow_flapping_rings_again_only_for_a_longer_stay():
    bench = Bench()
    for _ in range(20):
        bench.ticks(7, home(DOWN))
        bench.ticks(2)
    assert "".join(alert.text[0] for alert in bench.chat.alerts) == "🔴✅🔴✅🔴🔴"


@pytest.mark.parametrize("is_muted", [False, True])
def test_planned_or_muted_stops_are_no_flaps_so_a_crash_after_them_rings(tmp_path, is_muted):
    bench = Bench(folder=tmp_path)
    mute(tmp_path, [parse_target("gateway_down")] * is_muted, 12 * 60, NOON)
    for _ in range(3):
        bench.ticks(2, home(DOWN if is_muted else STOPPED))
        bench.ticks(2)
    [crash] = bench.ticks(2, home(DOWN))
    assert crash.ring and crash.text.startswith(f"🔴 {called('gateway_down')} (killed)")
    assert not any("Flapping" in alert.text for alert in bench.chat.alerts)


def test_a_new_cause_rings_once_even_while_flapping_or_with_no_recovery_between():
    bench = Bench()
    assert len(bench.ticks(2, home(STOPPED)) + bench.ticks(1)) == 1
    [crash] = bench.ticks(2, home(DOWN))
    assert crash.ring and crash.text.startswith(f"🔴 New cause: {called('gateway_down')} (killed)")
    for _ in range(4):
        bench.ticks(2)
        bench.ticks(2, home(DOWN))
    assert "Flapping" in bench.chat.alerts[-1].text
    other = home(replace(DOWN, reason="failed to start"))
    assert [alert.ring for alert in bench.ticks(2) + bench.ticks(2, other)] == [True]
    assert bench.ticks(2, home(DOWN)) + bench.ticks(2, other) + bench.ticks(2, home(STOPPED)) == []


def test_the_moments_in_which_a_stopped_gateway_starts_are_no_new_cause():
    bench = Bench(after="0")
    bench.ticks(2, home(STOPPED))
    assert bench.ticks(9, home(replace(DOWN, reason="terminated")), every=5) == []


@pytest.mark.parametrize("reason", ["killed", "stopped"])
def test_nothing_rings_in_quiet_hours_and_what_still_stands_rings_when_they_end(reason):
    bench, broken = Bench(quiet_hours="22:00-16:00"), home(replace(DOWN, reason=reason))
    assert [alert.ring for alert in bench.ticks(239, broken)] == [False]
    assert [alert.ring for alert in bench.ticks(59, broken)] == [True]


def test_a_muted_issue_is_marked_on_the_screen_and_announced_only_if_it_outlasts_the_mute(tmp_path):
    bench = Bench(folder=tmp_path)
    bench.ticks(1)
    mute(tmp_path, map(parse_target, ["cron_failed:Stock-Sync", "gateway_down"]), HOUR, NOON)
    assert bench.ticks(5, home(DOWN, *OVERDUE)) + bench.ticks(50, home(FAILED)) == []
    assert "stock-sync 🔕" in as_text(bench.chat.compose(Notes()))
    [alert] = bench.ticks(10, home(FAILED))
    assert "stock-sync" in alert.text and called("gateway_down") not in alert.text


@pytest.mark.parametrize("dark", [home(dark=["cron"]), unreachable(), unreachable(PROMETHEUS), home(profile="other")])
def test_darkness_resolves_nothing(dark):
    bench = Bench()
    bench.ticks(2, home(FAILED))
    assert not any("stock-sync" in alert.text for alert in bench.ticks(90, dark) + bench.ticks(5, home(FAILED)))
    assert "stock-sync" in bench.ticks(2)[0].text


def test_a_home_that_is_emptied_does_not_resolve_its_dead_gateway(tmp_path):
    bench, folder = Bench(), copy_home("gateway-0.22.2", tmp_path, state="killed")
    assert bench.ticks(2, scrape_home(folder).installation)[0].text.startswith(f"🔴 {called('gateway_down')}")
    shutil.rmtree(folder)
    folder.mkdir()
    (folder / "config.yaml").write_text("{}")
    assert not any(called("gateway_down") in alert.text for alert in bench.ticks(5, scrape_home(folder).installation))


def test_a_source_that_stays_unknown_for_15_minutes_is_announced_unless_it_is_advisory():
    bench, dark = Bench(), home(dark=["cron", "cron_history"])
    assert bench.ticks(15, dark) == []
    [alert] = bench.ticks(60, dark)
    assert alert.text.startswith("⚪ Not checked: cron (timed out)\n") and "history" not in alert.text
    assert [each.text for each in bench.ticks(2)] == ["✅ Checked again: cron · after 1h15m"]


def test_a_store_that_vanishes_resolves_nothing_and_its_alert_says_how_to_forget_it():
    bench, gone = Bench(), home(dark=["cron"])
    gone.profiles[0].sources["cron"] = replace(gone.profiles[0].sources["cron"], reason="cron/jobs.json is gone")
    bench.ticks(2, home(FAILED))
    [alert] = bench.ticks(30, gone)
    assert alert.text.startswith("⚪ Not checked: cron (") and alert.text.endswith("hermes-exporter forget cron.")


def test_a_job_that_was_forgotten_is_said_to_be_gone_and_not_mended(tmp_path):
    stage, bench = set_stage(tmp_path, NOON, "cron_failed"), Bench()

    def told(ticks):
        with closing(stage.runner()) as runner:
            return bench.ticks(ticks, parse_scrape("local", runner.scrape(), NOON))

    told(2)
    shutil.rmtree(stage.home / "cron")
    told(20)
    ActiveIssues(stage.state).forget("cron")
    [recovery] = told(2)
    headings = [each.partition(" · ")[0] for each in recovery.text.splitlines()]
    assert headings == ["✅ Cron job is gone: stock-sync", "✅ Checked again: cron"]


def test_an_issue_that_came_and_went_during_an_outage_is_one_silent_line_afterwards():
    bench = Bench()
    bench.chat.mishap = "down"
    bench.ticks(4, home(DOWN))
    bench.ticks(4)
    assert "📭 1 alert could not be sent (down)" in as_text(bench.chat.compose(Notes()))
    bench.chat.mishap = None
    [missed] = bench.ticks(5)
    assert missed.text == f"☑️ Came and went: {called('gateway_down')} (killed) · lasted 4m from Dec 25 12:01"
    assert not missed.ring


def test_an_issue_pushed_off_the_exporters_list_is_not_resolved():
    jobs = [issue("cron_failed", f"j{index:02}", since=NOON - 1000 + index) for index in range(50)]
    more = {("cron_failed", Severity.WARNING): 20}
    bench = Bench()
    [alert] = bench.ticks(2, home(*jobs, unlisted=more))
    assert "×70: j00, j01, j02, j03, j04 and 65 more" in alert.text
    older = issue("cron_failed", "older", since=NOON - 5000)
    assert not any("✅" in each.text for each in bench.ticks(5, home(older, *jobs[:49], unlisted=more)))
    [recovery] = bench.ticks(2, home(*jobs, unlisted=more))
    assert recovery.text.startswith("✅") and "older" in recovery.text


def test_issues_beyond_the_exporters_list_are_announced_by_their_number():
    def failing(more):
        jobs = (issue("cron_failed", f"j{index:02}", since=NOON) for index in range(50))
        return home(*jobs, unlisted={("cron_failed", Severity.WARNING): more} if more else {})

    bench = Bench()
    told = [bench.ticks(3, failing(more)) for more in (0, 1, 70, 30, 31, 0)]
    assert [[alert.text.splitlines()[0] for alert in each] for each in told[1:]] == [
        ["🟡 Cron run failed: 1 more than can be listed"],
        ["🟡 Cron run failed: 70 more than can be listed"],
        [],
        ["🟡 Cron run failed: 31 more than can be listed"],
        ["✅ None is left unnamed: Cron run failed"],
    ]
    assert "→ Start with the 50 that are named" in told[1][0].text
    bench.ticks(3, failing(70))
    [recovery] = bench.ticks(3)
    assert recovery.text.startswith("✅ Cron job no longer fails ×120: j00, ") and "\n" not in recovery.text


def test_a_stop_on_purpose_is_told_without_its_history():
    bench = Bench()
    bench.monitor.outboxes[0].history = lambda *_: [line("3rd time in 7 days")]
    stop, _, crash = bench.ticks(3, home(STOPPED)) + bench.ticks(3) + bench.ticks(3, home(DOWN))
    assert "3rd time" in crash.text and "3rd time" not in stop.text


def test_with_no_channel_an_alert_is_logged_once_with_its_hint(caplog):
    bench, terminal = Bench(), Terminal("")
    bench.destinations = [Channel("terminal", terminal, terminal, bench.clock, 60)]
    bench.restart()
    with caplog.at_level("INFO", "bridge"):
        bench.ticks(3, home(FAILED))
    [logged] = [text for text in caplog.messages if "stock-sync" in text]
    assert "→" in logged


def test_every_kind_at_once_still_gives_each_cause_its_line():
    kinds = [kind for kind in KINDS if kind.startswith(("memory_", "cron_", "database_w", "disk_"))]
    kinds.remove("cron_overdue")
    [alert] = Bench().ticks(2, home(*(issue(kind, f"s{index}") for kind in kinds for index in range(40))))
    assert all(called(kind) in alert.text for kind in kinds) and len(alert.text) < 4096


def test_half_a_fleet_that_dies_over_two_ticks_gives_one_short_alert():
    def fleet(dead):
        return [
            unreachable(f"host-{index:03}") if index < dead else home(name=f"host-{index:03}") for index in range(1000)
        ]

    bench = Bench()
    [alert] = bench.ticks(1, *fleet(180)) + bench.ticks(4, *fleet(500))
    assert "(500 installations): host-000, " in alert.text and "and 495 more" in alert.text
    assert alert.ring and len(alert.text) < 400
    [recovery] = bench.ticks(3, *fleet(0))
    assert "(500 installations)" in recovery.text and recovery.reply_to == alert.id


def test_a_dead_prometheus_has_an_alert_of_its_own_and_makes_the_bridge_forget_nothing():
    bench, fleet = Bench(), (home(DOWN, name="orchard", profile="studio"), home(name="attic"))
    assert bench.ticks(2, *fleet)[0].text.startswith("🔴 [orchard · studio] ")
    assert all("orchard" not in alert.text for alert in bench.ticks(5, unreachable(PROMETHEUS), every=DAY))
    texts = "\n".join(alert.text for alert in bench.ticks(2, *fleet))
    assert texts.count("✅") == 1 and "✅ Reachable again: Prometheus" in texts


@pytest.mark.parametrize("removed", [home(DOWN, name="gone"), unreachable("gone")])
def test_an_exporter_that_the_owner_removed_is_let_go_in_silence(removed):
    bench = Bench()
    assert len(bench.ticks(2, home(), removed)) == 1
    assert bench.ticks(33, every=HOUR) == [] and bench.ledger.entries == ()


@pytest.mark.parametrize("removed", [home(DOWN, name="gone"), unreachable("gone")])
def test_a_target_that_left_prometheus_stops_reminding_and_is_let_go_after_a_day(removed):
    bench = Bench(bridge={"prometheus": {"url": "http://127.0.0.1:9"}})
    bench.ticks(2, home(), removed)
    assert bench.ticks(24, every=HOUR) == []
    [note] = bench.ticks(9, every=HOUR)
    assert note.text.startswith("⚪ No longer watched: ") and "gone" in note.text and not note.ring
    assert bench.ledger.entries == ()


def test_a_clock_that_is_set_back_delays_no_alert_and_no_reminder():
    bench = Bench()
    bench.ticks(1, home(DOWN))
    bench.clock.jump(-DAY)
    assert len(bench.ticks(2, home(DOWN))) == 1
    bench.clock.jump(-DAY)
    assert len(bench.ticks(62, home(DOWN))) == 1


def test_with_alerts_off_nothing_is_sent():
    assert Bench(enabled="no").ticks(5, home(DOWN)) == []


def test_the_heartbeat_pauses_while_an_alert_has_waited_over_five_minutes():
    with Canned(Response(200, "OK")) as checks:
        bench = Bench(bridge={"heartbeat_url": checks.url})
        bench.chat.mishap = "down"
        bench.ticks(12, home(DOWN))
        assert len(checks.requests) == 7
        bench.chat.mishap = None
        bench.ticks(1, home(DOWN))
        assert len(checks.requests) == 8
        checks.response = Response(404)
        bench.ticks(1, home(DOWN))
    assert "Heartbeat: its service answers HTTP 404" in as_text(bench.chat.compose(Notes()))


class SlowChat(Chat):
    def __init__(self):
        super().__init__(SetClock(NOON), "slow")
        self.asked, self.may_answer = asyncio.Event(), asyncio.Event()

    async def alert(self, message, **options):
        self.asked.set()
        await self.may_answer.wait()
        return await super().alert(message, **options)


def test_a_destination_that_hangs_holds_up_no_other_and_a_stop_waits_for_its_answer(tmp_path):
    slow = SlowChat()
    bench = Bench(folder=tmp_path, others=[slow], bridge={"period": "0.2"}, after="0")
    bench.installations = (Installation("local", failure="timed out"),)

    async def run():
        daemon = Daemon(bench.monitor)
        running = asyncio.create_task(daemon.run())
        await slow.asked.wait()
        bench.installations = (home(),)
        while len(bench.chat.alerts) < 2:
            await asyncio.sleep(0.05)
        daemon.stop(is_final=True)
        asyncio.get_running_loop().call_later(0.1, slow.may_answer.set)
        await running

    asyncio.run(run())
    bench.restart()
    assert bench.ticks(2) == []
    alert, recovery = slow.alerts
    assert recovery.reply_to == alert.id


def test_switching_a_source_off_is_no_recovery_and_ends_the_reminders():
    bench = Bench()
    assert len(bench.ticks(2, home(issue("cron_ticks_failing")))) == 1
    [last] = bench.ticks(30, home(off=["cron"]), every=HOUR)
    assert last.text.startswith("⚪ No longer watched: ")


def test_a_gateways_recovery_does_not_contradict_how_its_alert_said_it_ended():
    bench = Bench()
    [alert] = bench.ticks(2, home(issue("gateway_down", reason="killed")))
    [recovery] = bench.ticks(1, home(issue("gateway_down", reason="terminated"))) + bench.ticks(2)
    assert "(killed)" in alert.text and recovery.text.startswith("✅") and "terminated" not in recovery.text


def test_a_bug_in_judging_a_snapshot_is_loud_and_ends_nothing(monkeypatch):
    def crash_on_an_issue(installation):
        if installation.failure is None:
            raise KeyError("PRIVATE-TEXT")
        return events_of(installation)

    bench = Bench()
    with monkeypatch.context() as patch:
        patch.setattr("bridge.model.observation.events_of", crash_on_an_issue)
        [alert] = bench.ticks(3, home(FAILED))
        screen = as_text(bench.chat.compose(Notes()))
    for text in (alert.text, screen):
        assert text.startswith("🔴") and "crashed: KeyError" in text and "PRIVATE" not in text
    assert "stock-sync" in "".join(alert.text for alert in bench.ticks(3, home(FAILED)))
