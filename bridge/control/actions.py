"""Remedies and the owner's actions in the chat: asked for, confirmed, run once, and followed up."""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import Sequence

from bridge.channels.telegram.account import ChatPlace
from bridge.control.buttons import ActionRun, Choice, ControlRecord, Keyboards, Question, Row
from bridge.control.chat import WORTH_ANOTHER_TRY, Chat
from bridge.control.commands import MENU
from bridge.control.offers import MARKS, Offer, offer_title, with_advice
from bridge.control.remedies import Proposal
from bridge.control.request import Answer, Monitoring, Request, who
from bridge.host.children import one_at_a_time
from bridge.host.spare_space import save_with_spare_space
from bridge.model.observation import Absence, Observation
from bridge.screen.describe import describe, good_news, with_subject
from exporter.base.clock import MINUTE, Clock
from exporter.base.errors import SetupError
from exporter.base.logs import redact
from exporter.base.store import Stored
from exporter.screen.document import Document, Line, Span, Style, bold, line, name
from exporter.screen.snapshot import OpenIssue, Snapshot
from exporter.sdk.remedy import Effect, Launch

log = logging.getLogger(__name__)

_TO_TAKE_EFFECT = 2 * MINUTE
_MOST_FOLLOWED = 5
_ENDED = "✅ The issue has ended: "
_UNKNOWN = "the result is unknown, since the bridge stopped meanwhile. It was not run again"


class Actions:
    def __init__(
        self,
        monitoring: Monitoring,
        keyboards: Keyboards,
        chat: Chat,
        stored: Stored[ControlRecord],
        clock: Clock,
    ) -> None:
        self._remedies = monitoring.remedies
        self._monitoring = monitoring
        self._keyboards = keyboards
        self._chat = chat
        self._stored = stored
        self._runs = stored.value.runs
        self._clock = clock
        self._running: asyncio.Task[None] | None = None
        for run in self._runs:
            if run.ended_at is None:
                self._end(run, Effect(_UNKNOWN, None))

    @property
    def is_running(self) -> bool:
        return self._running is not None and not self._running.done()

    async def with_cures(
        self, message: Document, issues: Sequence[OpenIssue], snapshot: Snapshot, rows: Sequence[Row] = ()
    ) -> Document:
        """With `rows`, and below them a button for each cure of those issues."""
        offers, by_hand = await self._remedies.cures(issues, snapshot)
        cured = {label: (each, offers[each]) for label, each in _labelled(list(offers), snapshot).items()}
        for_all = next((label for label, (_, own) in cured.items() if len(own) == len(issues)), None)
        own_rows = [
            {label: Choice("do", issues=tuple(issue.key for issue in own), offer=offer)}
            for label, (offer, own) in cured.items()
        ]
        return self._keyboards.offer(with_advice(message, by_hand, for_all), [*rows, *own_rows])

    async def with_menu(self, message: Document, snapshot: Snapshot, source: str | None = None) -> Document:
        return self._choose(message, await self._remedies.menu(snapshot, source), snapshot)

    async def ask(self, request: Request) -> Answer:
        snapshot, offer = await self._monitoring.fresh(), request.choice and request.choice.offer
        if offer and (offer.instance or offer.is_owners):
            offers = [offer]
        elif offer or request.words:
            offers = await self._remedies.find(offer.name if offer else request.words, snapshot, owners_too=not offer)
        else:
            menu = await self.with_menu(Document((line("What should be done?"),)), snapshot)
            return menu if menu.buttons else line("Nothing can be done from here now. You can add `bridge.actions`.")
        if offers[1:]:
            which = line(bold(offers[0].label), f": which one? Or send `/do {offers[0].name}` with its name.")
            return self._choose(Document((which,)), offers, snapshot)
        return self._question(request, offers[0], await self._remedies.propose(offers[0], snapshot))

    async def cancel(self, _: Request) -> Answer:
        return line("Cancelled. Nothing was run.")

    async def confirm(self, request: Request) -> Answer:
        """It is planned anew, and runs only if that is still what was asked."""
        snapshot, choice, place = await self._monitoring.fresh(), request.choice or Choice(""), request.sender.place
        with contextlib.ExitStack() as lock:
            try:
                offer = choice.offer or (await self._remedies.find(choice.words, snapshot))[0]
                proposal = await self._remedies.propose(offer, snapshot)
                if proposal.seal != choice.seal:
                    await self._chat.say(place, self._question(request, offer, proposal), request.message_id)
                    return line("Not run: this has changed since you were asked. The new question is below.")
                if busy := next((run for run in self._runs if run.ended_at is None), None):
                    return line("Not run: ", name(busy.label), " is still running. Ask again when it has ended.")
                launch = lock.enter_context(one_at_a_time(request.folder))
            except SetupError as error:
                return line(f"Not run: {redact(str(error))}.")
            issues = [each for each in self._monitoring.firing().values() if self._remedies.is_for(offer, each)]
            by, followed = who(request.sender), tuple(issues[:_MOST_FOLLOWED])
            run = ActionRun(proposal.title, by, place.chat, place.thread_id, request.message_id, followed, offer=offer)
            self._runs.append(run)
            save_with_spare_space(self._stored)
            self._running, held = asyncio.create_task(self._run(run, offer, proposal, launch, snapshot)), lock.pop_all()
            self._running.add_done_callback(lambda _: held.close())
        return line("▶️ Confirmed by ", name(run.by), ". It is running.")

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def follow_up(self, snapshot: Snapshot) -> None:
        """What could not be said stays in the record, for the next look or the next start."""
        for run in [each for each in self._runs if each.ended_at is not None]:
            if not run.result_told:
                row = {run.then.label: Choice("do", offer=run.then)} if run.then else {}
                row |= {"Test it": Choice("test")} if run.is_untested and "test" in MENU else {}
                result = line(run.mark, " ", Span(run.label, Style.NAME), f": {run.result}.")
                run.result_told = await self._tell(run, [result], row)
            if run.result_told and (effect := _effect(run, snapshot)) is not None and await self._tell(run, effect):
                self._runs.remove(run)
            save_with_spare_space(self._stored)

    def _choose(self, message: Document, offers: Sequence[Offer], snapshot: Snapshot) -> Document:
        rows = [{label: Choice("do", offer=each)} for label, each in _labelled(offers, snapshot, in_full=True).items()]
        return self._keyboards.offer(message, rows)

    def _question(self, request: Request, offer: Offer, proposal: Proposal) -> Document:
        question, first = Question(request.sender.user, self._clock.now()), proposal.first
        confirm = Choice("confirm", question=question, offer=offer, seal=proposal.seal)
        rows = [{"Confirm": confirm, "Cancel": Choice("cancel", question=question)}]
        rows[:0] = [{first.label: Choice("do", offer=first)}] if first else []
        return self._keyboards.offer(Document(proposal.question), rows)

    async def _run(self, run: ActionRun, offer: Offer, proposal: Proposal, launch: Launch, snapshot: Snapshot) -> None:
        log.info("%s was confirmed, and starts", offer.name)
        try:
            effect = await proposal.plan.carry_out(launch)
            with contextlib.suppress(SetupError):
                run.then = await self._remedies.following(offer, effect.then, snapshot)
        except Exception as error:
            log.exception("%s crashed", offer.name)
            effect = Effect(f"the result is unknown, by a bug in the bridge (`{type(error).__name__}`)", None)
        log.info("%s: %s", offer.name, effect.words)
        self._end(run, effect)
        self._monitoring.tick_soon()

    def _end(self, run: ActionRun, effect: Effect) -> None:
        run.result, run.mark, run.is_untested = effect.words, MARKS[effect.worked], effect.is_untested
        run.ended_at, offer = self._clock.now(), run.offer or Offer("", "")
        save_with_spare_space(self._stored)
        told = f"{run.by} confirmed “{run.label}”: {run.result}"
        self._monitoring.record_action(told, offer.instance, offer.aim.profile)

    async def _tell(self, run: ActionRun, lines: Sequence[Line], *rows: Row) -> bool:
        place, message = ChatPlace(run.chat, run.thread_id), self._keyboards.offer(Document(tuple(lines)), rows)
        return not lines or await self._chat.say(place, message, run.message_id) not in WORTH_ANOTHER_TRY


