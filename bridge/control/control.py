"""Commands and buttons as the daemon sees them. Whatever happens in here, the message and the alerts go on."""

import asyncio
import contextlib
import logging
import os
from collections import Counter
from collections.abc import Coroutine, Iterator, Sequence
from functools import partial

from bridge.channels.telegram.account import ChatPlace
from bridge.channels.telegram.causes import BotRefused
from bridge.channels.telegram.own_bot import LONGEST_POLL, OwnBot, Said, Tap
from bridge.channels.telegram.settings import TelegramSettings
from bridge.control.access import is_allowed, own_account
from bridge.control.actions import Actions
from bridge.control.buttons import CONTROL_FORMAT, ControlRecord, Keyboards
from bridge.control.chat import WORTH_ANOTHER_TRY, Chat, Poller
from bridge.control.commands import MENU, PINNED_ROW, TypedCommand, alert_rows, answer_to, answer_typed, read_command
from bridge.control.request import Answer, Monitoring, Request
from bridge.host.spare_space import save_with_spare_space
from bridge.host.state import bridge_folder
from bridge.settings import Settings
from exporter.base.clock import MINUTE, Clock
from exporter.base.state_folder import StateFolder
from exporter.screen import humanize
from exporter.screen.document import Document, Line, line
from exporter.screen.snapshot import OpenIssue, Snapshot

log = logging.getLogger(__name__)

_OLDEST_COMMAND = 5 * MINUTE
_MOST_AT_ONCE = 16
_QUESTION_LASTS = 2 * MINUTE
_OVER = "That is over: the issue has ended, or the button was used already."
_NOT_YOURS = "Only the person who asked can answer that."
_EXPIRED = "Expired: a confirmation lasts 2 minutes. Nothing was run."


