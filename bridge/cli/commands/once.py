import asyncio
from contextlib import closing

import click

from bridge.channels.interface import Delivery, Failed
from bridge.channels.registry import HOW_TO_ADD_ONE, open_channels
from bridge.cli.flags import bridge_flags
from bridge.daemon.monitor import Monitor
from bridge.feeds.feed import open_feed
from bridge.host.carry_over import carry_over
from bridge.host.state import open_state
from bridge.screen.notes import Notes
from bridge.settings import Settings, current_settings
from bridge.text.render import as_text
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role
from exporter.console.settings_watch import SettingsWatch


@click.command("once")
@bridge_flags
@click.option("--dry-run", is_flag=True, help="Print the message; send and store nothing.")
def command(dry_run: bool) -> int:
    """Look and update once, for cron. Exit 0 if the message was confirmed, else 1."""
    settings, clock = current_settings(), Clock()
    role = Role.DRY_RUN if dry_run else Role.ONE_SHOT
    if not dry_run:
        carry_over(settings, SettingsWatch(Settings).file)
    with open_state(settings, role) as state, closing(open_feed(settings, role, clock)) as feed:
        if dry_run:
            monitor = Monitor(settings, feed, state, [], clock)
            click.echo(as_text(monitor.screen(asyncio.run(monitor.snapshot()), Notes())))
            return 0
        channels = open_channels(settings, state, clock)
        if not channels:
            raise SetupError(f"there is nowhere to send to; {HOW_TO_ADD_ONE}, or use --dry-run")
        if not state.held:
            # A second writer could send a second message, or an alert twice.
            confirmed_at = channels[0].last_confirmed_at or 0
            click.echo("another bridge holds the state folder and keeps the message; nothing was sent", err=True)
            return int(clock.now() - confirmed_at > 2 * settings.bridge.period)
        monitor = Monitor(settings, feed, state, channels, clock)
        outcomes = asyncio.run(_tick(monitor))
    for outbox, outcome in zip(monitor.outboxes, outcomes, strict=True):
        what, failure = ("", outcome) if isinstance(outcome, Failed) else (" an alert", outbox.alert_failure)
        if failure:
            click.echo(f"{outbox.channel.name} did not confirm{what}: {failure.advice or failure.cause}", err=True)
    # The first is Telegram wherever Telegram is set up.
    first = monitor.outboxes[0]
    return int(isinstance(outcomes[0] if first.channel.keeps_screen else first.alert_failure, Failed))


async def _tick(monitor: Monitor) -> list[Delivery]:
    try:
        return await monitor.tick()
    finally:
        await monitor.close()
