import json
from pathlib import Path

import click

from bridge.cli.flags import bridge_flags
from bridge.history.reading import history_file, read_store
from bridge.reports.documents import history_json, history_text, recent_history
from bridge.settings import Settings, current_settings
from bridge.text.render import as_text
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.settings import values

format_option = click.option(
    "--format", "form", type=click.Choice(["text", "json"], case_sensitive=False), default="text", show_default=True
)


@click.command("history")
@bridge_flags
@click.option("--since", metavar="TIME", default="7d", show_default=True, help="How far back, such as 12h or 30d.")
@format_option
def command(since: str, form: str) -> None:
    """List incidents and events, newest first."""
    seconds, settings, now = seconds_of(since), current_settings(), Clock().now()
    with read_store(checked_file(settings)) as store:
        if form == "json":
            click.echo(json.dumps(history_json(*recent_history(store, settings, now, seconds))))
        else:
            click.echo(as_text(history_text(store, settings, now, seconds)))


def seconds_of(since: str) -> int:
    try:
        return round(values.duration(1)(since))
    except ValueError:
        raise SetupError("--since must be a duration from 1s to 3650d, such as 90m, 24h, 7d or 4w") from None


def checked_file(settings: Settings) -> Path:
    """Where there is none, an empty answer must not pass for a calm one."""
    if not (path := history_file(settings)).exists():
        click.echo(
            f"No bridge has written {path} yet; give this command the same flags and settings as `run`.", err=True
        )
    return path
