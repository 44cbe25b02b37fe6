"""Alerts to any service that Apprise knows. Importing this package does not load Apprise; opening a channel does."""

from collections.abc import Iterator

from bridge.channels.registry import Endpoint, Service
from bridge.model.finding import Finding
from exporter.base.errors import SetupError
from exporter.settings.bridge.channels import ChannelSettings
from exporter.settings.schema import Settings


def _listed(settings: Settings) -> tuple[ChannelSettings, ...]:
    names = [channel.name for channel in settings.bridge.channels]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SetupError(f"`bridge.channels` has two channels named `{twice}`; give each a name of its own")
    return settings.bridge.channels


def _open(settings: Settings, *_: object) -> Iterator[Endpoint]:
    for channel in _listed(settings):
        from bridge.channels.others.receiver import AppriseReceiver

        yield Endpoint(channel.name, AppriseReceiver(channel), when=channel.when)


def _check(settings: Settings) -> Iterator[Finding]:
    for channel in _listed(settings):
        from bridge.channels.others.checks import check_channel

        yield check_channel(channel)


SERVICE = Service("Channels", _open, _check, rank=2)
