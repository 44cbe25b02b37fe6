"""As much of a channel as can be tried without a message."""

import asyncio
import socket
from urllib.request import getproxies

from bridge.channels.apprise import ChannelSettings
from bridge.channels.apprise.message import kind_of
from bridge.channels.apprise.receiver import AppriseReceiver
from bridge.channels.interface import Failed
from bridge.channels.ntfy import parse_topic
from exporter.base.addresses import is_loopback
from exporter.base.errors import SetupError
from exporter.sdk.checkup import Checkup, Level

_TIMEOUT = 5.0


def check_channel(channel: ChannelSettings) -> Checkup:
    try:
        level, text = _try(AppriseReceiver(channel))
    except SetupError as error:
        level, text = Level.FAILED, str(error)
    proof = "" if level is Level.FAILED else "; `hermes-bridge test-alert` proves delivery"
    return Checkup(level, f"Channel {channel.name}", text + proof)


def _try(receiver: AppriseReceiver) -> tuple[Level, str]:
    service = receiver.service
    if kind_of(service) == "Ntfy" and (topic := parse_topic(receiver.url)):
        outcome = asyncio.run(topic.rehearse())
        return (Level.FAILED, outcome.advice) if isinstance(outcome, Failed) else (Level.PASSED, "ntfy lets it publish")
    # With no port, what stands in the host's place may be a token, which must not go to a name server.
    mail_host = getattr(service, "smtp_host", None)
    host = mail_host or service.host
    is_direct = mail_host or not getproxies() or is_loopback(host or "")
    if not (host and service.port and is_direct):
        return Level.UNCHECKED, f"Apprise takes its URL, for {service.service_name}"
    try:
        socket.create_connection((host, service.port), _TIMEOUT).close()
    except (OSError, UnicodeError):
        return Level.FAILED, "its server takes no connection; check the network, and the host and port in the URL"
    return Level.PASSED, "its server answers"
