import shlex
from pathlib import Path

import click

from bridge.alerts import mutes
from bridge.alerts.targets import doubt, firing, parse_target, typed
from bridge.cli.flags import bridge_flags, duration_of
from bridge.feeds.feed import look_once
from bridge.host.state import bridge_folder
from bridge.screen.describe import describe
from bridge.settings import Settings, current_settings
from exporter.base.clock import Clock
from exporter.screen import humanize
from exporter.screen.document import text_of


@click.command("mute")
@click.argument("text", metavar="[all|KIND[:SUBJECT]]", required=False)
@bridge_flags
@click.option("--for", "length", metavar="TIME", help="How long, such as 30m, 2h or 1d [default: 1h].")
@click.option("--list", "listing", is_flag=True, help="Print the mutes in force.")
@click.option("--clear", is_flag=True, help="End the mutes of KIND[:SUBJECT], or all of them.")
def command(text: str | None, length: str | None, listing: bool, clear: bool) -> None:
    """Send no alerts about an issue for a while. With nothing named, list what fires now."""
    if listing + clear + (length is not None) > 1 or (listing and text):
        raise click.UsageError("Use one of KIND[:SUBJECT] --for TIME, --list and --clear.")
    if length is not None and not text:
        raise click.UsageError("Name what to mute, such as `all`, `cron_failed` or `cron_failed:JOB`.")
    settings, now = current_settings(), Clock().now()
    folder, target = bridge_folder(settings), parse_target(text) if text else None
    in_force = mutes.MuteReader(folder).at(now, settings)
    if listing:
        click.echo("\n".join(_shown(each, settings) for each in in_force.mutes) or "Nothing is muted.")
    elif clear:
        click.echo(f"Ended {humanize.plural(len(mutes.unmute(folder, target, now)), 'mute')}.")
    elif target:
        seconds = duration_of("--for", "1h" if length is None else length, least=1)
        [new] = mutes.mute(folder, [target], seconds, now)
        click.echo(_shown(new, settings))
        if target.subject and (remark := doubt(target, look_once(settings, Clock()))):
            click.echo(remark, err=True)
        warn_of_unused(folder)
    else:
        _list_firing(settings, in_force)


def _list_firing(settings: Settings, in_force: mutes.Mutes) -> None:
    issues = firing(look_once(settings, Clock()))
    for issue in issues:
        remark = text_of(describe(issue)) + (" (muted)" if in_force.covers(issue) else "")
        click.echo(f"{remark}\n  hermes-bridge mute {shlex.quote(typed(issue))}")
    if not issues:
        click.echo("Nothing fires now. Before planned work, run `hermes-bridge mute all --for 30m`.")


def _shown(mute: mutes.Mute, settings: Settings) -> str:
    return text_of(mutes.mute_line(mute, settings, with_zone=True))


def warn_of_unused(folder: Path) -> None:
    if not (folder / "bridge.lock").exists():
        click.echo(f"No bridge has used {folder} yet; give this command the flags and settings of `run`.", err=True)
