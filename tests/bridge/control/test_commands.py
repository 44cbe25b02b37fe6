"""The commands that tell, and the life of an update."""

import time
from dataclasses import replace

import pytest

from bridge.control.commands import MENU
from bridge.demo.scenes import set_stage
from exporter.model.issues import KINDS, Severity
from tests.support import telegram_faults as faults
from tests.support.alerting import NOON, home, issue, unreachable
from tests.support.loopback import Canned, Response
from tests.support.phone import Phone
from tests.support.scraping import scrape_stage

pytestmark = pytest.mark.slow


def show_scenes(phone, folder, *scenes):
    phone.installations = (scrape_stage(set_stage(folder / "demo", int(time.time()), *scenes)).installation,)


def test_every_command_of_the_menu_answers_and_can_be_tapped_in_the_help(phone, tmp_path):
    show_scenes(phone, tmp_path)
    assert phone.wait_for(lambda: phone.chat.menu) == MENU
    assert phone.ask("/start").shown.tappable == [f"/{command}" for command in MENU]
    for command in MENU.keys() - {"report", "page"}:
        assert not phone.ask(f"/{command}").text.startswith(("Not done", "Did you mean"))


def test_a_menu_that_was_refused_at_the_start_comes_with_the_first_command(telegram, tmp_path):
    telegram.fail(faults.CHAT_NOT_FOUND, "setMyCommands", times=1)
    with Phone(telegram, tmp_path) as phone:
        phone.wait_for(lambda: "setMyCommands" in telegram.methods and phone.updates.is_polled)
        phone.wait_for(lambda: phone.ask("/start") and phone.chat.menu)


def test_the_report_button_brings_the_text_and_then_the_chart(phone, tmp_path):
    show_scenes(phone, tmp_path)
    phone.look(2)
    phone.monitor.history.catch_up(60)
    text = phone.tap_for_reply(phone.chat.pinned, "Report")
    [chart] = phone.wait_for(lambda: phone.said[1:])
    assert "Last 24 hours" in text.top_line and not text.photo and chart.photo and chart.text == text.top_line
    assert "no length of time" in phone.ask("/report soon").text


def test_with_prometheus_one_installation_of_a_fleet_is_read_in_full(telegram, tmp_path):
    no_series = Response(200, {"status": "success", "data": {"result": []}})
    with Canned(no_series) as prometheus, Phone(telegram, tmp_path, prometheus={"url": prometheus.url}) as phone:
        phone.installations = (home(name="attic"), home(name="shed"))
        assert "❔" in phone.ask("/jobs shed").text
        assert 'instance="shed"' in prometheus.requests[-1].params["query"]


def test_anything_else_gets_the_list_and_a_typo_the_nearest_command(phone):
    assert phone.ask("is it down?").text == phone.ask("/xyzzy").text == phone.ask("/help").text
    assert phone.ask("/stauts").text.startswith("Did you mean /status?")
    assert phone.ask("/restart").text.startswith("Did you mean /do restart?")


def test_status_is_read_anew_and_in_a_fleet_takes_a_name(phone):
    phone.installations = (home(name="attic:19119"), home(issue("disk_low"), name="Shed"))
    assert "2 agents" in phone.ask("/status").text
    one = phone.ask("/status shed").text
    assert "Disk" in one and "agents" not in one
    assert "Disk" not in phone.ask("/status attic").text
    assert "did you mean Shed?" in phone.ask("/status shd").text
    assert "Add an installation's name" in phone.ask("/jobs").text


def test_why_gives_the_time_the_cost_and_what_to_try(phone):
    assert phone.ask("/why").text == "🟢 Nothing is wrong."
    alert = phone.alert_for(issue("cron_failed", "a1", name="<b>sync</b> /do", since=phone.clock.now() - 7200))
    why = phone.tap_for_reply(alert, "Why")
    what, since, cost, *_, advice = why.text.split("\n")
    assert "<b>sync</b> /do" in what and since.endswith("(2h)") and advice.startswith("→ ") and not why.shown.tappable
    assert cost == KINDS["cron_failed"].cost.replace("`", "") and why.reply_to == alert.id


