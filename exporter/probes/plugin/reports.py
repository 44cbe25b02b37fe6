"""What the plugin's files report, and whether the processes that wrote them still live."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from exporter.base.errors import Unknown
from exporter.base.files import stat_file
from exporter.base.inputs import ask, depend_on_file
from exporter.hermes.process_table import Trace
from exporter.plugin.record import BEAT, ProcessFile, Writer
from exporter.probes.gateway.files import Identity
from exporter.probes.gateway.liveness import Gateway, known_gateway
from exporter.probes.gateway.process import find_process
from exporter.probes.plugin.files import read_process, read_processes, status_folder
from exporter.sdk.source import Context

_SILENT_AFTER = 4.5 * BEAT
SILENT = "the plugin stopped writing"


class Life(Enum):
    ALIVE = auto()
    SILENT = auto()
    """It lives, but its file has stopped: a full disk, or a stopped process."""
    DEAD = auto()


@dataclass(frozen=True)
class Report:
    file: ProcessFile
    life: Life
    from_gateway: bool


@dataclass(frozen=True)
class Reports:
    files: dict[str, ProcessFile]
    """By name. A process that was quiet for long has several."""
    latest: tuple[Report, ...]
    """One for each process."""
    problem: str | None
    whole: bool
    """Every file was read."""

    @property
    def gateway(self) -> Report | None:
        return next((each for each in self.latest if each.from_gateway and each.life is not Life.DEAD), None)


@dataclass
class _Misses:
    """When each process was first not found, and whether that proved its death."""

    by_identity: dict[Identity, tuple[float, bool]] = field(default_factory=dict)


def plugin_reports(context: Context) -> Reports:
    return context.shared(_read)


def _read(context: Context) -> Reports:
    files: dict[str, ProcessFile] = {}
    paths: dict[Identity, Path] = {}
    problem, whole = None, True
    for path, written in ask(read_processes, context.files, status_folder(context.path)).items():
        if isinstance(written, str):
            whole = False
            problem = problem if _is_abandoned(context, path) else written
            continue
        file = files[path.name] = written.file
        earlier = paths.get(_identity(file.writer))
        if earlier is None or files[earlier.name].written_at < file.written_at:
            paths[_identity(file.writer)] = path
    misses = context.memory(_Misses)
    misses.by_identity = {key: miss for key, miss in list(misses.by_identity.items()) if key in paths}
    gateway = known_gateway(context) if paths else None
    latest = tuple(_report(context, gateway, path, files[path.name]) for path in paths.values())
    for path, report in zip(paths.values(), latest, strict=True):
        if report.life is not Life.ALIVE:
            depend_on_file(path)  # then a mere sign of life is news
    if any(report.life is Life.SILENT for report in latest):
        problem = problem or SILENT
    return Reports(files, latest, problem, whole)


def _is_abandoned(context: Context, path: Path) -> bool:
    """A power cut can leave an empty file, which says nothing about any process that runs now."""
    status = stat_file(path)
    return status is None or (status.st_size == 0 and context.now - status.st_mtime > _SILENT_AFTER)


def _report(context: Context, gateway: Gateway | None, path: Path, file: ProcessFile) -> Report:
    if gateway and file.writer.is_gateway and gateway.identity.matches(file.writer.pid, file.writer.start_ticks):
        return Report(file, _gateway_life(context, gateway, file), from_gateway=True)
    is_replaced = file.writer.is_gateway and gateway and (gateway.started_at or 0) > file.written_at
    life = Life.DEAD if is_replaced else _life(context, file)
    if life is Life.DEAD and (last := read_process(context.files, path)):
        file = last.file  # it may have finished its turn between our read and its exit
    return Report(file, life, from_gateway=False)


def _gateway_life(context: Context, gateway: Gateway, file: ProcessFile) -> Life:
    if not gateway.up:
        return Life.DEAD
    lags_heartbeat = (gateway.beat_at or context.now) - file.written_at > _SILENT_AFTER
    return Life.SILENT if lags_heartbeat and not context.settling else Life.ALIVE


def _life(context: Context, file: ProcessFile) -> Life:
    identity, misses = _identity(file.writer), context.memory(_Misses).by_identity
    is_fresh = abs(context.now - file.written_at) <= _SILENT_AFTER or context.settling
    if identity not in misses and find_process(context, identity):
        has_turn = any(turn.outcome is None for turn in file.turns)
        return Life.SILENT if has_turn and not is_fresh else Life.ALIVE
    if (miss := misses.get(identity)) is None:
        trace = Trace(identity.pid, identity.start_ticks, identity.program, file.writer.booted_at, context.path)
        miss = misses[identity] = max(context.now, file.written_at), context.processes.would_show(trace)
    missed_at, proves_death = miss
    # One that writes on after we missed it runs where we cannot see it; then only its silence tells.
    is_hidden = not proves_death or file.written_at > missed_at + 1
    return Life.ALIVE if is_hidden and is_fresh else Life.DEAD


def _identity(writer: Writer) -> Identity:
    return Identity(writer.pid, writer.start_ticks, writer.program)


def running_version(context: Context) -> str | None:
    """The Hermes version that the live gateway loaded, if the plugin runs in it."""
    try:
        report = plugin_reports(context).gateway
    except Unknown:
        return None
    return report.file.writer.hermes_version if report else None
