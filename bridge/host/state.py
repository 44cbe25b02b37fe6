"""The bridge's state folder."""

import os
import tempfile
from pathlib import Path

from bridge.settings import Settings
from exporter.base.state_folder import Role, StateFolder, choose_folder
from exporter.collect.local import watched_name
from exporter.hermes.home import find_home


def is_embedded(settings: Settings) -> bool:
    """This machine's Hermes is watched, alone or beside others."""
    return settings.bridge.local or not (settings.bridge.exporters or settings.bridge.prometheus.url)


def bridge_folder(settings: Settings) -> Path:
    """By default there is one for each thing watched, so that two bridges never share a record."""
    bridge = settings.bridge
    if is_embedded(settings):
        home = find_home(settings.exporter.home, os.environ)
        return choose_folder(bridge.state_dir, "bridge", watched_name(home, settings), home.root.path)
    # The first exporter alone, so that a fleet keeps its message as it grows.
    watched = bridge.exporters[0].url if bridge.exporters else f"{bridge.prometheus.url} {bridge.prometheus.job}"
    return choose_folder(bridge.state_dir, "bridge", watched, settings.exporter.home)


def open_state(settings: Settings, role: Role) -> StateFolder:
    return StateFolder(bridge_folder(settings), "bridge", role)


def is_bridge_running(settings: Settings) -> bool:
    with open_state(settings, Role.DRY_RUN) as state:
        return not state.held


def why_unwritable(folder: Path) -> str | None:
    """Only a write tells of a full disk or a quota."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    try:
        with tempfile.TemporaryFile(dir=nearest) as file:
            file.write(bytes(4096))
    except OSError as error:
        return error.strerror
    return None
