"""The top line, which is all that the chat's pinned bar shows."""

from datetime import tzinfo

from exporter.model.issues import Health
from exporter.screen import humanize
from exporter.screen.document import Line, Span, Style, bold, line

DOTS = {Health.HEALTHY: "🟢", Health.WARNING: "🟡", Health.CRITICAL: "🔴", Health.UNKNOWN: "⚪"}


def headline(health: Health, time: float, zone: tzinfo | None, *, label: str = "", demo: bool = False) -> Line:
    # A relative time, so that the message of a dead monitor visibly ages.
    when = Span(humanize.moment(time, zone, with_zone=True), Style.TIME, int(time))
    return line(
        f"{DOTS[health]} ", bold(label or health.capitalize()), " · DEMO" if demo else None, " · updated ", when
    )
