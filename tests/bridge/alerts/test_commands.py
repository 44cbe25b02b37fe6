"""`once`, `mute`, `test-alert` and `watchdog`, as a user runs them."""

import json
import os
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.addresses import Address
from exporter.base.http_server import Response as Answer
from exporter.base.http_server import Route, Server
from tests.support import telegram_faults as faults
from tests.support.homes import copy_home, fingerprint, small_disk
from tests.support.loopback import Canned, Response
from tests.support.programs import free_port, run_bridge, start_bridge
from tests.support.scraping import scrape_stage
from tests.support.tools import ROOT

pytestmark = pytest.mark.slow
SAMPLES = ROOT / "tests" / "formats"


class Staged:
    """An exporter that serves the real scrape of a demo home."""

    def __init__(self, folder):
        self._folder, self._stages = folder, 0
        self.show()
        self.server = Server(Address("127.0.0.1", 0), "test", {"/metrics": Route(lambda _: Answer(self._body))})
        self.flags = ("--exporter", f"http://{self.server.address}")

    def show(self, *scenes, damaged=None):
        self._stages += 1
        stage = set_stage(self._folder / str(self._stages), time.time(), *scenes)
        if damaged:
            stage.write(damaged, "{")
        self._body = scrape_stage(stage).text.encode()


@pytest.fixture
def exporter(tmp_path):
    staged = Staged(tmp_path)
    with staged.server:
        yield staged


@pytest.fixture
def bridge(exporter, telegram):
    def run(command, *arguments, prefix=(), **env):
        env = telegram.env | {"HERMES_BRIDGE_ALERTS_AFTER": "0"} | env
        return run_bridge(command, *arguments, *exporter.flags, env=env, prefix=prefix)

    return run


def kinds(done):
    report = json.loads(done.stdout)
    return report["changed"], [issue["kind"] for issue in report["issues"]]


def test_once_keeps_the_ledger_between_runs_even_after_the_disk_has_filled(bridge, exporter, telegram, tmp_path):
    with small_disk(tmp_path / "disk") as disk:

        def alerts_after_once():
            done = bridge("once", prefix=disk.prefix, HERMES_BRIDGE_STATE_DIR=disk.path)
            assert done.returncode == 0, done.stderr
            disk.fill()
            return len(telegram.chat.unpinned)

        assert alerts_after_once() == 0
        exporter.show("disk_low")
        assert [alerts_after_once() for _ in range(3)] == [0, 1, 1]


def test_run_sends_an_alert_once_from_a_disk_that_was_always_full_and_obeys_a_mute(
    bridge, exporter, telegram, tmp_path
):
    def ticks(count):
        edits = telegram.methods.count("editMessageText")
        running.wait_for(lambda: telegram.methods.count("editMessageText") >= edits + count, "more ticks")

    exporter.show("gateway_down")
    with small_disk(tmp_path / "disk") as disk:
        disk.fill()
        folder = {"HERMES_BRIDGE_STATE_DIR": disk.path}
        env = telegram.env | folder | {"HERMES_BRIDGE_ALERTS_AFTER": "0"}
        with start_bridge("run", "--period", "0.2", *exporter.flags, env=env, prefix=disk.prefix) as running:
            ticks(8)
            assert [alert.silent for alert in telegram.chat.unpinned] == [False]
            refused = bridge("mute", "cron_failed", prefix=disk.prefix, **folder)
            assert refused.returncode == 2 and "check that the disk has room" in refused.stderr

            disk.free()
            muted = bridge("mute", "cron_failed", "--for", "2h", prefix=disk.prefix, **folder)
            assert (muted.returncode, muted.stderr) == (0, "")
            exporter.show("gateway_down", "cron_failed")
            running.wait_for(lambda: "🔕" in telegram.chat.pinned.text, "the mark")
            ticks(4)
            assert len(telegram.chat.unpinned) == 1
            assert bridge("mute", "--clear", prefix=disk.prefix, **folder).stdout == "Ended 1 mute.\n"
            running.wait_for(lambda: len(telegram.chat.unpinned) == 2, "the alert that was muted")


