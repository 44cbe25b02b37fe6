"""What `status --watch` prints."""

import asyncio
import contextlib
import json
import sys
from collections.abc import Callable
from dataclasses import replace

import click

from bridge.feeds.feed import open_feed
from bridge.live.formats import as_data, as_line
from bridge.model.measures import all_measures
from bridge.reports.status import status_report, status_screen
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role
from exporter.model.status import Status
from exporter.screen.snapshot import LOCAL, Facts, Installation, Snapshot

_SHORTEST_PAUSE = 5.0


class Lines:
    """One line for each change."""

    def __init__(self, form: Callable[[Status], str]) -> None:
        self._form = form
        self._last = ""

    def show(self, status: Status) -> None:
        if (text := self._form(status)) != self._last:
            click.echo(text)
            self._last = text


class WithScrape:
    """The screen or the JSON report, with the live status in it. Only a new state brings a scrape forward."""

    def __init__(self, settings: Settings, clock: Clock, *, as_json: bool) -> None:
        self._settings = settings
        self._clock = clock
        self._as_json = as_json
        self._state_changed = asyncio.Event()
        self._status: Status | None = None
        self._report: dict[str, object] = {"status": "unknown", "updated_at": None, "not_checked": [], "issues": []}
        self._screen = self._shown_screen = ""
        self._shown: object = None

    def show(self, status: Status) -> None:
        if self._status and self._status.state is not status.state:
            self._state_changed.set()
        self._status = status
        if self._as_json:
            self._show_json(status)
        else:
            self._show_screen(status)

    async def run(self) -> None:
        period = self._settings.bridge.period
        while True:
            self._state_changed.clear()
            snapshot = await self._scrape()
            self._report = status_report(snapshot, self._settings)
            self._screen = status_screen(_without_state(snapshot), self._settings)
            await asyncio.sleep(min(period, _SHORTEST_PAUSE))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._state_changed.wait(), max(0, period - _SHORTEST_PAUSE))

    async def _scrape(self) -> Snapshot:
        try:
            # Opened anew each time: a state folder that we kept would keep `run` from starting.
            feed = await asyncio.to_thread(open_feed, self._settings, Role.ONE_SHOT, self._clock)
        except SetupError:
            return Snapshot((Installation(LOCAL, failure="the home or a token cannot be read"),), self._clock.now())
        with contextlib.closing(feed):
            return await feed.snapshot()

    def _show_json(self, status: Status) -> None:
        agent = as_data(status)
        content = self._report, agent | {"updated_at": None}
        if content != self._shown:
            click.echo(json.dumps(self._report | {"agent": agent}))
            self._shown = content

    def _show_screen(self, status: Status) -> None:
        text, is_new = as_line(status), self._screen != self._shown_screen
        if text == self._shown and not is_new:
            return
        if sys.stdout.isatty():
            click.clear()
            click.echo(f"{self._screen}\n\n{text}".lstrip())
        else:
            click.echo(f"{self._screen}\n\n{text}" if is_new else text)
        self._shown, self._shown_screen = text, self._screen


def _without_state(snapshot: Snapshot) -> Snapshot:
    """The scrape's word for the agent would lag behind the live line, and contradict it."""
    if snapshot.is_fleet:
        return snapshot
    (installation,) = snapshot.installations
    hidden = {state.metric.name: ()} if (state := all_measures().get("agent_state")) else {}
    profiles = tuple(
        replace(profile, facts=Facts({**profile.facts.by_name, **hidden})) for profile in installation.profiles
    )
    return replace(snapshot, installations=(replace(installation, profiles=profiles),))
