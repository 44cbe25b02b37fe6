import asyncio
import logging
from collections.abc import Coroutine
from contextlib import ExitStack, closing

import click

from bridge.channels.channel import Channel
from bridge.channels.registry import HOW_TO_ADD_ONE, open_channels
from bridge.channels.terminal import Terminal
from bridge.cli.flags import bridge_flags
from bridge.daemon.loop import Daemon
from bridge.daemon.monitor import Monitor
from bridge.daemon.routes import serve
from bridge.feeds.feed import Feed, open_feed
from bridge.host.signals import stop_on_signal
from bridge.host.state import open_state
from bridge.live.follow import follow_agent
from bridge.screen.topics import all_topics
from exporter.base.clock import Clock
from exporter.base.state_folder import Role, StateFolder
from exporter.console.commandline import current_settings, setting_flag
from exporter.hermes.home import NoHome

log = logging.getLogger(__name__)

_SHORTEST_SAFE_PERIOD = 10.0


@click.command("run")
@bridge_flags
@setting_flag("--period", "bridge.period", metavar="TIME", help="Time between ticks [default: 60s].")
@click.option("--demo-if-no-home", is_flag=True, help="With no Hermes on this machine, watch a demo home.")
def command(demo_if_no_home: bool) -> None:
    """Keep the pinned message up to date, and send alerts."""
    settings, clock = current_settings("info"), Clock()
    all_topics()  # a stray topic ends the start, and not every screen
    feed: Feed
    with ExitStack() as resources:
        try:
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
        if settings.bridge.period < _SHORTEST_SAFE_PERIOD:
            log.warning("a period under 10s can hit Telegram's flood limits, which the agent shares")
        terminal = Terminal(advice)
        monitor = Monitor(
            settings,
            feed,
            state,
            channels or [Channel("terminal", terminal, terminal, clock, settings.bridge.period)],
            clock,
        )
        asyncio.run(_run(monitor, follow_agent(settings, feed, state, clock)))


async def _run(monitor: Monitor, live_view: Coroutine[None, None, None]) -> None:
    daemon, following = Daemon(monitor, stop_on_signal()), asyncio.create_task(live_view)
    try:
        await asyncio.sleep(0)
        if following.done():
            following.result()  # bad settings of its own end the command before anything is sent
        following.add_done_callback(_report_crash)
        with serve(monitor, daemon.relay_soon):
            await daemon.run(beside=following)
    finally:
        following.cancel()
        await monitor.close()


def _report_crash(following: asyncio.Task[None]) -> None:
    if not following.cancelled() and (error := following.exception()):
        log.error("notifications and turn cards have stopped; the message and alerts go on", exc_info=error)
