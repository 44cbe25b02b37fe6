"""Answering in the configured chats, within the flood limit that the screen and the alerts obey too."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from bridge.channels.telegram.account import Account, Place
from bridge.channels.telegram.causes import Cause, Refused
from bridge.channels.telegram.client import Text
from bridge.channels.telegram.own_bot import OwnBot, Tap
from bridge.channels.telegram.record import RECORD_FORMAT
from bridge.channels.telegram.texts import post
from bridge.text.render import as_html
from exporter.base.clock import MINUTE, Clock
from exporter.base.state_folder import StateFolder
from exporter.screen.document import Buttons, Document, Line

log = logging.getLogger(__name__)

WORTH_ANOTHER_TRY = (Cause.FLOOD, Cause.NETWORK, Cause.BAD_ANSWER)


class Chat:
    """Each call answers with the cause of its failure, or `None`."""

    def __init__(self, bot: OwnBot, account: Account, state: StateFolder, clock: Clock) -> None:
        self._bot = bot
        self._account = account
        self._stored = state.stored(RECORD_FORMAT)
        self._clock = clock
        self._have_menu: set[str] = set()

    @property
    def configured(self) -> set[str]:
        places = (self._account.status, self._account.alerts)
        return {self._stored.value.address(place.chat).lower() for place in places}

    async def say(self, place: Place, document: Document, reply_to: int | None = None) -> Cause | None:
        return await self._try("an answer", lambda: post(self._bot, place, document, reply_to=reply_to))

    async def add_to_tapped(self, tap: Tap, done: Line, buttons: Buttons) -> None:
        """Show under the tapped message what was done; in a message of its own if it cannot be edited."""
        note = Document((done,))
        text = Text(f"{tap.html}\n\n{as_html(note)}", True, buttons)
        place = tap.sender.place
        if not tap.html or await self._try("an edit", lambda: self._bot.edit(place.chat, tap.message_id, text)):
            await self.say(place, note, tap.message_id)

    async def answer_tap(self, tap: Tap, text: str) -> None:
        try:
            await self._bot.answer_tap(tap, text)
        except Refused as refused:  # after some seconds Telegram has stopped waiting for it
            log.debug("a tap could not be answered: %s", refused.cause)

    async def offer_menu(self, commands: Mapping[str, str]) -> None:
        """To each chat that lacks it. Telegram refuses it for one in which nobody has pressed Start yet."""
        for chat in self.configured - self._have_menu:
            self._have_menu.add(chat)
            if await self._try("the menu", partial(self._bot.set_menu, chat, commands)):
                self._have_menu.discard(chat)

    async def remove_alert_buttons(self, message_id: int) -> Cause | None:
        chat = self._stored.value.address(self._account.alerts.chat)
        return await self._try("the removal of buttons", lambda: self._bot.remove_buttons(chat, message_id))

    async def _try(self, what: str, call: Callable[[], Awaitable[object]]) -> Cause | None:
        for _ in range(2):
            if (wait := self._stored.value.flood_wait(self._clock.now())) > MINUTE:
                break
            await asyncio.sleep(wait)
            try:
                await call()
                return None
            except Refused as refused:
                if refused.cause is not Cause.FLOOD:
                    log.info("Telegram did not confirm %s: %s", what, refused.cause.advice)
                    return refused.cause
                self._stored.value.note_flood(self._clock.now(), refused.wait)
        return Cause.FLOOD
