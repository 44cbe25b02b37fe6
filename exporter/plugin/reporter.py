"""The one thread that does the plugin's work, so that a hook only queues an event."""

import contextlib
import os
import queue
import sys
import threading
import time
from pathlib import Path

from . import engine, record
from .events import Event, as_name
from .folder import StatusFolder
from .record import BEAT, Adapter, Options, ProcessFile, Totals, Writer
from .telegram import AdapterWatch
from .tracker import Tracker

_WRITE_EVERY = 0.5
_LOOK_EVERY_BUSY, _LOOK_EVERY_IDLE = 0.1, 1.0
_LONGEST_FLUSH = 0.3
_MOST_QUEUED = 10_000


class Reporter(threading.Thread):
    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name=name, daemon=True)
        self.options = Options()
        self.is_gateway = False
        self._inbox: queue.SimpleQueue[Event | threading.Event] = queue.SimpleQueue()
        self._path = folder / record.STATUS_FOLDER
        self._home = folder.parent.parent
        self._guest = engine.guest_profile(self._home)
        self._identity = os.getpid(), engine.start_ticks()
        self._tracker = Tracker()
        self._adapter_watch = AdapterWatch()
        self._adapter: Adapter | None = None
        self._hermes_version: str | None = None
        self._changed = self._has_ended_a_turn = False
        self._tried_at = self._looked_at = -BEAT
        self._beat_at = 0.0

    def tell(self, event: Event) -> None:
        if self._inbox.qsize() < _MOST_QUEUED:  # a disk that hangs must not fill the memory
            self._inbox.put(event)

    def flush(self) -> None:
        """For a process that is about to exit."""
        if self.is_alive():
            done = threading.Event()
            self._inbox.put(done)
            done.wait(_LONGEST_FLUSH)

    def run(self) -> None:
        folder = StatusFolder(self._path)
        while True:
            flush = None
            with contextlib.suppress(Exception):
                flush = self._receive()
            with contextlib.suppress(Exception):
                self._look()
                if flush and self._tracker.running:
                    self._tracker.end_failed_turns()
                    self._changed = True
            with contextlib.suppress(Exception):
                if self._is_due(at_once=flush is not None):
                    self._write(folder)
            if flush:
                flush.set()

    def _receive(self) -> threading.Event | None:
        is_busy = self._changed or self._tracker.running
        item = self._inbox.get(timeout=_LOOK_EVERY_BUSY if is_busy else _LOOK_EVERY_IDLE)
        waiting = self._inbox.qsize()
        while not isinstance(item, threading.Event):
            self._changed = True
            with contextlib.suppress(Exception):
                self._tracker.apply(item)
            if not waiting:
                return None
            item, waiting = self._inbox.get_nowait(), waiting - 1
        return item

    def _look(self) -> None:
        if time.monotonic() - self._looked_at < _LOOK_EVERY_BUSY:
            return
        self._looked_at = time.monotonic()
        self._changed |= self._inbox.empty() and self._tracker.end_silent_turns(time.time())
        if not self.is_gateway and engine.is_hosted() and (gateway := engine.hosting_gateway(self._home)):
            self.is_gateway, self._identity = True, gateway  # its turns are what we report, and end with it
        self.is_gateway = self.is_gateway or engine.gateway() is not None
        before, self._adapter = self._adapter, self._adapter_watch.look(engine.telegram_adapter(self._guest))
        self._changed |= _gate(before) != _gate(self._adapter)

    def _is_due(self, *, at_once: bool) -> bool:
        # `hermes -z` leaves by os._exit right after its one turn, so the end of a first turn cannot wait.
        if self._tracker.is_done and not self._has_ended_a_turn:
            self._has_ended_a_turn, at_once = True, at_once or not self.is_gateway
        if at_once and self._changed:
            return True
        must_beat = (self.is_gateway or bool(self._tracker.running)) and abs(time.time() - self._beat_at) >= BEAT
        return (self._changed or must_beat) and time.monotonic() - self._tried_at >= _WRITE_EVERY

    def _write(self, folder: StatusFolder) -> None:
        self._tried_at, now, tracker = time.monotonic(), time.time(), self._tracker
        self._hermes_version = self._hermes_version or as_name(engine.version())
        booted_at = round(now - time.monotonic())
        writer = Writer(*self._identity, booted_at, sys.executable, self.is_gateway, self._hermes_version)
        turns, totals = tracker.turns(now), tracker.totals.series
        folder.write(ProcessFile(record.VERSION, now, writer, turns, tracker.last_error, self._adapter, totals))
        tracker.totals, self._changed, self._beat_at = Totals(), False, now
        folder.sweep_if_due(now)


def _gate(adapter: Adapter | None) -> tuple[bool, int | None] | None:
    """What is worth a write of its own; the times travel with the next beat."""
    return (adapter.shut_since is None, adapter.generation) if adapter else None
