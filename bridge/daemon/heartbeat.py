"""The GET that tells an outside service that the monitor lives. Its absence is the alarm."""

import logging
from abc import ABC, abstractmethod
from collections import Counter

from bridge.channels.interface import Confirmed, Delivery, Failed
from exporter.base.files import MB
from exporter.base.http_client import FetchFailed, fetch
from exporter.base.logs import keep_secret

log = logging.getLogger(__name__)

_DEADLINE = 10.0
_CHECK_THE_URL = "check `bridge.heartbeat_url`"


class SignOfLife(ABC):
    title: str

    def __init__(self) -> None:
        self.failure: Failed | None = None
        self.failures: Counter[str] = Counter()

    @abstractmethod
    async def send(self) -> None: ...

    @property
    def trouble(self) -> str | None:
        """A failure that will not pass by itself."""
        return self.failure.advice if self.failure and self.failure.needs_a_person else None

    def note(self, outcome: Delivery) -> None:
        if isinstance(outcome, Failed):
            self.failures[outcome.cause] += 1
            if outcome != self.failure:
                log.warning("the %s was not taken: %s", self.title.lower(), outcome.advice)
        self.failure = outcome if isinstance(outcome, Failed) else None


class HeartbeatUrl(SignOfLife):
    title = "Heartbeat"

    def __init__(self, url: str) -> None:
        super().__init__()
        keep_secret(url)  # whoever has it can make a dead monitor look alive
        self._url = url

    async def send(self) -> None:
        try:
            reply = await fetch(self._url, deadline=_DEADLINE, limit=1 * MB)
        except FetchFailed as error:
            self.note(Failed(error.cause, f"it got no answer ({error.cause}); {_CHECK_THE_URL}"))
            return
        # Healthchecks.io answers 200 to a ping that it drops. It does so for too many only after it took some.
        words = reply.body.strip()
        if words == b"OK (not found)":
            self.note(Failed("not found", f"its service knows no such check; {_CHECK_THE_URL}", needs_a_person=True))
        elif not 200 <= reply.status < 300:
            cause, lasts = f"HTTP {reply.status}", reply.status < 500 and reply.status != 429
            self.note(Failed(cause, f"its service answers {cause}; {_CHECK_THE_URL}", needs_a_person=lasts))
        elif words != b"OK (rate limited)":
            self.note(Confirmed())
