"""Who may see the page: a link's code works once, and becomes a cookie. Only hashes of either are stored."""

import contextlib
import hashlib
import secrets
from collections.abc import Iterator
from pathlib import Path

import msgspec
from filelock import FileLock

from bridge.settings import Settings
from exporter.base.clock import CLOCK_SLACK, DAY, MINUTE
from exporter.base.errors import SetupError
from exporter.base.store import Format, Stored

LINK_LASTS, COOKIE_LASTS = 5 * MINUTE, 30 * DAY
_MOST_OF_EACH = 50


class PageKeys(msgspec.Struct):
    """When each was made, by its hash."""

    codes: dict[str, float] = {}
    cookies: dict[str, float] = {}


KEYS_FORMAT = Format("page", 1, PageKeys)


def require_page(settings: Settings) -> None:
    if not settings.bridge.page.enabled:
        raise SetupError("the page is switched off; set `bridge.page.enabled` to true")


def new_link(folder: Path, base_url: str, now: float) -> str:
    with _editing(folder, now) as keys:
        keys.codes[_hash(code := secrets.token_urlsafe(24))] = now
    # A fragment is never sent, so neither a preview's fetch nor a proxy's log gets the code.
    return f"{base_url.rstrip('/').removesuffix('/page')}/page/sign-in#{code}"


def sign_in(folder: Path, code: str, now: float) -> str | None:
    """The cookie, unless the code is wrong, used or too old."""
    if _hash(code) not in _read(folder).codes:  # a stranger's guess takes no lock and writes nothing
        return None
    with _editing(folder, now) as keys:
        if keys.codes.pop(_hash(code), None) is None:
            return None
        keys.cookies[_hash(cookie := secrets.token_urlsafe(32))] = now
    return cookie


def is_signed_in(folder: Path, cookie: str, now: float) -> bool:
    return _hash(cookie) in _valid(_read(folder).cookies, now, COOKIE_LASTS)


def sign_out(folder: Path, now: float, cookie: str | None = None) -> int:
    """One browser, or else all of them and every link that is not used yet. Returns how many browsers."""
    with _editing(folder, now) as keys:
        if cookie is not None:
            return int(keys.cookies.pop(_hash(cookie), None) is not None)
        count, keys.cookies, keys.codes = len(keys.cookies), {}, {}
    return count


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _valid(made: dict[str, float], now: float, lasts: float) -> dict[str, float]:
    """One from a clock that was ahead would otherwise last far longer."""
    return dict([(key, at) for key, at in made.items() if -CLOCK_SLACK < now - at < lasts][-_MOST_OF_EACH:])


def _read(folder: Path) -> PageKeys:
    return Stored(folder / KEYS_FORMAT.file_name(), KEYS_FORMAT, writable=False).value


@contextlib.contextmanager
def _editing(folder: Path, now: float) -> Iterator[PageKeys]:
    refusal = "the page's keys cannot be saved; check that the disk has room, and that this is the bridge's user"
    try:
        with FileLock(folder / "page.lock", mode=0o600, timeout=5):
            stored = Stored(folder / KEYS_FORMAT.file_name(), KEYS_FORMAT, writable=True)
            keys = stored.value
            keys.codes, keys.cookies = _valid(keys.codes, now, LINK_LASTS), _valid(keys.cookies, now, COOKIE_LASTS)
            yield keys
            if not stored.save():
                raise SetupError(refusal)
    except OSError:
        raise SetupError(refusal) from None
