"""The group of subcommands."""

import click

from exporter import __version__
from exporter.console.commandline import HELP_FLAGS
from exporter.console.lazy_group import LazyGroup


@click.group(cls=LazyGroup, package="bridge.cli.commands", context_settings=HELP_FLAGS)
@click.version_option(__version__)
def program() -> None:
    """Keep one pinned message that says whether your Hermes agent is well, and send alerts.

    To begin, run: hermes-bridge setup
    """
    from bridge.host.carry_over import in_effect  # here, so that --help need not load the sources

    click.get_current_context().obj = in_effect
