"""What a view is asked, and what it may draw on."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

from bridge.history.recorder import progress_of
from bridge.page.charts import Bucket, buckets_of
from bridge.reports.period import Period
from bridge.screen.compose import views_of
from bridge.settings import Settings
from exporter.base.clock import DAY, HOUR
from exporter.screen import humanize
from exporter.screen.snapshot import Installation, Snapshot
from exporter.screen.topic import View

RANGES = {"day": (1, "24 hours"), "week": (7, "7 days"), "month": (30, "30 days"), "year": (365, "365 days")}

Shown = dict[str, Any]
"""What a view hands to its template."""


class NoSuchPage(Exception):
    """The text says what the address should have named."""


class Tile(NamedTuple):
    title: str
    text: str | None
    """`None` if it is not known."""
    note: str = ""
    exact: float | None = None
    link: str = ""


@dataclass(frozen=True)
class Visit:
    view: str
    query: Mapping[str, str]
    range: str
    settings: Settings
    snapshot: Snapshot
    installation: Installation | None
    """`None` for a fleet as a whole."""
    period: Period

    @property
    def now(self) -> float:
        return self.period.now

    @property
    def zone(self) -> tzinfo | None:
        return self.settings.timezone

    @cached_property
    def profiles(self) -> list[View]:
        return views_of(self.installation, self.settings) if self.installation else []

    @cached_property
    def buckets(self) -> list[Bucket]:
        return buckets_of(self.period, self.zone)

    @cached_property
    def begins_at(self) -> float | None:
        """When the history does, if that is within the range."""
        spans, first = self.period.spans, progress_of(self.period.store).first_seen_at
        return spans[0].began_at if spans and spans[0].began_at - HOUR <= (first or 0) > self.period.start else None

    def at(self, time: float) -> str:
        year = f"{humanize.local(time, self.zone).year} " if self.now - time > 300 * DAY else ""
        return year + humanize.moment(time, self.zone)

    def link(self, view: str, **query: object) -> str:
        """To another view of the same installation and range."""
        kept = {key: self.query.get(key) for key in ("i", "range")}
        text = urlencode({key: value for key, value in (kept | query).items() if value})
        return f"{view}?{text}" if text else view

    def changed(self, **query: object) -> str:
        """This view, with the same filter, from its first page."""
        return self.link(self.view, **{key: self.query.get(key) for key in ("q", "kind", "by", "day")} | query)

    def number(self, key: str) -> int:
        typed = self.query.get(key, "")
        return int(typed) if typed.isascii() and typed.isdigit() and len(typed) < 12 else 0

    def finds(self, *texts: str) -> bool:
        wanted = self.query.get("q", "").strip().casefold()
        return any(wanted in text.casefold() for text in texts)

    def paged(self, rows: list[Any], size: int) -> Shown:
        last = max(1, -(-len(rows) // size))
        page = min(max(1, self.number("page")), last)
        return {"rows": rows[(page - 1) * size : page * size], "page": page, "pages": last}