def test_mutes_are_listed_replaced_and_cleared(bridge):
    assert "No bridge has used" in bridge("mute", "cron_failed:a b", "--for", "1d").stderr
    bridge("mute", "disk_low")
    bridge("mute", "Disk-Low", "--for", "90m")
    assert [row.partition(" is muted until ")[0] for row in bridge("mute", "--list").stdout.splitlines()] == [
        "cron_failed:a b",
        "disk_low",
    ]
    assert bridge("mute", "--clear", "cron_failed").stdout == "Ended 1 mute.\n"


def test_mute_alone_lists_what_fires_ready_to_copy_and_a_strange_subject_gets_the_nearest(bridge, exporter):
    assert bridge("mute").stdout.startswith("Nothing fires now.")
    exporter.show("cron_failed")
    [_, row] = bridge("mute").stdout.splitlines()
    assert shlex.split(row) == ["hermes-bridge", "mute", "cron_failed:stock-sync"]
    assert "did you mean `cron_failed:inbox-triage`?" in bridge("mute", "cron_failed:Inbox-Triag").stderr
    assert "Nothing known" not in bridge("mute", "cron_failed:STOCK-SYNC").stderr
    assert "(muted)\n" in bridge("mute").stdout


def test_ack_ends_the_reminders_of_another_process(bridge, exporter, telegram):
    def alerts_after_once():
        bridge("once", HERMES_BRIDGE_ALERTS_REMIND_EVERY="0.2")
        return len(telegram.chat.unpinned)

    exporter.show("gateway_down")
    assert [alerts_after_once() for _ in range(3)] == [0, 1, 2]
    assert bridge("ack", "disk_low").stdout == "Nothing like that fires now.\n"
    assert bridge("ack").stdout.startswith("Acknowledged: Gateway is down")
    assert [alerts_after_once() for _ in range(2)] == [2, 2]


def test_the_watchdog_obeys_each_channels_when(bridge, exporter, telegram, tmp_path):
    with Canned(Response(200)) as pager, Canned(Response(200)) as spare:
        channels = []
        for when, server in (("critical", pager), ("fallback", spare)):
            (tmp_path / when).write_text(server.url.replace("http", "json", 1))
            channels.append({"name": when, "when": when, "url_file": str(tmp_path / when)})
        (tmp_path / "settings.yaml").write_text(json.dumps({"bridge": {"channels": channels}}))

        def received(wait="0"):
            bridge(
                "watchdog", "--send", "--config", tmp_path / "settings.yaml", HERMES_BRIDGE_ALERTS_FALLBACK_AFTER=wait
            )
            return len(telegram.chat.messages), len(pager.requests), len(spare.requests)

        exporter.show("cron_failed")
        assert received() == (1, 0, 0)
        exporter.show("cron_failed", "database_corrupt")
        telegram.fail(faults.SERVER_ERROR)
        assert [received("1h"), received(), received()] == [(1, 1, 0), (1, 1, 1), (1, 1, 1)]


def test_status_marks_what_is_muted(bridge, exporter):
    exporter.show("disk_low")
    assert "🔕" not in bridge("status").stdout
    bridge("mute", "disk_low")
    assert "🔕" in bridge("status").stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["mute", "--for", "1h"], "Name what to mute"),
        (["mute", "cron_faild"], "cron_failed"),
        (["mute", "disk_low", "--for", "soon"], "--for must be a duration"),
        (["mute", "--list", "--clear"], "Use one of"),
        (["watchdog", "--source", "corn"], "cron"),
    ],
)
def test_bad_usage_gets_one_line(bridge, arguments, advice):
    done = bridge(*arguments)
    assert done.returncode == 2 and advice in done.stderr and done.stderr.count("\n") == 1


def test_a_test_alert_rings_in_the_alerts_chat_and_a_failure_is_exit_1(bridge, telegram):
    group = telegram.add_chat(-1001234, "supergroup")
    assert bridge("test-alert", HERMES_BRIDGE_ALERTS_CHAT_ID=group.id).returncode == 0
    [alert] = group.messages
    assert "Test alert" in alert.top_line and not alert.silent and telegram.methods == ["sendMessage"]
    telegram.fail(faults.BLOCKED)
    done = bridge("test-alert")
    assert done.returncode == 1 and done.stderr.startswith("Telegram did not confirm: ")


