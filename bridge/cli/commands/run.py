import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

import click

from bridge.channels.channel import Channel
from bridge.channels.registry import HOW_TO_ADD_ONE, open_channels
from bridge.channels.telegram.settings import TelegramSettings
from bridge.cli.flags import bridge_flags
from bridge.daemon.loop import Daemon
from bridge.daemon.monitor import Monitor
from bridge.daemon.reload import Reloader
from bridge.daemon.routes import serve
from bridge.daemon.terminal import Terminal
from bridge.feeds.embedded import Embedded
from bridge.feeds.feed import AmendedFeed, Feed, Together, open_feed
from bridge.host.carry_over import carry_over, in_effect, zone_file
from bridge.host.port import Port
from bridge.host.state import open_state
from bridge.live.answer import answer_status
from bridge.live.follow import follow_agent
from bridge.screen.topics import all_topics
from bridge.settings import Settings, current_settings, load_settings
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.console.commandline import named_file, overriding_flags, setting_flag
from exporter.console.settings_watch import SettingsWatch
from exporter.hermes.home import NoHome
from exporter.settings.secrets import file_stamp

log = logging.getLogger(__name__)

_SHORTEST_SAFE_PERIOD = 10.0


class _BridgeWatch(SettingsWatch[Settings]):
    """The zone of Hermes is a setting too, which the looks note in a file."""

    def begin(self, settings: Settings) -> None:
        self._zone, self._zone_file = settings.timezone, None
        with suppress(SetupError):
            self._zone_file = zone_file(settings)
        self._noted = self._zone_file and file_stamp(self._zone_file)

    def poll(self) -> Settings | None:
        if self._zone_file and (noted := file_stamp(self._zone_file)) != self._noted:
            self._noted = noted
            with suppress(SetupError):
                if in_effect(load_settings(named_file(), os.environ, overriding_flags())).timezone != self._zone:
                    self.read_again()
        if (loaded := super().poll()) is None:
            return None
        self._zone = (settings := in_effect(loaded)).timezone
        return settings


@click.command("run")
@bridge_flags
@setting_flag(
    "--period", "bridge.period", metavar="TIME", help="Time between edits while nothing changes [default: 60s]."
)
@click.option("--demo-if-no-home", is_flag=True, help="With no Hermes on this machine, watch a demo home.")
def command(demo_if_no_home: bool) -> None:
    """Keep the pinned message up to date, and send alerts."""
    watch = _BridgeWatch(Settings)
    all_topics()  # a broken source ends the start, and not every screen
    opener = partial(open_daemon, file=watch.file, demo_if_no_home=demo_if_no_home, contested_bots=set())
    settings = current_settings("info")
    watch.begin(settings)
    asyncio.run(Reloader(watch, opener).run(settings))


@asynccontextmanager
async def open_daemon(
    settings: Settings, *, file: Path, demo_if_no_home: bool, contested_bots: set[int]
) -> AsyncIterator[Daemon]:
    clock = Clock()
    feed: Feed
    async with AsyncExitStack() as resources:
        try:
            carry_over(settings, file)
            state = resources.enter_context(open_state(settings, Role.DAEMON))
        except NoHome as error:
            if not demo_if_no_home:
                raise
            from bridge.demo.live import open_demo

            advice = f"This is a DEMO, shown only here: {error}."
            state = StateFolder(None, "bridge", Role.DAEMON)
            channels: list[Channel] = []
            feed = resources.enter_context(closing(open_demo(settings, clock)))
        else:
            advice = f"Nothing is sent anywhere: {HOW_TO_ADD_ONE}."
            channels = open_channels(settings, state, clock)
            feed = resources.enter_context(closing(open_feed(settings, Role.DAEMON, clock)))
        if not channels:
            log.warning("%s", advice)
            terminal = Terminal(advice)
            channels = [Channel("terminal", terminal, terminal, clock, settings.bridge.period)]
        if settings.bridge.period < _SHORTEST_SAFE_PERIOD:
            log.warning("a period under 10s can hit Telegram's flood limits, which the agent shares")
        daemon = Daemon(Monitor(settings, feed, state, channels, clock))
        resources.push_async_callback(daemon.close)
        plain = feed.plain if isinstance(feed, AmendedFeed) else feed
        local = plain.local if isinstance(plain, Together) else plain
        runner = local.runner if isinstance(local, Embedded) else None
        following = daemon.start_beside(
            "notifications and turn cards", follow_agent(settings, feed, state, clock, runner)
        )
        await asyncio.sleep(0)
        if following.done():
            following.result()  # bad settings of its own end the command before anything is sent
        port = resources.enter_context(closing(Port("Bridge's port", lambda: serve(daemon.monitor, daemon.relay_soon))))
        daemon.monitor.ports = [local.port, port] if isinstance(local, Embedded) and local.port else [port]
        daemon.start_beside("the answers to `status`", answer_status(settings, feed, clock, runner))
        if settings.bridge.of(TelegramSettings).commands and state.path:  # a demo has no state, and sends nothing
            from bridge.daemon.phone import connect_phone

            connect_phone(daemon, state, contested_bots)
        daemon.start_beside("the scheduled reports", daemon.monitor.reporter.run())
        yield daemon
