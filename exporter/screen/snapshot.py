"""All that one tick knows. The screen and the alerts are functions of this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.model.issues import EXPORTER_DOWN, KINDS, NOT_CHECKED, Health, Kind, Severity
from exporter.model.metrics import Metric
from exporter.model.verdicts import LISTED_PER_KIND, PROFILE_READABLE, TIMEZONE_INFO, SourceState

PROMETHEUS = "Prometheus"
LOCAL = "local"
"""The name of the installation that the embedded exporter watches."""
SOURCE_UNKNOWN = NOT_CHECKED.name
"""Its subject is the source, or none for a whole profile."""


class Row(NamedTuple):
    labels: Mapping[str, str]
    value: float

    def label(self, name: str) -> str:
        """Empty if absent: Prometheus drops empty labels."""
        return self.labels.get(name, "")


class IssueKey(NamedTuple):
    instance: str
    profile: str
    kind: str
    subject: str


@dataclass(frozen=True, slots=True)
class OpenIssue:
    instance: str
    profile: str
    source: str
    kind: str
    severity: Severity
    subject: str = ""
    name: str = ""
    reason: str = ""
    since: float | None = None
    last_seen: float | None = None
    """Set when its source went unread, and it is only kept."""
    cause: str = ""
    """A `Cause`, where the issue is about turns, a job or model calls."""
    provider: str = ""
    evidence: str = ""
    updated_at: float | None = None

    @property
    def key(self) -> IssueKey:
        return IssueKey(self.instance, self.profile, self.kind, self.subject)

    @property
    def is_fault(self) -> bool:
        """It colours the status, as a note does not."""
        return self.severity is not Severity.INFO

    @property
    def asks(self) -> bool:
        return self.kind in KINDS and KINDS[self.kind].asks

    @property
    def is_announced(self) -> bool:
        return self.is_fault or self.asks


@dataclass(frozen=True, slots=True)
class SourceStatus:
    name: str
    state: SourceState
    reason: str = ""
    missing: bool = False
    """It is needed, and no profile has it."""

    @property
    def is_unread(self) -> bool:
        return self.state.is_unread


@dataclass(frozen=True, slots=True)
class Facts:
    by_name: Mapping[str, Sequence[Row]] = field(default_factory=dict)

    def rows(self, metric: Metric, **labels: str) -> Sequence[Row]:
        rows = self.by_name.get(metric.name, ())
        for name, wanted in labels.items():
            rows = [row for row in rows if row.labels.get(name, "") == wanted]
        return rows

    def value(self, metric: Metric, **labels: str) -> float | None:
        """`None` when it is not known."""
        return next((row.value for row in self.rows(metric, **labels)), None)

    def word(self, metric: Metric, label: str, /, **labels: str) -> str | None:
        """That label of an `_info` metric, or of the current one in a set of states."""
        return next((row.label(label) for row in self.rows(metric, **labels) if row.value), None)

    def by(self, metric: Metric, label: str) -> dict[str, float]:
        return {row.label(label): row.value for row in self.rows(metric)}


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    health: Health
    issues: tuple[OpenIssue, ...]
    unlisted: Mapping[tuple[str, Severity], int]
    """By kind and severity, how many more issues stand than the exporter lists."""
    sources: Mapping[str, SourceStatus]
    facts: Facts
    ignored: tuple[OpenIssue, ...] = ()
    """What stands, but is set to `ignore`."""

    def ignores(self, issue: OpenIssue) -> bool:
        """Where the list of a kind is full, more may be ignored than are named."""
        subjects = {each.subject for each in self.ignored if each.kind == issue.kind}
        return issue.subject in subjects or len(subjects) >= LISTED_PER_KIND

    @property
    def is_unreadable(self) -> bool:
        return self.facts.value(PROFILE_READABLE) == 0

    def answers(self, source: str) -> bool:
        return source in self.sources and self.sources[source].state is SourceState.OK

    def unlisted_faults(self, kind: str) -> int:
        return sum(self.unlisted.get((kind, severity), 0) for severity in (Severity.CRITICAL, Severity.WARNING))

    def issues_of(self, *kinds: Kind) -> list[OpenIssue]:
        """Without notes."""
        names = {kind.name for kind in kinds}
        return [issue for issue in self.issues if issue.kind in names and issue.is_fault]


@dataclass(frozen=True, slots=True)
class Installation:
    name: str
    profiles: tuple[Profile, ...] = ()
    facts: Facts = field(default_factory=Facts)
    """Those about the exporter itself."""
    scraped_at: float | None = None
    failure: str | None = None
    """Why it gave no usable answer, in a few fixed words. It then has no profiles."""
    failure_severity: Severity | None = Severity.CRITICAL
    """As `exporter.severity` has it; `None` for ignore. The installation is then unknown, never healthy."""

    @property
    def health(self) -> Health:
        if self.failure and self.failure_severity in (Severity.CRITICAL, Severity.WARNING):
            return Health(self.failure_severity)
        return worst([profile.health for profile in self.profiles])

    @property
    def issues(self) -> list[OpenIssue]:
        if self.failure and (severity := self.failure_severity):
            down = EXPORTER_DOWN
            return [OpenIssue(self.name, "", down.source, down.name, severity, self.name, self.name, self.failure)]
        return [issue for profile in self.profiles for issue in profile.issues]

    def profile(self, name: str) -> Profile | None:
        return next((profile for profile in self.profiles if profile.name == name), None)


@dataclass(frozen=True, slots=True)
class Snapshot:
    installations: tuple[Installation, ...]
    taken_at: float
    demo: bool = False

    @property
    def is_fleet(self) -> bool:
        return len(self.installations) > 1

    @property
    def health(self) -> Health:
        return worst([installation.health for installation in self.installations])

    @property
    def issues(self) -> list[OpenIssue]:
        return [issue for installation in self.installations for issue in installation.issues]

    @property
    def zone_name(self) -> str | None:
        """Hermes' own, in the first installation; empty if it has none, and `None` if that was not read."""
        names = (each.facts.word(TIMEZONE_INFO, "zone") for first in self.installations[:1] for each in first.profiles)
        return next(names, None)

    @property
    def updated_at(self) -> float:
        """The time that stands over the screen: never newer than the facts under it."""
        scraped_at = None if self.is_fleet else self.installations[0].scraped_at
        return scraped_at or self.taken_at

    def installation(self, name: str | None) -> Installation | None:
        return next((each for each in self.installations if each.name == name), None)


def worst(healths: Sequence[Health]) -> Health:
    return next((health for health in Health if health in healths), Health.UNKNOWN)
