"""`status` and `run` following a home in which the real plugin reports."""

import asyncio
import json
import os

import pytest
import yaml

from bridge.live import sources
from bridge.settings import settings_from
from exporter.base.clock import Clock
from tests.support.plugin import Host, install, wait_for_status
from tests.support.programs import free_port, run_bridge, start_bridge, start_exporter
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path):
    install(tmp_path / "hermes")
    return tmp_path / "hermes"


@pytest.fixture
def host(home):
    """In mid-turn, with a tool running."""
    with Host(home) as host:
        host.call("pre_llm_call", turn_id="t", platform="cli")
        host.call("pre_tool_call", turn_id="t", tool_name="web_search")
        wait_for_status(home, lambda status: status.turns and status.turns[0].tool)
        yield host


def settings_file(folder, settings):
    (folder / "settings.yaml").write_text(yaml.safe_dump(settings))
    return folder / "settings.yaml"


def test_one_line_and_its_exit_code(home, host):
    assert run_bridge("status", "--format", "line", "--home", home).stdout.startswith("◐ busy │ web_search │ ")
    done = run_bridge("status", "--format", "waybar", "--exit-code", "--home", home)
    assert (json.loads(done.stdout)["class"], done.returncode) == ("busy", 3)


def test_watch_follows_an_exporter_with_a_token_and_says_unknown_when_it_goes(home, host, tmp_path):
    port, token, output = free_port(), tmp_path / "token", tmp_path / "status.json"
    token.write_text("secret-token\n")
    url = f"http://127.0.0.1:{port}/metrics"
    settings = {
        "exporter": {"token_file": str(token)},
        "bridge": {"exporters": [{"url": url, "token_file": str(token)}]},
    }
    config = settings_file(tmp_path, settings)
    with (
        start_exporter("--home", home, "--config", config, "--listen", f"127.0.0.1:{port}") as exporter,
        start_bridge("status", "--watch", "--format", "line", "--config", config, "--output", output) as watcher,
    ):
        watcher.wait_for(lambda: "busy │ web_search" in watcher.output, "busy")
        assert json.loads(output.read_text())["turns"][0]["tool"] == "web_search"
        assert "unknown │ exporter: token refused" in run_bridge("status", "--format", "line", "--exporter", url).stdout
        fleet = run_bridge(
            "status", "--format", "line", "--exporter", url, "--exporter", f"http://127.0.0.1:{free_port()}"
        )
        assert fleet.stdout.startswith(f"? unknown │ 127.0.0.1:{port}")
        exporter.stop()
        watcher.wait_for(lambda: watcher.output.endswith("unknown │ exporter: no connection\n"), "unknown")


def test_watch_shows_the_screen_lets_a_bridge_start_and_leaves_no_calm_file(home, host, tmp_path):
    port, output = free_port(), tmp_path / "status.json"
    with start_bridge("status", "--watch", "--home", home, "--output", output) as watcher:
        watcher.wait_for(lambda: "updated" in watcher.output and "busy │ web_search" in watcher.output, "the screen")
        with start_bridge("run", "--home", home, env={"HERMES_EXPORTER_LISTEN": f"127.0.0.1:{port}"}) as bridge:
            bridge.wait_for_port(port)
            host.call("pre_approval_request", turn_id="t")
            watcher.wait_for(lambda: "attention │ web_search needs approval" in watcher.output, "attention")
        assert watcher.stop() == 0
    assert json.loads(output.read_text())["state"] == "unknown"


@pytest.mark.parametrize("words", [("run",), ("status", "--watch", "--format", "json")], ids=["run", "watch"])
def test_changes_reach_the_desktop_the_bell_and_the_command(home, host, tmp_path, words):
    desktop, changes = tmp_path / "desktop", tmp_path / "changes"
    for name in ("notify-send", "osascript"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >> {desktop}\n')
        (tmp_path / name).chmod(0o755)
    desktop.touch()
    changes.touch()
    config = settings_file(tmp_path, {"bridge": {"notify": {"method": "both", "command": ["tee", "-a", str(changes)]}}})
    host.call("pre_approval_request", turn_id="t")
    wait_for_status(home, lambda status: status.attention)
    with start_bridge(
        *words, "--home", home, "--config", config, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    ) as bridge:
        bridge.wait_for(lambda: "attention" in changes.read_text(), "attention")
        host.call("post_approval_response", turn_id="t")
        bridge.wait_for(lambda: "busy" in changes.read_text(), "busy")
        host.call("on_session_end", turn_id="t", completed=False)
        bridge.wait_for(lambda: "offline" in changes.read_text() and "error" in desktop.read_text(), "the failure")
        assert bridge.stop() == 0
    assert [json.loads(row) for row in changes.read_text().splitlines()] == [
        {"old_state": "unknown", "new_state": "attention", "detail": "cli: web_search needs approval"},
        {"old_state": "attention", "new_state": "busy", "detail": "cli: web_search"},
        {"old_state": "busy", "new_state": "offline", "detail": "no gateway is up"},
    ]
    assert (len(desktop.read_text().splitlines()), bridge.output.count("\a")) == (2, 2)


def test_a_turn_ends_the_rest_of_a_follower(home, monkeypatch):
    monkeypatch.setattr(sources, "_RESTS_AFTER", 0)
    monkeypatch.setattr(sources, "_LONGEST_REST", 3600)
    seen = []

    async def follow_a_turn(host, source):
        following = asyncio.create_task(sources.follow(source, [lambda status: seen.append(status.state)], rests=True))
        await asyncio.to_thread(wait_for, lambda: seen, "the first status")
        await asyncio.sleep(3)
        reads = len(seen)
        await asyncio.sleep(2)
        host.call("pre_llm_call", turn_id="t", platform="cli")
        await asyncio.to_thread(wait_for, lambda: "busy" in seen, "the turn")
        following.cancel()
        source.close()
        return seen.index("busy") - reads

    with Host(home) as host:
        source = sources.FromHome(settings_from({"exporter": {"home": str(home)}}), Clock())
        assert asyncio.run(follow_a_turn(host, source)) <= 3


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--watch", "--exit-code"), "no --exit-code"),
        (("--watch", "--format", "line", "--output", "absent/status.json"), "cannot write"),
        (("--output", "pipe"), "not a regular file"),
    ],
)
def test_bad_usage_gets_one_line(home, user_home, flags, cause):
    os.mkfifo(user_home / "pipe")
    done = run_bridge("status", "--home", home, *flags)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert cause in done.stderr
