import os
import re
import shlex
import sys
from functools import partial

import click
from dotenv import dotenv_values

from bridge.channels.freshness import last_run
from bridge.cli.flags import bridge_flags
from bridge.host.state import bridge_folder, is_bridge_running
from bridge.settings import Settings, current_settings
from bridge.setup.uninstall import Removal, flags_of, has_state, is_at_work, our_services, removals, runs_this_monitor
from exporter.base.errors import NotReady, SetupError
from exporter.console.commandline import given_flags, named_file
from exporter.console.settings import default_file
from exporter.service.job import secrets_file
from exporter.service.manager import machines_manager, wait_until

_TO_STOP = 10
_CHOOSES_A_MONITOR = re.compile(r"(HERMES_(HOME|BRIDGE_\w+|EXPORTER_\w+)|XDG_\w+)=")


@click.command("uninstall")
@bridge_flags
@click.option("--yes", is_flag=True, help="Do not ask first.")
def command(yes: bool) -> int:
    """Unpin the message, and remove the service, the plugin and the state. It shows the list first, and asks."""
    manager, kept = machines_manager(), list[str]()
    installed = our_services(manager)
    settings = _settings_to_remove(next(iter(installed.values()), []))
    config = named_file()
    try:
        ours = [name for name, words in installed.items() if runs_this_monitor(words, settings, config)]
        others = list(removals(settings, kept))
    except NotReady as error:  # the state folders are named after the home
        raise SetupError(f"{error}. If Hermes is gone already, make an empty folder there") from None
    for name in (name for name in installed if name not in ours):
        again = shlex.join(("hermes-bridge", "uninstall", *flags_of(installed[name])))
        click.echo(f"! The service {manager.files(name)[0]} has other settings, and stays. `{again}` removes it.")
    services = [
        Removal(f"Stop and remove the service {manager.files(name)[0]}", partial(manager.remove, name)) for name in ours
    ]
    if not services and not others:
        click.echo("Nothing is installed with these settings.")
        return 0
    if services and not manager.is_running() and is_at_work(settings):
        raise SetupError("the service runs, but its manager does not answer here; log in as its user, and try again")
    click.echo("\n".join(("This will:", *(f"- {step.what}" for step in (*services, *others)))))
    if not yes and not sys.stdin.isatty():
        raise SetupError("there is no terminal to ask on, so nothing was changed; add --yes")
    if not yes and not click.confirm("Go on?"):
        click.echo("Nothing was changed.")
        return 1
    worked = [_do(step, kept) for step in services]
    # It would pin a new message, and write its state again.
    if not wait_until(lambda: not is_bridge_running(settings), _TO_STOP if services else 0):
        raise SetupError("a bridge is still running with these settings; stop it, and run this again")
    if last_run(bridge_folder(settings)).by_timer:
        click.echo("! Remove `hermes-bridge once` from cron too, or its next run pins a new message.")
    worked += (_do(step, kept) for step in others)
    click.echo(f"Your settings and secrets stay in {(config or default_file()).absolute().parent}.")
    click.echo("To remove the programs too, run: pipx uninstall hermes-exporter")
    return int(not all(worked))


def _settings_to_remove(service: list[str]) -> Settings:
    """Those of the service, if this call names no monitor and none has run with its settings."""
    settings = current_settings()
    homes = {f"{name}={os.environ[name]}" for name in ("HERMES_HOME", "HERMES_EXPORTER_HOME") if os.environ.get(name)}
    if not service or given_flags().keys() - {"log_level"} or homes - set(service) or has_state(settings):
        return settings
    variables = dotenv_values(secrets_file(), interpolate=False)
    variables |= dict(word.split("=", 1) for word in service if _CHOOSES_A_MONITOR.match(word))
    os.environ.update({name: value for name, value in variables.items() if value and name not in os.environ})
    command.make_context("uninstall", flags_of(service), click.get_current_context())
    return current_settings()


def _do(step: Removal, kept: list[str]) -> bool:
    what = step.what.partition(": ")[0]
    try:
        step.do()
    except (SetupError, OSError) as error:
        click.echo(f"✗ {what}: {error}")
        kept.append(step.record)
        return False
    click.echo(f"✓ {what}")
    return True
