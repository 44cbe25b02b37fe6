"""A real gateway loses a plugin, a server, a feature or its memory: one alert, and one recovery."""

import contextlib
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from exporter.base.clock import MINUTE
from exporter.sources import all_sources
from tests.support.gateway_engine import FORK, both_engines
from tests.support.loopback import Canned, LoopbackServer, Response
from tests.support.owner import CANARY, LATER, Owner

pytestmark = both_engines

_LOADS = "def register(ctx): pass"
_BROKEN_PLUGINS = {
    "weather": ("name: weather", f"import {CANARY}_module", ""),
    "typo": ("name: typo", f"def register({CANARY}", ""),
    "raises": ("name: raises", f"def register(ctx): raise ValueError('{CANARY}')", ""),
    "empty": ("name: empty", "", "no register function"),
    "garbled": (f"name: garbled\n\t{CANARY}: [", _LOADS, "bad plugin.yaml"),
    "bare": (None, _LOADS, "no plugin.yaml"),
    "wrong": ("name: wrong", "def register(ctx): ctx.register_tts_provider(object())", "loaded in part"),
}
# Spares the tests minutes of waiting: it shortens the MCP client's pauses.
_HELPER = f"""
from tools import mcp_tool
from tools.registry import registry

mcp_tool._PARKED_RETRY_INTERVAL, mcp_tool._MAX_BACKOFF_SECONDS = 5, 0.1

def broken(arguments, **_):
    raise KeyError("{CANARY}\\n{CANARY}: more")

def register(ctx):
    ctx.register_tool("broken", "helper", {{"name": "broken", "parameters": {{"type": "object"}}}}, broken)
"""
_SERVER = f"""
import json, os, pathlib, sys
folder = pathlib.Path(__file__).parent
if (folder / "broken").exists():
    sys.exit("{CANARY}")
(folder / "pid").write_text(str(os.getpid()))
about = {{"capabilities": {{"tools": {{}}}}, "serverInfo": {{"name": "notes", "version": "1"}}}}
results = {{
    "initialize": about | {{"protocolVersion": "2025-06-18"}},
    "tools/list": {{"tools": [{{"name": "find", "inputSchema": {{"type": "object"}}}}]}},
    "ping": {{}},
}}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        known = request["method"] in results
        answer = {{"result": results[request["method"]]}} if known else {{"error": {{"code": -32601, "message": "no"}}}}
        print(json.dumps({{"jsonrpc": "2.0", "id": request["id"]}} | answer), flush=True)
"""


def add_mcp_package(gateway):
    """Into the gateway's working folder, and only what the engine lacks."""
    engine = gateway.engine.python.parents[1]
    if not (engine / "mcp-sdk").exists():
        pytest.skip("the MCP SDK is not installed; see `make test`")
    have = {path.name.partition("-")[0].lower() for path in engine.glob("lib/*/site-packages/*")}
    for path in (engine / "mcp-sdk").iterdir():
        link = Path(gateway.engine.env(gateway.home)["HOME"], path.name)
        if path.name.partition("-")[0].lower() not in have and not link.exists():
            link.symlink_to(path)


class RemoteServer(LoopbackServer):
    def answer(self, request):
        if request.headers["Authorization"] != "Bearer right":
            return Response(401, {"error": CANARY})
        if request.method != "POST" or "id" not in request.params:
            return Response(202 if request.method == "POST" else 405)
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "remote", "version": "1"}}
        result = about | {"protocolVersion": "2025-06-18", "tools": [{"name": "a", "inputSchema": {"type": "object"}}]}
        return Response(200, {"jsonrpc": "2.0", "id": request.params["id"], "result": result})


@pytest.fixture(scope="module")
def remote():
    with RemoteServer() as server:
        yield server


@pytest.fixture(scope="module")
def service():
    with Canned(Response(500, {"error": CANARY})) as server:
        yield server


@pytest.fixture(scope="module")
def gateway(make_gateway, service, remote):
    """Not started. Each test leaves it healthy for the next."""
    config = {
        "plugins": {"enabled": ["helper", "later"]},
        "approvals": {"mcp_reload_confirm": False, "destructive_slash_confirm": False},
        "platform_toolsets": {"telegram": ["terminal", "memory", "web", "helper", "file", "delegation"]},
        "tools": {"tool_search": {"enabled": False}},
        "web": {"backend": "searxng"},
    }
    dotenv = {"SEARXNG_URL": service.url, "RETAINDB_BASE_URL": service.url, "RETAINDB_API_KEY": "key"}
    dotenv["OPENVIKING_ENDPOINT"] = service.url
    gateway = make_gateway(config=config, dotenv=dotenv, ports=[service.port, remote.port])
    (gateway.home / "memory_store.db").write_text(CANARY * 999)
    brv = Path(gateway.engine.env(gateway.home)["HOME"], ".brv-cli/bin/brv")
    brv.parent.mkdir(parents=True)
    brv.write_text(f"#!/bin/sh\necho {CANARY} >&2; exit 1")
    brv.chmod(0o755)
    gateway.add_plugin("helper", _HELPER)
    gateway.add_plugin("later", LATER)
    return gateway


