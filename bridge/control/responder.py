"""Carrying out the commands and taps of the people who are allowed."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Mapping

from bridge.channels.telegram.own_bot import Said, Tap
from bridge.control.buttons import Keyboards
from bridge.control.chat import Chat
from bridge.control.commands import LONGEST_COMMAND, MENU, Typed, help_text, nearest_command, read_command
from bridge.control.request import Answer, Monitoring, Request
from exporter.base.clock import MINUTE, Clock
from exporter.base.errors import SetupError
from exporter.base.logs import redact
from exporter.screen.document import Document, line

log = logging.getLogger(__name__)

Handler = Callable[[Request], Awaitable[Answer]]

_QUESTION_LASTS = 2 * MINUTE
_OVER = "That is over: the issue has ended, or the button was used already."
_NOT_YOURS = "Only the person who asked can answer that."
_EXPIRED = "Expired: a confirmation lasts 2 minutes. Nothing was run."


class Responder:
    def __init__(
        self,
        handlers: Mapping[str, Handler],
        actions: Collection[str],
        monitoring: Monitoring,
        keyboards: Keyboards,
        chat: Chat,
        clock: Clock,
    ) -> None:
        """Only the handlers in the menu can be typed; the others are for buttons."""
        self.username = ""
        self._handlers = handlers
        self._actions = actions
        self._monitoring = monitoring
        self._keyboards = keyboards
        self._chat = chat
        self._clock = clock

    def command_in(self, said: Said) -> Typed | None:
        """`None` if it is not meant for us: in a group people talk to each other, and to other bots."""
        typed = read_command(said.text)
        if said.sender.is_private:
            return typed or Typed("help", "", "")
        if typed is None or typed.bot:
            return typed if typed and typed.bot == self.username else None
        return typed if typed.command == "start" or nearest_command(typed.command, ()) else None

    async def carry_out(self, said: Said, typed: Typed) -> None:
        answer: Answer
        if typed.command in ("help", "start"):
            answer = help_text()
        elif typed.command not in MENU:
            answer = help_text(nearest_command(typed.command, self._actions))
        elif len(typed.words) > LONGEST_COMMAND:
            answer = line(f"That is too long: a command takes at most {LONGEST_COMMAND} characters.")
        else:
            answer = await self._ask(typed.command, Request(said.sender, said.message_id, typed.words))
        if answer:
            await self._chat.say(said.sender.place, answer if isinstance(answer, Document) else Document((answer,)))

    async def take_tap(self, tap: Tap) -> None:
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
        request = Request(tap.sender, tap.message_id, choice.words, issues)
        answer, _ = await asyncio.gather(self._ask(choice.command, request), self._chat.answer_tap(tap, ""))
        return await self._show(tap, answer)

    async def _show(self, tap: Tap, answer: Answer) -> None:
        if isinstance(answer, Document):
            await self._chat.say(tap.sender.place, answer, tap.message_id)
        elif answer:
            await self._chat.add_to_tapped(tap, answer, self._keyboards.still_of_use(tap.buttons, tap.data))

    async def _ask(self, command: str, request: Request) -> Answer:
        try:
            return await self._handlers[command](request)
        except SetupError as error:
            text = redact(str(error))
            return Document((line("Not done: ", text, None if text.endswith("?") else "."),))
        except Exception as error:
            log.exception("/%s crashed", command)
            return Document((line(f"Not done, by a bug in the bridge (`{type(error).__name__}`). Please report it."),))
