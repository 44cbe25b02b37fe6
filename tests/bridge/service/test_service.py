import json
import os
import plistlib
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.discord import FakeDiscord
from tests.support.homes import copy_home
from tests.support.programs import Process, free_port, run_bridge
from tests.support.telegram import TOKEN
from tests.support.tools import tool

pytestmark = pytest.mark.slow

ODD = """my 100% "odd" $HOME's \\ é;"""


@pytest.fixture
def home(user_home):
    """Relative to the working folder, under a name that needs every kind of quoting."""
    copy_home("stores-0.19.0", user_home).rename(user_home / ODD)
    return ODD


def printed(*words, env=None):
    done = run_bridge("service", *words, env=env)
    assert done.returncode == 0, done.stderr
    return done


def verify(folder, units):
    for name, text in units.items():
        (folder / name).write_text(text)
    command = [tool("systemd-analyze"), "--user", "verify", *(folder / name for name in units)]
    env = {"HOME": os.environ["HOME"], "XDG_RUNTIME_DIR": str(folder), "SYSTEMD_LOG_LEVEL": "warning"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, [row for row in done.stderr.splitlines() if "hermes-" in row]) == (0, []), done.stderr


def values_of(unit, key):
    rows = [row.partition("=")[2] for row in unit.splitlines() if row.startswith(f"{key}=")]
    return [word.replace("%%", "%") for row in rows for word in shlex.split(row)]


def launch(plist):
    """As launchd would: from the root folder, with nothing but HOME and the file's variables."""
    return Process(
        plist["ProgramArguments"], env={"HOME": os.environ["HOME"], **plist["EnvironmentVariables"]}, cwd="/"
    )


def test_systemd_accepts_every_unit_and_the_steps_stay_out_of_them(home, telegram, tmp_path, user_home):
    files = {
        "hermes-bridge.service": ("--period", "30s"),
        "hermes-exporter.service": ("--for", "exporter", "--listen", "127.0.0.1:19000"),
        "hermes-watchdog.service": ("--for", "watchdog", "--source", "kanban"),
        "hermes-watchdog.timer": ("--for", "watchdog-timer", "--every", "2m"),
    }
    done = {name: printed("systemd", "--home", home, *words, env=telegram.env) for name, words in files.items()}
    verify(tmp_path, {name: each.stdout for name, each in done.items()})
    for name, each in done.items():
        assert name in each.stderr and "loginctl enable-linger" in each.stderr and "loginctl" not in each.stdout
    command = values_of(done["hermes-bridge.service"].stdout, "ExecStart")
    assert command[-5:] == ["run", "--home", str(user_home / ODD).replace("$", "$$"), "--period", "30s"]
    assert values_of(done["hermes-watchdog.timer"].stdout, "OnUnitInactiveSec") == ["120"]
    assert "TELEGRAM" not in done["hermes-exporter.service"].stdout


def test_the_check_of_units_can_fail(tmp_path):
    with pytest.raises(AssertionError):
        verify(tmp_path, {"hermes-x.service": "[Service]\nExecStart=/bin/true\nRestrat=always\n"})


def test_settings_from_the_environment_are_carried_with_absolute_paths(home, telegram, user_home):
    env = {
        "HERMES_HOME": home,
        "HERMES_BRIDGE_STATE_DIR": "state",
        "HERMES_EXPORTER_TIMEZONE": "Asia/Tokyo",
        "HERMES_BRIDGE_EXPORTERS": "[{url: 'http://127.0.0.1:1/metrics', token_file: key}]",
        "UNRELATED": "x",
    }
    unit = printed("systemd", env=telegram.env | env).stdout
    carried = dict(word.split("=", 1) for word in values_of(unit, "Environment"))
    assert carried["HERMES_HOME"] == str(user_home / ODD)
    assert carried["HERMES_BRIDGE_STATE_DIR"] == str(user_home / "state")
    assert carried["HERMES_EXPORTER_TIMEZONE"] == "Asia/Tokyo"
    assert json.loads(carried["HERMES_BRIDGE_EXPORTERS"])[0]["token_file"] == str(user_home / "key")
    assert "UNRELATED" not in carried


@pytest.mark.parametrize("manager", ["systemd", "launchd"])
def test_no_secret_is_printed_but_each_is_asked_for(home, telegram, manager, user_home):
    (user_home / "ntfy.url").write_text("ntfy://127.0.0.1:1/hush")
    secrets = {
        "HERMES_BRIDGE_HEARTBEAT_URL": "http://127.0.0.1:1/hush",
        "HERMES_BRIDGE_DISCORD_TOKEN": "hush",
        "HERMES_BRIDGE_NOTIFY_COMMAND": "[tell, hush]",
        "HTTPS_PROXY": "http://me:hush@127.0.0.1:1",
        "TELEGRAM_PROXY": "socks5://me:hush@127.0.0.1:1",
        "HERMES_BRIDGE_TELEGRAM_PROXY_URL": "http://me:hush@127.0.0.1:1",
        "LIMITS_KEY": "hush",
    }
    env = {
        "HERMES_BRIDGE_DISCORD_TURN_CARDS": "yes",
        "HERMES_BRIDGE_CHANNELS": "[{name: ntfy, url_file: ntfy.url}]",
        "HERMES_BRIDGE_DEAD_MAN_NTFY_URL_FILE": "ntfy.url",
        "HERMES_EXPORTER_LIMITS_SOURCES": "[{url: 'http://127.0.0.1:1', key_env: LIMITS_KEY}]",
    }
    flags = ("--home", home, "--exporter", "http://me:hush@127.0.0.1:1/metrics")
    done = printed(manager, *flags, env=telegram.env | env | secrets)
    assert "hush" not in done.stdout + done.stderr and TOKEN not in done.stdout + done.stderr
    assert "secrets.env" in done.stdout and done.stdout.count(str(user_home / "ntfy.url")) == 2
    for name in (*secrets, "HERMES_BRIDGE_TELEGRAM_TOKEN", "HERMES_BRIDGE_EXPORTERS"):
        assert name in done.stderr


