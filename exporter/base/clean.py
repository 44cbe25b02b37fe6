"""The one cleaner for outside text that may be shown."""

import re
import unicodedata
import zlib
from functools import lru_cache

MAX_LENGTH = 80
_EXAMINED_LENGTH = 1000
_MASK = "***"
_JOINERS = "\u200c\u200d"  # they spell Persian and hold family emoji together
_JOINER_IN_ASCII = re.compile(rf"(?<=[!-~])[{_JOINERS}]+(?=[!-~])")
_INVISIBLE = re.compile(
    rf"[\s{_JOINERS}\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]*"
)

_SECRETS = re.compile(
    r"""
    \d{5,}(?::|%3A)[\w-]{20,}                                       # Telegram bot token
    | \b(?:sk|pk|rk|xox[a-z]|xapp|gh[pousr]|github_pat|glpat|hf|gsk|xai|pplx)[-_](?=[\w-]*[\dA-Z])[\w-]{16,}
    | \bAIza[\w-]{20,} | \bAKIA[A-Z0-9]{16} | \bya29\.[\w.-]{20,}
    | \beyJ[\w-]{8,}\.[\w.-]{8,}                                    # JWT
    | \b[\w-]{23,28}\.[\w-]{6,7}\.[\w-]{27,}                        # Discord bot token
    | (?<=/webhooks/)\d+/[\w-]+
    | (?<=://)[^/\s@]+(?=@)                                         # credentials in a URL
    | (?i:(?<=\bbearer\s))(?=\S*\d)\S{8,}
    | \b(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{32,}\b            # any long random word
    """,
    re.VERBOSE,
)
_ASSIGNED_SECRET = re.compile(r"(?i)((?:token|secret|password|passwd|key)\s?=\s?|(?:password|api.?key):\s?)\S+")
_USER_PATH = re.compile(r"(?i)(?:(?<![\w.])/(?:home/|users/|root\b)|\b[a-z]:[\\/]+users[\\/]|(?<!\w)~/)\S*")
_ADDRESSED_CHAT = re.compile(r"(?i)\b((?:chat(?:.?id)?|telegram|discord|whatsapp|signal)[:=]\s?)[-+]?\d[\d:]*")
_CHAT_IN_PROSE = re.compile(r"(?i)(\b(?:chat|user|channel)(?:.?id)?[\s:=#]+-?|(?<!\w)[-+](?=\d{9}))\d{5,}")
# Eight digits that read as a date stay: model names end in them.
_LONG_NUMBER = re.compile(r"(?<![A-Za-z0-9])(?!20\d\d[01]\d[0-3]\d(?!\d))\d{7,}(?![A-Za-z0-9])")


def mask_secrets(text: str) -> str:
    return _ASSIGNED_SECRET.sub(rf"\1{_MASK}", _SECRETS.sub(_MASK, text))


def mask_chat_ids(text: str) -> str:
    return _LONG_NUMBER.sub(_MASK, _ADDRESSED_CHAT.sub(rf"\1{_MASK}", text))


def clean(text: str, limit: int = MAX_LENGTH) -> str:
    """One short printable line, with secrets, chat ids and paths into a user's folders masked."""
    return _clean(text[:_EXAMINED_LENGTH], limit)


@lru_cache(maxsize=8192)
def _clean(text: str, limit: int) -> str:
    return _shortened(mask_chat_ids(_mask_all_but_numbers(text)), limit)


def clean_prose(text: str, limit: int) -> str:
    """Like `clean`, for a sentence with figures: a number is masked only where it reads as a chat's."""
    masked = _ADDRESSED_CHAT.sub(rf"\1{_MASK}", _mask_all_but_numbers(text[:_EXAMINED_LENGTH]))
    return _shortened(_CHAT_IN_PROSE.sub(rf"\1{_MASK}", masked), limit)


def _shortened(text: str, limit: int) -> str:
    """Text that would show as nothing is nothing, so that the id stands in for such a name."""
    return "" if _INVISIBLE.fullmatch(text) else text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


@lru_cache(maxsize=8192)
def clean_id(text: str) -> str:
    """Like `clean`, for ids: digits stay (a job id can be all digits) and different ids stay different."""
    masked = _mask_all_but_numbers(text[:_EXAMINED_LENGTH])
    if masked == text and len(text) <= MAX_LENGTH:
        return text
    return f"{masked[: MAX_LENGTH - 9]}~{zlib.crc32(text.encode(errors='surrogatepass')):08x}"


def _mask_all_but_numbers(text: str) -> str:
    # Hidden characters go first, so that they cannot split a secret.
    return _USER_PATH.sub("~/…", mask_secrets(" ".join(printable(text).split())))


def printable(text: str) -> str:
    """Valid UTF-8 on one line, with no control or direction characters."""
    return text if text.isprintable() else _JOINER_IN_ASCII.sub("", "".join(map(_printable, text)))


def _printable(character: str) -> str:
    if character.isspace():
        return " "
    hidden = unicodedata.category(character) in ("Cc", "Cf", "Cs") and character not in _JOINERS
    return "" if hidden else character
