"""What earlier runs tell this one: which monitor it is, when its settings have changed, and the zone of Hermes."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from bridge.host.state import bridge_folder, is_embedded
from bridge.settings import Settings
from exporter.base.addresses import is_loopback
from exporter.base.errors import SetupError, Unknown
from exporter.base.state_folder import Role, StateFolder, choose_folder
from exporter.base.store import Format, Stored
from exporter.collect.local import exporter_folder, watched_home
from exporter.console.commandline import given_flags, named_file
from exporter.console.settings import default_file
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
    with suppress(SetupError):
        settings = _still_local(settings)
    with suppress(SetupError):  # the command meets it again, and tells of it
        return settings.in_zone(None if settings.timezone else _hermes_zone(settings))
    return settings


def zone_file(settings: Settings) -> Path:
    return bridge_folder(settings) / ZONE_FORMAT.file_name()


def note_zone(state: StateFolder, name: str | None) -> None:
    if name is not None and name != (stored := state.stored(ZONE_FORMAT)).value.name:
        stored.value = _HermesZone(name)
        stored.save()


def has_watched_this_machine(settings: Settings) -> bool:
    """With this settings file, whichever home its flags named."""
    usual = choose_folder(None, "bridge", "", None).parent
    folders = [settings.bridge.state_dir] if settings.bridge.state_dir else usual.glob("bridge-*")
    return any(map(_is_ours, folders))


def _is_ours(folder: Path) -> bool:
    owner = Stored(folder / OWNER_FORMAT.file_name(), OWNER_FORMAT, writable=False).value
    return bool(owner.home) and owner.settings_file in ("", str((named_file() or default_file()).resolve()))


def _still_local(settings: Settings) -> Settings:
    """One who lists the address of the embedded exporter beside new ones means that it goes on as it was."""
    bridge, listen = settings.bridge, settings.exporter.listen

    def is_own(url: str) -> bool:
        parts = urlsplit(url)
        is_here = is_loopback(parts.hostname or "") or parts.hostname == listen.host
        return is_here and parts.port == listen.port and parts.path.rstrip("/") in ("", "/metrics")

    others = tuple(each for each in bridge.exporters if not is_own(each.url))
    # `--exporter` with that address alone is how one leaves the embedded exporter.
    if others == bridge.exporters or (not others and "bridge.exporters" in given_flags()):
        return settings
    local = replace(settings, bridge=replace(bridge, local=True, exporters=others))
    has_own_past = not bridge.state_dir and bridge_folder(settings).exists()
    return local if bridge.local or (not has_own_past and _is_ours(bridge_folder(local))) else settings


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
    if not is_embedded(settings):
        return
    home, folder = watched_home(settings), bridge_folder(settings)
    file = "" if os.environ.get("HERMES_EXPORTER_PROFILES") else str(settings_file.resolve())
    ours = _Owner(str(home.root.path.resolve()), settings.exporter.profiles, file)
    siblings = (
        ()
        if folder.exists() or settings.bridge.state_dir
        else folder.parent.glob(f"bridge-*/{OWNER_FORMAT.file_name()}")
    )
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
