"""What the bridge remembers of its Telegram message. It holds no token."""

from enum import StrEnum

import msgspec

from exporter.base.store import Format


class PinState(StrEnum):
    PENDING = "pending"
    PINNED = "pinned"
    COVERED = "covered"
    REFUSED = "refused"


class TelegramRecord(msgspec.Struct):
    bot_id: int = 0
    chat: str = ""
    thread_id: int | None = None
    moved: dict[str, str] = {}
    """Groups that became supergroups: the id in the settings, and the id that works."""

    message_id: int | None = None
    lost: bool = False
    """There was a message, and none has replaced it yet."""
    replaced_at: float | None = None
    on_trial: bool = False
    """It replaced one that could not be edited, and has not taken an edit itself."""
    pin: PinState = PinState.PENDING
    pin_checked_at: float = 0

    last_confirmed_at: float | None = None
    period: float | None = None
    failure: str = ""
    """Why the last tick was not confirmed."""
    plain_ticks_left: int = 0
    flood_from: float = 0
    flood_until: float = 0

    def address(self, chat: str) -> str:
        return self.moved.get(chat, chat)

    def follow(self, chat: str, new_chat: str) -> None:
        self.moved[chat] = new_chat
        if chat == self.chat:
            self.message_id = None  # it stayed behind in the old group

    def flood_wait(self, now: float) -> float:
        return self.flood_until - now if self.flood_from <= now < self.flood_until else 0

    def note_flood(self, now: float, wait: float) -> None:
        """In the record, since `once` and a restart must wait too."""
        self.flood_from, self.flood_until = now, now + wait

    def lose_message(self) -> None:
        self.message_id, self.lost = None, True


RECORD_FORMAT = Format("telegram", 1, TelegramRecord)
