"""One Apprise URL as a receiver. None of Apprise's own words go further than this file: they quote the URL."""

import asyncio
import logging
import re
import socket
import threading
import time
from concurrent.futures import Future
from urllib.request import getproxies

from apprise import Apprise, NotifyBase
from apprise.attachment.memory import AttachMemory

from bridge.channels.apprise import ChannelSettings
from bridge.channels.apprise.message import arguments, kind_of, parameters_of, tuned_url
from bridge.channels.credentials import read_url
from bridge.channels.interface import Confirmed, Delivery, Failed
from bridge.channels.ntfy import parse_topic
from exporter.base.addresses import is_loopback
from exporter.base.errors import SetupError
from exporter.screen.document import Document
from exporter.sdk.checkup import Checkup, Level

_PATIENCE = 20.0
"""Apprise waits 4 s for an answer, and a send that we give up on may still arrive."""
_STATUS = re.compile(r"\berror=([45]\d\d)")
_NO_ANSWER = Failed(
    "timed_out", "the service gave no answer in time; check its server and the network", maybe_sent=True
)
_NETWORK = Failed("network", "no connection was made; check the network, and the server and login in the URL")
_DENIED = Failed("denied", "the service denies access; check the token and target in the URL", needs_a_person=True)
_LIMIT = Failed(
    "limit", "the service's limit of messages is used up; alerts wait until it takes them", needs_a_person=True
)
_REFUSED = Failed("refused", "the service refused the message; `apprise -vv -b test URL` shows why")
_BY_STATUS = {"401": _DENIED, "403": _DENIED, "404": _DENIED, "429": _LIMIT}


_complaints = threading.local()


class _AppriseLog(logging.Handler):
    """Apprise answers only yes or no, and tells why in its log. Each thread keeps what its own send was told."""

    def emit(self, record: logging.LogRecord) -> None:
        _complaints.text = getattr(_complaints, "text", "") + record.getMessage()


_library_log = logging.getLogger("apprise")
_library_log.handlers, _library_log.propagate = [_AppriseLog()], False
_library_log.setLevel(logging.WARNING)


class AppriseReceiver:
    def __init__(self, channel: ChannelSettings) -> None:
        key = f"bridge.channels.{channel.name}.url_file"
        try:
            self.url = read_url(channel.url_file, key)
            self.service = _load(self.url, key)
            self._by_ring = {ring: _load(tuned_url(self.url, self.service, ring=ring), key) for ring in (False, True)}
        except SetupError as error:
            raise SetupError(f"the channel `{channel.name}`: {error}") from None
        self._sending: Future[Delivery] | None = None

    async def alert(self, message: Document, *, ring: bool, reply_to: str | None = None) -> Delivery:
        if self._sending and not self._sending.done():
            return _NO_ANSWER
        sending = self._sending = Future()
        sending.set_running_or_notify_cancel()
        service = self._by_ring[ring]
        # Not an executor, whose threads would hold up the exit.
        work = threading.Thread(target=lambda: sending.set_result(_send(service, message, ring)), daemon=True)
        work.start()
        try:
            # The library's timeouts are for each read, which an answer that trickles in never reaches.
            return await asyncio.wait_for(asyncio.wrap_future(sending), 3 * service.socket_read_timeout)
        except TimeoutError:
            return _NO_ANSWER


def _load(url: str, key: str) -> NotifyBase:
    try:
        service = Apprise.instantiate(url)
    except Exception:  # each service parses its URL by itself, and fails in its own way
        service = None
    # It drops an ntfy topic that is badly spelt, and would fail only at the first alert.
    if service is None or (kind_of(service) == "Ntfy" and not getattr(service, "topics", None)):
        raise SetupError(
            f"`{key}` holds no URL that Apprise can use; write one such as ntfys://HOST/TOPIC, "
            "as https://appriseit.com/services/ shows for each service"
        )
    if "rto" not in parameters_of(url):
        service.socket_read_timeout = _PATIENCE
    return service


def _send(service: NotifyBase, message: Document, ring: bool) -> Delivery:
    """A picture that the service refuses costs only the picture."""
    if message.picture and service.attachment_support:
        picture = AttachMemory(message.picture, "chart.png", "image/png")  # type: ignore[no-untyped-call]
        if (outcome := _notify(service, message, ring, picture)) is not _REFUSED:
            return outcome
    return _notify(service, message, ring, None)


def _notify(service: NotifyBase, message: Document, ring: bool, picture: AttachMemory | None) -> Delivery:
    _complaints.text, began_at = "", time.monotonic()
    try:
        if service.notify(**arguments(message, service, ring=ring), attach=picture):
            return Confirmed()
    except Exception:
        return _REFUSED
    if status := _STATUS.search(_complaints.text):
        return _BY_STATUS.get(status[1], _REFUSED)
    if time.monotonic() - began_at >= service.socket_read_timeout:
        return _NO_ANSWER
    return _NETWORK if "connection error" in _complaints.text.lower() else _REFUSED


def check_channel(channel: ChannelSettings) -> Checkup:
    """As much as can be tried without a message."""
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
        socket.create_connection((host, service.port), 5).close()
    except (OSError, UnicodeError):
        return Level.FAILED, "its server takes no connection; check the network, and the host and port in the URL"
    return Level.PASSED, "its server answers"
