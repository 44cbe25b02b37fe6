"""Fetching the bot's updates and answering them, within the flood limit that the screen and the alerts obey too."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from bridge.channels.telegram.account import BotAccount, ChatPlace
from bridge.channels.telegram.causes import BotError, BotRefused
from bridge.channels.telegram.client import Text
from bridge.channels.telegram.own_bot import FULL_BATCH, LONGEST_POLL, OwnBot, Said, Sender, Tap, UpdateBatch
from bridge.channels.telegram.record import RECORD_FORMAT
from bridge.channels.telegram.texts import post
from bridge.control.buttons import ControlRecord
from bridge.host.spare_space import save_with_spare_space
from bridge.text.render import as_html
from exporter.base.clock import MINUTE, Clock
from exporter.base.state_folder import StateFolder
from exporter.base.store import Stored
from exporter.screen.document import Buttons, Document, Line

log = logging.getLogger(__name__)

WORTH_ANOTHER_TRY = (BotError.FLOOD, BotError.NETWORK, BotError.BAD_ANSWER)
_PAUSES = (0, 1, 2, 4, 8, 15, *(30,) * 9)
_LONGEST_WAIT = 5 * MINUTE
_LONGEST_PAUSE = 30.0
_FAILURES_TO_TELL = 5


class Chat:
    """Each call answers with the cause of its failure, or `None`."""

    def __init__(self, bot: OwnBot, account: BotAccount, state: StateFolder, clock: Clock) -> None:
        self._bot = bot
        self._account = account
        self._stored = state.stored(RECORD_FORMAT)
        self._clock = clock
        self._have_menu: set[str] = set()

    @property
    def configured(self) -> set[str]:
        places = (self._account.status, self._account.alerts)
        return {self._stored.value.address(place.chat).lower() for place in places}

    async def say(self, place: ChatPlace, document: Document, reply_to: int | None = None) -> BotError | None:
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
        except BotRefused as refused:  # after some seconds Telegram has stopped waiting for it
            log.debug("a tap could not be answered: %s", refused.cause)

    async def offer_menu(self, commands: Mapping[str, str]) -> None:
        """To each chat that lacks it. Telegram refuses it for one in which nobody has pressed Start yet."""
        for chat in self.configured - self._have_menu:
            self._have_menu.add(chat)
            if await self._try("the menu", partial(self._bot.set_menu, chat, commands)):
                self._have_menu.discard(chat)

    async def remove_alert_buttons(self, message_id: int) -> BotError | None:
        chat = self._stored.value.address(self._account.alerts.chat)
        return await self._try("the removal of buttons", lambda: self._bot.remove_buttons(chat, message_id))

    async def _try(self, what: str, call: Callable[[], Awaitable[object]]) -> BotError | None:
        """What was done must be told, so a failure that passes is waited out for some minutes."""
        cause, waited = BotError.FLOOD, 0.0
        for pause in _PAUSES:
            wait = max(pause, self._stored.value.flood_wait(self._clock.now()))
            if (waited := waited + wait) > _LONGEST_WAIT:
                break
            await asyncio.sleep(wait)
            try:
                await call()
                return None
            except BotRefused as refused:
                if (cause := refused.cause) is BotError.NOT_MODIFIED:  # an earlier try did arrive
                    return None
                if cause not in WORTH_ANOTHER_TRY:
                    break
                if cause is BotError.FLOOD:
                    self._stored.value.note_flood(self._clock.now(), refused.wait)
        log.info("Telegram did not confirm %s: %s", what, cause.advice)
        return cause


class Poller:
    def __init__(
        self,
        bot: OwnBot,
        stored: Stored[ControlRecord],
        is_allowed: Callable[[Sender], bool],
        clock: Clock,
        contested: set[int],
    ) -> None:
        """`contested` holds the ids of the bots that another program polls. It outlasts a change of settings."""
        self.ignored = 0
        self.has_more = False
        """The last batch was full."""
        self.failure: BotError | None = BotError.CONFLICT if stored.value.bot_id in contested else None
        """Why no command gets through. After a `CONFLICT` none will, until a restart."""
        self._bot = bot
        self._stored = stored
        self._is_allowed = is_allowed
        self._clock = clock
        self._contested = contested

    async def poll(self, wait: int = LONGEST_POLL) -> list[Said | Tap] | None:
        """The next updates that are allowed, once some fetch has succeeded. `None` after a conflict."""
        if (batch := await self._fetch(wait)) is None:
            return None
        allowed = [each for each in batch.updates if each and self._is_allowed(each.sender)]
        self.ignored += len(batch.updates) - len(allowed)
        self.has_more = len(batch.updates) >= FULL_BATCH
        self._stored.value.offset = batch.offset
        if allowed:  # before any is carried out, so that after a kill none is carried out twice
            self._stored.value.heard_at = self._clock.now()
            save_with_spare_space(self._stored)
        return allowed

    async def _fetch(self, wait: int) -> UpdateBatch | None:
        failures = 0
        while self.failure is not BotError.CONFLICT:
            began = self._clock.monotonic()
            try:
                batch = await self._bot.fetch(self._stored.value.offset, wait)
            except BotRefused as refused:
                failures += 1
                if refused.cause is BotError.CONFLICT or failures == _FAILURES_TO_TELL:
                    self.failure = refused.cause
                    log.warning("commands do not reach the bridge: %s", refused.cause.advice)
                if refused.cause is BotError.CONFLICT:
                    self._contested.add(self._stored.value.bot_id)
                    break
                await asyncio.sleep(max(refused.wait, min(2 ** min(failures - 1, 8), _LONGEST_PAUSE)))
                continue
            self.failure = None
            if wait and not batch.updates:  # a server that does not hold a poll open must not make us spin
                await asyncio.sleep(began + 1 - self._clock.monotonic())
            return batch
        return None
