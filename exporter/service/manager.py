"""The user's own service manager, for installing a job and removing it again."""

import os
import plistlib
import shlex
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from exporter.base.command import short_environment
from exporter.base.errors import SetupError
from exporter.service import launchd, systemd
from exporter.service.job import Printout, ServiceJob

_DEADLINE = 120


def succeeds(*command: str) -> bool:
    if sys.platform == "win32":
        return False
    try:
        # `su` leaves that variable out, and systemctl finds its manager by it.
        environment = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}"} | short_environment(os.environ)
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_DEADLINE
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0


def _must(*command: str) -> None:
    if not succeeds(*command):
        raise SetupError(f"`{shlex.join(command)}` failed; run it yourself to see why")


class Manager(ABC):
    @abstractmethod
    def is_running(self) -> bool: ...

    @abstractmethod
    def files(self, name: str) -> list[Path]:
        """Where a job of this name has its files. The first says what runs."""

    @abstractmethod
    def printout(self, job: ServiceJob) -> Printout: ...

    def render(self, job: ServiceJob) -> str:
        return self.printout(job).file + "\n"

    @abstractmethod
    def words(self, file: Path) -> list[str]:
        """Its command, and its variables as `NAME=value`. Nothing for a file that is missing or makes no sense."""

    @abstractmethod
    def restart(self, name: str) -> None:
        """From now on it also starts by itself."""

    @abstractmethod
    def has_given_up(self, name: str) -> bool: ...

    @abstractmethod
    def remove(self, name: str) -> None: ...

    @abstractmethod
    def log_command(self, name: str) -> str: ...

    @abstractmethod
    def gateway_restart(self, home: Path) -> list[str] | None:
        """The command, if `hermes gateway install` made a job for this home. It holds for this moment alone."""

    def outlive_login(self) -> str | None:
        """What stands in the way, if anything."""
        return "It runs only while you are logged in."

    def _of_home(self, files: Iterable[Path], home: Path) -> Path | None:
        marks = {f"HERMES_HOME={each}" for each in (home, home.resolve())}
        return next((file for file in sorted(files) if marks.intersection(self.words(file))), None)


class Systemd(Manager):
    _FOLDER = Path(systemd.FOLDER)  # kept, so that no look interns its names anew; see `write_atomically`

    def __init__(self) -> None:
        self._folder = self._FOLDER.expanduser()

    def is_running(self) -> bool:
        return succeeds("systemctl", "--user", "show-environment")

    def files(self, name: str) -> list[Path]:
        return [self._folder / f"{name}.{kind}" for kind in ("service", "timer")]

    def printout(self, job: ServiceJob) -> Printout:
        return systemd.service(job)

    def words(self, file: Path) -> list[str]:
        try:
            rows = [row.partition("=") for row in file.read_text("utf-8").replace("%%", "%").splitlines()]
            commands = [value.replace("$$", "$") for key, _, value in rows if key == "ExecStart"]
            return shlex.split(" ".join(commands + [value for key, _, value in rows if key == "Environment"]))
        except (OSError, ValueError):
            return []

    def restart(self, name: str) -> None:
        _must("systemctl", "--user", "daemon-reload")
        _must("systemctl", "--user", "enable", f"{name}.service")
        _must("systemctl", "--user", "restart", f"{name}.service")

    def has_given_up(self, name: str) -> bool:
        return succeeds("systemctl", "--user", "is-failed", f"{name}.service")

    def remove(self, name: str) -> None:
        files, is_running = [file for file in self.files(name) if file.exists()], self.is_running()
        if is_running:
            _must("systemctl", "--user", "disable", "--now", *(file.name for file in reversed(files)))
        for file in files:
            file.unlink(missing_ok=True)
        if is_running:
            _must("systemctl", "--user", "daemon-reload")

    def log_command(self, name: str) -> str:
        return f"journalctl --user -u {name}"

    def gateway_restart(self, home: Path) -> list[str] | None:
        if unit := self._of_home(self._folder.glob("hermes-gateway*.service"), home):
            return ["systemctl", "--user", "restart", unit.stem]
        unit = self._of_home(Path("/etc/systemd/system").glob("hermes-gateway*.service"), home)
        return [*(["sudo"] if os.geteuid() else ()), "systemctl", "restart", unit.stem] if unit else None

    def outlive_login(self) -> str | None:
        if succeeds("loginctl", "--no-ask-password", "enable-linger"):
            return None
        return "It stops when you log out, until you run: sudo loginctl enable-linger $USER"


class Launchd(Manager):
    """A user has the domain `user/UID` once logged in at all, and `gui/UID` too while logged in at the screen."""

    def __init__(self) -> None:
        self._folder = Path(launchd.FOLDER).expanduser()
        self._gui, self._user = f"gui/{os.getuid()}", f"user/{os.getuid()}"

    def is_running(self) -> bool:
        return _exists(self._gui) or _exists(self._user)

    def files(self, name: str) -> list[Path]:
        return [self._folder / f"{launchd.label_of(name)}.plist"]

    def printout(self, job: ServiceJob) -> Printout:
        return launchd.agent(job, "user" if not _exists(self._gui) and _exists(self._user) else "gui")

    def words(self, file: Path) -> list[str]:
        plist = _read_plist(file)
        variables = plist.get("EnvironmentVariables", {})
        return [*plist.get("ProgramArguments", ()), *(f"{name}={value}" for name, value in variables.items())]

    def restart(self, name: str) -> None:
        self._unload(name)
        _must("launchctl", *self._bootstrap(self.files(name)[0]))

    def has_given_up(self, name: str) -> bool:
        return False  # it tells that only in text that Apple says not to parse

    def remove(self, name: str) -> None:
        self._unload(name)
        self.files(name)[0].unlink()

    def log_command(self, name: str) -> str:
        return f"tail ~/Library/Logs/{name}.log"

    def gateway_restart(self, home: Path) -> list[str] | None:
        if (agent := self._of_home(self._folder.glob("ai.hermes.gateway*.plist"), home)) is None:
            return None
        # `hermes gateway stop` unloads the job, and `kickstart` finds only one that is loaded.
        loaded = self._loaded(agent.stem)
        return ["/bin/launchctl", *(("kickstart", "-k", loaded[0]) if loaded else self._bootstrap(agent))]

    def _loaded(self, label: str) -> list[str]:
        return list(filter(_exists, (f"{domain}/{label}" for domain in (self._gui, self._user))))

    def _bootstrap(self, file: Path) -> tuple[str, ...]:
        sessions = _read_plist(file).get("LimitLoadToSessionType", "Aqua")
        is_for_gui = "Background" not in sessions or ("Aqua" in sessions and _exists(self._gui))
        return "bootstrap", self._gui if is_for_gui else self._user, str(file)

    def _unload(self, name: str) -> None:
        label = launchd.label_of(name)
        for target in self._loaded(label):
            succeeds("launchctl", "bootout", target)
        # It returns before the job has ended, and until then refuses to load it again.
        if not wait_until(lambda: not self._loaded(label), 30):
            raise SetupError(f"launchd does not stop {label}; `launchctl bootout {self._gui}/{label}` shows why")


def _exists(target: str) -> bool:
    return succeeds("launchctl", "print", target)


def _read_plist(file: Path) -> dict[str, Any]:
    try:
        return dict(plistlib.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError, ExpatError):
        return {}


def machines_manager() -> Manager:
    """The one that this kind of machine has. It may not be running."""
    return Launchd() if sys.platform == "darwin" else Systemd()


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    ends_at = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < ends_at:
        time.sleep(0.3)
    return bool(met)
