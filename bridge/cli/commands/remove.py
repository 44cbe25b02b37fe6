import click

from bridge.setup.machines import remove_machine, typed_settings
from exporter.console.commandline import common_flags


@click.command("remove")
@click.argument("name")
@common_flags
def command(name: str) -> None:
    """Stop watching a machine that `add` added. No alert is sent, and its past stays in the history."""
    remove_machine(typed_settings(), name)
    click.echo(f"✓ Removed `{name}`. To stop its exporter too, run `hermes-bridge uninstall` there.")
