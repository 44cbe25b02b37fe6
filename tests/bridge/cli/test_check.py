import json
import shutil
import time
from pathlib import Path

import pytest

from bridge.channels.freshness import Age, judge
from bridge.channels.telegram.record import TelegramRecord
from bridge.cli.commands.check import LAST_NOTICE_FORMAT
from exporter.base.store import Stored
from tests.support import telegram_faults as faults
from tests.support.discord import FakeDiscord
from tests.support.homes import copy_home, read_only, small_disk
from tests.support.loopback import Canned, Response
from tests.support.programs import run_bridge

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("period", "age", "expected"),
    [
        (60, 90, Age.FRESH),
        (60, 91, Age.LATE),
        (60, 120, Age.LATE),
        (60, 121, Age.STALE),
        (600, 660, Age.FRESH),
        (600, 661, Age.LATE),
        (60, -60, Age.FRESH),
        (60, -61, Age.STALE),
    ],
)
def test_freshness_by_age(period, age, expected):
    assert judge(TelegramRecord(message_id=1, last_confirmed_at=10000 - age), period, 10000).age is expected


@pytest.fixture
def check(tmp_path):
    def run(*flags, age=None, **record):
        if age is not None:
            data = {"message_id": 100, "period": 3600, "last_confirmed_at": time.time() - age} | record
            (tmp_path / "telegram.json").write_text(json.dumps({"version": 1, "data": data}))
        done = run_bridge(
            "check", "--exporter", "http://127.0.0.1:1", *flags, env={"HERMES_BRIDGE_STATE_DIR": tmp_path}
        )
        assert done.stderr == ""
        return done.returncode, done.stdout

    return run


def test_the_exit_code_follows_the_period_that_the_bridge_ran_with(check):
    assert [check(age=age)[0] for age in (600, 5000, 8000)] == [0, 1, 2]


def test_quiet_speaks_on_the_first_late_run_only_and_anew_for_the_next_gap(check):
    assert check("--quiet", age=0) == (0, "")
    assert check("--quiet", age=5000)[1].startswith("LATE: the status message was confirmed 1h23m ago")
    assert check("--quiet") == (0, "")
    assert check("--quiet", age=8000)[1].startswith("STALE")


def test_quiet_speaks_again_after_an_hour(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "formats" / "check.v1.json", tmp_path)
    notice = Stored(tmp_path / "check.v1.json", LAST_NOTICE_FORMAT, writable=False).value
    assert [notice.is_due_again(1798190000, 1798200000 + later) for later in (3599, 3600)] == [False, True]


def test_quiet_speaks_on_every_run_while_the_message_is_lost(check):
    first = check("--quiet", age=0, message_id=None, lost=True)
    assert "is lost" in first[1]
    assert check("--quiet") == first


def test_a_damaged_record_is_an_alarm_and_is_left_in_place(check, tmp_path):
    (tmp_path / "telegram.json").write_text("{")
    code, said = check()
    assert (code, said.count("\n"), "damaged" in said) == (2, 1, True)
    assert (tmp_path / "telegram.json").read_text() == "{"


def test_a_bridge_with_discord_alone_is_judged_by_discords_record(tmp_path):
    home = copy_home("stores-0.19.0", tmp_path)
    with FakeDiscord() as discord:
        assert run_bridge("once", "--home", home, env=discord.webhook_env(tmp_path)).returncode == 0
    assert run_bridge("check", "--home", home).returncode == 0


def test_check_reads_what_once_recorded(telegram, tmp_path):
    home = copy_home("stores-0.19.0", tmp_path)
    telegram.fail(faults.BLOCKED, times=1)
    assert run_bridge("once", "--home", home, env=telegram.env).returncode == 1
    refused = run_bridge("check", "--home", home)
    assert (refused.returncode, "never confirmed; the bot is shut out" in refused.stdout) == (2, True)
    assert run_bridge("once", "--home", home, env=telegram.env).returncode == 0
    assert run_bridge("check", "--home", home).returncode == 0


def test_after_a_move_to_discord_the_old_telegram_record_counts_no_more(telegram, tmp_path):
    home = copy_home("stores-0.19.0", tmp_path)
    state = {"HERMES_BRIDGE_STATE_DIR": tmp_path / "state"}
    telegram.fail(faults.BLOCKED)
    with FakeDiscord() as discord:
        on_discord = discord.webhook_env(tmp_path) | state
        run_bridge("once", "--home", home, env=telegram.env | on_discord)
        both = run_bridge("check", "--home", home, env=on_discord)
        assert (both.returncode, both.stdout[:21]) == (2, "MISSING: on Telegram,")
        run_bridge("once", "--home", home, env=on_discord)
    assert [run_bridge("check", "--home", home, env=env).returncode for env in (on_discord, state)] == [0, 0]
    (tmp_path / "state/last-run.json").unlink()  # as the first release left it
    assert [run_bridge("check", "--home", home, env=env).returncode for env in (on_discord, state)] == [0, 0]


def test_a_full_or_read_only_state_folder_is_named_as_the_reason_for_an_old_record(tmp_path):
    record = {"message_id": 100, "period": 60, "last_confirmed_at": time.time() - 600}

    def check(prefix):
        env = {"HERMES_BRIDGE_STATE_DIR": tmp_path / "state"}
        done = run_bridge("check", "--exporter", "http://127.0.0.1:1", env=env, prefix=prefix)
        assert done.returncode == 2
        return done.stdout

    with small_disk(tmp_path / "state") as disk:
        (disk.from_here / "telegram.json").write_text(json.dumps({"version": 1, "data": record}))
        assert check(disk.prefix).startswith("STALE")
        disk.fill()
        assert check(disk.prefix).startswith(f"UNKNOWN: the state folder {disk.path} cannot be written (No space left")
    assert "(Read-only file system)" in check(read_only(tmp_path / "state"))


def test_with_alerts_alone_it_judges_the_ticks_and_whether_a_channel_takes_alerts(tmp_path):
    home = copy_home("stores-0.19.0", tmp_path)
    env = {"HERMES_BRIDGE_CHANNELS": f"[{{name: hook, url_file: {tmp_path}/url}}]", "HERMES_BRIDGE_ALERTS_AFTER": "0"}

    def check_after(ticks):
        for _ in range(ticks):
            run_bridge("once", "--home", home, env=env)
        done = run_bridge("check", "--home", home, env=env)
        return done.returncode, done.stdout

    with Canned(Response(403)) as hook:
        (tmp_path / "url").write_text(f"json://127.0.0.1:{hook.port}")
        assert "has never looked" in check_after(0)[1]
        code, said = check_after(2)
        assert (code, "hook takes no alerts: the service denies" in said) == (2, True)
        hook.response = Response(200)
        code, said = check_after(1)
        assert (code, said.startswith("OK: the bridge looked at the agent")) == (0, True)
