"""Whether the config is still the accepted one."""

from collections.abc import Iterator

from exporter.screen import humanize
from exporter.screen.document import Line, bracketed, line, name
from exporter.screen.topic import Check, Topic, View
from exporter.sources import drift
from exporter.sources.drift.issues import CONFIG_DRIFT


def _count(view: View) -> str | None:
    changed, total = view.facts.value(drift.CHANGED), view.facts.value(drift.TOTAL)
    if changed is None:
        return None
    return f"{changed:,.0f} of {humanize.plural(total, 'key')}" if total else humanize.plural(changed, "key")


def _checks(view: View) -> Iterator[Check]:
    if view.profile.issues_of(CONFIG_DRIFT):
        yield Check("Baseline", "⚠️ the config differs from it")
    elif view.facts.value(drift.CHANGED) == 0:
        yield Check("Baseline")


def _details(view: View) -> Iterator[Line]:
    if view.facts.value(drift.CHANGED):
        accepted = view.facts.value(drift.ACCEPTED)
        sections = bracketed(*map(name, sorted(view.facts.by(drift.BY_SECTION, "section"))))
        yield line(f"{_count(view)} changed", sections, f" since {view.at(accepted)}" if accepted else None)


TOPIC = Topic(details=_details, checks=_checks, figures={CONFIG_DRIFT: lambda view, _: _count(view)})