def test_the_watchdog_is_silent_then_reports_a_change_once_and_sends_once(bridge, exporter, telegram):
    done = bridge("watchdog", "--send")
    assert (done.stdout, done.returncode, telegram.calls) == ("[SILENT]\n", 0, [])
    exporter.show("cron_failed")
    telegram.fail(faults.SERVER_ERROR, times=1)
    done = bridge("watchdog", "--send")
    assert (kinds(done), done.returncode) == ((True, ["cron_failed"]), 1)
    for _ in range(2):
        done = bridge("watchdog", "--send")
        assert (kinds(done), done.returncode, len(telegram.chat.messages)) == ((False, ["cron_failed"]), 0, 1)
    [listed] = json.loads(bridge("status", "--format", "json").stdout)["issues"]
    assert json.loads(done.stdout)["issues"] == [listed]

    exporter.show(damaged="cron/jobs.json")
    done = bridge("watchdog")
    assert (done.stdout, done.returncode) == ("", 1) and "could not read cron" in done.stderr
    exporter.show("cron_failed")
    assert kinds(bridge("watchdog")) == (False, ["cron_failed"])
    exporter.show()
    assert bridge("watchdog").stdout == "[SILENT]\n"
    exporter.show("cron_failed")
    assert kinds(bridge("watchdog")) == (True, ["cron_failed"])


def test_the_kanban_watchdog_reports_a_dead_gateway_and_nothing_of_other_sources(bridge, exporter):
    exporter.show("disk_low", damaged="cron/jobs.json")
    done = bridge("watchdog", "--source", "kanban")
    assert (done.stdout, done.returncode) == ("[SILENT]\n", 0)
    exporter.show("disk_low", "gateway_down")
    changed, reported = kinds(bridge("watchdog", "--source", "kanban"))
    assert changed and reported[0] == "gateway_down" and "disk_low" not in reported


def test_the_watchdog_fails_when_the_exporter_is_unreachable():
    done = run_bridge("watchdog", "--exporter", f"http://127.0.0.1:{free_port()}")
    assert (kinds(done), done.returncode) == ((True, ["exporter_down"]), 1)


@pytest.mark.parametrize("flags", [(), ("--source", "kanban")])
def test_the_watchdog_is_not_silent_on_a_folder_that_is_no_hermes_home(tmp_path, flags):
    (tmp_path / "lost+found").mkdir()
    done = run_bridge("watchdog", *flags, "--home", tmp_path)
    assert (done.stdout, done.returncode) == ("", 1) and "folder holds no Hermes files" in done.stderr


def test_the_watchdog_leaves_the_home_alone_and_repeats_its_line_exactly(tmp_path):
    home = copy_home("stores-0.22.2", tmp_path)
    before = fingerprint(home)
    first, second = (json.loads(run_bridge("watchdog", "--source", "memory", "--home", home).stdout) for _ in range(2))
    assert first == second | {"changed": True} and not second["changed"]
    assert {issue["source"] for issue in first["issues"]} == {"memory"}
    assert fingerprint(home) == before


def test_the_watchdog_goes_on_from_a_file_of_version_1(telegram, tmp_path):
    home, state = set_stage(tmp_path / "stage", time.time(), "cron_failed").home, tmp_path / "state"
    env = telegram.env | {"HERMES_BRIDGE_STATE_DIR": state, "HERMES_EXPORTER_STATE_DIR": state}
    [issue] = json.loads(run_bridge("watchdog", "--source", "cron", "--home", home).stdout)["issues"]
    stored = {key: issue[key] for key in ("instance", "profile", "source", "kind", "severity", "subject")}
    known = {"issue": stored | {"since": 1798200000.0}, "sent_to": ["Telegram"]}
    outages = json.loads((SAMPLES / "platform-outages.v1.json").read_text())
    data = {"known": [known], "carried": {"platform-outages.v1.retired": outages["data"]}}
    state.mkdir()
    (state / "watchdog.cron.json").write_text(json.dumps({"version": 1, "data": data}))
    done = run_bridge("watchdog", "--send", "--source", "cron", "--home", home, env=env)
    assert (kinds(done), telegram.calls) == ((False, ["cron_failed"]), [])
    assert json.loads((state / "platform-outages.retired.json").read_text()) == outages


