"""An external memory provider, as far as the error log tells of it."""

from collections.abc import Iterator
from typing import NamedTuple

from exporter.base.clock import DAY
from exporter.base.errors import Unknown
from exporter.base.files import stat_file
from exporter.hermes.logpattern import Pattern, first_match, needles
from exporter.hermes.logtail import LogRecord, Watch
from exporter.model.metrics import gauge
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context, Finding, KeepFiring
from exporter.sources.memory import patterns as said
from exporter.sources.memory.activation import last_turn_without_provider
from exporter.sources.memory.issues import MEMORY_PROVIDER_ERRORS, MEMORY_PROVIDER_UNAVAILABLE

_BUILT_IN = ("", "default", "builtin", "built-in", "none")
_MEANS_UNAVAILABLE = dict.fromkeys(said.UNAVAILABLE, True) | dict.fromkeys(said.FAILED, False)

PROVIDER_ERRORS = gauge(
    "memory_provider_recent_errors",
    "Errors that the configured provider logged in the last 24 hours.",
    "provider",
    detail=True,
)


class _Trouble(NamedTuple):
    time: float
    provider: str
    """Empty for whichever is configured."""
    unavailable: bool


def _parse(record: LogRecord) -> _Trouble | None:
    line = record.first_line
    if found := first_match(_MEANS_UNAVAILABLE, line):
        return _Trouble(record.time, found[1].get("name", ""), found[0])
    provider = None
    if (call := said.TOOL_FAILED.match(line)) and not _fits(call["error"], said.BAD_CALL):
        provider = said.TOOLS.get(call["prefix"])
    elif (logger := said.LOGGER.match(record.logger)) and (record.is_error or _is_loss(line)):
        provider = logger["name"]
    return _Trouble(record.time, provider, False) if provider else None


def _is_loss(warning: str) -> bool:
    return _fits(warning, *said.IN_OWN_WORDS) and not _fits(warning, *said.HARMLESS)


def _fits(text: str, *patterns: Pattern) -> bool:
    return any(pattern.match(text) is not None for pattern in patterns)


TROUBLES = Watch((*needles(_MEANS_UNAVAILABLE), *said.NEEDLES), _parse)


def read_provider(context: Context) -> Iterator[Finding]:
    provider = context.config.get("memory.provider")
    if not provider:
        return
    if not isinstance(provider, str):
        raise Unknown("memory.provider is no name")
    provider = provider.strip()
    if provider.lower() in _BUILT_IN:
        return
    log = context.log(TROUBLES)
    troubles = [trouble for trouble in log.recent if trouble.provider in ("", provider, provider.replace("-", "_"))]
    errors = [trouble.time for trouble in troubles if not trouble.unavailable and context.now - trouble.time < DAY]
    yield PROVIDER_ERRORS(len(errors) if log.has_log else None, provider=provider)
    if errors:
        yield MEMORY_PROVIDER_ERRORS(provider, name=provider, since=errors[0])
    gateway = known_gateway(context)
    started_at = gateway.own_since if gateway else None
    refusals = [trouble.time for trouble in troubles if trouble.unavailable and trouble.time >= (started_at or 0)]
    if refusals and (started_at or context.now - refusals[-1] < DAY):
        yield MEMORY_PROVIDER_UNAVAILABLE(provider, name=provider, since=refusals[0])
    elif gateway and (turn_at := last_turn_without_provider(context, gateway)):
        # The provider may have been chosen after that turn.
        config, issue = stat_file(context.path / "config.yaml"), MEMORY_PROVIDER_UNAVAILABLE(provider, name=provider)
        yield issue if config and config.st_mtime < turn_at else KeepFiring(issue)
