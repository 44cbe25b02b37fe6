"""The Hermes side: the home, our rights in it, and settings of the agent that leave it exposed."""

import os
from collections.abc import Iterator, Mapping

from bridge.model.finding import Finding, Level
from bridge.settings import Settings
from exporter.base.errors import Unknown
from exporter.collect.local import watched_home
from exporter.hermes.config import read_config, read_env
from exporter.hermes.files import Files
from exporter.hermes.home import Profile
from exporter.hermes.process_table import ProcessTable
from exporter.probes.gateway.files import parse_pid_file

_SIGNS_OF_A_HOME = ("config.yaml", ".env", "state.db", "gateway_state.json")
_READ_BY_US = (*_SIGNS_OF_A_HOME, "gateway.pid", "cron", "cron/jobs.json", "logs/errors.log", "memories", "kanban.db")
_SUPERVISOR_MARKS = {
    "INVOCATION_ID": "systemd",
    "XPC_SERVICE_NAME": "launchd",
    "HERMES_S6_SUPERVISED_CHILD": "s6",
    "SUPERVISOR_ENABLED": "supervisord",
    "HERMES_GATEWAY_EXTERNAL_SUPERVISOR": "a supervisor of your own",
}
_OFF = ("0", "false", "no", "off")


def check_hermes(settings: Settings, processes: ProcessTable) -> Iterator[Finding]:
    home, watched = watched_home(settings), settings.exporter.profiles
    try:
        profiles = [profile for profile in home.profiles() if watched is None or profile.name in watched]
    except Unknown as error:
        yield Finding(Level.FAILED, "Rights", f"{error}; run as the user that runs Hermes")
        return
    if not any(os.path.lexists(home.given.path / sign) for sign in _SIGNS_OF_A_HOME):
        advice = "name the folder with Hermes' config.yaml by --home DIR"
        yield Finding(Level.FAILED, "Home", f"{home.given.path} holds none of Hermes' files; {advice}")
        return
    yield Finding(Level.PASSED, "Home", f"{home.root.path} ({', '.join(profile.name for profile in profiles)})")
    yield _rights(profiles)
    for profile in profiles:
        label = "" if len(profiles) == 1 else f" [{profile.name}]"
        try:
            yield from _gateway(profile, label, processes)
        except Unknown as error:
            yield Finding(Level.UNCHECKED, f"Gateway{label}", str(error))


def _rights(profiles: list[Profile]) -> Finding:
    paths = [path for profile in profiles for path in (profile.path, *(profile.path / name for name in _READ_BY_US))]
    denied = [str(path) for path in paths if os.path.lexists(path) and not os.access(path, os.R_OK)]
    if denied:
        return Finding(Level.FAILED, "Rights", f"cannot read {', '.join(denied[:3])}; run as the user that runs Hermes")
    return Finding(Level.PASSED, "Rights", "Hermes' files are readable")


def _gateway(profile: Profile, label: str, processes: ProcessTable) -> Iterator[Finding]:
    files = Files()
    identity = files.parse(profile.path / "gateway.pid", parse_pid_file)
    process = processes.find(identity.pid) if identity else None
    is_seen = identity and process and process.is_from(identity.start_ticks)
    environment = processes.environment(process.pid) if process and is_seen else None
    if identity or profile.is_root:
        yield _supervision(f"Gateway{label}", environment)
        switch = {**(environment or {}), **read_env(files, profile.path)}.get("HERMES_KANBAN_DISPATCH_IN_GATEWAY", "")
        if switch.strip().lower() in _OFF:
            yield _no_dispatch(label, "unset HERMES_KANBAN_DISPATCH_IN_GATEWAY")
        elif not read_config(files, profile.path).flag("kanban.dispatch_in_gateway", True):
            yield _no_dispatch(label, "set `kanban.dispatch_in_gateway: true` in Hermes' config.yaml")


def _supervision(topic: str, environment: Mapping[str, str] | None) -> Finding:
    if environment is None:
        return Finding(Level.UNCHECKED, topic, "no process of it is visible, so neither is what would restart it")
    for variable, manager in _SUPERVISOR_MARKS.items():
        if environment.get(variable, "0").strip().lower() not in ("", *_OFF):  # a macOS shell has XPC_SERVICE_NAME=0
            return Finding(Level.PASSED, topic, f"runs under {manager}")
    advice = "run `hermes gateway install`, unless a container's restart policy covers it"
    return Finding(Level.WARNING, topic, f"no service manager would restart it; {advice}")


def _no_dispatch(label: str, fix: str) -> Finding:
    return Finding(Level.WARNING, f"Kanban{label}", f"dispatch is off in this gateway; unless another does it, {fix}")
