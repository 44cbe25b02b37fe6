"""Whether a running card's worker is dead. Where that cannot be proved, its heartbeat and claim must tell."""

import os
import re
from dataclasses import dataclass, field

from exporter.hermes.process_table import Process
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context
from exporter.sources.kanban.board import Card

_MARKER = re.compile(r"\bwork kanban task (\S+)")
_FINGERPRINT = re.compile(r"(?:[^|]*:(?P<first>\d{1,18})\||[^|]*\|)?(?P<ticks>\d{1,18})")
_REMEMBERED = 1000


@dataclass
class _Recognised:
    workers: set[tuple[int, int, str]] = field(default_factory=set)
    """Pid, start and card of each process that showed that card's marker."""
    claims: set[str] = field(default_factory=set)
    """Dispatchers of which we have seen a worker, and so would see the others."""


def why_dead(context: Context, card: Card, grace: float) -> str | None:
    work = card.work
    if not (work and work.pid and work.claim and work.run) or work.run.ended:
        return None
    if work.claim.rpartition(":")[0] != context.processes.hostname():
        return None
    fingerprint = _FINGERPRINT.fullmatch(work.fingerprint or "")
    process = context.processes.find(work.pid)
    reason = "process gone"
    if process:
        same_start = process.is_from(int(fingerprint["ticks"])) if fingerprint else None
        task = _task_of(context, process, card.id, work.claim)
        if task not in (None, card.id):
            return "pid is another card's worker" if context.now - work.run.started_at > grace else None
        if same_start is None:
            same_start = task is not None or not _is_newcomer(context, process, work.run.started_at + grace)
        if same_start:
            return None
        reason = "pid is another process's"
    first_ticks = int(fingerprint["first"]) if fingerprint and fingerprint["first"] else None
    proved = context.now - work.run.started_at > grace and _would_see(context, work.claim, first_ticks)
    return reason if proved else None


def _task_of(context: Context, process: Process, expected: str, claim: str) -> str | None:
    """The card that the process says it works on. `setproctitle` wipes the marker from the arguments."""
    recognised, key = context.memory(_Recognised), (process.pid, process.start_ticks, expected)
    if key in recognised.workers:
        return expected
    marker = _MARKER.search(" ".join(context.processes.arguments(process.pid) or ()))
    task = marker[1] if marker else (context.processes.environment(process.pid) or {}).get("HERMES_KANBAN_TASK")
    if task == expected:
        if len(recognised.workers) >= _REMEMBERED:
            recognised.workers.clear()
            recognised.claims.clear()
        recognised.workers.add(key)
        recognised.claims.add(claim)
    return task or None


def _is_newcomer(context: Context, process: Process, spawned_by: float) -> bool:
    """Hermes 0.19 records no start time, but a stranger that is younger than the run cannot be its worker."""
    arguments = context.processes.arguments(process.pid)
    return bool(arguments) and "hermes" not in " ".join(arguments or ()) and process.started_at > spawned_by


def _would_see(context: Context, claim: str, first_ticks: int | None) -> bool:
    """A container can have its host's name and pids of its own, so the name alone proves nothing."""
    if claim in context.memory(_Recognised).claims or context.shared(_shares_pids):
        return True
    first = context.processes.find(1)
    return first is not None and first.start_ticks == first_ticks


def _shares_pids(context: Context) -> bool:
    gateways = list(filter(None, (known_gateway(context.of(profile)) for profile in context.home.profiles())))
    if gateways:
        return any(gateway.shares_pids for gateway in gateways)
    # Cards were dispatched from a command line. Others' processes must be visible, and the home no read-only mount.
    return context.processes.find(1) is not None and os.access(context.path, os.W_OK)
