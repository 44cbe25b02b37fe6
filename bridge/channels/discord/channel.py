"""A webhook as a display and a receiver: one embed, edited in place for ever, and a message for each alert."""

from collections.abc import Mapping

import msgspec

from bridge.channels.discord.api import (
    ADVICE,
    GREEN,
    GREY,
    RED,
    SILENT_FLAG,
    YELLOW,
    ApiError,
    DiscordRefused,
    Hold,
    call,
)
from bridge.channels.discord.markdown import as_markdown
from bridge.channels.discord.settings import Webhook
from bridge.channels.interface import Composer, Confirmed, Delivery, Failed
from bridge.screen.notes import Notes, replacement_banner, sent_anew
from exporter.base.clock import Clock
from exporter.base.state_folder import StateFolder
from exporter.base.store import Format
from exporter.model.issues import Health
from exporter.screen.document import Document

_DESCRIPTION_LENGTH, _CONTENT_LENGTH = 4096, 2000
_COLOURS = {Health.HEALTHY: GREEN, Health.WARNING: YELLOW, Health.CRITICAL: RED}
_NEEDS_A_PERSON = (
    ApiError.BAD_TOKEN,
    ApiError.CHANNEL_GONE,
    ApiError.SHUT_OUT,
    ApiError.THREAD_CLOSED,
    ApiError.NEEDS_THREAD,
)


class DiscordRecord(msgspec.Struct):
    """It holds no token."""

    webhook: str = ""
    webhook_gone: bool = False
    """Discord restricts those who go on calling a deleted webhook."""
    message_id: str | None = None
    lost: bool = False
    """There was a message, and none has replaced it yet."""
    replaced_at: float | None = None
    last_confirmed_at: float | None = None
    period: float | None = None
    failure: str = ""
    """Why the last tick was not confirmed."""
    hold: Hold = Hold()
    edit_hold: Hold = Hold()


RECORD_FORMAT = Format("discord", 1, DiscordRecord)


class Discord:
    def __init__(self, webhook: Webhook, state: StateFolder, clock: Clock, period: float) -> None:
        self._webhook = webhook
        self._clock = clock
        self._period = period
        self._stored = state.stored(RECORD_FORMAT)
        if self._stored.value.webhook != webhook.fingerprint:
            self._stored.value = DiscordRecord(webhook.fingerprint)
        self._record = self._stored.value

    @property
    def last_confirmed_at(self) -> float | None:
        return self._record.last_confirmed_at

    async def show(self, compose: Composer, *, final: bool = False) -> Delivery:
        record = self._record
        try:
            message_id = await self._edit(compose)
            if message_id is None and final:
                return Failed(ApiError.MESSAGE_GONE.value, ADVICE[ApiError.MESSAGE_GONE])
            message_id = message_id or await self._send_screen(compose)
        except DiscordRefused as refused:
            record.failure = refused.cause.value
            return self._failed(refused, creating=record.message_id is None)
        else:
            if not final:
                record.last_confirmed_at, record.failure = self._clock.now(), ""
            return Confirmed(message_id)
        finally:
            record.period = self._period
            self._stored.save()

    async def alert(self, message: Document, *, ring: bool, reply_to: str | None = None) -> Delivery:
        """A webhook cannot reply. An alert is plain content, which is what a phone's notification shows."""
        body = {"content": as_markdown(message, _CONTENT_LENGTH), "flags": 0 if ring else SILENT_FLAG}
        try:
            message_id = await self._send_alert(body, message.picture)
        except DiscordRefused as refused:
            return self._failed(refused, creating=True)
        finally:
            self._stored.save()
        return Confirmed(message_id)

    async def close(self) -> None:
        """Nothing stays open between calls."""

    async def _send_alert(self, body: Mapping[str, object], picture: bytes | None) -> str:
        try:
            return await self._call(body, picture=picture)
        except DiscordRefused as refused:
            if not picture or refused.cause not in (ApiError.REFUSED, ApiError.SHUT_OUT):
                raise
        return await self._call(body)  # a picture that is refused costs only the picture

    async def _edit(self, compose: Composer) -> str | None:
        """`None` if there is no message to edit."""
        record = self._record
        if record.message_id is None:
            return None
        if record.edit_hold.holds(self._clock.now()):
            raise _Waiting(ApiError.OLD_MESSAGE_FLOOD)
        try:
            return await self._call(self._embed(compose), record.message_id)
        except DiscordRefused as refused:
            if refused.cause is not ApiError.MESSAGE_GONE:
                raise
        record.message_id, record.lost = None, True
        return None

    async def _send_screen(self, compose: Composer) -> str:
        record = self._record
        record.message_id = await self._call({**self._embed(compose), "flags": SILENT_FLAG})
        record.replaced_at, record.lost = self._clock.now() if record.lost else None, False
        return record.message_id

    async def _call(self, body: Mapping[str, object], editing: str | None = None, picture: bytes | None = None) -> str:
        record, webhook = self._record, self._webhook
        if record.webhook_gone:
            raise _Waiting(ApiError.WEBHOOK_GONE)
        if record.hold.holds(self._clock.now()):
            raise _Waiting(ApiError.FLOOD)
        if editing:
            posted = await call("PATCH", f"{webhook.url}/messages/{editing}", body, query=webhook.query)
        else:  # without `wait` there is no id, and no word of a failure
            posted = await call("POST", webhook.url, body, query={"wait": "true", **webhook.query}, picture=picture)
        if posted.wait:
            record.hold = Hold(self._clock.now(), posted.wait)
        return posted.message_id

    def _embed(self, compose: Composer) -> dict[str, object]:
        record = self._record
        banner = (replacement_banner("was deleted"),) if record.lost else ()
        screen = compose(Notes(record.last_confirmed_at, banner, sent_anew(record.replaced_at, self._clock.now())))
        colour = _COLOURS.get(screen.health, GREY)
        return {"embeds": [{"description": as_markdown(screen, _DESCRIPTION_LENGTH), "color": colour}]}

    def _failed(self, refused: DiscordRefused, *, creating: bool) -> Failed:
        cause = refused.cause
        if not isinstance(refused, _Waiting):
            self._obey(refused)
        return Failed(cause.value, ADVICE[cause], refused.maybe_done and creating, cause in _NEEDS_A_PERSON)

    def _obey(self, refused: DiscordRefused) -> None:
        record = self._record
        if refused.cause is ApiError.WEBHOOK_GONE:
            record.webhook_gone = True
        elif refused.cause is ApiError.FLOOD:
            record.hold = Hold(self._clock.now(), refused.wait)
        elif refused.cause is ApiError.OLD_MESSAGE_FLOOD:
            record.edit_hold = Hold(self._clock.now(), refused.wait)


class _Waiting(DiscordRefused):
    """No call was made."""
