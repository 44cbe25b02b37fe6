"""A port that the bridge serves on. The watch matters more, so it goes on while the port cannot be had."""

import logging
from collections.abc import Callable

from exporter.base.errors import NotReady, SetupError
from exporter.base.http_server import Server

log = logging.getLogger(__name__)


class Port:
    def __init__(self, title: str, serve: Callable[[], Server]) -> None:
        """Raises `SetupError` for what trying again cannot mend."""
        self.title, self._serve = title, serve
        self.trouble: str | None = None
        self._server: Server | None = None
        self.take(NotReady)

    def take(self, passing: type[SetupError] = SetupError) -> None:
        try:
            self._server, self.trouble = self._server or self._serve(), None
        except passing as error:
            if self.trouble is None:
                log.warning("%s; watching all the same, and trying again", error)
            self.trouble = str(error)

    def close(self) -> None:
        if self._server:
            self._server.close()
