import click

from bridge.alerts.mutes import acknowledge
from bridge.alerts.targets import ALL, doubt, firing, parse_target
from bridge.cli.commands.mute import warn_of_unused
from bridge.cli.flags import bridge_flags
from bridge.feeds.feed import look_once
from bridge.host.state import bridge_folder
from bridge.screen.describe import describe
from bridge.settings import current_settings
from exporter.base.clock import Clock
from exporter.screen.document import text_of


@click.command("ack")
@click.argument("text", metavar="[KIND[:SUBJECT]]", default=ALL)
@bridge_flags
def command(text: str) -> None:
    """Send no more reminders of what fires now. Its recovery, a worse severity and new issues still arrive."""
    settings, target = current_settings(), parse_target(text)
    folder, snapshot = bridge_folder(settings), look_once(settings, Clock())
    if not (issues := list(filter(target.covers, firing(snapshot)))):
        click.echo(doubt(target, snapshot) or f"Nothing{'' if target.kind == ALL else ' like that'} fires now.")
        return
    acknowledge(folder, issues, Clock().now())
    for issue in issues:
        click.echo(f"Acknowledged: {text_of(describe(issue))}")
    warn_of_unused(folder)
