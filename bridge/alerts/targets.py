"""`all`, `KIND` or `KIND:SUBJECT`: how the owner names issues."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple, Self

from bridge.model.observation import Observation
from exporter.base.errors import SetupError
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import KINDS, Severity, is_called, nearest_name
from exporter.screen.snapshot import LOCAL, SOURCE_UNKNOWN, OpenIssue, Snapshot
from exporter.sources import all_sources

ALL = "all"
_HOW_TO_NAME = "put the kind before a name, as in `cron_failed:JOB`. `mute` alone lists what fires now"
_SUBJECT_LABELS = ("job_id", "name", "platform", "provider", "board", "file", "queue", "server", "tool", "check")


class Target(NamedTuple):
    kind: str
    subject: str = ""
    instance: str = ""
    """With `profile` and `name`, set only where one issue was picked rather than typed."""
    profile: str = ""
    name: str = ""

    @classmethod
    def of(cls, issue: OpenIssue) -> Self:
        return cls(issue.kind, issue.subject, issue.instance, issue.profile, issue.name)

    def __str__(self) -> str:
        profile = "" if self.profile == DEFAULT_PROFILE else self.profile
        place = profile or ("" if self.instance == LOCAL else self.instance)
        return ":".join(filter(None, (self.kind, self.name or self.subject or place)))

    def covers(self, issue: OpenIssue) -> bool:
        return self.includes(Target.of(issue))

    def includes(self, other: "Target") -> bool:
        if self.instance:
            return self[:4] == other[:4]
        # People type what the alert shows: a job's name, a profile or an installation.
        return self.kind in (ALL, other.kind) and (not self.subject or is_called(self.subject, *other[1:]))

    def is_same(self, other: "Target") -> bool:
        return self.includes(other) and other.includes(self)


def parse_target(text: str) -> Target:
    word, _, subject = text.partition(":")
    all_sources()  # which declare the kinds
    kind, kinds = word.strip().lower().replace("-", "_"), [*KINDS, ALL]
    if kind not in kinds:
        close = difflib.get_close_matches(kind[:100], kinds, n=1)
        offer = f"did you mean `{close[0]}`?" if close else _HOW_TO_NAME
        raise SetupError(f"there is no issue kind `{word.strip()[:80]}`; {offer}")
    if kind == ALL and subject.strip():
        raise SetupError("`all` takes no subject; name a kind, such as `cron_failed:JOB`")
    if not subject.replace("\u200c", "").replace("\u200d", "").isprintable() or len(subject) > 200:
        raise SetupError("no subject can look like that; copy it from the alert")
    return Target(kind, subject.strip())


def typed(issue: OpenIssue) -> str:
    return str(Target.of(issue))


def firing(snapshot: Snapshot) -> list[OpenIssue]:
    """Worst first, and without what is folded under a cause."""
    present = Observation(snapshot).present.values()
    issues = (each.issue for each in present if not each.folded and each.issue.is_fault)
    return sorted(issues, key=lambda issue: (issue.severity is not Severity.CRITICAL, issue.key))


def doubt(target: Target, snapshot: Snapshot) -> str | None:
    """What to say of a subject that names nothing in the snapshot. It may yet appear, so this is no error."""
    known = dict.fromkeys(_subjects(target.kind, snapshot))
    if not target.subject or is_called(target.subject, *known):
        return None
    close = nearest_name(target.subject, known)
    offer = f"did you mean `{target.kind}:{close}`?" if close else "`mute` alone lists what fires now."
    return f"Nothing known is called `{target.subject}`; {offer}"


def _subjects(kind: str, snapshot: Snapshot) -> Iterator[str]:
    source = KINDS[kind].source if kind in KINDS else ""
    for installation in snapshot.installations:
        yield installation.name
        for profile in installation.profiles:
            yield profile.name
            yield from profile.sources if kind == SOURCE_UNKNOWN else ()
            yield from (word for each in profile.issues if each.source == source for word in (each.subject, each.name))
            for metric, rows in profile.facts.by_name.items():
                if not metric.startswith("hermes_issue"):
                    yield from (row.label(label) for row in rows for label in _SUBJECT_LABELS)
