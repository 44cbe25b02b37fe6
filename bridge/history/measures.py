"""Reading the measures that the sources declare. One that no source declares is never known."""

from collections.abc import Iterable, Sequence
from functools import cache

import msgspec

from bridge.history.records import JobRun, Label
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.metrics import Measure
from exporter.model.verdicts import SOURCE_GAP
from exporter.screen.snapshot import Facts, Installation, Profile, Row
from exporter.sources import all_sources

GATEWAY_DOWN, GATEWAY_FROZEN = "gateway_down", "gateway_frozen"
"""The kinds of an outage, as they are stored."""


class MeasureValues(msgspec.Struct, frozen=True, array_like=True):
    """Of one profile, at one moment."""

    values: dict[str, float]
    """By `Measure.key`."""
    epoch: float | None = None

    def since(self, before: "MeasureValues", measure: Measure) -> dict[str, float]:
        """A counter that fell has started again from zero, unless its epoch says that it has not."""
        earlier = before.values if before.epoch == self.epoch else {}
        grown = {} if measure.by else {"": 0.0}
        for key, value in self.values.items():
            more = value - earlier.get(key, 0)
            # Sums of floats in another order differ in their last digits, which is no reset.
            grown[key] = value if more < -1e-6 and self.epoch is None else max(0, more)
        return {key: more for key, more in grown.items() if more or not measure.by}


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


def values_of(measure: Measure, facts: Facts) -> MeasureValues | None:
    values: dict[str, float] = {}
    for row in rows_of(measure.name, facts):
        key = measure.key(row.labels)
        values[key] = values.get(key, 0) + row.value
    epoch = facts.value(measure.epoch) if measure.epoch else None
    return MeasureValues(values, epoch) if values or epoch else None


def label_of(measure: Measure, place: str, key: str, infos: Iterable[Row]) -> Label:
    """Such as `Claude Session`, or `nightly-research` at `office/work`."""
    first, *others = key.split("\n")
    names = (row.label("name") for row in infos if row.label(measure.by[0]) == first)
    return Label(place, " ".join(filter(None, (next(names, "") or first, *others))))


def last_runs(facts: Facts) -> dict[str, JobRun]:
    """By job id."""
    ended, failed, reported, undelivered, seconds = (
        by_label(f"job_{name}", facts, "job_id") for name in ("ended", "failed", "reported", "undelivered", "seconds")
    )

    def outcome(job: str) -> str:
        if failed.get(job, 0) >= ended[job]:
            return "failed"
        return "reported" if reported.get(job) else "undelivered" if undelivered.get(job) else "ok"

    return {job: JobRun(at, outcome(job), seconds.get(job)) for job, at in ended.items()}


def place_of(instance: str, profile: str, *, is_fleet: bool) -> str:
    return "/".join(filter(None, (instance if is_fleet else "", "" if profile == DEFAULT_PROFILE else profile)))


def gateway_is_up(installation: Installation) -> bool | None:
    """A frozen gateway is down, and one gateway that is down or out of sight speaks for the installation."""
    ups = [
        up == 1 and not any(issue.kind == GATEWAY_FROZEN and issue.is_fault for issue in profile.issues)
        for profile in installation.profiles
        if (up := value_of("gateway_up", profile.facts)) is not None
    ]
    if not all(ups):
        return False
    return True if ups and not any(map(_hides_its_gateway, installation.profiles)) else None


def _hides_its_gateway(profile: Profile) -> bool:
    source = profile.sources.get("gateway")
    return profile.is_unreadable or bool(source and source.is_unread and value_of("gateway_up", profile.facts) is None)