def test_a_watchdog_that_can_remember_nothing_is_not_silent(tmp_path):
    (tmp_path / "file").touch()
    env = {"HERMES_EXPORTER_STATE_DIR": tmp_path / "file" / "state"}
    done = run_bridge("watchdog", "--source", "checks", "--home", copy_home("stores-0.19.0", tmp_path), env=env)
    assert (done.stdout, done.returncode) == ("", 1) and "nothing can be saved" in done.stderr


def test_the_watchdog_remembers_an_outage_that_hermes_stamps_anew_at_every_retry(tmp_path):
    home = set_stage(tmp_path / "stage", time.time()).home
    file = home / "gateway_state.json"

    def after_retry(seconds_ago):
        state = json.loads(file.read_text())
        stamp = datetime.fromtimestamp(time.time() - seconds_ago, UTC).isoformat()
        state["platforms"] = {"telegram": {"state": "retrying", "updated_at": stamp}}
        file.write_text(json.dumps(state))
        return kinds(run_bridge("watchdog", "--source", "gateway", "--home", home))

    assert after_retry(200) == (True, ["platform_down"])
    assert after_retry(0) == (False, ["platform_down"])


def test_the_watchdog_runs_a_drift_command_only_when_it_is_due(tmp_path):
    home, runs = copy_home("stores-0.22.2", tmp_path), tmp_path / "runs"
    env = {"HERMES_EXPORTER_DRIFT_COMMAND": f"sh -c 'echo run >> {runs}; echo keys_changed=2; exit 1'"}
    reports = [kinds(run_bridge("watchdog", "--source", "drift", "--home", home, env=env)) for _ in range(2)]
    assert (reports, runs.read_text()) == ([(True, ["config_drift"]), (False, ["config_drift"])], "run\n")


def test_a_dry_run_under_way_does_not_make_once_skip_its_tick(telegram):
    asked, released = Event(), Event()

    def hold_the_second_scrape(_):
        scrapes.append(None)
        if len(scrapes) == 2:
            asked.set()
            released.wait(60)
        return Answer(b"")

    scrapes = []
    routes = {"/metrics": Route(hold_the_second_scrape)}
    with Server(Address("127.0.0.1", 0), "test", routes) as server, ThreadPoolExecutor() as pool:
        once = ("once", "--exporter", f"http://{server.address}")
        run_bridge(*once, env=telegram.env)
        pool.submit(run_bridge, *once, "--dry-run")
        assert asked.wait(60)
        done = run_bridge(*once, env=telegram.env)
        released.set()
    assert (done.stderr, telegram.methods[-1]) == ("", "editMessageText")


def test_the_watchdog_reports_a_check_that_keeps_failing(tmp_path):
    home, tries = copy_home("stores-0.19.0", tmp_path), tmp_path / "tries"
    check = {"nas": {"command": ["sh", "-c", f"echo >> {tries}; false"], "every": "1s"}}
    env = {"HERMES_EXPORTER_CHECKS": json.dumps(check)}
    while not tries.exists() or len(tries.read_text()) < 2:
        done = run_bridge("watchdog", "--source", "checks", "--home", home, env=env)
    assert '"kind": "check_failed"' in done.stdout


def _lose_the_database(stage, run):
    if run:
        (stage.home / "state.db").unlink()


def _lose_a_platform(stage, run):
    with stage.edit("gateway_state.json") as state:
        state["platforms"]["discord"] = state["platforms"]["telegram"]
        if run:
            del state["platforms"]["discord"]


def _strand_a_job(stage, run):
    with stage.edit("cron/jobs.json") as jobs:
        jobs["jobs"][0]["next_run_at"] = None
    if not run:
        os.utime(stage.home / "cron/jobs.json", (time.time() - 3600,) * 2)


@pytest.mark.parametrize(
    ("change", "source", "said"),
    [
        (_lose_the_database, "database", "state.db is gone"),
        (_lose_a_platform, "gateway", "platform_missing"),
        (_strand_a_job, "cron", "cron_unscheduled"),
    ],
)
def test_the_watchdog_sees_what_shows_only_from_one_run_to_the_next(tmp_path, change, source, said):
    stage = set_stage(tmp_path / "stage", time.time())
    for run in range(2):
        change(stage, run)
        done = run_bridge("watchdog", "--source", source, "--home", stage.home)
    assert said in done.stdout + done.stderr