class Control:
    def __init__(
        self, settings: Settings, state: StateFolder, clock: Clock, monitoring: Monitoring, contested: set[int]
    ) -> None:
        """Raises `SetupError` unless the bot is the bridge's own. Makes no call. `contested` is as for `Poller`."""
        account, self._is_surely_own = own_account(settings, os.environ)
        self._stored = stored = state.stored(CONTROL_FORMAT)
        if stored.value.bot_id != account.bot_id:
            stored.value = ControlRecord(account.bot_id)
        self._clock, self._monitoring = clock, monitoring
        self._bot = OwnBot(account)
        self._chat = chat = Chat(self._bot, account, state, clock)
        self._keyboards = keyboards = Keyboards(stored)
        self.actions = actions = Actions(monitoring, keyboards, chat, stored, clock)
        folder = state.path or bridge_folder(settings)
        self._request = partial(Request, settings, clock, folder, monitoring, keyboards, chat, actions)
        self._username = ""
        users = settings.bridge.of(TelegramSettings).allowed_users
        self.poller = Poller(self._bot, stored, lambda each: is_allowed(each, chat.configured, users), clock, contested)
        self._looked = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_stopped = False

    async def run(self) -> None:
        """Until it is cancelled."""
        listening = asyncio.create_task(self._listen())
        try:
            while await self._looked.wait():
                self._looked.clear()
                await _logging_crashes(self._tidy())
        finally:
            for task in (listening, *self._tasks):
                task.cancel()
            await asyncio.wait([listening, *self._tasks])
            await self.actions.close()
            await self._bot.close()

    def observe(self, snapshot: Snapshot) -> None:
        """After each look, once the ledgers have it."""
        self._monitoring.latest = snapshot
        self._looked.set()

    def decorate(self, screen: Document) -> Document:
        """The pinned message, with its buttons."""
        return screen if self._is_stopped else self._keyboards.offer(screen, [PINNED_ROW])

    async def attach(self, message: Document, issues: Sequence[OpenIssue], snapshot: Snapshot) -> Document:
        if self._is_stopped:
            return await self._monitoring.remedies.advise(message, issues, snapshot)
        return await self.actions.with_cures(message, issues, snapshot, alert_rows(issues))

    def sent(self, message: Document, message_id: str) -> None:
        if message.buttons:
            self._stored.value.alerts[int(message_id.partition("@")[0])] = message.buttons[0][0].data
            save_with_spare_space(self._stored)

    def banner(self) -> Iterator[Line]:
        if cause := self.poller.failure:
            yield line("🔇 Commands do not reach the bridge: ", cause.advice)
        elif self._is_stopped:
            yield line("🔇 Commands have stopped by a bug in the bridge; restart it, and report its log")

    @property
    def is_listening(self) -> bool:
        return not (self._is_stopped or self.poller.failure)

    async def _listen(self) -> None:
        await _logging_crashes(self._take_updates())
        self._is_stopped = True
        self._monitoring.tick_soon()

    async def _take_updates(self) -> None:
        too_old: Counter[ChatPlace] = Counter()
        # A bot that may be Hermes' keeps its menu until a whole poll has passed without a conflict.
        wait = 0 if self._is_surely_own else LONGEST_POLL
        while (updates := await self.poller.poll(wait)) is not None:
            now = self._bot.answered_at or self._clock.now()
            if updates or not self._username:
                await self._introduce()
            for update in updates:
                if isinstance(update, Tap):
                    await self._start(self._take_tap(update))
                elif not (typed := read_command(update.text, self._username, is_private=update.sender.is_private)):
                    continue
                elif now - update.at > _OLDEST_COMMAND:
                    too_old[update.sender.place] += 1
                else:
                    await self._start(self._carry_out(update, typed))
            wait = 0 if self.poller.has_more else LONGEST_POLL
            while too_old and wait:
                await self._start(self._refuse(*too_old.popitem()))

    async def _carry_out(self, said: Said, typed: TypedCommand) -> None:
        if answer := await answer_typed(typed.command, self._request(said.sender, said.message_id, typed.words)):
            await self._chat.say(said.sender.place, answer if isinstance(answer, Document) else Document((answer,)))

    async def _take_tap(self, tap: Tap) -> None:
        """Nothing is awaited between the look-up and the using up, so that a second tap finds nothing."""
        choice, firing = self._keyboards.look_up(tap.data), self._monitoring.firing()
        issues = [firing[key] for key in choice.issues if key in firing] if choice else []
        if choice is None or (choice.issues and not issues):
            return await self._chat.answer_tap(tap, _OVER)
        if question := choice.question:
            if question.user != tap.sender.user:
                return await self._chat.answer_tap(tap, _NOT_YOURS)
            self._keyboards.use_up(choice)
            if not 0 <= self._clock.now() - question.asked_at <= _QUESTION_LASTS:
                await self._chat.answer_tap(tap, _EXPIRED)
                return await self._show(tap, line(_EXPIRED))
        request = self._request(tap.sender, tap.message_id, choice.words, issues, choice)
        answer, _ = await asyncio.gather(answer_to(choice.command, request), self._chat.answer_tap(tap, ""))
        return await self._show(tap, answer)

    async def _show(self, tap: Tap, answer: Answer) -> None:
        if isinstance(answer, Document):
            await self._chat.say(tap.sender.place, answer, tap.message_id)
        elif answer:
            await self._chat.add_to_tapped(tap, answer, self._keyboards.still_of_use(tap.buttons, tap.data))

    async def _introduce(self) -> None:
        with contextlib.suppress(BotRefused):  # tried again after the next poll
            self._username = self._username or (await self._bot.username()).lower()
        await self._start(self._chat.offer_menu(MENU))

    async def _refuse(self, place: ChatPlace, count: int) -> None:
        text = f"Not carried out: {humanize.plural(count, 'command')} from more than 5 minutes ago. Ask again."
        await self._chat.say(place, Document((line(text),)))

    async def _start(self, work: Coroutine[None, None, None]) -> None:
        """Beside the others, so that a slow answer holds up no tap."""
        self._tasks.add(task := asyncio.create_task(_logging_crashes(work)))
        task.add_done_callback(self._tasks.discard)
        if len(self._tasks) >= _MOST_AT_ONCE:
            await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)

    async def _tidy(self) -> None:
        record = self._stored.value
        if record.alerts or any(choice.issues or choice.question or choice.offer for choice in record.choices.values()):
            self._keyboards.forget_what_is_over(self._monitoring.firing(), self._clock.now())
        if self._monitoring.latest:
            await self.actions.follow_up(self._monitoring.latest)
        for message_id in [each for each, data in record.alerts.items() if not self._keyboards.look_up(data)]:
            if await self._chat.remove_alert_buttons(message_id) in WORTH_ANOTHER_TRY:
                return
            del record.alerts[message_id]
            save_with_spare_space(self._stored)


async def _logging_crashes(work: Coroutine[None, None, None]) -> None:
    try:
        await work
    except Exception:
        log.exception("the handling of commands crashed")
