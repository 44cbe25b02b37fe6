"""Alerts from a command that may run beside the bridge, and so leaves its files alone."""

import asyncio
from collections.abc import Callable, Sequence

import click

from bridge.channels.channel import Channel
from bridge.channels.interface import Confirmed, Delivery, Failed
from bridge.channels.registry import HOW_TO_ADD_ONE, open_channels
from bridge.host.state import open_state
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role
from exporter.screen.document import Document
from exporter.settings.schema import Settings


def borrow_channels(settings: Settings, clock: Clock) -> list[Channel]:
    """They know what the bridge's record knows, such as a flood limit or a chat's new id."""
    with open_state(settings, Role.DRY_RUN) as state:
        channels = open_channels(settings, state, clock)
    if not channels:
        raise SetupError(f"there is nowhere to send to; {HOW_TO_ADD_ONE}")
    return channels


def send_to_each(
    channels: Sequence[Channel],
    message_for: Callable[[str], tuple[Document, bool] | None],
    on_confirmed: Callable[[str], None],
) -> bool:
    """Both callbacks take a channel's name; a message comes with whether it rings. True if none failed."""

    async def send(channel: Channel) -> Delivery:
        try:
            if (message := message_for(channel.name)) is None:
                return Confirmed()
            outcome = await channel.alert(message[0], ring=message[1])
            if isinstance(outcome, Failed):
                click.echo(f"{channel.name} did not confirm: {outcome.advice or outcome.cause}", err=True)
            else:
                on_confirmed(channel.name)
            return outcome
        finally:
            await channel.close()

    async def send_all() -> list[Delivery]:
        return await asyncio.gather(*map(send, channels))

    return all(isinstance(outcome, Confirmed) for outcome in asyncio.run(send_all()))