def _labelled(offers: Sequence[Offer], snapshot: Snapshot, *, in_full: bool = False) -> dict[str, Offer]:
    """The bare label serves where it is the only one of its name, and the message says what it is for."""
    counts = Counter(each.label for each in offers)
    is_bare = not (in_full and snapshot.is_fleet)
    labelled: dict[str, Offer] = {}
    for each in offers:
        label = each.label if is_bare and counts[each.label] == 1 else offer_title(each)
        labelled[f"{label} ({each.aim.subject or each.name})" if label in labelled else label] = each
    return labelled


def _effect(run: ActionRun, snapshot: Snapshot) -> list[Line] | None:
    """Whether the issues that the action is for have ended; `None` while it is too early to say."""
    if not run.issues:
        return []
    observation, waited = Observation(snapshot), snapshot.taken_at - (run.ended_at or 0)

    def verdict(issue: OpenIssue) -> str:
        if issue.key in observation.present:
            awaits_a_turn = run.is_untested and issue.cause
            return (
                "⏳ The issue stands until a turn or a job goes well: "
                if awaits_a_turn
                else "🔴 The issue has not ended: "
            )
        return _ENDED if observation.absence(issue) is Absence.GONE else "❔ It is not known whether the issue ended: "

    verdicts = [(verdict(issue), issue) for issue in run.issues]
    if abs(waited) < _TO_TAKE_EFFECT and (waited < 0 or any(words != _ENDED for words, _ in verdicts)):
        return None
    return [line(words, _relief(issue) if words == _ENDED else describe(issue)) for words, issue in verdicts]


def _relief(issue: OpenIssue) -> Line:
    return with_subject(news, issue) if (news := good_news(issue)) else describe(issue)
