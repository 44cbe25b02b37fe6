"""The commands that only tell."""

import asyncio
import difflib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from bridge.alerts.chat_test import choose_test, instructions, platform_in_doubt, run_test
from bridge.control.request import Answer, Request, length_of, one_screen
from bridge.feeds.prometheus import Prometheus
from bridge.page.access import new_link, require_page
from bridge.screen.compose import views_of
from bridge.screen.notes import Notes
from bridge.screen.topics import all_topics
from bridge.screen.why import nothing_to_explain, why_lines
from exporter.base.clock import DAY
from exporter.base.errors import SetupError
from exporter.model.verdicts import SourceState
from exporter.screen.document import BLANK, Document, Line, Span, Style, bracketed, line, name
from exporter.screen.snapshot import Snapshot
from exporter.screen.topic import Topic

_MOST_EXPLAINED = 12


async def test(request: Request) -> Answer:
    monitoring, issue = request.monitoring, next(filter(platform_in_doubt, request.issues), None)
    chosen = choose_test(await monitoring.read(), request.words, issue)
    if chosen.place in monitoring.testing:
        return line("That test is under way: write to the agent now.")
    monitoring.testing.add(chosen.place)
    try:
        await request.chat.say(request.sender.place, Document((instructions(chosen),)))
        return Document(((await run_test(chosen, monitoring.read, request.folder, request.clock)).text,))
    finally:
        monitoring.testing.discard(chosen.place)
        monitoring.tick_soon()


async def status(request: Request) -> Answer:
    return request.monitoring.screen(await _snapshot(request), Notes())


async def refresh(request: Request) -> Answer:
    request.monitoring.tick_soon()
    return None


async def listing(source: str, if_empty: str, request: Request) -> Answer:
    """All that one source tells. What could not be read must not pass for nothing."""
    snapshot = await _snapshot(request)
    installation = snapshot.installations[0]
    if snapshot.is_fleet:
        return line("Add an installation's name to the command, such as ", name(installation.name), ".")
    if installation.failure:
        return line("❔ Not known: the exporter gave no answer", bracketed(name(installation.failure)))
    views, topic = views_of(installation, request.settings), all_topics().get(source, Topic())
    details = (line(view.tag, each) for view in views for each in topic.details(view) if each)
    gaps = [
        line("❔ ", view.tag, "Not checked", bracketed(name(status.reason or status.state)))
        for view in views
        if (status := view.profile.sources.get(source)) and (status.is_unread or status.state is SourceState.OFF)
    ]
    lines = topic.listing(views) if topic.listing else (*topic.summary(views), *details)
    return await request.actions.with_menu(one_screen([*gaps, *lines] or [line(if_empty)]), snapshot, source)


async def why(request: Request) -> Answer:
    snapshot = await request.monitoring.fresh()
    issues = request.issues or list(request.monitoring.firing().values())
    if not issues:
        return nothing_to_explain(snapshot)
    began = {entry.issue.key: entry.began_at for entry in request.monitoring.announced()}
    explained = issues[:_MOST_EXPLAINED]
    lines: list[Line] = []
    for issue in explained:
        dated = replace(issue, since=began.get(issue.key) or issue.since)
        paragraph = why_lines(dated, snapshot, request.settings, request.monitoring.history_of(issue))
        lines += (*paragraph, BLANK)
    lines[-1:] = [BLANK, line(f"… and {more:,} more")] if (more := len(issues) - len(explained)) else []
    return await request.actions.with_cures(one_screen(lines, shown=15), explained, snapshot)


async def report(request: Request) -> Answer:
    """The text goes first, since the chart takes seconds to draw."""
    from bridge.reports.documents import report_document

    make = partial(report_document, request.settings, request.clock.now(), _seconds(request.words, DAY))
    text = await _in_passing_thread(make)
    await request.chat.say(request.sender.place, text)
    async with request.monitoring.drawing:
        drawn = await _in_passing_thread(partial(make, chart=True))
    if drawn.picture:
        return Document(drawn.lines[:1], picture=drawn.picture)
    why_not = drawn.lines[len(text.lines) :]
    return Document(why_not) if why_not else None


async def page(request: Request) -> Answer:
    require_page(request.settings)
    if not (url := request.settings.bridge.page.url):
        raise SetupError("set `bridge.page.url` to where your phone reaches the bridge, or run `hermes-bridge open`")
    link = await asyncio.to_thread(new_link, request.folder, url, request.clock.now())
    return Document((line("This link works once, for 5 minutes:"), line(Span(link, Style.LINK))))


async def history(request: Request) -> Answer:
    from bridge.reports.documents import history_document

    make = partial(history_document, request.settings, request.clock.now(), _seconds(request.words, 7 * DAY))
    return one_screen((await _in_passing_thread(make)).lines)


async def _snapshot(request: Request) -> Snapshot:
    """Of the installation so named, or of all."""
    snapshot, typed = await request.monitoring.fresh(), request.words
    if not typed or not snapshot.is_fleet:
        return snapshot
    by_name = {each.name.casefold(): each for each in snapshot.installations}
    # People leave out the port.
    by_host = [each for known, each in by_name.items() if known.rpartition(":")[0] == typed.casefold()]
    found = by_name.get(typed.casefold()) or (by_host[0] if len(by_host) == 1 else None)
    if found is None:
        [close] = difflib.get_close_matches(typed.casefold(), by_name, n=1, cutoff=0)
        raise SetupError(f"no installation has that name; did you mean `{by_name[close].name}`?")
    if request.settings.bridge.prometheus.url:  # of a fleet, only the verdicts were read
        feed = Prometheus(request.settings.bridge.prometheus, request.settings.exporter.severity, request.clock)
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
