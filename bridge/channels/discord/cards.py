"""A live card for each turn, in the Discord thread where it started."""

import asyncio
import contextlib
import hashlib
import logging
import os

import msgspec
from msgspec.structs import replace

from bridge.channels.discord.api import ADVICE, SILENT_FLAG, ApiError, DiscordRefused, Hold, Posted, call
from bridge.channels.discord.card import card_embed
from bridge.channels.discord.settings import DiscordSettings, find_bot_token
from bridge.settings import Settings
from exporter.base.clock import DAY, HOUR, MINUTE, Clock
from exporter.base.state_folder import StateFolder
from exporter.base.store import Format
from exporter.model.status import Outcome, Status, Turn

_SURELY_GONE_AFTER = 5.0
_OUT_OF_SIGHT_AFTER = 15.0
_GIVEN_UP_AFTER = 10 * MINUTE


class TurnCard(msgspec.Struct):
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
    cards: dict[str, TurnCard] = {}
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
            card = cards.setdefault(key, TurnCard(kept))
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


log = logging.getLogger(__name__)

_BETWEEN_CALLS = 1.5
"""A channel takes five calls in five seconds, and the agent may share the bot."""
_THREADS_AT_ONCE = 5
_LAST_EDITS_DEADLINE = 2.0
_PASSING = (ApiError.NETWORK, ApiError.BAD_ANSWER)


def open_cards(settings: Settings, state: StateFolder, clock: Clock) -> "Cards | None":
    """`None` unless turn cards are on. Raises `SetupError` if they are, with no bot. Makes no call."""
    discord = settings.bridge.of(DiscordSettings)
    return Cards(discord, find_bot_token(settings, os.environ), state, clock) if discord.turn_cards else None


class Cards:
    """Each update compares what a card should show with what Discord confirmed, so a failure only delays it."""

    def __init__(self, settings: DiscordSettings, token: str, state: StateFolder, clock: Clock) -> None:
        self._settings = settings
        self._token = token
        self._clock = clock
        self._stored = state.stored(CARDS_FORMAT)
        self._store = CardStore(self._stored.value)
        self._thread_free_at: dict[str | None, float] = {}
        self._sent_at: dict[str, float] = {}
        self._failures = 0
        self._cause: ApiError | None = None

    async def update(self, status: Status | None) -> None:
        """Never raises for a failure of Discord's, but may wait 15 s for it. `None`: the status cannot be read."""
        self._store.see(status, self._clock.now())
        await self._bring_up_to_date(stopping=False)

    async def close(self) -> None:
        """Cards of running turns go grey; the next start takes them up again."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LAST_EDITS_DEADLINE):
                if any(card.message_id and not card.closed_at for card in self._stored.value.cards.values()):
                    await asyncio.sleep(min(self._longest_pause(), _BETWEEN_CALLS))
                await self._bring_up_to_date(stopping=True)

    def _longest_pause(self) -> float:
        return max(0, max(self._thread_free_at.values(), default=0) - self._clock.monotonic())

    async def _bring_up_to_date(self, *, stopping: bool) -> None:
        try:
            await asyncio.gather(*(self._send(key, embed) for key, embed in self._due(stopping=stopping)))
        finally:
            self._stored.save()

    def _due(self, *, stopping: bool) -> list[tuple[str, dict[str, object]]]:
        """One card for each thread that may be called, those that waited longest first."""
        cards, now, tick = self._stored.value.cards, self._clock.now(), self._clock.monotonic()
        if self._cause is ApiError.BAD_TOKEN or self._stored.value.hold.holds(now):
            return []
        self._thread_free_at = {thread: at for thread, at in self._thread_free_at.items() if at > tick}
        self._sent_at = {key: at for key, at in self._sent_at.items() if key in cards}
        by_thread: dict[str | None, tuple[str, dict[str, object]]] = {}
        for key in sorted(cards, key=lambda key: self._sent_at.get(key, -1)):
            card = cards[key]
            thread = card.turn.discord_thread_id
            if card.abandoned or thread in self._thread_free_at or (card.closed_at and card.shown == _final(card)):
                continue
            in_sight = not stopping and self._store.in_sight(key, now)
            embed = card_embed(self._store.turn(key), self._settings.card, in_sight=in_sight)
            if card.shown != digest(embed) and (card.message_id or not stopping):
                by_thread.setdefault(thread, (key, embed))
        return list(by_thread.values())[:_THREADS_AT_ONCE]

    async def _send(self, key: str, embed: dict[str, object]) -> None:
        card = self._stored.value.cards[key]
        # Asked twice with one nonce, Discord answers with the first message, which shows what was true then.
        repeated = card.message_id is None and card.asked
        card.shown = ""
        try:
            posted = await self._post(key, card, embed)
        except DiscordRefused as refused:
            wait = self._note(card, refused)
        else:
            card.message_id, wait = posted.message_id, posted.wait
            card.shown = "" if repeated else _final(card) if card.closed_at else digest(embed)
            self._failures, self._cause = 0, None
        self._sent_at[key] = self._clock.monotonic()
        self._thread_free_at[card.turn.discord_thread_id] = self._sent_at[key] + max(wait, _BETWEEN_CALLS)

    async def _post(self, key: str, card: TurnCard, embed: dict[str, object]) -> Posted:
        url = f"{self._settings.api_url.rstrip('/')}/channels/{card.turn.discord_thread_id}/messages"
        if card.message_id:
            return await call("PATCH", f"{url}/{card.message_id}", {"embeds": [embed]}, token=self._token)
        card.asked = True
        self._stored.save()
        once = {"nonce": f"{key}{card.replaced:d}", "enforce_nonce": True}
        return await call("POST", url, {"embeds": [embed], "flags": SILENT_FLAG, **once}, token=self._token)

    def _note(self, card: TurnCard, refused: DiscordRefused) -> float:
        """How long to leave the thread alone."""
        cause = refused.cause
        if cause is ApiError.MESSAGE_GONE:  # whoever deletes it twice does not want it
            card.message_id, card.asked, card.abandoned, card.replaced = None, False, card.replaced, True
            return 0
        if cause is not self._cause:
            log.warning("Discord did not confirm a turn card: %s", ADVICE[cause])
        self._cause = cause
        if refused.wait:
            self._stored.value.hold = Hold(self._clock.now(), refused.wait)
        elif cause in _PASSING:
            self._failures += 1
            return min(2.0 ** min(self._failures, 6), MINUTE)
        elif cause is not ApiError.BAD_TOKEN:
            card.abandoned = True  # refusals count towards a ban of the whole address
        return 0


def _final(card: TurnCard) -> str:
    """An ended card is left alone whatever else changes, such as the excerpt that a restart forgets."""
    return f"ended {card.turn.outcome}"
