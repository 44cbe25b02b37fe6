"""The bridge, ticking as fast as it can: each line on standard input is a number of ticks to run."""

import asyncio
import sys
from pathlib import Path

import click

from bridge.channels.interface import Confirmed
from bridge.cli.commands.run import open_daemon
from bridge.cli.flags import bridge_flags
from bridge.settings import Settings, current_settings


async def _tick_on_request(settings: Settings) -> None:
    async with open_daemon(settings, file=Path(), demo_if_no_home=False, contested_bots=set()) as daemon:
        for request in sys.stdin:
            confirmed = 0
            for _ in range(int(request)):
                confirmed += isinstance((await daemon.monitor.tick())[0], Confirmed)
            print(confirmed, flush=True)


@click.command()
@bridge_flags
def main() -> None:
    asyncio.run(_tick_on_request(current_settings()))


if __name__ == "__main__":
    main()
