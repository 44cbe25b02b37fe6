"""The latest release of Hermes, and how far behind it this one is. It only informs."""

from collections.abc import Iterator

from exporter.base.clock import MINUTE
from exporter.base.errors import Unknown
from exporter.model.metrics import gauge
from exporter.model.verdicts import SourceState
from exporter.probes.version import hermes_version
from exporter.probes.version.number import order
from exporter.sdk.background import Slow
from exporter.sdk.remote import NO_ANSWER_YET
from exporter.sdk.source import Context, Finding, PartlyRead, Source
from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings
from exporter.sources.release.github import REQUEST_DEADLINE, Releases, fetch_releases


@source_settings("release")
class ReleaseSettings:
    api_url: str = setting("https://api.github.com", v.url, "GitHub's API, or a mirror of it.")


EVERY = 15 * MINUTE
RELEASES = Slow("releases", Releases, 2 * REQUEST_DEADLINE + 2)

INFO = gauge("release_info", "The latest release of Hermes.", "version")
PUBLISHED = gauge("release_published_timestamp_seconds", "When the latest release was published.", detail=True)
CHECKED = gauge("release_checked_timestamp_seconds", "When GitHub last answered.", detail=True)
BEHIND = gauge("releases_behind", "Places between this Hermes and the latest in the list of releases.")


def read(context: Context) -> Iterator[Finding]:
    if context.settings.offline:
        yield PartlyRead(SourceState.OFF, "offline")
        return
    last, url = context.stored(RELEASES.format).value.value, context.settings.of(ReleaseSettings).api_url
    answer = context.slow(RELEASES, lambda: fetch_releases(url, last, context.now), every=EVERY)
    if answer.value is None or answer.answered_at is None:
        raise Unknown(answer.failure or NO_ANSWER_YET)
    yield INFO(1, version=answer.value.latest)
    yield PUBLISHED(answer.value.published_at)
    yield CHECKED(answer.answered_at)
    if version := hermes_version(context):
        yield BEHIND(_behind(version.number, answer.value))
    if answer.failure or context.now - answer.answered_at > 2 * EVERY:
        yield PartlyRead(SourceState.STALE, answer.failure or "not checked lately")


def _behind(version: str, releases: Releases) -> int | None:
    ours, latest = order(version), order(releases.latest)
    if ours >= latest:
        return 0
    listed = [order(each) for each in releases.versions]
    if ours not in listed or latest not in listed:
        return None
    # A fix for an older line can be listed above the latest release.
    return max(1, listed.index(ours) - listed.index(latest))


SOURCE = Source("release", read, title="Latest release", rank=230, root_wide=True, advisory=True)
