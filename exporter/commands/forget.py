"""`hermes-exporter forget`."""

import click

from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.active_issues import ActiveIssues, ask_to_forget
from exporter.collect.local import exporter_folder, watched_home
from exporter.console.commandline import common_flags, start_with
from exporter.settings.parsing import nearest
from exporter.settings.schema import CommonSettings
from exporter.sources import all_sources


@click.command("forget")
@common_flags
@click.argument("name")
def command(name: str) -> None:
    """Say that what a source or a profile is missing is gone on purpose.

    NAME is the source, such as cron or kanban, or the profile. At the next scrape its issues resolve.
    """
    settings, name = start_with(CommonSettings), name.strip().lower().replace(" ", "_")
    folder = exporter_folder(watched_home(settings), settings)
    profiles = ActiveIssues(StateFolder(folder, "exporter", Role.DRY_RUN)).profiles()
    if not profiles:
        raise SetupError(f"{folder} has no record of this home; run this as the monitor's user, with its settings")
    known = [*profiles, *(source.name for source in all_sources())]
    if name not in known:
        raise SetupError(f"there is no source or profile `{name[:80]}`; {nearest(name, known)}")
    ask_to_forget(folder, name)
    click.echo(f"What is gone from {name} is forgotten at the next scrape.")
