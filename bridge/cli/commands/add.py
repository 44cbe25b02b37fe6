import sys

import click

from bridge.host.state import is_bridge_running
from bridge.settings import current_settings
from bridge.setup.machines import add_machine, read_line, typed_settings
from exporter.base.errors import SetupError
from exporter.console.commandline import common_flags
from exporter.screen.snapshot import LOCAL
from exporter.service.launchd import LOCAL_NETWORK
from exporter.settings import values

_LONGEST_LINE = 4096


@click.command("add")
@click.argument("name")
@common_flags
def command(name: str) -> None:
    """Watch another machine too. It asks for the line that `hermes-exporter share` printed there, or reads it."""
    settings = typed_settings()
    try:
        name = values.word(name)
    except ValueError as error:
        raise SetupError(f"NAME must be {error}; the line is asked for next") from None
    if name == LOCAL:
        raise SetupError(f"`{LOCAL}` is the name of this machine's Hermes; choose another")
    if sys.stdin.isatty():
        pasted = click.prompt("Paste the line from `hermes-exporter share` (not shown)", hide_input=True)
    else:
        pasted = sys.stdin.buffer.read(_LONGEST_LINE).decode(errors="replace")
    health = add_machine(settings, name, *read_line(pasted))
    click.echo(f"✓ Added `{name}`, whose status is {health}.")
    if is_bridge_running(current_settings()):
        click.echo("The running bridge shows it within seconds.")
    if sys.platform == "darwin":
        click.echo(f"! {LOCAL_NETWORK}.")
