from collections.abc import Iterator

import click

from bridge.cli.flags import bridge_flags
from bridge.control.checks import check_control
from bridge.doctor.channels import check_channels
from bridge.doctor.hermes import check_hermes
from bridge.doctor.monitor import check_bridge, check_exporter, check_heartbeat, check_state_folder
from bridge.host.state import is_embedded
from bridge.model.finding import Finding, Level
from bridge.settings import Settings, current_settings
from exporter.base.clock import Clock
from exporter.hermes.home import NoHome
from exporter.hermes.processes import SystemProcesses


@click.command("doctor")
@bridge_flags
def command() -> int:
    """Check the set-up, and say how to fix each fault. Sends no message. Exit 1 if a check fails."""
    failed = False
    for finding in _findings(current_settings("error")):
        click.echo(f"{finding.level.value} {finding.topic}: {finding.text}")
        failed |= finding.level is Level.FAILED
    return int(failed)


def _findings(settings: Settings) -> Iterator[Finding]:
    try:
        if is_embedded(settings):
            yield from check_hermes(settings, SystemProcesses())
        yield from check_state_folder(settings)
        yield from check_bridge(settings, Clock())
        yield from check_exporter(settings, Clock())
    except NoHome as error:
        yield Finding(Level.FAILED, "Home", str(error))
    yield from check_channels(settings)
    yield from check_control(settings)
    yield from check_heartbeat(settings)
