"""Which Hermes this is: the running version where it can be known, else the installed one."""

import shutil
from pathlib import Path
from typing import Literal, NamedTuple

from exporter.probes.gateway.liveness import Gateway, known_gateway
from exporter.probes.plugin.reports import running_version
from exporter.probes.version.installed import version_in, version_of_program
from exporter.probes.version.number import to_version
from exporter.sdk.profiles import watched_profiles
from exporter.sdk.source import Context


class Version(NamedTuple):
    number: str
    origin: Literal["running", "installed", "last_run"]


def hermes_version(context: Context) -> Version | None:
    return context.of(context.home.root).shared(_find)


def _find(root: Context) -> Version | None:
    gateways = []
    for context in map(root.of, watched_profiles(root)):
        if gateway := known_gateway(context):
            if gateway.up and (running := to_version(running_version(context)) or _recorded(gateway)):
                return Version(running, "running")
            gateways.append(gateway)
    if installed := _installed(root, sorted(gateways, key=lambda gateway: not gateway.up)):
        return Version(installed, "installed")
    return next((Version(number, "last_run") for number in map(_recorded, gateways) if number), None)


def _recorded(gateway: Gateway) -> str | None:
    return to_version(gateway.own_state.code_version) if gateway.own_state else None


def _installed(root: Context, gateways: list[Gateway]) -> str | None:
    programs = [gateway.identity.program for gateway in gateways]
    if not gateways:  # beside a gateway, the `hermes` on our path may well be another installation
        programs.append(shutil.which("hermes", path=root.environment.get("PATH", "")))
    paths = (Path(program) for program in programs if program)
    found = (version_of_program(root.files, path) for path in paths if path.is_absolute())
    return next(filter(None, found), None) or version_in(root.files, root.path / "hermes-agent")
