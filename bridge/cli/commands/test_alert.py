import click

from bridge.alerts.notifications import is_quiet
from bridge.channels.apprise import ChannelSettings
from bridge.channels.channel import Channel
from bridge.channels.ntfy import find_dead_man_topic
from bridge.channels.registry import borrow_channels, send_to_each
from bridge.cli.flags import bridge_flags
from bridge.settings import current_settings
from exporter.base.clock import Clock
from exporter.screen.document import Document, line


@click.command("test-alert")
@bridge_flags
def command() -> int:
    """Send one alert, marked as a test. Exit 0 if every channel confirmed it, else 1."""
    settings, clock = current_settings(), Clock()
    quiet = is_quiet(settings, clock.now())
    remark = "It is silent, because these are the quiet hours." if quiet else "A critical alert rings like this one."
    message = Document((line("🧪 Test alert from `hermes-bridge`. This is only a test."), line(remark)))
    channels = borrow_channels(settings, clock)
    files = [each.url_file for each in settings.bridge.listed(ChannelSettings)]
    if (topic := find_dead_man_topic(settings)) and settings.bridge.dead_man.ntfy_url_file not in files:
        channels.append(Channel("The dead-man's topic", topic, None, clock, settings.bridge.period, logs=False))
    if not settings.bridge.alerts.enabled:
        click.echo("bridge.alerts.enabled is off: only alerts from Alertmanager take this path.", err=True)
    sent = send_to_each(
        channels, lambda _: (message, not quiet), lambda each: click.echo(f"{each.name} confirmed it. {remark}")
    )
    return int(not sent)
