"""The services that the bridge can send to. Each module or package here that defines `SERVICE` is one."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import click

from bridge.channels.channel import CHANNELS_FORMAT, Channel, recognise
from bridge.channels.interface import Confirmed, Delivery, Display, Failed, Receiver
from bridge.host.state import open_state
from bridge.settings import Settings, channel_modules
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Format
from exporter.screen.document import Document
from exporter.sdk.checkup import Checkup

HOW_TO_ADD_ONE = (
    "run `hermes-bridge setup`, add --use-hermes-bot to use the agent's own bot, or set HERMES_BRIDGE_TELEGRAM_TOKEN"
)


class Endpoint(NamedTuple):
    name: str
    receiver: Receiver
    display: Display | None = None
    when: str = "always"
    address: str = ""
    """Where it sends to. It may be a secret, since only its fingerprint is kept."""


@dataclass(frozen=True)
class Service:
    name: str
    open: Callable[[Settings, StateFolder, Clock], Iterable[Endpoint]]
    """What the settings name. It makes no call, and raises `SetupError` for what is set up badly."""
    check: Callable[[Settings], Iterable[Checkup]]
    """For `doctor`: nothing if it is not set up. It sends no message."""
    secret_variables: Callable[[Settings], Iterable[str]] = lambda _: ()
    """The variables that it takes secrets from, which a service file must pass on and may not hold."""
    is_set_up: Callable[[Settings], object] = lambda _: False
    """Whether the settings ask it to keep the screen. No secret is read."""
    record: Format[Any] | None = None
    """Of its status message, for `check`: a `freshness.ScreenRecord`."""
    advice: Mapping[Any, str] = field(default_factory=dict)
    """By the record's `failure`."""
    rank: int = 9
    """The first channel is the one that the heartbeat and the last confirmation speak for."""


@cache
def all_services() -> list[Service]:
    services = (module.SERVICE for module in channel_modules() if hasattr(module, "SERVICE"))
    return sorted(services, key=lambda each: each.rank)


def secret_variables(settings: Settings) -> list[str]:
    return [name for service in all_services() for name in service.secret_variables(settings)]


def open_channels(settings: Settings, state: StateFolder, clock: Clock) -> list[Channel]:
    period, logs = settings.bridge.period, state.role is Role.DAEMON
    opened = [
        Channel(name, receiver, display, clock, period, when=when, address=address, logs=logs)
        for service in all_services()
        for name, receiver, display, when, address in service.open(settings, state, clock)
    ]
    recognise(opened, state.stored(CHANNELS_FORMAT))
    return opened


def borrow_channels(settings: Settings, clock: Clock) -> list[Channel]:
    """For a command that may run beside the bridge. They know its record, such as a flood limit, and leave it alone."""
    with open_state(settings, Role.DRY_RUN) as state:
        channels = open_channels(settings, state, clock)
    if not channels:
        raise SetupError(f"there is nowhere to send to; {HOW_TO_ADD_ONE}")
    return channels


def send_to_each(
    channels: Sequence[Channel],
    message_for: Callable[[Channel], tuple[Document, bool] | None],
    on_confirmed: Callable[[Channel], None],
) -> bool:
    """A message comes with whether it rings. True if none failed."""

    async def send(channel: Channel) -> Delivery:
        try:
            if (message := message_for(channel)) is None:
                return Confirmed()
            outcome = await channel.alert(message[0], ring=message[1])
            if isinstance(outcome, Failed):
                click.echo(f"{channel.name} did not confirm: {outcome.advice or outcome.cause}", err=True)
            else:
                on_confirmed(channel)
            return outcome
        finally:
            await channel.close()

    async def send_all() -> list[Delivery]:
        return await asyncio.gather(*map(send, channels))

    return all(isinstance(outcome, Confirmed) for outcome in asyncio.run(send_all()))
