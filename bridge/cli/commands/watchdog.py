import json
import time
from collections.abc import Iterator
from pathlib import Path

import click

from bridge.channels.registry import borrow_channels
from bridge.cli.flags import bridge_flags
from bridge.feeds.feed import look_once
from bridge.host.state import bridge_folder, is_embedded, why_unwritable
from bridge.reports.status import issue_reports
from bridge.settings import Settings, current_settings
from bridge.watchdog import Watchdog, narrowed, unreadable
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.local import exporter_folder, watched_home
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
        watchdog = Watchdog(settings, state, source)  # first: it may hand files over to the exporter
        # As for `once`: the exporter's own state folder is its memory from run to run.
        snapshot = look_once(settings, clock, Role.ONE_SHOT)
        settings, snapshot = settings.in_zone(snapshot.zone_name), narrowed(snapshot, source)
        changed = watchdog.is_news(snapshot)
        gaps = [*unreadable(snapshot, source, settings.exporter.required), *_without_memory(settings)]
        if issues := issue_reports(snapshot, settings):
            click.echo(json.dumps({"changed": changed, "issues": issues}))
        elif not gaps:
            click.echo("[SILENT]")
        delivered = not channels or watchdog.send(snapshot, channels, settings)
    if gaps:
        more = f" and {len(gaps) - _GAPS_SHOWN} more" if len(gaps) > _GAPS_SHOWN else ""
        click.echo(f"could not read {', '.join(gaps[:_GAPS_SHOWN])}{more}; run `hermes-bridge doctor`", err=True)
    return int(bool(gaps) or not delivered)


def _without_memory(settings: Settings) -> Iterator[str]:
    """A fault that shows only from one look to the next would never be seen."""
    if is_embedded(settings) and (why := why_unwritable(folder := exporter_folder(watched_home(settings), settings))):
        yield f"what needs an earlier run, since nothing can be saved in {folder} ({why})"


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
