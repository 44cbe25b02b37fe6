"""One issue in full, for `/why` and `hermes-bridge why`."""

from collections.abc import Iterable, Iterator

from bridge.screen.compose import views_of
from bridge.screen.describe import advice, describe, kind_named
from bridge.screen.diagnosis import cause_sentence
from bridge.settings import Settings
from exporter.model.issues import Health, Severity
from exporter.screen import humanize
from exporter.screen.document import Line, line, name, tagged
from exporter.screen.snapshot import OpenIssue, Snapshot


def nothing_to_explain(snapshot: Snapshot) -> Line:
    calm = snapshot.health is Health.HEALTHY
    return line("🟢 Nothing is wrong." if calm else "⚪ No issue was found, but not all could be checked.")


def why_lines(issue: OpenIssue, snapshot: Snapshot, settings: Settings, history: Iterable[Line]) -> Iterator[Line]:
    installation = snapshot.installation(issue.instance)
    views = views_of(installation, settings) if installation else []
    view = next((view for view in views if view.profile.name == issue.profile), None)
    where = tagged(name(issue.instance)) if snapshot.is_fleet and issue.profile else None
    mark = "🔴 " if issue.severity is Severity.CRITICAL else "🟡 "
    yield line(mark, where, view.tag if view else None, describe(issue, view))
    yield from filter(None, [cause_sentence(issue, view)])
    if issue.since:
        lasted = humanize.duration(snapshot.taken_at - issue.since)
        yield line(f"Since {humanize.moment(issue.since, settings.timezone)} ({lasted})")
    if kind := kind_named(issue.kind):
        yield line(kind.cost)
    yield from history
    yield line("→ ", advice(issue, view))
