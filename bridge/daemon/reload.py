"""Running with one set of settings after another: a change closes every part, and opens it anew."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from bridge.channels.discord.settings import DiscordSettings
from bridge.channels.telegram.settings import TelegramSettings
from bridge.daemon.loop import Daemon
from bridge.host.signals import stop_on_signal
from bridge.host.state import bridge_folder
from bridge.settings import Settings
from exporter.base.errors import SetupError
from exporter.console.settings_watch import POLL_EVERY, SettingsWatch
from exporter.screen.document import Line, bracketed, joined, line, name

log = logging.getLogger(__name__)

Opener = Callable[[Settings], AbstractAsyncContextManager[Daemon]]


class Reloader:
    def __init__(self, watch: SettingsWatch[Settings], open_daemon: Opener) -> None:
        self._watch = watch
        self._open = open_daemon
        self._stop = asyncio.Event()
        self._need_a_restart: list[str] = []

    async def run(self, settings: Settings) -> None:
        """Until a signal stops it. Only the first settings can end it by being bad."""
        last_good = None
        while not self._stop.is_set():
            try:
                async with self._open(settings) as daemon:
                    stop_on_signal(self._stop, self._watch.hang_up)
                    last_good, settings = settings, await self._run_until_changed(daemon, settings)
            except SetupError as error:
                if last_good is None:
                    raise
                self._watch.refuse(error)
                settings, last_good = last_good, None

    async def _run_until_changed(self, daemon: Daemon, settings: Settings) -> Settings:
        daemon.monitor.notices = self._notices()
        running = asyncio.create_task(daemon.run())
        stopping, new = asyncio.create_task(self._stop.wait()), None
        while new is None and not (running.done() or stopping.done()):
            await asyncio.wait([running, stopping], timeout=POLL_EVERY, return_when=asyncio.FIRST_COMPLETED)
            if self._watch.is_terminal_closed:
                self._stop.set()
            elif not daemon.monitor.is_acting and (loaded := self._watch.poll()):
                new, self._need_a_restart = _as_far_as_possible(settings, loaded)
                log.info("the settings were read again")
            daemon.monitor.notices = self._notices()
        stopping.cancel()
        # A message that the new settings leave behind must not stand there looking calm.
        daemon.stop(is_final=self._stop.is_set() or new is None or _displays(new) != _displays(settings))
        await running
        return new or settings

    def _notices(self) -> tuple[Line, ...]:
        if problem := self._watch.problem:
            return (line("⚠️ The settings file is wrong", bracketed(name(problem)), "; the old settings still hold"),)
        keys = joined(", ", (f"`{key}`" for key in self._need_a_restart))
        return (line("⚠️ Restart the bridge for the new ", keys),) if keys else ()


def _displays(settings: Settings) -> object:
    telegram = replace(settings.bridge.of(TelegramSettings), commands=False, allowed_users=None)
    return telegram, settings.bridge.of(DiscordSettings).webhook_url_file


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
    keep("bridge", "state_dir")
    if (new.bridge.exporters, new.bridge.prometheus) != (old.bridge.exporters, old.bridge.prometheus):
        try:
            moves = bridge_folder(new) != bridge_folder(old)
        except SetupError:
            moves = True
        if moves:
            keep("bridge", "exporters", "prometheus")
    if kept:
        log.warning("restart the bridge for the new %s", ", ".join(kept))
    return new, kept
