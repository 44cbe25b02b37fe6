import asyncio
import json
from contextlib import ExitStack, closing
from pathlib import Path

import click

from bridge.cli.flags import bridge_flags
from bridge.feeds.feed import look_once, open_feed
from bridge.reports.status import status_report, status_screen
from bridge.settings import Settings, current_settings
from exporter.base.clock import Clock
from exporter.base.state_folder import Role
from exporter.model.issues import Health

_EXIT_CODES = {Health.HEALTHY: 0, Health.WARNING: 1, Health.CRITICAL: 2, Health.UNKNOWN: 3}
_SCRAPED_FORMATS = ("screen", "json")


@click.command("status")
@bridge_flags
@click.option(
    "--format",
    "form",
    type=click.Choice([*_SCRAPED_FORMATS, "line", "waybar"]),
    default="screen",
    show_default=True,
    help="`line` is for tmux or a prompt, `waybar` for desktop bars.",
)
@click.option("--watch", is_flag=True, help="Follow the agent until stopped.")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the live status to this JSON file; --watch keeps it up to date.",
)
@click.option("--exit-code", is_flag=True, help="Exit 0 if healthy, 1 on a warning, 2 if critical, 3 if unknown.")
def command(form: str, watch: bool, output: Path | None, exit_code: bool) -> int:
    """Print the agent's state."""
    if watch and exit_code:
        raise click.UsageError("--watch does not end by itself, so it has no --exit-code; leave one out.")
    settings = current_settings()
    if watch or output or form not in _SCRAPED_FORMATS:
        _show_live(settings, form, output, keep_on=watch)
    if form not in _SCRAPED_FORMATS and not exit_code:
        return 0
    snapshot = look_once(settings, Clock(), Role.ONE_SHOT)
    if form == "json":
        click.echo(json.dumps(status_report(snapshot, settings)))
    elif form == "screen":
        click.echo(status_screen(snapshot, settings))
    return _EXIT_CODES[snapshot.health] if exit_code else 0


def _show_live(settings: Settings, form: str, output: Path | None, *, keep_on: bool) -> None:
    from bridge.live.formats import ONE_LINE_FORMATS
    from bridge.live.output import OutputFile
    from bridge.live.sources import open_source
    from bridge.live.watch import watch

    clock, file = Clock(), OutputFile(output) if output else None
    with ExitStack() as resources:
        source = open_source(
            settings, clock, lambda: resources.enter_context(closing(open_feed(settings, Role.ONE_SHOT, clock)))
        )
        resources.callback(source.close)
        if keep_on:
            asyncio.run(watch(settings, source, clock, form, file))
        status = asyncio.run(source.read())
    if file:
        file.write(status)
    if form in ONE_LINE_FORMATS:
        click.echo(ONE_LINE_FORMATS[form](status))
