"""Hermes in a Docker container of this machine. Only commands that a person runs look for one."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from exporter.base.command import short_environment

DOCKER_VARIABLES = ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG")
_IMAGE_UID = "10000"
_DEADLINE = 15


class _Mount(msgspec.Struct, rename="pascal"):
    source: str
    destination: str


class _ContainerConfig(msgspec.Struct, rename="pascal"):
    image: str = ""
    env: list[str] | None = None
    cmd: list[str] | None = None


class _ContainerState(msgspec.Struct, rename="pascal"):
    running: bool


class _Inspected(msgspec.Struct, rename="pascal"):
    name: str
    config: _ContainerConfig
    state: _ContainerState
    mounts: list[_Mount] | None = None


@dataclass(frozen=True)
class Container:
    name: str
    home: Path
    """On this machine."""
    uid: str
    """Of Hermes' user in it."""

    def hermes(self, *words: str) -> list[str]:
        """The image's own `hermes` drops from root to that user."""
        return ["docker", "exec", self.name, "hermes", *words]

    def why_closed(self) -> str | None:
        """What we may not read in its home, and the fix."""
        paths = (self.home, *(self.home / name for name in ("config.yaml", ".env", "state.db")))
        if (closed := next(filter(_is_closed, paths), None)) is None:
            return None
        what = f"cannot read {closed}, which belongs to the container `{self.name}`"
        otherwise = "run this as root, or run the monitor as a second container (docs/docker.md)"
        # A named volume lies in a folder of root's, and rootless Docker gives the files yet another owner.
        if not os.access(self.home, os.F_OK) or str(self.home.stat().st_uid) != self.uid:
            return f"{what}; {otherwise}"
        ours = f"HERMES_UID={os.getuid()} and HERMES_GID={os.getgid()}"
        return f"{what}; create that anew with the variables {ours}, which makes its files yours; or {otherwise}"


def hermes_containers() -> list[Container]:
    """One for each home, and none where Docker does not answer this user."""
    ids = _ask_docker("ps", "--all", "--quiet").decode().split()
    try:
        inspected = msgspec.json.decode(_ask_docker("inspect", *ids), type=list[_Inspected]) if ids else []
    except msgspec.MsgspecError:
        return []
    found = {}
    # The last for a home wins: a dashboard, or a gateway of the past, may mount it too.
    for each in sorted(inspected, key=lambda it: ("gateway" in (it.config.cmd or ()), it.state.running)):
        env, words = dict(row.partition("=")[::2] for row in each.config.env or ()), each.config.cmd or ()
        inside = PurePosixPath(env.get("HERMES_HOME", ""))
        mounts = [mount for mount in each.mounts or () if inside.is_relative_to(mount.destination)]
        if mounts and ("gateway" in words or (each.state.running and "hermes-agent" in each.config.image)):
            mount = max(mounts, key=lambda it: len(it.destination))
            home = Path(mount.source) / inside.relative_to(mount.destination)
            found[home] = Container(each.name.lstrip("/"), home, env.get("HERMES_UID") or env.get("PUID") or _IMAGE_UID)
    return list(found.values())


def container_of(home: Path) -> Container | None:
    return next((each for each in hermes_containers() if os.path.realpath(each.home) == os.path.realpath(home)), None)


def _is_closed(path: Path) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY))
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _ask_docker(*words: str) -> bytes:
    env = short_environment(os.environ, DOCKER_VARIABLES)
    try:
        return subprocess.run(
            ("docker", *words), env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_DEADLINE
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return b""
