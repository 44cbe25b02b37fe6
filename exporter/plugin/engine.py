"""Looks into Hermes for what no hook tells. All of it is private there, so any of it may be missing.

Nothing is imported from Hermes: only modules that it has already loaded are read.
"""

import contextlib
import json
import os
import sys
import threading
import weakref
from pathlib import Path
from types import FrameType
from typing import Any

_DEEPEST_CALLER = 10


def peek(thing: object, *names: str) -> Any:
    try:
        for name in names:
            thing = getattr(thing, name)
    except Exception:
        return None
    return thing


def _call(module: str, function: str, *arguments: object) -> Any:
    found = peek(sys.modules.get(module), function)
    try:
        return found(*arguments) if found else None
    except Exception:
        return None


def gateway() -> Any:
    """The gateway's runner, if this process is one."""
    return _call("gateway.run", "_gateway_runner_ref") or _call("__main__", "_gateway_runner_ref")


def is_hosted() -> bool:
    """With `plugins.isolation: host` we run in a child that gets the hooks, and holds nothing else of Hermes."""
    return os.environ.get("HERMES_PLUGIN_HOST_PROCESS") == "1"


def hosting_gateway(home: Path) -> tuple[int, int | None] | None:
    """The pid and start of the gateway, if it is the one that started this host."""
    for folder in (home, home.parent.parent) if home.parent.name == "profiles" else (home,):
        with contextlib.suppress(Exception):
            recorded = json.loads((folder / "gateway.pid").read_bytes())
            if recorded["pid"] == os.getppid():
                return os.getppid(), recorded.get("start_time")
    return None


def gateway_runs(session_key: str) -> bool | None:
    try:
        return session_key in gateway()._running_agents
    except Exception:
        return None


def guest_profile(home: Path) -> str | None:
    """The name of the profile at `home`, if this process was started for another and only serves it."""
    with contextlib.suppress(Exception):
        if not home.samefile(_call("hermes_constants", "get_process_hermes_home")):
            return home.name if home.parent.name == "profiles" else "default"
    return None


def telegram_adapter(guest: str | None) -> Any:
    with contextlib.suppress(Exception):
        adapters = gateway()._profile_adapters[guest] if guest else gateway().adapters
        for platform, adapter in list(adapters.items()):
            if peek(platform, "value") == "telegram":
                return adapter
    return None


def session_value(name: str) -> str:
    value = _call("gateway.session_context", "get_session_env", name)
    return value if isinstance(value, str) else ""


def calling_agent() -> "tuple[weakref.ref[Any] | None, threading.Thread | None]":
    """The agent whose turn this hook belongs to, and the turn's thread if the hook runs on it."""
    with contextlib.suppress(Exception):
        # 0.22 runs hooks on threads of their own, but names the agent in the context.
        if (agent := _call("agent.subagent_lifecycle", "get_active_parent_agent")) is not None:
            return weakref.ref(agent), None
        frame: FrameType | None = sys._getframe()
        for _ in range(_DEEPEST_CALLER):
            if frame is None:
                break
            if frame.f_globals.get("__name__") == "agent.turn_context":
                return weakref.ref(frame.f_locals["agent"]), threading.current_thread()
            frame = frame.f_back
    return None, None


def knows_hook(name: str) -> bool:
    return is_hosted() or name in (peek(sys.modules.get("hermes_cli.plugins"), "VALID_HOOKS") or ())


def version() -> object:
    found = peek(sys.modules.get("hermes_cli"), "__version__")
    return None if found in ("0.0.0", "unknown") else found


def start_ticks() -> int | None:
    """As Hermes records its own start, so that a reused pid is not taken for this process."""
    try:
        return int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[19])
    except (OSError, ValueError, IndexError):
        return None


def pid_space() -> str:
    """The same for two processes only if a pid means the same to both."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text() + str(Path("/proc/self/ns/pid").readlink())
    except OSError:
        return os.uname().nodename if hasattr(os, "uname") else ""
