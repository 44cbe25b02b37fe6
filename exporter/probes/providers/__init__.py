"""Whether the model answers, as far as Hermes' log and logins tell."""

from contextlib import suppress

from exporter.base.errors import Unknown, Unsupported
from exporter.model.issues import Issue, Severity
from exporter.probes.providers.failures import failing_providers
from exporter.probes.providers.logins import dead_logins
from exporter.sdk.source import Context


def model_is_failing(context: Context) -> bool:
    """Whether the agent is known to get no answers: calls fail and nothing took over, or its login is dead."""
    issues: list[Issue] = []
    for part in (failing_providers, dead_logins):
        with suppress(Unknown, Unsupported):
            issues += (each for each in part(context) if isinstance(each, Issue))
    return any(issue.severity is Severity.CRITICAL for issue in issues)
