"""Which Hermes this is, beside the latest release."""

from collections.abc import Iterator, Sequence

from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.probes.version.number import order
from exporter.screen import humanize
from exporter.screen.document import BLANK, Line, line, name
from exporter.screen.topic import Topic, View
from exporter.sources import release, version

_ORIGINS = {"installed": " is installed; the running one is not known", "last_run": " ran last"}


def _footer(views: Sequence[View]) -> Line:
    for view in views:
        if ours := view.facts.word(version.INFO, "version"):
            return line("Hermes ", name(ours), _against_latest(view, ours))
    return BLANK


def _against_latest(view: View, ours: str) -> Line:
    latest = view.facts.word(release.INFO, "version")
    if latest is None or order(ours) > order(latest):
        return BLANK
    if order(ours) == order(latest):
        return line(" ✓" if view.profile.answers("release") else None)  # an old answer vouches for nothing
    published = view.facts.value(release.PUBLISHED)
    age = DAY if published is None else view.now - published
    rounded = age - age % (HOUR if age >= HOUR else MINUTE)
    return line(" → ", name(latest), f" 🆕 {humanize.duration(max(rounded, MINUTE))}" if age < DAY else None)


def _details(view: View) -> Iterator[Line]:
    for row in view.facts.rows(version.INFO):
        if doubt := _ORIGINS.get(row.label("origin")):  # the running one stands in the footer
            yield line(name(row.label("version")), doubt)


TOPIC = Topic(details=_details, footer=_footer)
