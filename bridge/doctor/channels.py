"""The channels, each by its own checks."""

from collections.abc import Iterator

from bridge.channels.registry import HOW_TO_ADD_ONE, Service, all_services
from bridge.model.finding import Finding, Level
from bridge.settings import Settings
from exporter.base.errors import SetupError


def check_channels(settings: Settings) -> Iterator[Finding]:
    first, *others = (_findings(service, settings) for service in all_services())
    if not first:
        level = Level.UNCHECKED if any(others) else Level.FAILED
        yield Finding(level, all_services()[0].name, f"no bot is set up; {HOW_TO_ADD_ONE}")
    yield from (finding for findings in (first, *others) for finding in findings)


def _findings(service: Service, settings: Settings) -> list[Finding]:
    try:
        return list(service.check(settings))
    except SetupError as error:
        return [Finding(Level.FAILED, service.name, str(error))]
