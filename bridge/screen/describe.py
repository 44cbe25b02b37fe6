"""One issue in words, the same on the screen, in an alert and in JSON."""

from functools import cache

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import View, Wording, guarded
from bridge.screen.topics import all_topics
from bridge.text.document import Line, bracketed, line, name
from exporter.model.issues import EXPORTER_DOWN, SOURCE_CRASHED

_OF_NO_SOURCE = {
    EXPORTER_DOWN: Wording(
        "Unreachable",
        "Nothing about the agent is known. The exporter (or Prometheus), its machine or the way there is down.",
        "Check that it runs and that its machine is up, then run `hermes-bridge doctor`.",
    ),
    SOURCE_CRASHED: Wording(
        "A check crashed",
        "This is a bug in the exporter, not a fault of Hermes. That source is blind; the others still work.",
        "Run `hermes-exporter --once --log-level debug` and report the traceback.",
    ),
}
_UNKNOWN_KIND = Wording("Issue", "", "This bridge is older than its exporter; upgrade it for advice.")


@cache
def all_wording() -> dict[str, Wording]:
    """By kind."""
    tables = (*(topic.wording for topic in all_topics().values()), _OF_NO_SOURCE)
    return {kind.name: wording for table in tables for kind, wording in table.items()}


def hint(kind: str) -> Line:
    return line(all_wording().get(kind, _UNKNOWN_KIND).hint)


def title(kind: str) -> Line:
    wording = all_wording().get(kind)
    return line(wording.title) if wording else line("Issue ", name(kind.replace("_", " ")))


def describe(issue: OpenIssue, view: View | None = None) -> Line:
    """Such as `Cron run failed: stock-sync (timeout, 3 in a row)`. Without a view there are no figures."""
    figure = all_wording().get(issue.kind, _UNKNOWN_KIND).figure
    subject = issue.name or issue.subject
    return line(
        title(issue.kind),
        line(": ", name(subject)) if subject else None,
        bracketed(
            name(issue.reason.replace("_", " ")),
            guarded(lambda: line(figure(view, issue))) if view and figure else None,
            f"last seen {view.ago(issue.last_seen)}" if view and issue.last_seen else None,
        ),
    )
