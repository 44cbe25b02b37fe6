import sys
from pathlib import Path

import click

from bridge.cli.flags import bridge_flags
from bridge.host.state import is_bridge_running
from bridge.settings import current_settings
from bridge.setup.uninstall import Removal, other_steps, service_steps
from exporter.base.errors import NotReady, SetupError
from exporter.console.commandline import given_flags
from exporter.console.settings import default_file
from exporter.hermes.home import NoHome
from exporter.service.manager import machines_manager, wait_until

_TO_STOP = 10


@click.command("uninstall")
@bridge_flags
@click.option("--yes", is_flag=True, help="Do not ask first.")
def command(yes: bool) -> int:
    """Unpin the message, and remove the service, the plugin and the state. It shows the list first, and asks."""
    settings, named = current_settings(), given_flags().get("config")
    config = Path(str(named.value)).expanduser() if named else None
    try:
        services, others = list(service_steps(settings, config, machines_manager())), list(other_steps(settings))
    except (NoHome, NotReady) as error:  # the state folders are named after the home
        raise SetupError(f"{error}. If Hermes is gone already, make an empty folder there") from None
    if not services and not others:
        click.echo("Nothing is installed with these settings.")
        return 0
    click.echo("\n".join(("This will:", *(f"- {step.what}" for step in (*services, *others)))))
    if not yes and not sys.stdin.isatty():
        raise SetupError("there is no terminal to ask on, so nothing was changed; add --yes")
    if not yes and not click.confirm("Go on?"):
        click.echo("Nothing was changed.")
        return 1
    worked = [_do(step) for step in services]
    # It would pin a new message, and write its state again.
    if not wait_until(lambda: not is_bridge_running(settings), _TO_STOP if services else 0):
        raise SetupError("a bridge is still running with these settings; stop it, and run this again")
    worked += map(_do, others)
    click.echo(f"Your settings and secrets stay in {(config or default_file()).absolute().parent}.")
    click.echo("To remove the programs too, run: pipx uninstall hermes-exporter")
    return int(not all(worked))


def _do(step: Removal) -> bool:
    what = step.what.partition(": ")[0]
    try:
        step.do()
    except (SetupError, OSError) as error:
        click.echo(f"✗ {what}: {error}")
        return False
    click.echo(f"✓ {what}")
    return True
