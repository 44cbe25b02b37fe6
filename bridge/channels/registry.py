"""The services that the bridge can send to. Each module or package here that defines `SERVICE` is one."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from bridge import channels
from bridge.channels.channel import Channel
from bridge.channels.interface import Display, Receiver
from bridge.model.finding import Finding
from exporter.base.clock import Clock
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Format
from exporter.settings.schema import Settings

HOW_TO_ADD_ONE = (
    "run `hermes-bridge setup`, add --use-hermes-bot to use the agent's own bot, or set HERMES_BRIDGE_TELEGRAM_TOKEN"
)


class Endpoint(NamedTuple):
    name: str
    receiver: Receiver
    display: Display | None = None
    when: str = "always"


@dataclass(frozen=True)
class Service:
    name: str
    open: Callable[[Settings, StateFolder, Clock], Iterable[Endpoint]]
    """What the settings name. It makes no call, and raises `SetupError` for what is set up badly."""
    check: Callable[[Settings], Iterable[Finding]]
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
    found = pkgutil.iter_modules(channels.__path__, f"{channels.__name__}.")
    modules = (importlib.import_module(each.name) for each in found)
    return sorted((module.SERVICE for module in modules if hasattr(module, "SERVICE")), key=lambda each: each.rank)


def open_channels(settings: Settings, state: StateFolder, clock: Clock) -> list[Channel]:
    return [
        Channel(name, receiver, display, clock, settings.bridge.period, when=when, logs=state.role is Role.DAEMON)
        for service in all_services()
        for name, receiver, display, when in service.open(settings, state, clock)
    ]
