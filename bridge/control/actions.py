"""The owner's actions: asked for, confirmed, run once, and followed up."""

import asyncio
import contextlib
import logging
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from bridge.channels.telegram.account import Place
from bridge.control.buttons import Choice, ControlRecord, Keyboards, Question, Run, label_of
from bridge.control.chat import WORTH_ANOTHER_TRY, Chat
from bridge.control.request import Answer, Monitoring, Request, who
from bridge.host import time_limit
from bridge.host.children import child
from bridge.host.spare_space import save_with_spare_space
from bridge.model.observation import Absence, Observation
from bridge.screen.compose import views_of
from bridge.screen.describe import describe, good_news, with_subject
from bridge.screen.topics import all_topics
from bridge.settings import Action, Settings
from exporter.base.clock import MINUTE, Clock
from exporter.base.errors import SetupError
from exporter.base.store import Stored
from exporter.screen import humanize
from exporter.screen.document import Document, Line, line, name
from exporter.screen.snapshot import OpenIssue, Snapshot
from exporter.settings.parsing import nearest

log = logging.getLogger(__name__)

_TO_TAKE_EFFECT = 2 * MINUTE
_MOST_FOLLOWED = 5
_ENDED = "✅ The issue has ended: "
_UNKNOWN = "the result is unknown, since the bridge stopped meanwhile. It was not run again"
_AFTER_OUR_OWN = 2.0


class Actions:
    def __init__(
        self,
        settings: Settings,
        monitoring: Monitoring,
        keyboards: Keyboards,
        chat: Chat,
        stored: Stored[ControlRecord],
        clock: Clock,
    ) -> None:
        self._actions = settings.bridge.actions
        self._monitoring = monitoring
        self._keyboards = keyboards
        self._chat = chat
        self._stored = stored
        self._runs = stored.value.runs
        self._clock = clock
        self._running: asyncio.Task[None] | None = None
        for run in self._runs:
            if run.ended_at is None:
                self._end(run, _UNKNOWN, "❔")

    @property
    def is_running(self) -> bool:
        return self._running is not None and not self._running.done()

    async def ask(self, request: Request) -> Answer:
        if not self._actions:
            return line("There are no actions. You can write some under `bridge.actions` in the settings.")
        if not request.words:
            rows = [{self._label(each): Choice("do", each)} for each in self._actions]
            return self._keyboards.offer(Document((line("What should be done?"),)), rows)
        action_name = self._known(request.words.lower())
        warnings = _under_way(await self._monitoring.fresh(), request.settings)
        asked = Document((line(name(self._label(action_name).rstrip("?.")), "?"), *warnings))
        question = Question(request.sender.user, self._clock.now())
        confirm, cancel = Choice("confirm", action_name, question=question), Choice("cancel", question=question)
        return self._keyboards.offer(asked, [{"Confirm": confirm, "Cancel": cancel}])

    async def cancel(self, _: Request) -> Answer:
        return line("Cancelled. Nothing was run.")

    async def confirm(self, request: Request) -> Answer:
        action_name, sender = self._known(request.words), request.sender
        if busy := next((run for run in self._runs if run.ended_at is None), None):
            return line("Not run: ", name(busy.label), " is still running. Ask again when it has ended.")
        issues = [each for each in self._monitoring.firing().values() if each.kind in self._actions[action_name].for_]
        place, followed = sender.place, tuple(issues[:_MOST_FOLLOWED])
        run = Run(self._label(action_name), who(sender), place.chat, place.thread_id, request.message_id, followed)
        self._runs.append(run)
        save_with_spare_space(self._stored)
        self._running = asyncio.create_task(self._run(action_name, run))
        return line("▶️ Confirmed by ", name(run.by), ". It is running.")

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def follow_up(self, snapshot: Snapshot) -> None:
        """What could not be said stays in the record, for the next look or the next start."""
        for run in [each for each in self._runs if each.ended_at is not None]:
            if not run.result_told:
                run.result_told = await self._tell(run, [line(run.mark, " ", name(run.label), f": {run.result}.")])
            if run.result_told and (effect := _effect(run, snapshot)) is not None and await self._tell(run, effect):
                self._runs.remove(run)
            save_with_spare_space(self._stored)

    async def _run(self, action_name: str, run: Run) -> None:
        log.info("the action %s was confirmed, and starts", action_name)
        result, succeeded = await execute(self._actions[action_name], self._clock)
        log.info("the action %s: %s", action_name, result)
        self._end(run, result, "☑️" if succeeded else "❌")
        self._monitoring.tick_soon()

    def _end(self, run: Run, result: str, mark: str) -> None:
        run.result, run.mark, run.ended_at = result, mark, self._clock.now()
        save_with_spare_space(self._stored)
        self._monitoring.record_action(f"{run.by} confirmed “{run.label}”: {result}")

    async def _tell(self, run: Run, lines: Sequence[Line]) -> bool:
        place, message = Place(run.chat, run.thread_id), Document(tuple(lines))
        return not lines or await self._chat.say(place, message, run.message_id) not in WORTH_ANOTHER_TRY

    def _known(self, action_name: str) -> str:
        if action_name not in self._actions:
            raise SetupError(f"no action has that name; {nearest(action_name, self._actions)}")
        return action_name

    def _label(self, action_name: str) -> str:
        return label_of(action_name, self._actions[action_name])


