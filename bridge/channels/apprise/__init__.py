"""Alerts to any service that Apprise knows. Importing this package does not load Apprise; opening a channel does."""

from collections.abc import Iterator
from pathlib import Path

from bridge.channels.registry import Endpoint, Service
from bridge.settings import Settings, file_of_url
from exporter.base.errors import SetupError
from exporter.sdk.checkup import Checkup
from exporter.settings import values as v
from exporter.settings.fields import channel_list, required, setting

RESERVED_NAMES = ("telegram", "discord", "terminal", "heartbeat", "dead_man")


def _name(value: object) -> str:
    if (name := v.word(value)) in RESERVED_NAMES:
        raise ValueError(f"a name other than the bridge's own ({', '.join(RESERVED_NAMES)})")
    return name


@channel_list("channels", "Other services that get alerts, through Apprise.", most=10)
class ChannelSettings:
    url_file: Path = required(file_of_url, "File with one Apprise URL.")
    name: str = required(_name, "Its name in the message, in the log and in metrics.")
    when: str = setting(
        "always",
        v.choice("always", "critical", "fallback"),
        "Which alerts it gets: `always`, `critical`, or `fallback` for those that Telegram does not take.",
    )


def _listed(settings: Settings) -> tuple[ChannelSettings, ...]:
    names = [channel.name for channel in settings.bridge.listed(ChannelSettings)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SetupError(f"`bridge.channels` has two channels named `{twice}`; give each a name of its own")
    return settings.bridge.listed(ChannelSettings)


def _open(settings: Settings, *_: object) -> Iterator[Endpoint]:
    for channel in _listed(settings):
        from bridge.channels.apprise.receiver import AppriseReceiver

        receiver = AppriseReceiver(channel)
        yield Endpoint(channel.name, receiver, when=channel.when, address=receiver.url)


def _check(settings: Settings) -> Iterator[Checkup]:
    for channel in _listed(settings):
        from bridge.channels.apprise.receiver import check_channel

        yield check_channel(channel)


SERVICE = Service("Channels", _open, _check, rank=2)
