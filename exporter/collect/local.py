"""A runner for the home that the settings name, on this machine."""

import os
from pathlib import Path

from exporter.base.clock import Clock
from exporter.base.state_folder import Role, StateFolder, choose_folder
from exporter.collect.runner import Runner
from exporter.hermes.home import Home, check_profiles, find_home
from exporter.hermes.processes import SystemProcesses
from exporter.settings.schema import CommonSettings


def watched_name(home: Home, settings: CommonSettings) -> str:
    """What sets one default state folder apart from another."""
    return " ".join((str(home.root.path.resolve()), *sorted(settings.exporter.profiles or ())))


def exporter_folder(home: Home, settings: CommonSettings) -> Path:
    return choose_folder(settings.exporter.state_dir, "exporter", watched_name(home, settings), home.root.path)


def watched_home(settings: CommonSettings) -> Home:
    """Raises `SetupError` if it, or a profile that the settings name, is not there."""
    home = find_home(settings.exporter.home, os.environ)
    check_profiles(home, settings.exporter.profiles)
    return home


def system_runner(home: Home, settings: CommonSettings, state: StateFolder, clock: Clock) -> Runner:
    return Runner(home, settings, state, processes=SystemProcesses(), clock=clock, environment=os.environ)


def open_runner(settings: CommonSettings, role: Role) -> Runner:
    home = watched_home(settings)
    state = StateFolder(exporter_folder(home, settings), "exporter", role)
    runner = system_runner(home, settings, state, Clock())
    if role is Role.DAEMON:
        runner.keep_warm()
    return runner
