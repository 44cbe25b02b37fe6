"""Reading the measures that the sources declare. One that no source declares is never known."""

from collections.abc import Sequence
from functools import cache

from exporter.model.metrics import Measure
from exporter.model.verdicts import SOURCE_GAP
from exporter.screen.snapshot import Facts, Row
from exporter.sources import all_sources


@cache
def all_measures() -> dict[str, Measure]:
    unread = Measure("unread", SOURCE_GAP, {"state": ("unknown", "stale")}, by=("source",))
    return {each.name: each for each in (unread, *(each for source in all_sources() for each in source.measures))}


def rows_of(name: str, facts: Facts) -> Sequence[Row]:
    measure = all_measures().get(name)
    rows = facts.rows(measure.metric) if measure else ()
    for label, wanted in measure.where.items() if measure else ():
        rows = [row for row in rows if row.label(label) in wanted]
    return rows


def value_of(name: str, facts: Facts) -> float | None:
    return next((row.value for row in rows_of(name, facts)), None)


def word_of(name: str, facts: Facts) -> str | None:
    """The label that is called as the measure is."""
    return next((row.label(name) for row in rows_of(name, facts)), None)


def by_label(name: str, facts: Facts, label: str) -> dict[str, float]:
    return {row.label(label): row.value for row in rows_of(name, facts)}


def shares_gateway(facts: Facts) -> bool | None:
    """Whether the root's gateway serves the profile; `None` if no gateway is seen to."""
    return next((row.label("evidence") == "root" for row in rows_of("gateway_evidence", facts)), None)
