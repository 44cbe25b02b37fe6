"""What earlier runs tell this one: which monitor it is, when its settings have changed, and the zone of Hermes."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from bridge.host.state import bridge_folder, is_embedded
from bridge.settings import Settings
from exporter.base.errors import SetupError, Unknown
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Format, Stored
from exporter.collect.local import exporter_folder, watched_home
from exporter.hermes.files import Files
from exporter.hermes.home import DEFAULT_PROFILE, find_home
from exporter.hermes.timezone import zone_name

log = logging.getLogger(__name__)


class _Owner(msgspec.Struct):
    home: str = ""
    profiles: tuple[str, ...] | None = None
    settings_file: str = ""
    """Empty where the environment chose the profiles: several bridges may share one file in that way."""


class _HermesZone(msgspec.Struct):
    name: str = ""


OWNER_FORMAT = Format("owner", 1, _Owner)
ZONE_FORMAT = Format("zone", 1, _HermesZone)


def in_effect(settings: Settings) -> Settings:
    with suppress(SetupError):  # the command meets it again, and tells of it
        return settings.in_zone(None if settings.timezone else _hermes_zone(settings))
    return settings


def zone_file(settings: Settings) -> Path:
    return bridge_folder(settings) / ZONE_FORMAT.file_name()


def note_zone(state: StateFolder, name: str | None) -> None:
    if name is not None and name != (stored := state.stored(ZONE_FORMAT)).value.name:
        stored.value = _HermesZone(name)
        stored.save()


def _hermes_zone(settings: Settings) -> str:
    """As the home has it now, else as the bridge last saw it."""
    if is_embedded(settings):
        home, names = find_home(settings.exporter.home, os.environ), settings.exporter.profiles or (DEFAULT_PROFILE,)
        first = home.root if DEFAULT_PROFILE in names else home.profile(min(names))
        with suppress(Unknown):
            return zone_name(Files(), first) or zone_name(Files(), home.root)
    return Stored(zone_file(settings), ZONE_FORMAT, writable=False).value.name


def carry_over(settings: Settings, settings_file: Path) -> None:
    """Before the state is opened. Only a bridge that ran from the same settings file is taken for this one."""
    if not is_embedded(settings) or settings.bridge.state_dir:
        return
    home, folder = watched_home(settings), bridge_folder(settings)
    file = "" if os.environ.get("HERMES_EXPORTER_PROFILES") else str(settings_file.resolve())
    ours = _Owner(str(home.root.path.resolve()), settings.exporter.profiles, file)
    siblings = () if folder.exists() else folder.parent.glob(f"bridge-*/{OWNER_FORMAT.file_name()}")
    for path in sorted(siblings):
        other = Stored(path, OWNER_FORMAT, writable=False).value
        if other.home != ours.home:
            continue
        if file and other.settings_file == file and StateFolder(path.parent, "bridge", Role.DRY_RUN).held:
            before = replace(settings, exporter=replace(settings.exporter, profiles=other.profiles))
            path.parent.rename(folder)
            with suppress(OSError):  # the exporter may have had none, or have a `state_dir`
                exporter_folder(home, before).rename(exporter_folder(home, settings))
            log.warning("`exporter.profiles` has changed; the message, the alerts and the history carry over")
            break
        log.warning(
            "other profiles make this a new monitor with a message of its own; "
            "to carry on with the earlier one instead, stop it and set `bridge.state_dir` to %s",
            path.parent,
        )
    owner = Stored(folder / OWNER_FORMAT.file_name(), OWNER_FORMAT, writable=True)
    owner.value = ours
    owner.save()
