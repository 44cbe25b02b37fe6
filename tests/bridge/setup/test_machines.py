"""`share` on one machine, and `add` and `remove` on another."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.homes import fingerprint
from tests.support.machine import Machine
from tests.support.programs import clean_env, free_port, run_exporter, start_bridge, start_exporter

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(tmp_path_factory, telegram):
    user_home = tmp_path_factory.mktemp("shop")
    with Machine(user_home, tmp_path_factory.mktemp("its"), telegram) as other:
        other.env["HOME"] = user_home
        yield other


@pytest.fixture
def line(shop):
    done = run_exporter("share", "--listen", f"127.0.0.1:{free_port()}", env=shop.env)
    assert done.returncode == 0 and shop.jobs, done.stderr
    return done.stdout


def add(machine, pasted):
    command = [sys.executable, "-m", "bridge", "add", "shop"]
    return subprocess.run(command, input=pasted, env=clean_env(machine.env), capture_output=True, text=True)


@pytest.mark.parametrize("way", ["add", "by hand", "by hand, with an exporter of its own"])
def test_the_first_machine_keeps_its_message_history_and_mutes(machine, telegram, line, way):
    machine.write(machine.config, first := "bridge:\n  telegram: {use_hermes_bot: true}\n  alerts: {after: 0}\n")
    machine.env |= {"HERMES_BRIDGE_PERIOD": "1s"}
    machine.run("mute", "gateway_down:local")
    with ExitStack() as running:
        bridge = running.enter_context(start_bridge("run", env=machine.env))
        pinned = bridge.wait_for(lambda: telegram.chat.pinned, "the pin")
        bridge.wait_for(lambda: "Gateway" in machine.run("history"), "an incident")
        if way == "add":
            assert add(machine, line).returncode == 0
        else:
            token, url = line.strip().removeprefix("http://").split("@")
            new = f"{{name: shop, url: 'http://{url}', token_file: {machine.write(machine.state / 't', token)}}}"
            machine.config.write_text(
                f"{first}  exporters: ['http://{machine.env['HERMES_EXPORTER_LISTEN']}/metrics', {new}]"
            )
        if way.endswith("its own"):
            bridge.stop()
            exporter = running.enter_context(start_exporter(env=machine.env))
            exporter.wait_for_port(int(machine.env["HERMES_EXPORTER_LISTEN"].partition(":")[2]))
            bridge = running.enter_context(start_bridge("run", env=machine.env))
        bridge.wait_for(lambda: "shop" in pinned.text and "local" in pinned.text, "both machines")
        bridge.wait_for(lambda: any("shop" in each.text for each in telegram.chat.unpinned), "the alert of the new one")
        assert telegram.chat.pins == {pinned.id} and "🔕" in pinned.text and "Restart the bridge" not in pinned.text
        assert len(list(machine.state.glob("bridge-*"))) == 1 and "local" in machine.run("history")
        if way == "add":
            assert line.partition("@")[0][7:] not in machine.config.read_text()
            alerts = len(telegram.chat.unpinned)
            machine.run("remove", "shop")
            [ledger] = machine.state.glob("bridge-*/alerts.telegram*.json")
            bridge.wait_for(lambda: "shop" not in pinned.text + ledger.read_text(), "the end of its issues")
            assert len(telegram.chat.unpinned) == alerts
            assert fingerprint(machine.config.parent) == {"config.yaml": first.encode()}


def test_a_line_that_does_not_work_names_its_cause_and_nothing_is_saved(machine, line):
    for pasted, cause in (
        (line.replace("://", "://0"), "token refused"),
        (f"{line.rpartition(':')[0]}:{free_port()}/metrics", "nothing answers at that address"),
        (f"{line[:20]}\n{line[20:]}", "line break"),
        ("", "not a line from `share`"),
    ):
        done = add(machine, pasted)
        assert done.returncode == 2 and cause in done.stderr and line[10:30] not in done.stderr
    with machine.terminal("add", "shop") as terminal:
        terminal.answer("(not shown)", f"{line[:-6]}\n{line[-6:]}")
        assert terminal.finish() == 2 and "line break" in terminal.shown and line[10:30] not in terminal.shown
    assert not machine.config.parent.exists()


@pytest.mark.parametrize("listen", ["0.0.0.0:19119", ":19119", "[::]:19119", "8.8.8.8:19119"])
def test_share_refuses_an_address_that_the_internet_may_reach(shop, listen):
    done = run_exporter("share", "--listen", listen, env=shop.env)
    assert done.returncode == 2 and "--behind-tls" in done.stderr and not shop.config.exists()


def test_share_again_keeps_the_token_and_with_tls_names_the_proxy(shop):
    flags = ("share", "--listen", free_port(), "--no-service", "--behind-tls", "https://shop.example/")
    first, second = (run_exporter(*flags, env=shop.env).stdout for _ in range(2))
    token = shop.config.with_name("exporter.token")
    assert first == second == f"https://{token.read_text().strip()}@shop.example/metrics\n"
    assert token.stat().st_mode & 0o777 == 0o600 and not shop.jobs
