import asyncio
import json
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from bridge.alerts.message import alert_message
from bridge.alerts.mutes import MuteReader
from bridge.alerts.notifications import rings
from bridge.alerts.routing import FALLBACK, primary_of
from bridge.channels.channel import Channel
from bridge.channels.registry import borrow_channels, send_to_each
from bridge.cli.flags import bridge_flags
from bridge.feeds.feed import look_once
from bridge.host.spare_space import save_with_spare_space
from bridge.host.state import bridge_folder, is_embedded
from bridge.model.observation import Observation
from bridge.reports.status import issue_reports
from bridge.settings import Settings, current_settings
from bridge.watchdog import verdict
from bridge.watchdog.memory import ExporterState, ResumedExporter
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Stored
from exporter.screen.document import Document
from exporter.screen.snapshot import Snapshot
from exporter.settings.parsing import nearest
from exporter.sources import all_sources

_LONGEST_RUN = 120.0
_GAPS_SHOWN = 5


@click.command("watchdog")
@bridge_flags
@click.option("--source", metavar="NAME", help="Report this source alone; with kanban, a dead gateway too.")
@click.option("--send", is_flag=True, help="Also send new issues as an alert, once.")
def command(source: str | None, send: bool) -> int:
    """Print [SILENT], or the issues as one line of JSON. Exit 1 if it could not read or deliver."""
    settings, clock = current_settings(), Clock()
    if source is not None:
        _check_source(source, settings)
    channels = borrow_channels(settings, clock) if send else []
    with _locked(bridge_folder(settings), source) as state:
        stored = state.stored(verdict.WATCHDOG_FORMAT, source or "")
        snapshot, exporter_state = _look(verdict.reading_only(source, settings), stored.value.exporter_state, clock)
        snapshot = verdict.narrowed(snapshot, source, stored.value)
        observation = Observation(snapshot)
        before, stored.value = stored.value, verdict.remembered(stored.value, observation, exporter_state)
        gaps = list(verdict.unreadable(snapshot, source, settings.exporter.required))
        if issues := issue_reports(snapshot, settings):
            click.echo(json.dumps({"changed": verdict.has_new(before, stored.value), "issues": issues}))
        elif not gaps:
            click.echo("[SILENT]")
        save_with_spare_space(stored)
        delivered = _send(channels, stored, observation, settings)
    if gaps:
        more = f" and {len(gaps) - _GAPS_SHOWN} more" if len(gaps) > _GAPS_SHOWN else ""
        click.echo(f"could not read {', '.join(gaps[:_GAPS_SHOWN])}{more}; run `hermes-bridge doctor`", err=True)
    return int(bool(gaps) or not delivered)


def _look(settings: Settings, exporter_state: ExporterState, clock: Clock) -> tuple[Snapshot, ExporterState]:
    if is_embedded(settings):
        with closing(ResumedExporter(settings, exporter_state, clock)) as exporter:
            return asyncio.run(exporter.snapshot()), exporter.exporter_state()
    return look_once(settings, clock), {}


def _check_source(source: str, settings: Settings) -> None:
    names = [each.name for each in all_sources()]
    if source not in names:
        raise SetupError(f"there is no source `{source[:80]}`; {nearest(source, names)}")
    if source in settings.exporter.disabled:
        raise SetupError(f"`{source}` is in exporter.disabled, so it would always be silent; take it out of that list")


def _locked(folder: Path, source: str | None) -> StateFolder:
    """Runs that overlap take turns, or both would find the same issue new."""
    deadline = time.monotonic() + _LONGEST_RUN
    while not (state := StateFolder(folder, f"watchdog.{source}" if source else "watchdog", Role.ONE_SHOT)).held:
        if time.monotonic() > deadline:
            raise SetupError(f"another watchdog has held {folder} for two minutes; stop it")
        time.sleep(0.2)
    return state


def _send(
    channels: Sequence[Channel],
    stored: Stored[verdict.WatchdogLedger],
    observation: Observation,
    settings: Settings,
) -> bool:
    now = observation.snapshot.taken_at
    mutes, primary = MuteReader(stored.path and stored.path.parent).at(now, settings), primary_of(channels)

    def send(group: Sequence[Channel], refused_before: float | None) -> bool:
        due = {each.name: verdict.unsent(stored.value, observation, each, mutes, refused_before) for each in group}

        def message_for(name: str) -> tuple[Document, bool] | None:
            if not due[name]:
                return None
            return alert_message(due[name], observation, now, settings), rings(due[name], now, settings)

        def record(name: str) -> None:
            stored.value = verdict.sent(stored.value, due[name], name)
            save_with_spare_space(stored)

        return send_to_each(group, message_for, record)

    fallbacks = [each for each in channels if primary and each.when == FALLBACK]
    delivered = send([each for each in channels if each not in fallbacks], None)
    if primary and fallbacks:
        stored.value = verdict.refused(
            stored.value, verdict.unsent(stored.value, observation, primary, mutes, None), now
        )
        save_with_spare_space(stored)
        delivered &= send(fallbacks, now - settings.bridge.alerts.fallback_after)
    return delivered
