"""The series that history keeps, declared once for a snapshot and for Prometheus."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import msgspec

from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model import verdicts
from exporter.model.metrics import Metric
from exporter.screen.snapshot import Facts, Installation, Profile, Row
from exporter.sources import cron, disk, gateway, host, kanban, usage
from exporter.sources.cron.totals import RUNS_TOTAL
from exporter.sources.gateway.issues import GATEWAY_FROZEN
from exporter.sources.limits import account
from exporter.sources.usage.budget import BUDGET


class Tally(msgspec.Struct, frozen=True, array_like=True):
    """One profile's values of one measure, at one moment."""

    values: dict[str, float]
    """By `Measure.key`."""
    epoch: float | None = None


@dataclass(frozen=True)
class Measure:
    name: str
    """It is stored, so it never changes."""
    metric: Metric
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    by: tuple[str, ...] = ()
    """The labels that are kept apart; the others are summed."""
    named_in: Metric | None = None
    """The `_info` metric that has a `name` for the first of `by`."""
    is_counter: bool = False
    epoch: Metric | None = None
    """When counting began. While that is served, a counter with no sample is zero."""

    def key(self, labels: Mapping[str, str]) -> str:
        return "\n".join(labels.get(label, "") for label in self.by)

    def tally(self, facts: Facts) -> Tally | None:
        """`None` if it is not known."""
        values: dict[str, float] = {}
        for row in facts.rows(self.metric):
            if all(row.label(label) in wanted for label, wanted in self.where.items()):
                key = self.key(row.labels)
                values[key] = values.get(key, 0) + row.value
        epoch = facts.value(self.epoch) if self.epoch else None
        return Tally(values, epoch) if values or epoch else None

    def increase(self, before: Tally, after: Tally) -> dict[str, float]:
        """A true counter that fell has started again from zero, unless its epoch says that it has not."""
        earlier = before.values if before.epoch == after.epoch else {}
        may_restart = self.metric.type == "counter" and after.epoch is None
        grown = {} if self.by else {"": 0.0}
        for key, value in after.values.items():
            more = value - earlier.get(key, 0)
            # Sums of floats in another order differ in their last digits, which is no reset.
            grown[key] = value if more < -1e-6 and may_restart else max(0, more)
        return {key: more for key, more in grown.items() if more or not self.by}

    def label(self, place: str, key: str, infos: Iterable[Row]) -> str:
        """Such as `Claude Session`, or `office/work nightly-research`."""
        first, *others = key.split("\n")
        names = (row.label("name") for row in infos if row.label(self.by[0]) == first)
        return " ".join(filter(None, (place, next(names, "") or first, *others)))


def place_of(instance: str, profile: str, *, is_fleet: bool) -> str:
    return "/".join(filter(None, (instance if is_fleet else "", "" if profile == DEFAULT_PROFILE else profile)))


def gateway_is_up(installation: Installation) -> bool | None:
    """A frozen gateway is down, and one gateway that is down or out of sight speaks for the installation."""
    ups = [
        up == 1 and not profile.issues_of(GATEWAY_FROZEN)
        for profile in installation.profiles
        if (up := profile.facts.value(gateway.UP)) is not None
    ]
    if not all(ups):
        return False
    return True if ups and not any(map(_hides_its_gateway, installation.profiles)) else None


def _hides_its_gateway(profile: Profile) -> bool:
    source = profile.sources.get("gateway")
    return profile.is_unreadable or bool(source and source.is_unread and profile.facts.value(gateway.UP) is None)


COST = Measure("cost", usage.COST, is_counter=True, epoch=usage.BEGAN)
TOKENS = Measure("tokens", usage.TOKENS, is_counter=True, epoch=usage.BEGAN)
CALLS = Measure("calls", usage.CALLS, is_counter=True, epoch=usage.BEGAN)
UNPRICED_CALLS = Measure("unpriced_calls", usage.UNPRICED, is_counter=True, epoch=usage.BEGAN)
JOB_COST = Measure(
    "job_cost", usage.JOB_COST, by=("job_id",), named_in=cron.JOB_INFO, is_counter=True, epoch=usage.BEGAN
)
CRON_RUNS = Measure("cron_runs", RUNS_TOTAL, is_counter=True)
CRON_FAILURES = Measure("cron_failures", RUNS_TOTAL, {"status": ("failed",)}, is_counter=True)
CARDS_DONE = Measure("cards_done", kanban.COMPLETED, is_counter=True)
CARDS_WAITING = Measure("cards_waiting", kanban.TASKS, {"status": ("blocked", "review")})
LIMIT_USED = Measure("limit_used", account.USED, by=("provider", "scope", "window"), named_in=account.PROVIDER)
MONTH_COST = Measure("month_cost", usage.PERIOD_COST, {"period": ("month",)})
MONTH_BUDGET = Measure("month_budget", BUDGET, {"period": ("month",)})
SPEND_HIDDEN = Measure("spend_hidden", verdicts.SOURCE_STATE, {"source": ("usage",), "state": ("unknown", "stale")})
GATEWAY_MEMORY = Measure("gateway_memory", gateway.MEMORY)
FREE_MEMORY = Measure("free_memory", host.MEMORY_AVAILABLE)
FREE_DISK = Measure("free_disk", disk.FREE)

COUNTERS = (COST, TOKENS, CALLS, UNPRICED_CALLS, JOB_COST, CRON_RUNS, CRON_FAILURES, CARDS_DONE)
GAUGES = (CARDS_WAITING, LIMIT_USED, MONTH_COST, MONTH_BUDGET, SPEND_HIDDEN, GATEWAY_MEMORY, FREE_MEMORY, FREE_DISK)
