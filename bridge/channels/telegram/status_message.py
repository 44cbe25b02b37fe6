"""The one status message: sent once, pinned, then edited for ever."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from bridge.channels.interface import Composer
from bridge.channels.telegram.account import BotAccount, ChatPlace
from bridge.channels.telegram.causes import BotError, BotRefused
from bridge.channels.telegram.client import BotApi, Text
from bridge.channels.telegram.record import PinState, TelegramRecord
from bridge.channels.telegram.texts import deliver, marker_of
from bridge.screen.notes import Notes, replacement_banner, sent_anew
from exporter.base.clock import HOUR, Clock
from exporter.screen.document import Line, line

log = logging.getLogger(__name__)
T = TypeVar("T")

_TICKS_UNTIL_HTML = 12


class UnansweredSend(BotRefused):
    """The chat may now hold a status message whose id we shall never learn."""


class StatusMessage:
    """It changes the record and raises `BotRefused`; saving and waiting are the caller's."""

    def __init__(self, api: BotApi, account: BotAccount, record: TelegramRecord, clock: Clock) -> None:
        self._api = api
        self._record = record
        self._clock = clock
        self._marker = marker_of(account.watcher)

    @property
    def _chat(self) -> str:
        return self._record.address(self._record.chat)

    async def update(self, compose: Composer) -> None:
        try:
            await self._edit_or_send(compose)
        except BotRefused as refused:
            if refused.cause is not BotError.MIGRATED:
                raise
            self._record.follow(self._record.chat, refused.new_chat)
            await self._edit_or_send(compose)

    async def edit(self, compose: Composer, message_id: int) -> None:
        async def post(text: Text) -> None:
            try:
                await self._api.edit(self._chat, message_id, text)
            except BotRefused as refused:
                if refused.cause is not BotError.NOT_MODIFIED:
                    raise

        await self._deliver(compose, post)
        self._record.on_trial = False

    async def keep_pinned(self) -> None:
        record, now = self._record, self._clock.now()
        if record.message_id is None or (
            record.pin is not PinState.PENDING and 0 <= now - record.pin_checked_at < HOUR
        ):
            return
        was_pinned = record.pin in (PinState.PINNED, PinState.COVERED)
        if was_pinned and (pin := await self._api.pinned(self._chat)):
            covered = pin.message_id != record.message_id and pin.thread_id == record.thread_id
            record.pin = PinState.COVERED if covered else PinState.PINNED
        else:
            await self._pin(record.message_id)
        record.pin_checked_at = now

    async def _edit_or_send(self, compose: Composer) -> None:
        record = self._record
        if record.message_id is None and not record.lost:
            await self._adopt()
        if record.message_id is not None:
            try:
                return await self.edit(compose, record.message_id)
            except BotRefused as refused:
                # If a new message cannot be edited either, a third would only start a flood.
                uneditable = refused.cause is BotError.CANNOT_EDIT and not record.on_trial
                if not uneditable and refused.cause is not BotError.MESSAGE_GONE:
                    raise
                record.lose_message()
                record.on_trial = uneditable
        return await self._send(compose)

    async def _adopt(self) -> None:
        try:
            pin = await self._api.pinned(self._chat)
        except BotRefused as refused:
            if refused.cause in (BotError.BAD_ANSWER, BotError.REFUSED):
                return  # a pin that we cannot read must not keep us from ever sending
            raise
        if pin and pin.may_be_ours and self._marker in pin.text and pin.thread_id == self._record.thread_id:
            self._record.message_id = pin.message_id
            self._record.pin, self._record.pin_checked_at = PinState.PINNED, self._clock.now()

    async def _send(self, compose: Composer) -> None:
        record = self._record
        place = ChatPlace(self._chat, record.thread_id)
        try:
            record.message_id = await self._deliver(compose, lambda text: self._api.send(place, text))
        except BotRefused as refused:
            if refused.maybe_done:
                raise UnansweredSend(refused.cause) from None
            raise
        record.replaced_at = self._clock.now() if record.lost else None
        record.lost, record.pin = False, PinState.PENDING

    async def _pin(self, message_id: int) -> None:
        record = self._record
        try:
            await self._api.pin(self._chat, message_id)
            record.pin = PinState.PINNED
        except BotRefused as refused:
            if refused.cause is BotError.MIGRATED:
                record.follow(record.chat, refused.new_chat)
            elif refused.cause in (BotError.CANNOT_PIN, BotError.REFUSED):
                if record.pin is not PinState.REFUSED:
                    log.warning("Telegram: %s", BotError.CANNOT_PIN.advice)
                record.pin = PinState.REFUSED
            else:
                raise

    async def _deliver(self, compose: Composer, post: Callable[[Text], Awaitable[T]]) -> T:
        record = self._record
        notes = Notes(record.last_confirmed_at, tuple(self._banner()), tuple(self._remarks()))
        try_html = record.plain_ticks_left <= 0
        result, was_html = await deliver(compose(notes), post, html=try_html, marker=self._marker)
        if not try_html:
            record.plain_ticks_left -= 1
        elif not was_html:
            log.warning("Telegram refused the screen's HTML; using plain text for %d ticks", _TICKS_UNTIL_HTML)
            record.plain_ticks_left = _TICKS_UNTIL_HTML - 1
        return result

    def _banner(self) -> Iterator[Line]:
        if self._record.lost:
            yield replacement_banner("could not be edited" if self._record.on_trial else "was deleted")

    def _remarks(self) -> Iterator[Line]:
        record = self._record
        yield from sent_anew(record.replaced_at, self._clock.now())
        if record.pin is PinState.COVERED and not record.lost:
            yield line("📌 Another pinned message covers this one")
        if record.pin is PinState.REFUSED:
            yield line("📌 Not pinned: the bot lacks the right to pin")
        if record.plain_ticks_left > 0:
            yield line("Plain text: Telegram refused the formatted screen")
