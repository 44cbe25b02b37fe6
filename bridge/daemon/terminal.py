"""The channel of last resort: the terminal, or the log where there is none."""

import logging
import sys

import click

from bridge.channels.interface import Composer, Confirmed, Delivery
from bridge.screen.notes import Notes
from bridge.text.render import as_text
from exporter.screen.document import Document, text_of

log = logging.getLogger(__name__)


class Terminal:
    last_confirmed_at = None

    def __init__(self, advice: str) -> None:
        self._advice = advice
        self._logged = ""

    async def show(self, compose: Composer, *, final: bool = False) -> Delivery:
        screen = compose(Notes())
        summary = text_of(screen.lines[0]).partition(" · updated")[0]
        if sys.stdout.isatty() and not final:
            click.clear()
            click.echo(f"{as_text(screen)}\n\n{self._advice}")
        elif summary != self._logged:
            log.info("%s", summary)
            self._logged = summary
        return Confirmed()

    async def alert(self, message: Document, *, ring: bool, reply_to: str | None = None) -> Delivery:
        log.info("%s", " | ".join(filter(None, map(text_of, message.lines))))
        return Confirmed()

    async def close(self) -> None:
        """Nothing is open."""