def test_jobs_and_limits_are_told_in_full(phone, tmp_path):
    show_scenes(phone, tmp_path, "cron_failed")
    facts = phone.installations[0].profiles[0].facts
    jobs = phone.ask("/jobs").text.split("\n")[1:]
    assert len(jobs) == len(facts.by_name["hermes_cron_job_info"])
    assert jobs[0].startswith("⚠️") and " · failed " in jobs[0] and " · next in " in jobs[0]
    assert "Quota used" in phone.ask("/limits").text


def test_a_job_with_only_a_note_is_not_marked_as_in_trouble(phone, tmp_path):
    show_scenes(phone, tmp_path, "cron_failed")
    [profile] = phone.installations[0].profiles
    notes = tuple(replace(each, severity=Severity.INFO) for each in profile.issues)
    phone.installations = (replace(phone.installations[0], profiles=(replace(profile, issues=notes),)),)
    assert "⚠️" not in phone.ask("/jobs").text


def test_spend_gives_the_factors_beside_their_usual_values(phone, tmp_path):
    phone.installations = (scrape_stage(set_stage(tmp_path / "demo", NOON, "usage_unusual")).installation,)
    text = phone.ask("/spend").text
    assert "telegram: 25 times the usual turns" in text and "- telegram ~$4.50, usually ~$0.18" in text


def test_what_could_not_be_read_does_not_pass_for_nothing(phone):
    for installation in (home(dark=("cron", "usage", "limits")), unreachable()):
        phone.installations = (installation,)
        for command in ("/jobs", "/spend", "/limits"):
            assert "❔" in phone.ask(command).text
        assert "🟢" not in phone.ask("/why").text


def test_old_commands_are_not_carried_out_and_get_one_answer(phone):
    phone.__exit__()
    for _ in range(200):
        phone.updates.say("/mute all 1d", age=301)
    phone.__enter__()
    phone.wait_for(lambda: phone.said)
    assert "/status · " in phone.ask("/help", age=240).text
    assert len(phone.said) == 2 and "200 commands from more than 5 minutes ago" in phone.said[0].text
    assert not phone.monitor.dispatcher.mutes().mutes


@pytest.mark.parametrize("ahead", [3600, -3600])
def test_a_commands_age_goes_by_telegrams_clock_and_not_by_ours(phone, ahead):
    phone.clock.ahead += ahead
    assert "/status · " in phone.ask("/help").text
    assert "more than 5 minutes ago" in phone.ask("/help", age=310).text


@pytest.mark.parametrize("fault", [faults.BAD_GATEWAY, faults.DROPPED])
def test_an_answer_outlasts_a_passing_failure_and_the_command_is_done_once(phone, telegram, fault):
    telegram.fail(fault, "sendMessage", times=2)
    assert "muted until" in phone.ask("/mute all 2h").text
    assert len(phone.said) == len(phone.monitor.dispatcher.mutes().changes) == 1


def test_an_update_that_telegram_still_holds_is_not_carried_out_again_after_a_restart(phone, telegram):
    phone.wait_for(lambda: phone.updates.is_polled)
    telegram.fail(faults.DROPPED, "getUpdates")
    phone.ask("/why")
    phone.__exit__()
    assert phone.updates.waiting
    telegram.recover()
    phone.__enter__()
    assert "/status · " in phone.ask("/help").text and len(phone.said) == 2


def test_commands_are_heard_when_telegram_starts_its_ids_anew(phone):
    phone.ask("/help")
    phone.wait_for(lambda: not phone.updates.waiting)
    phone.updates.next_id = 2_000_001
    assert phone.ask("/why").text.startswith("🟢")


def test_an_answer_waits_out_a_flood_limit(phone, telegram):
    telegram.fail(faults.flood(1), "sendMessage", times=1)
    assert phone.ask("/why").text.startswith("🟢")
