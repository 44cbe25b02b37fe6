"""The GET that tells an outside service that the monitor lives. Its absence is the alarm."""

import logging
from collections import Counter
from typing import Protocol

from exporter.base.files import MB
from exporter.base.http_client import FetchFailed, fetch
from exporter.base.logs import keep_secret

log = logging.getLogger(__name__)

_DEADLINE = 10.0


class SignOfLife(Protocol):
    failure: str | None
    failures: Counter[str]

    async def send(self) -> None: ...


class Heartbeat:
    def __init__(self, url: str) -> None:
        keep_secret(url)  # whoever has it can make a dead monitor look alive
        self._url = url
        self.failure: str | None = None
        self.failures: Counter[str] = Counter()

    async def send(self) -> None:
        try:
            status = (await fetch(self._url, deadline=_DEADLINE, limit=1 * MB)).status
            failure = None if 200 <= status < 300 else f"HTTP {status}"
        except FetchFailed as error:
            failure = error.cause
        if failure:
            self.failures[failure] += 1
            if failure != self.failure:
                log.warning("the heartbeat was not taken (%s); check bridge.heartbeat_url", failure)
        self.failure = failure
