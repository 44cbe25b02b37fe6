"""Hermes' releases, from GitHub."""

import re
from contextlib import suppress
from typing import TypeVar

import msgspec

from exporter.base.errors import Unknown
from exporter.base.files import MB
from exporter.hermes.fields import to_time
from exporter.probes.version.number import to_version
from exporter.sdk.background import Throttled
from exporter.sdk.remote import NOT_MODIFIED, ask

T = TypeVar("T")

REQUEST_DEADLINE = 10.0
_PATH = "/repos/NousResearch/hermes-agent/releases"
_LISTED = 50
_HEADERS = {"Accept": "application/vnd.github+json"}
_TAG = re.compile(r"v?\d{1,3}\.\d+\.\d+")
_IN_NAME = re.compile(r"(?<![\w.])v?\d{1,3}\.\d+\.\d+(?![\w-]|\.\d)")
_ETAG = re.compile(r"[ -~]{1,200}")


class Releases(msgspec.Struct, frozen=True):
    latest: str
    published_at: float | None = None
    versions: tuple[str, ...] = ()
    """Newest first, without drafts and prereleases; empty if the list could not be had."""
    etag: str | None = None


class _Release(msgspec.Struct, frozen=True):
    """Only these fields are decoded: release notes run to megabytes."""

    tag_name: str
    name: str | None = None
    published_at: str | None = None
    draft: bool = False
    prerelease: bool = False

    @property
    def version(self) -> str | None:
        """Up to 0.21 the tag is a date, and the version is only in the name."""
        match = _TAG.fullmatch(self.tag_name) or _IN_NAME.search((self.name or "")[:200])
        return to_version(match[0]) if match else None


def fetch_releases(api_url: str, last: Releases | None, now: float) -> Releases:
    """One request, and a second for the list only when the latest release is new."""
    url = api_url.rstrip("/") + _PATH
    condition = {"If-None-Match": last.etag} if last and last.etag and last.versions else {}
    reply = ask(f"{url}/latest", _HEADERS | condition, deadline=REQUEST_DEADLINE, limit=2 * MB, now=now)
    if last and reply.status == NOT_MODIFIED:
        return last
    latest = _decode(reply.body, _Release)
    if latest.version is None:
        raise Unknown("the latest release names no version")
    known = last.versions if last and last.latest == latest.version else ()
    etag = reply.headers.get("etag", "")
    return Releases(
        latest.version,
        to_time(latest.published_at),
        known or _list_versions(url, now),
        etag if _ETAG.fullmatch(etag) else None,
    )


def _list_versions(url: str, now: float) -> tuple[str, ...]:
    try:
        reply = ask(f"{url}?per_page={_LISTED}", _HEADERS, deadline=REQUEST_DEADLINE, limit=8 * MB, now=now)
        listed = _decode(reply.body, list[_Release])[:_LISTED]
    except Throttled:
        raise
    except Unknown:
        return ()
    return tuple(dict.fromkeys(filter(None, (each.version for each in listed if not (each.draft or each.prerelease)))))


def _decode(body: bytes, shape: type[T]) -> T:
    with suppress(msgspec.MsgspecError, ValueError, RecursionError):
        return msgspec.json.decode(body, type=shape)
    raise Unknown("the answer is not a release")
