"""What commands cost, at rest and under a flood from strangers: `python -m benchmarks.strangers`, after `make test`."""

import importlib
import itertools
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import psutil

from benchmarks.measure import cost_of_request
from bridge.alerts.mutes import mute, unmute
from bridge.alerts.targets import ALL, Target
from exporter.base.clock import DAY

# The tests' rigs carry no types.
_homes = importlib.import_module("tests.support.homes")
_programs = importlib.import_module("tests.support.programs")
_telegram = importlib.import_module("tests.support.telegram")

_PERIOD = 0.25
_strangers = itertools.count(10**9)


def _megabytes(pid: int) -> str:
    return f"{psutil.Process(pid).memory_info().rss / 1e6:.1f} MB"


def _at_rest(home: Path, seconds: int) -> None:
    with (
        _telegram.FakeTelegram() as server,
        _programs.start_bridge("run", "--home", home, env=server.own_env) as bridge,
    ):
        bridge.wait_for(lambda: server.chat.pinned and server.updates.is_polled)
        for command in ("/status", "/why", "/jobs", "/spend", "/limits", "/history", "/mute", "/do", "/report"):
            asked = server.updates.say(command)
            began = time.monotonic()
            bridge.wait_for(lambda asked=asked: server.chat.messages[-1] is not asked)
            print(f"| {command} answers in | {time.monotonic() - began:.2f} s |")
        time.sleep(10)  # for the report's chart
        cpu = cost_of_request(bridge.pid, lambda: time.sleep(seconds)).cpu_seconds / seconds
        threads = psutil.Process(bridge.pid).num_threads()
        print(f"| At rest after those | {_megabytes(bridge.pid)}, {threads} threads, {cpu:.2%} of a core |")


def _flood(server: Any, count: int) -> None:
    """Messages of the greatest length and taps, each from another person."""
    for stranger in itertools.islice(_strangers, count):
        sender = {"id": stranger, "is_bot": False, "first_name": "x"}
        message = {"message_id": 1, "date": int(time.time()), "chat": {"id": stranger, "type": "private"}}
        if stranger % 2:
            server.updates.push(message=message | {"from": sender, "text": "/do restart ".ljust(4096, "x")})
        else:
            tap = {"id": "1", "from": sender, "message": message, "chat_instance": "1", "data": "confirm"}
            server.updates.push(callback_query=tap)


def _under_flood(home: Path, count: int) -> None:
    state = home.parent / "state"
    mute(state, [Target(ALL)], DAY, time.time())  # so that the alert falls due when we choose
    settings = {"HERMES_BRIDGE_STATE_DIR": state, "HERMES_BRIDGE_ALERTS_AFTER": 0, "HERMES_BRIDGE_PERIOD": _PERIOD}
    with (
        _telegram.FakeTelegram() as server,
        _programs.start_bridge("run", "--home", home, env=server.own_env | settings) as bridge,
    ):
        bridge.wait_for(lambda: server.methods.count("editMessageText") > 8)
        memory, began = [_megabytes(bridge.pid)], time.monotonic()
        for round_number in range(3):
            _flood(server, count)
            if round_number == 0:
                unmute(state, None, time.time())
                due = time.monotonic()
            bridge.wait_for(lambda: not server.updates.waiting, timeout=600)
            memory.append(_megabytes(bridge.pid))
        ended = time.monotonic()
        bridge.wait_for(lambda: server.chat.unpinned)
        calls = [call for call in server.calls if call.at > began]
    edits = [began, *(call.at for call in calls if call.method == "editMessageText" and call.at < ended), ended]
    alert = next(call.at for call in calls if call.method == "sendMessage")
    print(f"| {count:,} updates are taken in | {(ended - began) / 3:.1f} s |")
    print(f"| The latest edit is late by | {max(b - a for a, b in itertools.pairwise(edits)) - _PERIOD:.2f} s |")
    print(f"| An alert that falls due arrives in | {alert - due:.2f} s, with a look every {_PERIOD} s |")
    print(f"| Memory before, and after each of three floods | {', '.join(memory)} |")


@click.command()
@click.option("--updates", default=10_000, show_default=True, help="Updates in each flood.")
@click.option("--rest", default=120, show_default=True, help="Seconds to measure at rest.")
def main(updates: int, rest: int) -> None:
    with tempfile.TemporaryDirectory(prefix="hermes-benchmark-") as folder:
        os.environ["HOME"] = folder
        home = _homes.copy_home("gateway-0.19.0", Path(folder), state="killed")
        print(
            f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start\n\n| Measurement | Result |\n|---|---|"
        )
        _at_rest(home, rest)
        _under_flood(home, updates)


if __name__ == "__main__":
    main()