def test_the_bridges_agent_runs_with_its_token_from_the_secrets_file(home, telegram):
    ports = {name: f"127.0.0.1:{free_port()}" for name in ("HERMES_EXPORTER_LISTEN", "HERMES_BRIDGE_LISTEN")}
    plist = plistlib.loads(printed("launchd", "--home", home, env=telegram.env | ports).stdout.encode())
    secrets = Path(plist["ProgramArguments"][3])
    secrets.parent.mkdir(parents=True)
    secrets.write_text(f"HERMES_BRIDGE_TELEGRAM_TOKEN='{TOKEN}'\n")
    with launch(plist) as bridge:
        bridge.wait_for(lambda: telegram.chat.pinned, "a pinned message")
        assert bridge.stop() != 0  # so launchd starts it again, unless it sent the signal itself
    assert "stopped" in telegram.chat.pinned.text


def test_bad_settings_are_not_retried_but_a_home_that_is_away_is(home, telegram, user_home):
    env = telegram.env
    unit = printed("systemd", "--home", home, env=env).stdout
    assert values_of(unit, "RestartPreventExitStatus") == ["2"] and "HERMES_SUPERVISED=1" in unit
    plist = plistlib.loads(printed("launchd", "--home", home, env=env).stdout.encode())
    assert plist["KeepAlive"] == {"SuccessfulExit": False}
    secrets = Path(plist["ProgramArguments"][3])
    secrets.parent.mkdir(parents=True)
    secrets.write_text(f"HERMES_BRIDGE_TELEGRAM_TOKEN='{TOKEN}'\n")
    (user_home / home).rename(user_home / "not mounted yet")
    with launch(plist) as bridge:
        assert (bridge.wait(), "no Hermes home" in bridge.output) == (1, True)
    secrets.with_name("config.yaml").write_text("bridge: {perod: 1m}")
    with launch(plist) as bridge:
        assert (bridge.wait(), "did you mean `period`" in bridge.output) == (0, True)


def test_the_exporters_agent_needs_no_destination_and_serves(home):
    port = free_port()
    done = printed("launchd", "--for", "exporter", "--home", home, "--listen", f"127.0.0.1:{port}")
    with launch(plistlib.loads(done.stdout.encode())) as exporter:
        exporter.wait_for_port(port)


def test_the_watchdogs_agent_is_timed_and_sends(home, tmp_path):
    with FakeDiscord() as discord:
        words = ("launchd", "--for", "watchdog", "--source", "kanban", "--home", home)
        plist = plistlib.loads(printed(*words, env=discord.webhook_env(tmp_path)).stdout.encode())
        assert (plist["StartInterval"], plist.get("KeepAlive")) == (300, None)
        with launch(plist) as watchdog:
            watchdog.wait()
        assert "Kanban" in discord.messages[0].text, watchdog.output


@pytest.mark.parametrize(
    ("words", "has_bot", "complaint"),
    [
        (["systemd"], False, "nowhere to send"),
        (["launchd", "--for", "watchdog"], False, "nowhere to send"),
        (["launchd", "--for", "watchdog-timer"], True, "no timer"),
        (["systemd", "--for", "exporter", "--use-hermes-bot"], True, "takes no --use-hermes-bot"),
        (["systemd", "--every", "5m"], True, "--for watchdog"),
        (["systemd", "--for", "watchdog", "--every", "soon"], True, "--every must be"),
        (["systemd", "--for", "watchdog", "--source", "kanbn"], True, "`kanban`"),
    ],
)
def test_a_service_that_would_not_work_is_refused_in_one_line(home, telegram, words, has_bot, complaint):
    done = run_bridge("service", *words, "--home", home, env=telegram.env if has_bot else None)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr


def test_a_bridge_py_around_the_service_manager_does_not_shadow_ours(home, telegram, tmp_path):
    (tmp_path / "bridge.py").write_text("raise SystemExit('shadowed')")
    plist = plistlib.loads(printed("launchd", "--home", home, env=telegram.env).stdout.encode())
    words = plist["ProgramArguments"]
    words = words[words.index("-P") - 1 : words.index("run")]
    env = {"PYTHONPATH": str(tmp_path), **plist["EnvironmentVariables"]}
    assert subprocess.run([*words, "--version"], env=env, cwd=tmp_path, capture_output=True).returncode == 0
