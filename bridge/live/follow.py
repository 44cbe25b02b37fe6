"""Following the live status, for notifications and turn cards."""

import asyncio
from contextlib import closing
from functools import partial

from bridge.channels.discord.cards import Cards, open_cards
from bridge.channels.discord.settings import DiscordSettings
from bridge.feeds.feed import Feed
from bridge.live.notify import Notifier, is_wanted
from bridge.live.sources import follow, open_source
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import StateFolder
from exporter.collect.runner import Runner
from exporter.hermes.home import NoHome
from exporter.model.status import AgentState, Status


async def follow_agent(settings: Settings, feed: Feed, state: StateFolder, clock: Clock, runner: Runner | None) -> None:
    """Runs until cancelled; returns at once when neither notifications nor turn cards are set."""
    if not is_wanted(settings.bridge.notify) and not settings.bridge.of(DiscordSettings).turn_cards:
        return
    try:
        source = open_source(settings, clock, lambda: feed, runner)
    except NoHome:
        return  # a demo tells nobody
    with closing(source):
        notifier, cards = Notifier(settings.bridge.notify, clock), open_cards(settings, state, clock)
        if cards and settings.bridge.prometheus.url:
            raise SetupError("turn cards need `/status`, which Prometheus lacks; use --exporter, or turn them off")
        latest: asyncio.Queue[Status] = asyncio.Queue()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(notifier.run())
            if cards:
                tasks.create_task(_keep_cards(cards, latest))
            await follow(source, [notifier.see, partial(_offer, latest)], rests=True)


def _offer(latest: asyncio.Queue[Status], status: Status) -> None:
    """A slow Discord skips statuses; an ended turn stays listed long enough."""
    if not latest.empty():
        latest.get_nowait()
    latest.put_nowait(status)


async def _keep_cards(cards: Cards, latest: asyncio.Queue[Status]) -> None:
    try:
        while True:
            status = await latest.get()
            is_blank = status.state is AgentState.UNKNOWN and not status.ended
            await cards.update(None if is_blank else status)
    finally:
        await cards.close()
