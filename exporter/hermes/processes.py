"""This machine's process table, as far as it can be seen from here."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import psutil

from exporter.base.files import unreadable
from exporter.base.inputs import ask
from exporter.hermes.memory_room import Room, cgroup_room
from exporter.hermes.process_table import Descendant, Process, ProcessTable, Trace, Usage

T = TypeVar("T")

_LINUX = sys.platform == "linux"
_HOST_PID_NAMESPACE = "pid:[4026531836]"
_SAME_BOOT_WITHIN = 5.0
_LARGEST_PID = 2**31 - 1
_OWN_START = 0.0 if _LINUX else psutil.Process().create_time()


class SystemProcesses(ProcessTable):
    def find(self, pid: int) -> Process | None:
        return _process(pid, ask(_start_ticks, pid)) if _LINUX else ask(_found_by_psutil, pid)

    def find_contained(self, pid: int, start_ticks: int) -> Process | None:
        for candidate in psutil.pids() if _LINUX else ():
            if _start_ticks(candidate) == start_ticks:
                pids = (_proc(f"{candidate}/status") or "").partition("NSpid:")[2].partition("\n")[0].split()
                if str(pid) in pids:
                    return _process(candidate, start_ticks)
        return None

    def would_show(self, trace: Trace) -> bool:
        installed_here = bool(trace.program) and os.path.exists(trace.program or "")  # noqa: PTH110 - never raises
        if not _LINUX:
            return installed_here
        first = self.find(1)
        if first is None:
            return False  # /proc is mounted with hidepid
        if trace.booted_at and abs(time.time() - time.monotonic() - trace.booted_at) > _SAME_BOOT_WITHIN:
            return False  # another machine, or a virtual one
        with contextlib.suppress(OSError):
            if str(Path("/proc/self/ns/pid").readlink()) == _HOST_PID_NAMESPACE:
                return trace.booted_at is not None or installed_here
        # We are in a container: the process counts as ours only if nothing says that it ran in another.
        return (
            installed_here
            and first.start_ticks <= (trace.start_ticks or 0)
            and trace.pid <= int(_proc("sys/kernel/ns_last_pid") or _LARGEST_PID)
            and os.access(trace.home, os.W_OK)
        )

    def usage(self, pid: int) -> Usage:
        if (process := _ask(pid, lambda p: p)) is None:
            return Usage()
        limit = _ask(process, lambda p: p.rlimit(psutil.RLIMIT_NOFILE)[0]) if _LINUX else None
        return Usage(
            _ask(process, lambda p: p.memory_info().rss),
            _ask(process, lambda p: sum(p.cpu_times()[:2])),
            _ask(process, lambda p: p.num_fds()) if psutil.POSIX else None,
            limit if limit and limit > 0 else None,
        )

    def arguments(self, pid: int) -> list[str] | None:
        return _ask(pid, lambda p: p.cmdline())

    def environment(self, pid: int) -> Mapping[str, str] | None:
        return _ask(pid, lambda p: p.environ())

    def directory(self, pid: int) -> Path | None:
        return _ask(pid, lambda p: Path(p.cwd()))

    def open_files(self, pid: int) -> list[str] | None:
        targets = []
        try:
            with os.scandir(f"/proc/{pid}/fd") as links:
                for link in links:
                    with contextlib.suppress(FileNotFoundError):  # closed meanwhile
                        targets.append(os.readlink(link))  # noqa: PTH115 - see `write_atomically`
        except PermissionError as error:  # AppArmor lets the list through, and refuses each link
            raise unreadable("the gateway's descriptors", error) from None
        except OSError:
            return None
        return targets

    def descendants(self, pid: int) -> list[Descendant] | None:
        children = _ask(pid, lambda p: p.children(recursive=True))
        if children is None:
            return None
        living = filter(None, (self.find(child.pid) for child in children))
        return [Descendant(each.started_at, _ask(each.pid, lambda p: p.memory_info().rss) or 0) for each in living]

    def machine_memory(self) -> Room | None:
        with contextlib.suppress(OSError):  # a sandbox without /proc/meminfo
            memory = psutil.virtual_memory()
            return Room(memory.total, memory.available)
        return None

    def cgroup_memory(self, pid: int) -> Room | None:
        return cgroup_room(_proc(f"{pid}/cgroup") or "", Path("/sys/fs/cgroup"))

    def hostname(self) -> str | None:
        import socket

        return socket.gethostname()


def _start_ticks(pid: int) -> int | None:
    # The name, in brackets, may itself hold spaces and brackets.
    fields = (_proc(f"{pid}/stat") or "").rpartition(")")[2].split()
    return None if len(fields) < 20 or fields[0] in "ZX" else int(fields[19])


def _process(pid: int, ticks: int | None) -> Process | None:
    if ticks is None:
        return None
    booted_at = psutil.boot_time()
    early_by = min(max(time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - booted_at, 0), 1)
    return Process(pid, ticks, booted_at + ticks / os.sysconf("SC_CLK_TCK"), early_by)


def _found_by_psutil(pid: int) -> Process | None:
    if not 0 < pid <= _LARGEST_PID:
        return None
    created = _ask(pid, lambda p: None if p.status() == psutil.STATUS_ZOMBIE else p.create_time())
    if created is None:
        return None
    created -= psutil.Process().create_time() - _OWN_START  # psutil's shift, as it shows in our own start
    return Process(pid, round(created * 100), created)


def _proc(name: str) -> str | None:
    try:
        with open(f"/proc/{name}", "rb", buffering=0) as file:  # noqa: PTH123 - a Path costs more than the read
            return file.readall().decode(errors="replace")
    except OSError:
        return None


def _ask(process: int | psutil.Process, question: Callable[[psutil.Process], T]) -> T | None:
    try:
        return question(psutil.Process(process) if isinstance(process, int) else process)
    except (psutil.Error, OSError, ValueError, OverflowError):
        return None
