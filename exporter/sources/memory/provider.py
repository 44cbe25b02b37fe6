"""An external memory provider, as far as the error log tells of it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from exporter.base.clock import DAY
from exporter.base.errors import Unknown
from exporter.hermes.logtail import LogRecord, Watch
from exporter.model.issues import warning
from exporter.model.metrics import gauge
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context, Finding

_MESSAGE = re.compile(
    r"\W*Memory provider '([^']{1,64})' "
    r"(?:(is not installed|is selected but reports unavailable)|[^:]{0,60}?(?:failed|timed out))"
)

PROVIDER_ERRORS = gauge(
    "memory_provider_recent_errors", "Errors that the configured provider logged in the last 24 hours.", "provider"
)

UNAVAILABLE = warning(
    "memory",
    "memory_provider_unavailable",
    "Since this gateway started, it logged that the configured provider cannot be used (Hermes 0.22 and later).",
    subject="provider",
)
ERRORS = warning(
    "memory", "memory_provider_errors", "The configured provider logged errors within 24 hours.", subject="provider"
)


class _Trouble(NamedTuple):
    time: float
    provider: str
    unavailable: bool


def _parse(record: LogRecord) -> _Trouble | None:
    match = _MESSAGE.match(record.first_line)
    return _Trouble(record.time, match[1], bool(match[2])) if match else None


TROUBLES = Watch(("Memory provider '",), _parse)


def read_provider(context: Context) -> Iterator[Finding]:
    provider = context.config.get("memory.provider")
    if not provider:
        return
    if not isinstance(provider, str):
        raise Unknown("memory.provider is no name")
    provider = provider.strip()
    log = context.log(TROUBLES)
    troubles = [trouble for trouble in log.recent if trouble.provider == provider]
    errors = [trouble.time for trouble in troubles if not trouble.unavailable and context.now - trouble.time < DAY]
    yield PROVIDER_ERRORS(len(errors) if log.has_log else None, provider=provider)
    if errors:
        yield ERRORS(provider, name=provider, since=errors[0])
    gateway = known_gateway(context)
    started_at = gateway.started_at if gateway else None
    refusals = [trouble.time for trouble in troubles if trouble.unavailable and trouble.time >= (started_at or 0) - 1]
    if refusals and (started_at or context.now - refusals[-1] < DAY):
        yield UNAVAILABLE(provider, name=provider, since=refusals[0])
