"""Which turns have a card, and what is known of each. It is stored, so that a restart finishes the cards."""

import hashlib

import msgspec
from msgspec.structs import replace

from bridge.channels.discord.api import Hold
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.base.store import Format
from exporter.model.status import Outcome, Status, Turn

_SURELY_GONE_AFTER = 5.0
_OUT_OF_SIGHT_AFTER = 15.0
_GIVEN_UP_AFTER = 10 * MINUTE


class Card(msgspec.Struct):
    turn: Turn
    """As last seen, without the user's words."""
    message_id: str | None = None
    shown: str = ""
    """The digest of the embed that Discord confirmed."""
    asked: bool = False
    """Discord was asked to create it, and may have done so without answering."""
    replaced: bool = False
    abandoned: bool = False
    closed_at: float | None = None


class StoredCards(msgspec.Struct):
    watching_since: float | None = None
    cards: dict[str, Card] = {}
    hold: Hold = Hold()


CARDS_FORMAT = Format("discord-cards", 1, StoredCards)


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:24]


class CardStore:
    def __init__(self, stored: StoredCards) -> None:
        self._stored = stored
        self._excerpts: dict[str, str | None] = {}
        self._missing_since: dict[str, float] = {}

    def see(self, status: Status | None, now: float) -> None:
        cards = self._stored.cards
        listed = self._listed(status) if status else {}
        for key, turn in listed.items():
            self._excerpts[key] = turn.excerpt
            self._missing_since.pop(key, None)
            # The time of the last progress is not shown, and would have the file rewritten for nothing.
            kept = replace(turn, excerpt=None, progress_at=None)
            card = cards.setdefault(key, Card(kept))
            card.turn, card.closed_at = kept, (card.closed_at or now) if turn.outcome else None
        patience = _SURELY_GONE_AFTER if status and not status.problem else _GIVEN_UP_AFTER
        for key in cards.keys() - listed.keys():
            card = cards[key]
            if card.closed_at is None:
                if now - self._missing_since.setdefault(key, now) > patience:
                    card.turn, card.closed_at = replace(card.turn, outcome=Outcome.LOST), now
            elif now - card.closed_at > (DAY if card.message_id and not card.shown else HOUR):
                del cards[key]
                self._excerpts.pop(key, None)
                self._missing_since.pop(key, None)

    def turn(self, key: str) -> Turn:
        return replace(self._stored.cards[key].turn, excerpt=self._excerpts.get(key))

    def in_sight(self, key: str, now: float) -> bool:
        return now - self._missing_since.get(key, now) < _OUT_OF_SIGHT_AFTER

    def _listed(self, status: Status) -> dict[str, Turn]:
        stored = self._stored
        since = stored.watching_since = min(stored.watching_since or status.updated_at, status.updated_at)
        listed = {}
        for turn in (*status.turns, *status.ended):
            key, thread = digest((turn.profile, turn.id)), turn.discord_thread_id or ""
            # A turn that was over before cards were switched on gets none.
            wanted = key in stored.cards or turn.ended_at is None or turn.ended_at >= since
            if wanted and thread.isascii() and thread.isdigit():
                listed[key] = turn
        return listed
