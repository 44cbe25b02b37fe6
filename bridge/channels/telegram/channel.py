"""Telegram as a receiver and a display, with the flood limit and the record that the two share."""

import asyncio
import contextlib
import zlib

from bridge.channels.interface import Composer, Confirmed, Delivery, Failed
from bridge.channels.telegram.account import BotAccount, ChatPlace
from bridge.channels.telegram.causes import BotError, BotRefused, failed
from bridge.channels.telegram.client import BotApi
from bridge.channels.telegram.record import RECORD_FORMAT, TelegramRecord
from bridge.channels.telegram.status_message import StatusMessage, UnansweredSend
from bridge.channels.telegram.texts import post
from exporter.base.clock import Clock
from exporter.base.state_folder import StateFolder
from exporter.screen.document import Document

_WAIT_FOR_LAST_TICK = 1.5


class Telegram:
    def __init__(self, api: BotApi, account: BotAccount, state: StateFolder, clock: Clock, period: float) -> None:
        self._api = api
        self._alert_place = account.alerts
        self._clock = clock
        self._period = period
        self._stored = state.stored(RECORD_FORMAT)
        record, owner = self._stored.value, (account.bot_id, account.status.chat, account.status.thread_id)
        if (record.bot_id, record.chat, record.thread_id) != owner:
            self._stored.value = TelegramRecord(*owner)
        self._record = self._stored.value
        self._message = StatusMessage(api, account, self._record, clock)
        self._tick: asyncio.Task[Delivery] | None = None

    @property
    def last_confirmed_at(self) -> float | None:
        return self._record.last_confirmed_at

    async def show(self, compose: Composer, *, final: bool = False) -> Delivery:
        if final:
            return await self._show_last(compose)
        if self._is_flooded():
            return failed(BotError.FLOOD)
        # Shielded: a send that is cut short by a shutdown would leave a message that nobody knows the id of.
        self._tick = asyncio.create_task(self._show(compose))
        return await asyncio.shield(self._tick)

    async def alert(self, message: Document, *, ring: bool, reply_to: str | None = None) -> Delivery:
        if self._is_flooded():
            return failed(BotError.FLOOD)
        try:
            try:
                message_id = await self._send_alert(message, ring, reply_to)
            except BotRefused as refused:
                if refused.cause is not BotError.MIGRATED:
                    raise
                self._record.follow(self._alert_place.chat, refused.new_chat)
                message_id = await self._send_alert(message, ring, reply_to)
        except BotRefused as refused:
            return self._failed(refused, maybe_sent=refused.maybe_done)
        finally:
            self._stored.save()
        return Confirmed(message_id)

    async def close(self) -> None:
        await self._end_tick(patience=0)
        await self._api.close()

    async def _show(self, compose: Composer) -> Delivery:
        record = self._record
        record.period = self._period
        try:
            await self._message.update(compose)
        except BotRefused as refused:
            record.failure = refused.cause.value
            return self._failed(refused, maybe_sent=isinstance(refused, UnansweredSend))
        else:
            record.last_confirmed_at, record.failure = self._clock.now(), ""
        finally:
            self._stored.save()  # before the pin: a crash there must not lose a new message's id
        message_id = record.message_id
        try:
            await self._message.keep_pinned()
        except BotRefused as refused:  # the screen stands, and the next tick tries the pin again
            self._obey_flood_limit(refused)
        self._stored.save()
        return Confirmed(str(message_id))

    async def _show_last(self, compose: Composer) -> Delivery:
        await self._end_tick(_WAIT_FOR_LAST_TICK)
        if self._is_flooded():
            return failed(BotError.FLOOD)
        if self._record.message_id is None:
            return failed(BotError.MESSAGE_GONE)
        try:
            await self._message.edit(compose, self._record.message_id)
        except BotRefused as refused:
            return self._failed(refused, maybe_sent=False)
        finally:
            self._stored.save()
        return Confirmed(str(self._record.message_id))

    async def _end_tick(self, patience: float) -> None:
        if self._tick and not self._tick.done():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._tick, patience)

    async def _send_alert(self, message: Document, ring: bool, reply_to: str | None) -> str:
        place = ChatPlace(self._record.address(self._alert_place.chat), self._alert_place.thread_id)
        # Ids count from 1 in every chat, so ours say which chat they are of: elsewhere they name a stranger's message.
        suffix = f"@{zlib.crc32(f'{self._record.bot_id} {place.chat} {place.thread_id}'.encode()) & 0xFFFF:04x}"
        earlier = (reply_to or "").removesuffix(suffix)
        original = int(earlier) if earlier.isdecimal() else None
        return f"{await post(self._api, place, message, ring=ring, reply_to=original)}{suffix}"

    def _failed(self, refused: BotRefused, *, maybe_sent: bool) -> Failed:
        self._obey_flood_limit(refused)
        return failed(refused.cause, maybe_sent=maybe_sent)

    def _obey_flood_limit(self, refused: BotRefused) -> None:
        if refused.cause is BotError.FLOOD:
            self._record.note_flood(self._clock.now(), refused.wait)

    def _is_flooded(self) -> bool:
        return self._record.flood_wait(self._clock.now()) > 0
