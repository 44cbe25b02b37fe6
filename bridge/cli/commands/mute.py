import click

from bridge.alerts.mutes import Mute, MuteReader, Mutes, editing
from bridge.alerts.observation import SOURCE_UNKNOWN
from bridge.cli.flags import bridge_flags, duration_of
from bridge.host.state import bridge_folder
from bridge.screen.describe import all_wording
from bridge.text import humanize
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.console.commandline import current_settings
from exporter.console.settings import nearest
from exporter.settings.schema import Settings


@click.command("mute")
@click.argument("target", metavar="[KIND[:SUBJECT]]", required=False)
@bridge_flags
@click.option("--for", "length", metavar="TIME", help="How long, such as 30m, 2h or 1d [default: 1h].")
@click.option("--list", "listing", is_flag=True, help="Print the mutes in force.")
@click.option("--clear", is_flag=True, help="End the mutes of KIND[:SUBJECT], or all of them.")
def command(target: str | None, length: str | None, listing: bool, clear: bool) -> None:
    """Send no alerts about an issue for a while. It stays on the screen, marked."""
    if listing + clear + (length is not None) > 1 or (listing and target):
        raise click.UsageError("Use one of KIND[:SUBJECT] --for TIME, --list and --clear.")
    if not (target or listing or clear):
        raise click.UsageError("Name what to mute, such as `cron_failed` or `cron_failed:JOB`.")
    settings, now = current_settings(), Clock().now()
    folder = bridge_folder(settings)
    if listing:
        click.echo(
            "\n".join(_shown(mute, settings) for mute in MuteReader(folder).at(now).mutes) or "Nothing is muted."
        )
        return
    kind, subject = _parse_target(target) if target else ("", "")
    seconds = duration_of("--for", "1h" if length is None else length, least=1)
    new = [] if clear else [Mute(kind, subject, now + seconds)]
    with editing(folder) as stored:
        before = stored.value.at(now).mutes
        wildcard = ("",) if clear else ()
        ended = [mute for mute in before if kind in (mute.kind, *wildcard) and subject in (mute.subject, *wildcard)]
        stored.value = Mutes((*(mute for mute in before if mute not in ended), *new))
    click.echo(f"Ended {humanize.plural(len(ended), 'mute')}." if clear else _shown(new[0], settings))
    if new and not (folder / "bridge.lock").exists():
        click.echo(f"No bridge has used {folder} yet; give `mute` the same flags and settings as `run`.", err=True)


def _parse_target(target: str) -> tuple[str, str]:
    typed, _, subject = target.partition(":")
    kind, kinds = typed.strip().lower().replace("-", "_"), [*all_wording(), SOURCE_UNKNOWN]
    if kind not in kinds:
        raise SetupError(f"there is no issue kind `{kind[:80]}`; {nearest(kind, kinds)}")
    if not subject.isprintable():
        raise SetupError("the subject has characters that no subject can have; copy it from the alert")
    return kind, subject.strip()


def _shown(mute: Mute, settings: Settings) -> str:
    return f"{mute.target} is muted until {humanize.moment(mute.until, settings.timezone, with_zone=True)}"
