"""Model providers, as far as Hermes' log and status fields tell. Nothing here asks a provider."""

from collections.abc import Iterator
from contextlib import suppress

from exporter.errors import Unknown, Unsupported
from exporter.issues import Issue, Severity
from exporter.reading import stat_file
from exporter.source import Context, Finding, Gap, Source, SourceState, unjudged
from exporter.sources.providers.failures import FAILURES, failing_providers, read_failures
from exporter.sources.providers.gemini import REFUSALS, read_gemini
from exporter.sources.providers.logins import dead_logins


def read(context: Context) -> Iterator[Finding]:
    for part in (read_failures, read_gemini, dead_logins):
        try:
            yield from part(context)
        except Unknown as error:
            yield from unjudged(str(error))
    if not any(stat_file(context.path / file) for file in ("logs/errors.log", "logs/errors.log.1", "auth.json")):
        yield Gap(SourceState.UNSUPPORTED, "no error log")


def model_is_failing(context: Context) -> bool:
    """Whether the agent is known to get no answers: calls fail and nothing took over, or its login is dead."""
    issues: list[Issue] = []
    for part in (failing_providers, dead_logins):
        with suppress(Unknown, Unsupported):
            issues += part(context)
    return any(issue.severity is Severity.CRITICAL for issue in issues)


SOURCE = Source("providers", read, watches=(FAILURES, REFUSALS))
