"""How to run the Hermes that works in a home. For remedies alone: even its harmless commands write there."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from exporter.base.command import short_environment
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.context import Context
from exporter.sdk.remedy import NotHere, Program, Site

_NOT_PASSED_ON = ("HERMES_BRIDGE_", "HERMES_EXPORTER_", "INVOCATION_ID", "JOURNAL_STREAM", "NOTIFY_SOCKET")


@dataclass
class _LastGateway:
    """It may hold keys, so it is never stored."""

    pid: int = 0
    environment: Mapping[str, str] = field(default_factory=dict)


def remember_environment(context: Context) -> None:
    """A gateway that was started from a shell may owe its keys, proxy and PATH to that shell."""
    last, gateway = context.memory(_LastGateway), known_gateway(context)
    if gateway and gateway.process and gateway.shares_pids and not gateway.guest and gateway.process.pid != last.pid:
        variables = context.processes.environment(gateway.process.pid) or {}
        last.pid = gateway.process.pid
        last.environment = {name: value for name, value in variables.items() if not name.startswith(_NOT_PASSED_ON)}


def hermes(site: Site, context: Context, *words: str) -> Program:
    """`hermes WORDS` for that profile."""
    if not context.profile.is_root:
        words = ("--profile", context.profile.name, *words)
    elif (context.path / "active_profile").exists():
        # It would redirect the command. In two words, the flag makes 0.19 take its own gateway for a stranger.
        words = ("--profile=default", *words)
    # Not `-m hermes_cli.main`: a gateway loads that module a second time, and then follows `active_profile` after all.
    interpreter = python(site, context)
    return interpreter._replace(command=(str(Path(interpreter.command[0]).with_name("hermes")), *words))


def python(site: Site, context: Context, *arguments: str) -> Program:
    """Hermes' own Python, in the environment that its gateway had, or else the short one."""
    gateway = known_gateway(context) or known_gateway(context.of(context.home.root))
    if site.container or (gateway and gateway.up and not gateway.shares_pids):
        raise NotHere("Hermes runs in a container or on another machine")
    if not os.access(context.path, os.W_OK):
        raise NotHere("the monitor may not write in the Hermes home")
    if not hasattr(os, "geteuid") or context.path.stat().st_uid != os.geteuid():
        raise NotHere("Hermes is another user's, and would be left with files that it cannot open")
    program = (gateway and gateway.identity.program) or shutil.which("hermes")
    if not (interpreter := program and _python_of(Path(program))):
        raise NotHere("Hermes' own program was not found on this machine")
    remember_environment(context)
    environment = {**short_environment(context.environment), **context.memory(_LastGateway).environment}
    return Program((str(interpreter), *arguments), environment | {"HERMES_HOME": str(context.path)}, context.path)


def _python_of(program: Path) -> Path | None:
    """`program` is `hermes_cli/main.py`, or the `hermes` script of an environment or a checkout."""
    if not program.is_absolute() or not os.path.exists(program):  # noqa: PTH110 - never raises
        return None
    code = program.parent.parent if program.parent.name == "hermes_cli" else program.resolve().parent
    around = code.parent if code.name == "bin" else code.parents[2] if code.name == "site-packages" else None
    pythons = (each / "bin" / "python3" for each in ([around] if around else [code / "venv", code / ".venv"]))
    return next((each for each in pythons if os.access(each.with_name("hermes"), os.X_OK)), None)
