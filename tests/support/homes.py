"""Writable copies of the sample homes in tests/homes, whose true values are in each EXPECTED.md.

home = copy_home("gateway-0.19.0", tmp_path, state="killed")
before = fingerprint(home)
run_exporter("--once", "--home", home, prefix=read_only(home))
assert fingerprint(home) == before

with small_disk(tmp_path / "disk") as disk:
    bridge = start_bridge("run", env={"HERMES_BRIDGE_STATE_DIR": disk.path}, prefix=disk.prefix)
    disk.fill()
    ...
    disk.free()
"""

import contextlib
import errno
import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

HOMES = Path(__file__).parents[1] / "homes"
STORES_NOW = 1798200000

_RULES_EDITED_AT = 1798198200
_BEFORE_EVERY_SESSION = STORES_NOW - 7 * 86400
_STATE_FILES = ("gateway_state.json", "gateway.pid", "gateway.lock", "state", "cron")
_UNSHARE = ["unshare", "--mount"] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--mount"]


def copy_home(name, tmp_path, state=None):
    """Copy a sample to `tmp_path/name` (or `name-state`), with the state files of `states/<state>` if given."""
    home = tmp_path / (f"{name}-{state}" if state else name)
    left_out = {"EXPECTED.md", "states", *(_STATE_FILES if state else ())}
    sample = HOMES / name
    _copy(sample, home, ignore=lambda folder, _: left_out if Path(folder) == sample else ())
    if state:
        _copy(sample / "states" / state, home, dirs_exist_ok=True)
    if name.startswith("stores-"):
        _set_file_times(home)
    return home


def _copy(source, target, **options):
    shutil.copytree(source, target, copy_function=shutil.copyfile, **options)


def _set_file_times(home):
    times = dict.fromkeys(home.glob("work/*/*"), _BEFORE_EVERY_SESSION)
    times |= dict.fromkeys([home / "work/outdated/AGENTS.md", home / "work/late/AGENTS.md"], _RULES_EDITED_AT)
    # The samples' backups were made at 05:09:43 UTC, give or take a second.
    times |= dict.fromkeys([*home.glob("backups/*.zip"), *home.glob("state-snapshots/**/*")], STORES_NOW - 24617)
    for path, moment in times.items():
        os.utime(path, (moment, moment))


def fingerprint(path):
    """Every path under a folder with its bytes (None for what is no regular file)."""
    return {str(item.relative_to(path)): item.read_bytes() if item.is_file() else None for item in path.rglob("*")}


def read_only(folder):
    """A command prefix under which `folder` is a read-only mount, even for root."""
    _require_mounts()
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    return [*_UNSHARE, "sh", "-c", script, str(folder)]


@dataclass(frozen=True)
class SmallDisk:
    path: Path  # as a command started with `prefix` sees it
    prefix: list[str]
    from_here: Path  # the same folder as the test sees it; do not resolve() this path

    def fill(self):
        with (self.from_here / "filler").open("ab", buffering=0) as filler, pytest.raises(OSError) as refusal:
            while True:
                filler.write(bytes(4096))
        assert refusal.value.errno == errno.ENOSPC

    def free(self):
        (self.from_here / "filler").unlink()


@contextlib.contextmanager
def small_disk(folder, size="1m"):
    """A real file system of `size` on `folder`. It lives in a mount namespace, so it cannot be left behind."""
    _require_mounts()
    folder.mkdir(parents=True, exist_ok=True)
    script = f'mount -t tmpfs -o size={size} tmpfs "$0" && echo mounted && exec cat'
    command = [*_UNSHARE, "sh", "-c", script, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        prefix = ["nsenter", f"--target={holder.pid}", *user, "--mount"]
        yield SmallDisk(folder, prefix, Path(f"/proc/{holder.pid}/root{folder}"))


@functools.cache
def _can_mount():
    return bool(shutil.which("unshare")) and subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode == 0


def _require_mounts():
    if not _can_mount():
        pytest.skip("this machine allows no mount namespace")
