import asyncio
from contextlib import closing

import click

from bridge.alerts.chat_test import choose_test, instructions, run_test
from bridge.cli.flags import bridge_flags
from bridge.feeds.feed import Feed, open_feed
from bridge.host.state import bridge_folder
from bridge.settings import Settings, current_settings
from exporter.base.clock import Clock
from exporter.base.state_folder import Role
from exporter.screen.document import text_of


@click.command("test-chat")
@bridge_flags
@click.argument("names", metavar="[PLATFORM] [PROFILE]", nargs=-1)
def command(names: tuple[str, ...]) -> int:
    """Watch a message of yours reach the agent. Exit 0 if it is heard and answered within 2 minutes, else 1."""
    settings, clock = current_settings(), Clock()
    with closing(open_feed(settings, Role.DRY_RUN, clock)) as feed:
        return int(not asyncio.run(_test(" ".join(names), feed, settings, clock)))


async def _test(words: str, feed: Feed, settings: Settings, clock: Clock) -> bool:
    test = choose_test(await feed.snapshot(), words)
    click.echo(text_of(instructions(test)))
    result = await run_test(test, feed.snapshot, bridge_folder(settings), clock)
    click.echo(text_of(result.text))
    return result.passed
