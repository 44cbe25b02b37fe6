"""A document as each service wants it: within its length, loud or quiet, and with names that stay text."""

import json
from typing import Any
from urllib.parse import parse_qs

from apprise import NotifyBase, NotifyFormat, NotifyType

from bridge.channels.ntfy import LOUD, QUIET
from bridge.text.fit import fit
from bridge.text.render import as_plain, as_text
from exporter.model.issues import Health
from exporter.screen.document import Document, Line, text_of

_HIGH_OR_MODERATE = ("priority", "high", "moderate")
_PRIORITIES = {
    "Ntfy": ("priority", LOUD, QUIET),
    **dict.fromkeys(("Gotify", "Growl", "Join", "Opsgenie", "Prowl", "Pushover"), _HIGH_OR_MODERATE),
    **dict.fromkeys(("Anypush", "FCM", "ILert", "PushSafer", "YouLMK"), ("priority", "high", "low")),
    **dict.fromkeys(("Bark", "Opush"), ("level", "timeSensitive", "passive")),
    **dict.fromkeys(("Max", "NextcloudTalk", "Telegram"), ("silent", "no", "yes")),
    "Email": ("+Importance", "high", "low"),
}
"""The URL's parameter, and its loud and quiet values. Other services go by the type of the message alone."""
_ALWAYS_MARKDOWN = ("Discord", "Guilded", "Mattermost", "Revolt", "Zulip")
"""They draw markup in plain text too, and Apprise escapes it only when it is asked for Markdown."""
_WITH_MENTIONS = ("Matrix", "NextcloudTalk", "Slack", "Telegram")
_NTFY_BYTES = 3900
"""From 4096 on, ntfy makes a file of the message, or refuses it."""
_QUIET_TYPES = {
    Health.CRITICAL: NotifyType.WARNING,
    Health.WARNING: NotifyType.WARNING,
    Health.HEALTHY: NotifyType.SUCCESS,
}


def kind_of(service: NotifyBase) -> str:
    return type(service).__name__.removeprefix("Notify")


def parameters_of(url: str) -> set[str]:
    return {name.lower() for name in parse_qs(url.partition("?")[2].replace("+", "%2B"))}


def tuned_url(url: str, service: NotifyBase, *, ring: bool) -> str:
    """A priority that the owner wrote into the URL is the loud one. Of two like parameters, Apprise takes the last."""
    added = ["format=markdown"] if kind_of(service) in _ALWAYS_MARKDOWN else []
    if priority := _PRIORITIES.get(kind_of(service)):
        name, loud, quiet = priority
        if not (ring and name.lower() in parameters_of(url)):
            added.append(f"{name}={loud if ring else quiet}")
    return f"{url}{'&' if '?' in url else '?'}{'&'.join(added)}" if added else url


def arguments(message: Document, service: NotifyBase, *, ring: bool) -> dict[str, Any]:
    """For `service.notify`. The body is declared as text, so Apprise escapes it for the service's own format."""
    form = service.resolve_format(NotifyFormat.TEXT)
    # Not every service escapes a title, so only a mail's subject holds names.
    is_mail = service.resolve_format() is NotifyFormat.HTML
    title = (text_of(message.lines[0]) if is_mail else "Hermes")[: max(service.title_maxlen, 0)]
    length = service.body_maxlen - len(title)
    if form is NotifyFormat.MARKDOWN or kind_of(service) in _WITH_MENTIONS:
        body = as_plain(message, length)
    elif kind_of(service) == "Ntfy":
        body = as_text(fit(message, (_NTFY_BYTES,), _json_bytes))
    else:
        body = as_text(fit(message, (length,), lambda spans: (len(text_of(spans)) + 1,)))
    return {
        "body": body,
        "title": title,
        "body_format": NotifyFormat.TEXT,
        "notify_type": NotifyType.FAILURE if ring else _QUIET_TYPES.get(message.health, NotifyType.INFO),
        "overflow": "truncate",  # escaping makes it longer
    }


def _json_bytes(spans: Line) -> tuple[int]:
    return (len(json.dumps(text_of(spans))),)
