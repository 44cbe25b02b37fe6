"""The bridge, ticking as fast as it can: each line on standard input is a number of ticks to run."""

import asyncio
import sys
from contextlib import closing

import click

from bridge.destination import Confirmed
from bridge.destinations import open_destinations
from bridge.flags import bridge_flags
from bridge.monitor import Monitor
from bridge.scrape.feed import open_feed
from bridge.server import serve
from bridge.state import open_state
from exporter.clock import Clock
from exporter.commandline import current_settings
from exporter.state import Role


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
        asyncio.run(_tick_on_request(Monitor(settings, feed, state, open_destinations(settings, state, clock), clock)))


if __name__ == "__main__":
    main()
