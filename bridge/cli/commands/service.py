import os

import click

from bridge.channels.discord.settings import DiscordSettings, find_bot_token
from bridge.channels.ntfy import find_dead_man_topic
from bridge.channels.registry import HOW_TO_ADD_ONE, open_channels, secret_variables
from bridge.cli.flags import bridge_flags, duration_of
from bridge.host.state import bridge_folder
from bridge.settings import Settings, current_settings
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.console.commandline import given_flags, setting_flag
from exporter.hermes.home import find_home
from exporter.service import systemd
from exporter.service.job import DESCRIPTIONS, build_job
from exporter.service.manager import Launchd
from exporter.settings.parsing import nearest
from exporter.sources import all_sources

_USED_BY = {
    "--period": ("bridge",),
    "--listen": ("exporter",),
    **dict.fromkeys(("--source", "--every"), ("watchdog",)),
    **dict.fromkeys(("--exporter", "--prometheus", "--use-hermes-bot"), ("bridge", "watchdog")),
}


@click.command("service")
@click.argument("manager", type=click.Choice(["systemd", "launchd"]))
@click.option(
    "--for",
    "target",
    type=click.Choice([*DESCRIPTIONS, "watchdog-timer"]),
    default="bridge",
    show_default=True,
    help="What to run. Under systemd the watchdog needs two files: its own and its timer's.",
)
@bridge_flags
@setting_flag("--period", "bridge.period", metavar="TIME", help="Bridge: time between edits [default: 60s].")
@setting_flag("--listen", "exporter.listen", metavar="HOST:PORT", help="Exporter: where to serve.")
@click.option("--source", metavar="NAME", help="Watchdog: report this source alone.")
@click.option("--every", metavar="TIME", help="Watchdog: time between runs [default: 5m].")
def command(manager: str, target: str, source: str | None, every: str | None) -> None:
    """Print a service file that carries these flags and settings. The steps to enable it go to standard error."""
    settings, program = current_settings(), target.removesuffix("-timer")
    if manager == "launchd" and program != target:
        raise SetupError("launchd needs no timer file; use --for watchdog")
    given = [typed.origin for typed in given_flags().values()] + ["--source"] * bool(source) + ["--every"] * bool(every)
    for flag in given:
        if program not in _USED_BY.get(flag, (program,)):
            raise SetupError(f"the {program} takes no {flag}; leave it out, or use --for {_USED_BY[flag][0]}")
    _check_it_would_start(program, settings, source)
    seconds = round(duration_of("--every", every or "5m", least=10)) if program == "watchdog" else None
    secrets = secret_variables(settings) if program != "exporter" else ()
    job = build_job(program, given_flags(), settings, secrets, source, seconds)
    render = Launchd().printout if manager == "launchd" else systemd.service if program == target else systemd.timer
    file, steps = render(job)
    if job.secrets:
        names = ", ".join(job.secrets)
        steps.insert(0, f"Secrets are left out: put {names} in {job.secrets_file} as NAME='value' lines, mode 600")
    click.echo(file)
    click.echo("\n".join(("", "To enable it:", *(f"  {step}" for step in steps))), err=True)


def _check_it_would_start(program: str, settings: Settings, source: str | None) -> None:
    watched = [each.name for each in all_sources() if each.name not in settings.exporter.disabled]
    if source is not None and source not in watched:
        raise SetupError(f"--source names none of the sources that are switched on; {nearest(source, watched)}")
    if program == "exporter":
        find_home(settings.exporter.home, os.environ)
        return
    if not open_channels(settings, StateFolder(None, "bridge", Role.DRY_RUN), Clock()):
        raise SetupError(f"there is nowhere to send to, so this service would tell nobody; {HOW_TO_ADD_ONE}")
    if program == "bridge" and settings.bridge.of(DiscordSettings).turn_cards:
        find_bot_token(settings, os.environ)
    if program == "bridge":
        find_dead_man_topic(settings)
    bridge_folder(settings)
