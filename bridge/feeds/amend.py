"""What only the bridge knows, entered in every snapshot: the platforms that failed the owner's test."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from bridge.model.measures import by_label
from exporter.base.store import Format, Stored
from exporter.model.issues import KINDS, Health, Severity, chosen_severity
from exporter.probes.silence import NOT_FOR_CHAT
from exporter.screen.snapshot import Installation, OpenIssue, Profile, Snapshot, worst

DEAF = "platform_deaf"


class ChatTest(msgspec.Struct, frozen=True):
    instance: str
    profile: str
    platform: str
    began_at: float = 0
    heard_before: float = 0
    """The last message until then. Any later one passes the test, whatever the clocks say."""

    @property
    def place(self) -> tuple[str, str, str]:
        return self.instance, self.profile, self.platform

    def profile_in(self, snapshot: Snapshot) -> Profile | None:
        installation = snapshot.installation(self.instance)
        return installation.profile(self.profile) if installation else None


class _FailedTests(msgspec.Struct):
    tests: list[ChatTest] = []


FAILED_TESTS_FORMAT = Format("failed-chat-tests", 1, _FailedTests)


def platforms_of(profile: Profile) -> dict[str, float]:
    """Those that people write to, each with whether it is connected."""
    return {
        each: up for each, up in by_label("platform_up", profile.facts, "platform").items() if each not in NOT_FOR_CHAT
    }


def last_heard(profile: Profile, platform: str) -> float:
    """By the log, or by the database, which has it also where the log is turned down."""
    return max(by_label(measure, profile.facts, "platform").get(platform, 0) for measure in ("heard", "inbound"))


def failed_tests(folder: Path, *, writable: bool) -> Stored[_FailedTests]:
    """Read anew each time, since `test-chat` runs beside the bridge."""
    return Stored(folder / FAILED_TESTS_FORMAT.file_name(), FAILED_TESTS_FORMAT, writable=writable)


def amended(snapshot: Snapshot, severities: Mapping[str, str], folder: Path, *, may_store: bool) -> Snapshot:
    if not (tests := failed_tests(folder, writable=False).value.tests):
        return snapshot
    standing = [each for each in tests if not _is_over(each, each.profile_in(snapshot))]
    if may_store and standing != tests:
        stored = failed_tests(folder, writable=True)
        stored.value.tests = standing
        stored.save()
    return replace(
        snapshot, installations=tuple(with_deaf(each, standing, severities) for each in snapshot.installations)
    )


def with_deaf(installation: Installation, failed: Iterable[ChatTest], severities: Mapping[str, str]) -> Installation:
    kind, profiles = KINDS[DEAF], {each.name: each for each in installation.profiles}
    for test in failed:
        if test.instance == installation.name and (profile := profiles.get(test.profile)):
            place, platform = (test.instance, test.profile, kind.source, kind.name), test.platform
            severity = chosen_severity(severities, kind.name, platform, kind.severity)
            issue = OpenIssue(*place, severity or Severity.WARNING, platform, platform, since=test.began_at)
            if severity is None:
                profiles[profile.name] = replace(profile, ignored=(*profile.ignored, issue))
            else:
                health = worst([profile.health, Health(severity)]) if issue.is_fault else profile.health
                profiles[profile.name] = replace(profile, health=health, issues=(issue, *profile.issues))
    return replace(installation, profiles=tuple(profiles.values()))


def _is_over(test: ChatTest, profile: Profile | None) -> bool:
    if profile is None:
        return False
    is_removed = test.platform not in (platforms_of(profile) or (test.platform,))
    return is_removed or last_heard(profile, test.platform) > test.heard_before
