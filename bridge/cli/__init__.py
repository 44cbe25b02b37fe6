"""The `hermes-bridge` command."""

import click

from exporter import __version__
from exporter.console.commandline import HELP_FLAGS, run_program
from exporter.console.lazy_group import LazyGroup


@click.group(cls=LazyGroup, package="bridge.cli.commands", context_settings=HELP_FLAGS)
@click.version_option(__version__)
def _program() -> None:
    """Keep one pinned message that says whether your Hermes agent is well, and send alerts.

    Most people need only: hermes-bridge run --use-hermes-bot
    """


def main() -> None:
    run_program(_program, "hermes-bridge")