def _under_way(snapshot: Snapshot, settings: Settings) -> Iterator[Line]:
    """What the action may cut short."""
    views = [view for installation in snapshot.installations for view in views_of(installation, settings)]
    told = [dict(sorted(each for topic in all_topics().values() for each in topic.under_way(view))) for view in views]
    counts = sum(map(Counter, told), Counter[str]())
    for noun, count in counts.items():
        yield line(f"⚠️ {humanize.plural(count, noun)} {'is' if count == 1 else 'are'} running now.")
    if not counts and not (told and all(told)):
        yield line("❔ It is not known whether a turn or a job is running.")


def _effect(run: Run, snapshot: Snapshot) -> list[Line] | None:
    """Whether the issues that the action is for have ended; `None` while it is too early to say."""
    if not run.issues:
        return []
    observation, waited = Observation(snapshot), snapshot.taken_at - (run.ended_at or 0)

    def verdict(issue: OpenIssue) -> str:
        if issue.key in observation.present:
            return "🔴 The issue has not ended: "
        return _ENDED if observation.absence(issue) is Absence.GONE else "❔ It is not known whether the issue ended: "

    verdicts = [(verdict(issue), issue) for issue in run.issues]
    if abs(waited) < _TO_TAKE_EFFECT and (waited < 0 or any(words != _ENDED for words, _ in verdicts)):
        return None
    return [line(words, _relief(issue) if words == _ENDED else describe(issue)) for words, issue in verdicts]


def _relief(issue: OpenIssue) -> Line:
    return with_subject(news, issue) if (news := good_news(issue)) else describe(issue)


async def execute(action: Action, clock: Clock) -> tuple[str, bool]:
    """The result in words, and whether it is a success. What it started lives on, unless it timed out."""
    began = clock.monotonic()
    try:
        async with contextlib.AsyncExitStack() as guard, child(*action.command, pass_env=action.pass_env) as process:
            limits = str(process.pid), str(action.timeout + _AFTER_OUR_OWN)
            with contextlib.suppress(OSError):
                await guard.enter_async_context(child(sys.executable, "-IS", time_limit.__file__, *limits))
            code = await asyncio.wait_for(process.wait(), action.timeout)
    except TimeoutError:
        return f"it timed out after {humanize.duration(action.timeout)}, and was ended", False
    except OSError as error:
        return f"it could not be started ({error.strerror})", False
    ending = f"exit code {code}" if code >= 0 else f"ended by signal {-code}"
    return f"{ending} after {humanize.duration(clock.monotonic() - began)}", code == 0
