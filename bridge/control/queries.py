"""The commands that only tell."""

import asyncio
import difflib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from bridge.control.answers import why_lines
from bridge.control.buttons import Keyboards, action_rows, lead_with_action
from bridge.control.chat import Chat
from bridge.control.request import Answer, Monitoring, Request, length_of, one_screen
from bridge.feeds.prometheus import Prometheus
from bridge.screen.compose import views_of
from bridge.screen.notes import Notes
from bridge.settings import Settings
from exporter.base.clock import DAY, Clock
from exporter.base.errors import SetupError
from exporter.model.issues import Health
from exporter.screen.document import BLANK, Document, Line, bracketed, line, name
from exporter.screen.snapshot import Snapshot
from exporter.screen.topic import View

_MOST_EXPLAINED = 12


class Queries:
    def __init__(
        self, settings: Settings, monitoring: Monitoring, keyboards: Keyboards, chat: Chat, clock: Clock
    ) -> None:
        self._settings = settings
        self._monitoring = monitoring
        self._keyboards = keyboards
        self._chat = chat
        self._clock = clock
        self._drawing = asyncio.Lock()

    async def status(self, request: Request) -> Answer:
        return self._monitoring.screen(await self._snapshot(request.words), Notes())

    async def refresh(self, _: Request) -> Answer:
        self._monitoring.tick_soon()
        return None

    async def part(self, lines_of: Callable[[Sequence[View]], Iterable[Line]], request: Request) -> Answer:
        snapshot = await self._snapshot(request.words)
        installation = snapshot.installations[0]
        if snapshot.is_fleet:
            return line("Add an installation's name to the command, such as ", name(installation.name), ".")
        if installation.failure:
            return line("❔ Not known: the exporter gave no answer", bracketed(name(installation.failure)))
        return one_screen(lines_of(views_of(installation, self._settings)))

    async def why(self, request: Request) -> Answer:
        snapshot = await self._monitoring.fresh()
        issues = request.issues or list(self._monitoring.firing().values())
        if not issues:
            calm = snapshot.health is Health.HEALTHY
            return line("🟢 Nothing is wrong." if calm else "⚪ No issue was found, but not all could be checked.")
        began = {entry.issue.key: entry.began_at for entry in self._monitoring.announced()}
        explained, actions = issues[:_MOST_EXPLAINED], self._settings.bridge.actions
        lines: list[Line] = []
        for issue in explained:
            dated = replace(issue, since=began.get(issue.key) or issue.since)
            paragraph = why_lines(dated, snapshot, self._settings, self._monitoring.history_of(issue))
            lines += (*lead_with_action(list(paragraph), {issue.kind}, actions), BLANK)
        lines[-1:] = [BLANK, line(f"… and {more:,} more")] if (more := len(issues) - len(explained)) else []
        return self._keyboards.offer(one_screen(lines, shown=15), list(action_rows(explained, actions)))

    async def report(self, request: Request) -> Answer:
        """The text goes first, since the chart takes seconds to draw."""
        from bridge.reports.documents import report_document

        make = partial(report_document, self._settings, self._clock.now(), _seconds(request.words, DAY))
        text = await _in_passing_thread(make)
        await self._chat.say(request.sender.place, text)
        async with self._drawing:
            drawn = await _in_passing_thread(partial(make, chart=True))
        if drawn.picture:
            return Document(drawn.lines[:1], picture=drawn.picture)
        why_not = drawn.lines[len(text.lines) :]
        return Document(why_not) if why_not else None

    async def history(self, request: Request) -> Answer:
        from bridge.reports.documents import history_document

        make = partial(history_document, self._settings, self._clock.now(), _seconds(request.words, 7 * DAY))
        return one_screen((await _in_passing_thread(make)).lines)

    async def _snapshot(self, typed: str) -> Snapshot:
        """Of the installation so named, or of all."""
        snapshot = await self._monitoring.fresh()
        if not typed or not snapshot.is_fleet:
            return snapshot
        by_name = {each.name.casefold(): each for each in snapshot.installations}
        # People leave out the port.
        by_host = [each for known, each in by_name.items() if known.rpartition(":")[0] == typed.casefold()]
        found = by_name.get(typed.casefold()) or (by_host[0] if len(by_host) == 1 else None)
        if found is None:
            [close] = difflib.get_close_matches(typed.casefold(), by_name, n=1, cutoff=0)
            raise SetupError(f"no installation has that name; did you mean `{by_name[close].name}`?")
        if self._settings.bridge.prometheus.url:  # of a fleet, only the verdicts were read
            feed = Prometheus(self._settings.bridge.prometheus, self._settings.exporter.severity, self._clock)
            found = await feed.installation(found.name)
        return replace(snapshot, installations=(found,))


async def _in_passing_thread(make: Callable[[], Document]) -> Document:
    """The loop's own pool would keep a thread for good for each command that came at the same time."""
    pool = ThreadPoolExecutor(1)
    try:
        return await asyncio.wrap_future(pool.submit(make))
    finally:
        pool.shutdown(wait=False)


def _seconds(words: str, default: float) -> float:
    seconds = length_of(words) if words else default
    if seconds is None:
        raise SetupError("that is no length of time; write it like `12h` or `7d`")
    return seconds
