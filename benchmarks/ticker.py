"""The bridge, ticking as fast as it can: each line on standard input is a number of ticks to run."""

import asyncio
import sys
from contextlib import closing

import click

from bridge.channels.interface import Confirmed
from bridge.channels.registry import open_channels
from bridge.cli.flags import bridge_flags
from bridge.daemon.monitor import Monitor
from bridge.daemon.routes import serve
from bridge.feeds.feed import open_feed
from bridge.host.state import open_state
from exporter.base.clock import Clock
from exporter.base.state_folder import Role
from exporter.console.commandline import current_settings


async def _tick_on_request(monitor: Monitor) -> None:
    with serve(monitor, lambda: None):
        for request in sys.stdin:
            confirmed = 0
            for _ in range(int(request)):
                confirmed += isinstance((await monitor.tick())[0], Confirmed)
            print(confirmed, flush=True)


@click.command()
@bridge_flags
def main() -> None:
    settings, clock = current_settings(), Clock()
    with open_state(settings, Role.DAEMON) as state, closing(open_feed(settings, Role.DAEMON, clock)) as feed:
        asyncio.run(_tick_on_request(Monitor(settings, feed, state, open_channels(settings, state, clock), clock)))


if __name__ == "__main__":
    main()