@pytest.fixture(scope="module")
def owner(gateway):
    """Blind to the sources that would take a clock far ahead for a frozen gateway."""
    others = [source.name for source in all_sources() if source.name not in ("tools", "errors", "memory")]
    with contextlib.closing(Owner(gateway, log_timezone="UTC", disabled=others)) as owner:
        yield owner


def restart(gateway):
    if gateway.running:
        gateway.stop()
    gateway.start()


def test_all_that_a_start_leaves_out_is_one_alert(gateway, engine):
    broken = dict(_BROKEN_PLUGINS)
    if engine == FORK:
        broken["future"] = ("name: future\nrequires_hermes: '>=99'", _LOADS, "made for another version")
    for name, (manifest, code, _) in broken.items():
        gateway.add_plugin(name, code, manifest)
    gateway.add_plugin("garden/pump", "1 / 0", "name: watering")
    gateway.configure(
        {
            "plugins": {"enabled": ["helper", "later", "garden/pump", "removed-long-ago", *broken]},
            "mcp_servers": {"notes": {"command": CANARY}, "off": {"command": CANARY, "enabled": False}},
            "hooks": {"pre_tool_call": [{"command": f"echo {CANARY}"}]},
            "terminal": {"backend": "ssh"},
            "model": {"context_length": f"128{CANARY}"},
        }
    )
    restart(gateway)
    gateway.ask("hello")
    reasons = {("plugin_failed", name): reason for name, (*_, reason) in broken.items()} | {
        ("plugin_failed", "watering"): "",
        ("mcp_down", "notes"): "mcp package missing",
        ("feature_failing", "hooks"): "left out",
        ("feature_failing", "terminal"): "left out",
        ("feature_failing", "some settings"): "left out",
    }
    with contextlib.closing(Owner(gateway)) as owner:
        assert "Plugin did not load" in owner.is_alerted(*reasons)
        assert {key: owner.seen.issue(*key).reason for key in reasons} == reasons
        for name in broken:
            gateway.add_plugin(name, _LOADS)
        shutil.rmtree(gateway.home / "plugins/garden")
        gateway.configure({"mcp_servers": None, "hooks": None, "terminal": {"backend": "local"}})
        gateway.configure({"model": {"context_length": 128000}})
        restart(gateway)
        gateway.ask("RUN true")
        owner.is_relieved()


def test_a_server_that_fails_at_the_start_or_dies_later(gateway, owner, tmp_path):
    add_mcp_package(gateway)
    (tmp_path / "server.py").write_text(_SERVER)
    (tmp_path / "broken").touch()
    server = {"command": sys.executable, "args": ["-S", str(tmp_path / "server.py")], "keepalive_interval": 5}
    gateway.configure({"mcp_servers": {"notes": server}})
    restart(gateway)
    alert = owner.is_alerted(("mcp_down", "notes"))
    assert "MCP server is down: notes (cannot connect)" in alert and "/reload-mcp" in alert
    (tmp_path / "broken").unlink()
    gateway.ask("/reload-mcp", expect="")
    assert "MCP server is no longer down: notes" in owner.is_relieved()
    assert "1 of 1 MCP servers connected" in owner.seen.screen

    (tmp_path / "broken").touch()
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
    owner.is_alerted(("mcp_down", "notes"))
    (tmp_path / "broken").unlink()
    if gateway.engine != FORK:  # only that one brings the tools back by itself
        gateway.ask("/reload-mcp", expect="")
    owner.is_relieved()
    gateway.configure({"mcp_servers": None})


def test_a_server_that_refuses_the_login(gateway, owner, remote):
    def log_in(key):
        gateway.configure({"mcp_servers": {"remote": {"url": remote.url, "headers": {"Authorization": key}}}})

    add_mcp_package(gateway)
    log_in(f"Bearer {CANARY}")
    restart(gateway)
    alert = owner.is_alerted(("mcp_down", "remote"))
    assert "MCP server is down: remote (login refused)" in alert and "hermes mcp login remote" in alert
    log_in("Bearer right")
    gateway.ask("/reload-mcp", expect="")
    owner.is_relieved()
    gateway.configure({"mcp_servers": None})


