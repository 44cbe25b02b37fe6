"""The plugin in a real gateway, loaded by the engine's own discovery, and `status --watch` beside it."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import yaml

from exporter.probes.plugin.files import plugin_folder, status_folder
from exporter.probes.plugin.reports import running_version
from tests.support.gateway_engine import FORK, both_engines
from tests.support.gateway_network import Isolation
from tests.support.model import REPLY
from tests.support.plugin import ENABLED, process_files, status_of, wait_for_status, watch_home
from tests.support.programs import free_port, run_exporter, start_bridge, start_exporter

pytestmark = both_engines

MARKER = "zebra-marker-4711"


def run_plugin_command(gateway, folder, *words):
    """With a `hermes` on the PATH that is the real engine, off the network."""
    with Isolation([]) as isolation:
        env = gateway.engine.env(gateway.home) | isolation.env
        del env["HERMES_HOME"]
        engine = isolation.command([gateway.engine.python, "-m", "hermes_cli.main"])
        launcher = folder / "hermes"
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(["env", *map("=".join, env.items()), *engine])} "$@"\n')
        launcher.chmod(0o755)
        done = run_exporter("plugin", *words, "--home", gateway.home, env={"PATH": f"{folder}:/usr/bin:/bin"})
    assert done.returncode == 0, done.stderr
    config = yaml.safe_load((gateway.home / "config.yaml").read_text())
    return config.get("plugins", {}).get("enabled", []), done.stdout


@pytest.fixture(scope="module")
def gateway(make_gateway, tmp_path_factory):
    gateway = make_gateway(config={"agent": {"reasoning_effort": "high"}, "platform_toolsets": {"cli": ["terminal"]}})
    enabled, printed = run_plugin_command(gateway, tmp_path_factory.mktemp("bin"), "install")
    if gateway.engine is FORK:  # its own command downloads a Python first, and so fails here
        assert "not enabled yet" in printed
        gateway.configure(ENABLED)
    else:
        assert enabled == ["hermes-exporter"], printed
    gateway.start()
    return gateway


@pytest.fixture
def shows(gateway):
    """Waits until the last line of a running `status --watch` holds all the words."""
    with start_bridge("status", "--watch", "--format", "line", "--home", gateway.home) as watcher:

        def wait(*words):
            watcher.wait_for(lambda: all(word in last_line(watcher) for word in words), f"{words}", timeout=120)

        yield wait


@pytest.fixture
def watch(gateway):
    with closing(watch_home(gateway.home)) as watch:
        yield watch


def fill_disk_for(file):
    """Its next write gets ENOSPC."""
    with suppress(FileExistsError):
        file.with_suffix(".tmp").symlink_to("/dev/full")
        return True
    return False


def last_line(process):
    return process.output.rstrip().rpartition("\n")[2]


@contextmanager
def held_tool(folder):
    """A command that runs until the block ends."""
    script = folder / "hold"
    script.write_text(f"#!/bin/sh\nwhile [ -d {folder} ] && [ ! -e {folder}/go ]; do sleep 0.1; done\n")
    script.chmod(0o755)
    try:
        yield f"RUN {script}"
    finally:
        (folder / "go").touch()


def test_watch_follows_a_tool_and_an_approval(gateway, shows, watch, tmp_path):
    shows("idle", "telegram ✓")
    wait_for_status(gateway.home, lambda status: status.plugin)
    with held_tool(tmp_path) as command:
        gateway.say(command)
        shows("busy", "terminal", "1k/128k")
        (turn,) = status_of(watch).turns
    assert (turn.platform, turn.model, turn.provider, turn.step) == ("telegram", "mock-model", "custom", 1)
    assert turn.reasoning_effort == "high"
    shows("idle")

    gateway.say(f"RUN rm -rf {tmp_path}/absent")
    shows("attention", "terminal needs approval")
    with closing(watch_home(gateway.home, agent={"waiting_after": "0s"})) as impatient:
        assert impatient.scrape().issues("agent") == {("agent_waiting", "telegram")}
    gateway.say("/deny")
    shows("idle")

    seen = watch.scrape()
    assert seen.issues("agent") == set(), seen
    assert seen.value("hermes_agent_turns_total", platform="telegram", outcome="completed") == 2
    assert seen.value("hermes_agent_tool_calls_total", tool="terminal") == 2
    assert seen.value("hermes_agent_model_calls_total", outcome="ok") == sum(call.main for call in gateway.model.calls)
    assert running_version(watch.runner.contexts()[0]).startswith(gateway.engine.version)
    assert "Plugin 'hermes-exporter'" not in (gateway.home / "logs" / "errors.log").read_text()


def test_a_turn_that_dies_on_a_429_does_not_stay_busy(gateway, watch):
    gateway.model.fail = (429, f"Rate limit reached {MARKER}")
    try:
        gateway.say("hello")
        status = wait_for_status(gateway.home, lambda status: status.last_error and status.state != "busy")
    finally:
        gateway.model.fail = None
    assert (status.ended[-1].outcome, status.last_error.kind, status.turns) == ("failed", "rate_limit", ())
    assert watch.scrape().value("hermes_agent_turns_total", outcome="failed") == 1


def test_a_command_line_turn_that_dies_on_a_429_ends_as_failed(gateway, watch):
    gateway.model.fail = (429, "Rate limit reached")
    try:
        gateway.cli("-z", "hello")
    finally:
        gateway.model.fail = None
    status = status_of(watch)
    assert [(turn.outcome, turn.error) for turn in status.ended if turn.platform == "cli"] == [("failed", "rate_limit")]
    assert (status.turns, status.last_error.kind) == ((), "rate_limit")


def test_two_turns_in_the_gateway_and_one_on_the_command_line_are_all_shown(gateway, shows, watch, tmp_path):
    sent_before = len(gateway.telegram.sent)
    with ThreadPoolExecutor() as pool, held_tool(tmp_path) as command:
        gateway.say(f"/bg {command}")
        shows("busy", "terminal")
        gateway.say(command)
        one_shot = pool.submit(gateway.cli, "-z", command)
        shows("3 turns", "terminal, terminal, terminal")
        assert sorted(turn.platform for turn in status_of(watch).turns) == ["cli", "telegram", "telegram"]
    assert REPLY in one_shot.result().stdout
    gateway.wait_for(lambda: sum(REPLY in text for text in gateway.telegram.sent[sent_before:]) >= 2, "both replies")
    shows("idle")
    assert [turn.outcome for turn in status_of(watch).ended[-3:]] == ["completed"] * 3
    assert watch.scrape().value("hermes_agent_turns_total", platform="cli", outcome="completed") == 1


def test_nothing_said_or_done_in_a_turn_is_recorded(gateway):
    port = free_port()
    with start_exporter("--home", gateway.home, env={"HERMES_EXPORTER_LISTEN": f"127.0.0.1:{port}"}) as exporter:
        gateway.ask(f"{MARKER} RUN echo {MARKER} RUN ls /{MARKER}")
        wait_for_status(gateway.home, lambda status: status.ended and status.ended[-1].tool_calls == 2)
        exporter.wait_for_port(port)
        served = [httpx.get(f"http://127.0.0.1:{port}/{path}", timeout=60).text for path in ("status", "metrics")]
    results = [m for call in gateway.model.calls for m in call.messages if m["role"] == "tool"]
    assert MARKER in results[-1]["content"]
    assert json.loads(served[0])["ended"][-1]["tools"] == ["terminal", "terminal"]
    assert "hermes_agent_tool_call_duration_seconds_bucket" in served[1]
    for text in (*served, exporter.output, *(file.read_text() for file in process_files(gateway.home))):
        assert MARKER not in text
        assert "agent:main" not in text


def test_the_agent_works_on_while_the_plugin_cannot_write(gateway, watch, tmp_path):
    before = watch.scrape().value("hermes_agent_turns_total") or 0
    folder = status_folder(gateway.home)
    (file,) = (path for path in process_files(gateway.home) if f"-{gateway.pid}-" in path.name)

    def answers(name):
        gateway.ask(f"RUN touch {tmp_path}/{name}")
        return gateway.wait_for((tmp_path / name).exists, "the tool to run")

    # A file in the folder's place stops root too.
    moved = folder.rename(tmp_path / "status")
    folder.symlink_to(plugin_folder(gateway.home) / "plugin.yaml")
    assert answers("unwritable")
    assert status_of(watch).state == "unknown"
    folder.unlink()
    moved.rename(folder)

    if Path("/dev/full").exists():
        gateway.wait_for(lambda: fill_disk_for(file), "a moment between two writes")
    assert answers("no-room")
    gateway.wait_for(lambda: watch.scrape().value("hermes_agent_turns_total") >= before + 2, "the totals to catch up")


def test_the_engine_blocks_no_tool_over_hooks_with_missing_or_new_arguments(gateway):
    printed = gateway.run_python("""
        from hermes_cli import plugins
        plugins.discover_plugins()
        hooks = plugins.get_plugin_manager()._hooks
        ours = [name for name, calls in hooks.items() if any("hermes_exporter" in call.__module__ for call in calls)]
        odd = {"turn_id": 5, "tool_name": None, "usage": [], "request": "x", "new_in_2030": object()}
        print(len(ours), [plugins.invoke_hook(name, **given) for name in ours for given in ({}, odd)].count([]))
    """)
    hooks, silent = map(int, printed.split()[-2:])
    assert hooks >= 10
    assert silent == 2 * hooks


def test_a_kill_in_mid_turn_shows_offline_and_remove_undoes_the_install(gateway, shows, watch, tmp_path):
    with gateway.model.held():
        gateway.say("hello")
        wait_for_status(gateway.home, lambda status: status.turns)
        shows("busy")
        gateway.kill()
        shows("offline", "telegram ✗")
    assert status_of(watch).ended[-1].outcome == "lost"

    enabled, printed = run_plugin_command(gateway, tmp_path, "remove")
    assert "out of `plugins.enabled`" in printed if gateway.engine is FORK else enabled == []
    assert not plugin_folder(gateway.home).exists()
