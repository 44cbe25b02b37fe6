import click

from bridge.cli.flags import bridge_flags
from bridge.doctor import check_all, next_step
from bridge.settings import current_settings
from exporter.sdk.checkup import Level


@click.command("doctor")
@bridge_flags
def command() -> int:
    """Check the set-up, and say how to fix each fault. Sends no message. Exit 1 if a check fails."""
    checkups = []
    for checkup in check_all(current_settings("error")):
        click.echo(f"{checkup.level.value} {checkup.topic}: {checkup.text}")
        checkups.append(checkup)
    click.echo(f"\n{next_step(checkups)}")
    return int(any(each.level is Level.FAILED for each in checkups))
