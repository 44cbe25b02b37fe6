"""From the issues of each look to incidents: when one has stood long enough, and when it is over."""

from collections.abc import Callable
from dataclasses import replace as changed

import msgspec
from msgspec.structs import replace

from bridge.history.measures import GATEWAY_DOWN
from bridge.history.records import Incident
from bridge.model.measures import value_of
from bridge.model.observation import Absence, Observation
from exporter.base.clock import DAY
from exporter.model.issues import Cause, Severity
from exporter.screen.snapshot import IssueKey, OpenIssue, Snapshot

_UNWATCHED_ENDS_AFTER = DAY


class Track(msgspec.Struct, frozen=True, omit_defaults=True):
    """An issue that is followed: it stands, may come to stand, or may yet come back."""

    issue: OpenIssue
    began_at: float
    first_seen: float
    has_stood: bool = False
    folded: bool = False
    alone_since: float | None = None
    """Since when one that is `folded` has had no cause above it."""
    ended_at: float | None = None
    unwatched_since: float | None = None

    @property
    def incident(self) -> Incident:
        return Incident(self.issue, self.began_at, self.ended_at, self.folded)


def follow(
    tracks: list[Track],
    snapshot: Snapshot,
    after: float,
    last_absent: Callable[[IssueKey], float],
    gateway_seen_at: Callable[[IssueKey], float],
) -> tuple[list[Track], list[Incident]]:
    """The tracks after this look, and the incidents that it changed."""
    issues = {issue.key: issue for issue in snapshot.issues if issue.is_fault}
    if not issues and not tracks:
        return [], []
    observation, now = Observation(snapshot), snapshot.taken_at
    before = {track.issue.key: track for track in tracks}
    stepped = [
        _absent(track, observation, after, gateway_seen_at(key)) for key, track in before.items() if key not in issues
    ]
    for key, issue in issues.items():
        folded = observation.present[key].folded
        track = before.get(key) or Track(issue, min(max(issue.since or now, last_absent(key)), now), now, folded=folded)
        stepped.append(_present(track, issue, now, after, folded=folded))
    incidents = [track.incident for track in stepped if track.has_stood and track != before.get(track.issue.key)]
    # One that returns within `after` is the same incident, as it is the same alert.
    kept = [each for each in stepped if each.ended_at is None or (each.has_stood and 0 <= now - each.ended_at < after)]
    return kept, incidents


def _present(track: Track, issue: OpenIssue, now: float, after: float, *, folded: bool) -> Track:
    is_settled = track.has_stood and track.first_seen <= now and (folded or not track.folded)
    if is_settled and track.issue == issue and not (track.ended_at or track.unwatched_since or track.alone_since):
        return track
    # The first reason is kept: a starting gateway clears the last one's files, and every death then looks alike.
    is_worse = issue.severity is Severity.CRITICAL and track.issue.severity is not Severity.CRITICAL
    first = changed(track.issue, reason=track.issue.reason or issue.reason)
    if issue.cause and first.cause in ("", Cause.OTHER):
        first = changed(first, cause=issue.cause, provider=issue.provider, evidence=issue.evidence)
    alone_since = (track.alone_since or now) if track.folded and not folded else None
    return replace(
        track,
        issue=issue if is_worse else first,
        first_seen=min(track.first_seen, now),
        has_stood=track.has_stood or now - track.first_seen >= after,
        folded=track.folded and (alone_since is None or now - alone_since < after),
        alone_since=alone_since,
        ended_at=None,
        unwatched_since=None,
    )


def _absent(track: Track, observation: Observation, after: float, gateway_seen_at: float) -> Track:
    now, absence = observation.snapshot.taken_at, observation.absence(track.issue)
    if track.ended_at is not None or absence is Absence.UNKNOWN:
        return replace(track, unwatched_since=None)
    if absence is Absence.UNWATCHED:
        since = track.unwatched_since or now
        is_over = now - since >= _UNWATCHED_ENDS_AFTER
        return replace(track, unwatched_since=since, ended_at=max(since, track.began_at) if is_over else None)
    found = observation.profile_of(track.issue) if track.issue.kind == GATEWAY_DOWN else None
    started_at = value_of("gateway_start", found[1].facts) if found else None
    if started_at and track.began_at < started_at <= now:
        # The gateway itself says when it came back, also if nobody watched. It takes a while to come up, though.
        back_at = min(max(started_at, gateway_seen_at), now)
        return replace(track, ended_at=back_at, has_stood=track.has_stood or back_at - track.first_seen >= after)
    return replace(track, ended_at=max(now, track.began_at))