def test_a_memory_provider_that_cannot_be_used(gateway, owner):
    gateway.configure({"memory": {"provider": "supermemory"}})
    restart(gateway)
    gateway.ask("hello")
    gateway.ask("again")  # after its first turn Hermes rewrites the config, which could have been the owner
    assert "Memory provider is unavailable" in owner.is_alerted(("memory_provider_unavailable", "supermemory"))
    gateway.configure({"memory": {"provider": "builtin"}})
    owner.is_relieved()


def calls(tool, *arguments):
    return " ".join(f"RUN @{tool} {json.dumps(each)}" for each in arguments)


def test_a_search_service_that_fails_beside_commands_that_fail_and_files_that_are_missing(gateway, owner, service):
    everyday = f"RUN false RUN {CANARY} " + calls("read_file", {"path": f"/{CANARY}"}, {"path": "/tmp"})
    search = calls("web_search", {"query": CANARY}, {"query": "more"})
    gateway.running or gateway.start()
    for _ in range(3):
        owner.is_left_alone()
        gateway.ask(f"{everyday} {search}")
    assert "Tool keeps failing: web_search (6 calls in a row)" in owner.is_alerted(("tool_failing", "web_search"))
    assert owner.seen.value("hermes_tool_results_total", tool="terminal", outcome="refused") == 6
    failure, service.response = service.response, Response(200, {"results": []})
    gateway.ask(search)
    service.response = failure
    owner.is_relieved()


def test_a_server_that_is_connected_and_useless(gateway, owner, tmp_path):
    add_mcp_package(gateway)
    (tmp_path / "server.py").write_text(_SERVER)
    gateway.configure({"mcp_servers": {"desk": {"command": sys.executable, "args": [str(tmp_path / "server.py")]}}})
    restart(gateway)
    for _ in range(3):
        owner.is_left_alone()
        gateway.ask(calls("mcp__desk__find", {"n": 1}, {"n": 2}))
    assert "Tool keeps failing: mcp__desk__find" in owner.is_alerted(("tool_failing", "mcp__desk__find"))
    (tmp_path / "server.py").write_text(_SERVER.replace('"ping": {}', '"ping": {}, "tools/call": {"content": []}'))
    restart(gateway)
    owner.messages_once(("tool_failing", "mcp__desk__find"))  # a restart proves nothing
    gateway.ask(calls("mcp__desk__find", {}))
    owner.is_relieved()
    gateway.configure({"mcp_servers": None})


def test_a_subagent_that_hangs(gateway, owner):
    gateway.running or gateway.start()
    ahead, owner.clock.ahead = owner.clock.ahead, 0  # the database has the real time
    gateway.ask(f'RUN @delegate_task {{"goal": "{CANARY} R\\u0055N sleep 900"}}', until_idle=False)
    gateway.wait_for(lambda: "sleep" in str(psutil.Process(gateway.pid).children(recursive=True)), "its command")
    assert owner.look().value("hermes_delegations_running") == 1 and not owner.seen.issues()
    owner.clock.ahead = max(ahead, 31 * MINUTE)
    assert "Delegated work is stuck: subagents (1 task" in owner.is_alerted(("delegation_stuck", "subagents"))
    gateway.say("/stop" if gateway.engine == FORK else "/new")  # as the alert advises
    owner.is_relieved()


def test_an_error_that_nobody_has_a_name_for(gateway, owner):
    gateway.running or gateway.start()
    for _ in range(2):
        owner.is_left_alone()
        owner.let_pass(3 * MINUTE)
        gateway.ask(" ".join(f'RUN @broken {{"n": {number}}}' for number in range(5)))
    alert = owner.is_alerted(("errors_repeating", "tools.registry"))
    assert "An error keeps repeating: tools.registry (KeyError, 10 in 15m)" in alert
    owner.clock.ahead += 30 * MINUTE
    owner.is_relieved()


@pytest.mark.parametrize(
    ("provider", "message"),
    [
        ("retaindb", "hello"),
        ("byterover", 'RUN @brv_query {"query": "x"}'),
        ("openviking", "hello"),
        ("holographic", "hello"),
    ],
    ids=["retaindb", "byterover", "openviking", "holographic"],
)
def test_a_memory_provider_whose_service_fails(gateway, owner, provider, message):
    expected = "memory_provider_errors"
    if provider in ("openviking", "holographic") and gateway.engine == FORK:
        expected = "memory_provider_unavailable"  # it has moved to a plugin
    gateway.running or gateway.start()
    owner.let_pass(MINUTE)
    gateway.configure({"memory": {"provider": provider}})
    gateway.ask("/new", expect="")
    gateway.ask(f"{CANARY} {message}")
    assert f": {provider}" in owner.is_alerted((expected, provider))
    gateway.configure({"memory": {"provider": ""}})
    owner.is_relieved()
