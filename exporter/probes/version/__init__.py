"""Which Hermes this is: the running version where it can be known, else the installed one."""

import shutil
from pathlib import Path
from typing import Literal, NamedTuple

from exporter.probes.gateway.liveness import Gateway, known_gateway
from exporter.probes.plugin.reports import running_version
from exporter.probes.version.installed import Code, code_in, code_of_program
from exporter.probes.version.number import to_version
from exporter.sdk.profiles import watched_profiles
from exporter.sdk.source import Context


class Version(NamedTuple):
    number: str
    origin: Literal["running", "installed", "last_run"]


def hermes_version(context: Context) -> Version | None:
    return context.of(context.home.root).shared(_find)


def installed_code(context: Context) -> Code | None:
    return context.of(context.home.root).shared(_installed)


def _gateways(root: Context) -> list[tuple[Context, Gateway]]:
    """Those that are up come first."""
    found = ((context, known_gateway(context)) for context in map(root.of, watched_profiles(root)))
    return sorted(((context, gateway) for context, gateway in found if gateway), key=lambda pair: not pair[1].up)


def _find(root: Context) -> Version | None:
    gateways = _gateways(root)
    for context, gateway in gateways:
        if gateway.up and (running := to_version(running_version(context)) or _recorded(gateway)):
            return Version(running, "running")
    if code := installed_code(root):
        return Version(code.version, "installed")
    return next((Version(number, "last_run") for _, gateway in gateways if (number := _recorded(gateway))), None)


def _recorded(gateway: Gateway) -> str | None:
    return to_version(gateway.own_state.code_version) if gateway.own_state else None


def _installed(root: Context) -> Code | None:
    programs = [gateway.identity.program for _, gateway in _gateways(root)]
    if not programs:  # beside a gateway, the `hermes` on our path may well be another installation
        programs.append(shutil.which("hermes", path=root.environment.get("PATH", "")))
    paths = (Path(program) for program in programs if program)
    found = (code_of_program(root.files, path) for path in paths if path.is_absolute())
    return next(filter(None, found), None) or code_in(root.files, root.path / "hermes-agent")
