"""The default state folders are named after `exporter.profiles`. When that changes, they follow."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from bridge.host.state import bridge_folder, is_embedded
from bridge.settings import Settings
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Format, Stored
from exporter.collect.local import exporter_folder, watched_home

log = logging.getLogger(__name__)


class _Owner(msgspec.Struct):
    home: str = ""
    profiles: tuple[str, ...] | None = None
    settings_file: str = ""
    """Empty where the environment chose the profiles: several bridges may share one file in that way."""


OWNER_FORMAT = Format("owner", 1, _Owner)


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
