"""Running with one set of settings after another: a change closes every part, and opens it anew."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, closing, suppress
from dataclasses import replace

from bridge.channels.channel import Channel
from bridge.channels.registry import open_channels
from bridge.daemon.loop import Daemon
from bridge.daemon.monitor import Monitor
from bridge.daemon.routes import bridge_routes
from bridge.daemon.terminal import Terminal
from bridge.feeds.feed import open_feed
from bridge.host.signals import stop_on_signal
from bridge.host.state import bridge_folder, is_embedded
from bridge.settings import Settings
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.console.settings_watch import SettingsWatch
from exporter.screen.document import Line, bracketed, joined, line, name
from exporter.settings.secrets import read_secret

log = logging.getLogger(__name__)

Opener = Callable[[Settings], AbstractAsyncContextManager[Daemon]]
_POLLS_BETWEEN_TRIES = 30


class Reloader:
    def __init__(self, watch: SettingsWatch[Settings], open_daemon: Opener) -> None:
        self._watch = watch
        self._open = open_daemon
        self._stop = asyncio.Event()
        self._need_a_restart: list[str] = []

    async def run(self, settings: Settings) -> None:
        """Until a signal stops it. Only the first settings can end it by being bad."""
        last: Monitor | None = None
        while not self._stop.is_set():
            try:
                async with self._open(settings) as daemon:
                    stop_on_signal(self._stop, self._watch.hang_up)
                    last = daemon.monitor
                    settings = await self._run_until_changed(daemon)
            except Exception as error:
                if last is None:
                    raise
                if settings is not last.settings:
                    self._watch.refuse(error)
                    settings = last.settings
                else:
                    log.error("nothing is watched: %s", error, exc_info=not isinstance(error, SetupError))
                    settings = await self._pause(last)

    async def _pause(self, last: Monitor) -> Settings:
        """Between two tries at opening what once ran. The settings to try next."""
        await asyncio.gather(*map(last.show_stopped, last.channels), return_exceptions=True)
        for _ in range(_POLLS_BETWEEN_TRIES):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), 1)
            if loaded := self._watch.poll():
                settings, self._need_a_restart = _as_far_as_possible(last.settings, loaded)
                return settings
        return last.settings

    async def _run_until_changed(self, daemon: Daemon) -> Settings:
        monitor, new, is_final = daemon.monitor, None, True
        running, stopping = asyncio.create_task(daemon.run()), asyncio.create_task(self._stop.wait())
        while new is None and not (running.done() or stopping.done()):
            monitor.notices = self._notices()
            await asyncio.wait([running, stopping], timeout=self._watch.pause, return_when=asyncio.FIRST_COMPLETED)
            if self._watch.is_terminal_closed:
                self._stop.set()
            elif not monitor.is_busy and (loaded := self._watch.poll()):
                try:
                    wanted, kept = _as_far_as_possible(monitor.settings, loaded)
                    # A message that the new settings leave behind must not stand there looking calm.
                    is_final = not _displays(monitor.channels) <= _displays(_rehearse(wanted, monitor))
                except SetupError as error:
                    self._watch.refuse(error)
                else:
                    new, self._need_a_restart = wanted, kept
                    log.info("the settings were read again")
        stopping.cancel()
        daemon.stop(is_final=is_final or self._stop.is_set())
        await running
        return new or monitor.settings

    def _notices(self) -> tuple[Line, ...]:
        if problem := self._watch.problem:
            return (line("⚠️ The settings file is wrong", bracketed(name(problem)), "; the old settings still hold"),)
        keys = joined(", ", (f"`{key}`" for key in self._need_a_restart))
        return (line("⚠️ Restart the bridge for the new ", keys),) if keys else ()


def _rehearse(settings: Settings, running: Monitor) -> list[Channel]:
    """Raises `SetupError` while the running monitor is still whole: its secrets may now be in its memory alone."""
    state, clock = StateFolder(None, "bridge", Role.DRY_RUN), running.clock
    if running.is_demo:
        return []
    channels = open_channels(settings, state, clock)
    with closing(open_feed(settings, Role.DRY_RUN, clock)) as feed:
        bridge_routes(Monitor(settings, feed, state, channels, clock), lambda: None)
    if is_embedded(settings) and (file := settings.exporter.token_file):
        read_secret(file, "exporter.token_file")
    return channels


def _displays(channels: Iterable[Channel]) -> set[str]:
    return {each.fingerprint for each in channels if each.keeps_screen and not isinstance(each.receiver, Terminal)}


def _as_far_as_possible(old: Settings, new: Settings) -> tuple[Settings, list[str]]:
    """`new`, but for the keys that would make it another monitor, with another state and message; and those keys."""
    kept: list[str] = []

    def keep(section: str, *keys: str) -> None:
        nonlocal new
        before, after = getattr(old, section), getattr(new, section)
        changed = {key: getattr(before, key) for key in keys if getattr(before, key) != getattr(after, key)}
        new = replace(new, **{section: replace(after, **changed)})
        kept.extend(f"{section}.{key}" for key in changed)

    keep("exporter", "home", "state_dir")
    try:
        moves = new.bridge != old.bridge and bridge_folder(new) != bridge_folder(replace(old, exporter=new.exporter))
    except SetupError:
        moves = True
    if moves:
        keep("bridge", "state_dir", "exporters", "local", "prometheus")
    if kept:
        log.warning("restart the bridge for the new %s", ", ".join(kept))
    return new, kept
