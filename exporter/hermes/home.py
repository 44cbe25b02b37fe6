"""Finding the Hermes home and its profiles."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from exporter.base.errors import NotReady, Unknown
from exporter.base.files import list_folder

DEFAULT_PROFILE = "default"
_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_SIGNS_OF_A_PROFILE = ("config.yaml", ".env", "SOUL.md", "profile.yaml", "auth.json", "state.db", "cron/jobs.json")
_SIGNS_OF_A_HOME = frozenset(
    {sign.partition("/")[0] for sign in _SIGNS_OF_A_PROFILE}
    | {"gateway.pid", "gateway_state.json", "hermes-agent", "kanban", "kanban.db", "memories", "profiles"}
)


class NoHome(NotReady):
    """No home was named, and there is none in the usual place."""


@dataclass(frozen=True)
class Profile:
    name: str
    path: Path

    @property
    def is_root(self) -> bool:
        return self.name == DEFAULT_PROFILE

    def problem(self) -> str | None:
        """Why nothing in it can be read. Without this check, every file of a vanished home would look unused."""
        try:
            names = os.listdir(self.path)  # noqa: PTH208 - names are enough
        except (FileNotFoundError, NotADirectoryError):
            return "folder is missing"
        except OSError:
            return "folder is unreadable"
        if _SIGNS_OF_A_HOME.isdisjoint(names):
            return "folder holds no Hermes files" if names else "folder is empty"
        return None


@dataclass(frozen=True)
class Home:
    root: Profile
    given: Profile
    """The one that was named: the root, unless the path led into `profiles/`."""

    def profile(self, name: str) -> Profile:
        return self.root if name == DEFAULT_PROFILE else Profile(name, self.root.path / "profiles" / name)

    def profiles(self) -> list[Profile]:
        """The root and every live named profile. Raises `Unknown` if they cannot be listed."""
        named = (Profile(path.name, path) for path in list_folder(self.root.path / "profiles"))
        return [self.root, *filter(_is_live, named)]

    def lacks(self, name: str) -> bool:
        """Whether the profile's folder is away, with no note by Hermes that it deleted it."""
        folder = self.profile(name).path
        return not os.access(folder, os.F_OK) and not os.access(folder.parent / ".deleted" / name, os.F_OK)


def find_home(setting: Path | None, environment: Mapping[str, str]) -> Home:
    named = setting or environment.get("HERMES_HOME", "").strip()
    path = Path(os.path.abspath(setting or usual_home(environment)))  # noqa: PTH100 - resolve() would follow links
    try:
        with os.scandir(path):
            pass
    except (FileNotFoundError, NotADirectoryError):
        error = NotReady if named else NoHome
        raise error(f"no Hermes home at {path}; name the folder with its config.yaml by --home DIR") from None
    except OSError as failure:
        raise NotReady(f"cannot read {path} ({failure.strerror}); run as the user that runs Hermes") from None
    if path.parent.name == "profiles" and path.name != DEFAULT_PROFILE:
        return Home(Profile(DEFAULT_PROFILE, path.parent.parent), Profile(path.name, path))
    root = Profile(DEFAULT_PROFILE, path)
    return Home(root, root)


def check_profiles(home: Home, names: tuple[str, ...] | None) -> None:
    try:
        known = [profile.name for profile in home.profiles()]
    except Unknown:
        return  # every scrape will say so
    for name in names or ():
        if name not in known:
            raise NotReady(f"`exporter.profiles` names `{name}`, but {home.root.path} has only {', '.join(known)}")


def usual_home(environment: Mapping[str, str]) -> Path:
    if variable := environment.get("HERMES_HOME", "").strip():
        return Path(variable).expanduser()
    if sys.platform == "win32" and environment.get("LOCALAPPDATA"):
        return Path(environment["LOCALAPPDATA"]) / "hermes"
    return Path.home() / ".hermes"


def _is_live(profile: Profile) -> bool:
    if profile.is_root or not _PROFILE_NAME.fullmatch(profile.name):
        return False
    try:
        deleted = (profile.path.parent / ".deleted" / profile.name).exists()
        return not deleted and any((profile.path / sign).exists() for sign in _SIGNS_OF_A_PROFILE)
    except OSError:
        return True  # it cannot be looked into, and must show as unreadable
