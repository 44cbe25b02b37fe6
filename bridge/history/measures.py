"""The measures as the history keeps them."""

from collections.abc import Iterable

import msgspec

from bridge.history.records import JobRun, Label
from bridge.model.measures import by_label, rows_of, value_of
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.metrics import Measure
from exporter.screen.snapshot import Facts, Installation, Profile, Row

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
