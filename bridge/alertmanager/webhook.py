"""Alertmanager's webhook body, as alerts that are safe to keep and to show."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

import msgspec

from exporter.base.clean import clean, clean_id, clean_prose
from exporter.hermes.fields import to_time

_SUMMARY_LENGTH = 200
_LABELS_SHOWN = 5
_FIRST_LABELS = ("instance", "profile", "kind", "subject", "job")
_UNSHOWN_LABELS = ("alertname", "severity", "bridge_alerts")  # the last only routes our own rules
_SILENT_SEVERITIES = ("warning", "warn", "info", "none")


class _Alert(msgspec.Struct, rename="camel"):
    status: Literal["firing", "resolved"]
    labels: dict[str, str]
    annotations: dict[str, str] | None = None
    starts_at: datetime | None = None
    ends_at: datetime | None = None
    fingerprint: str = ""


class _Body(msgspec.Struct, rename="camel"):
    alerts: list[_Alert]
    truncated_alerts: int = 0


class Relayed(msgspec.Struct, frozen=True, omit_defaults=True):
    """One alert's firing, or its end."""

    id: str
    """The same for both."""
    resolved: bool = False
    name: str = ""
    summary: str = ""
    labels: str = ""
    critical: bool = False
    lasted: float | None = None
    left_out: int = 0
    """How many more came with it that Alertmanager cut off, by its `max_alerts`."""
    series: str = ""
    """The same for every firing of these labels."""

    @property
    def key(self) -> str:
        """The first release stored no series."""
        return self.series or self.id


class BadBody(Exception):
    """The text says what is wrong, and holds nothing of the body."""


def parse_webhook(body: bytes) -> tuple[list[Relayed], int]:
    """The alerts, and how many Alertmanager cut off."""
    try:
        parsed = msgspec.json.decode(body, type=_Body)
    except msgspec.ValidationError:
        raise BadBody("it needs `alerts`, each with a `status` of firing or resolved, and `labels`") from None
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise BadBody("it is not valid JSON") from None
    return [_relayed(alert) for alert in parsed.alerts], min(max(parsed.truncated_alerts, 0), 10**9)


def _relayed(alert: _Alert) -> Relayed:
    start, end = _instant(alert.starts_at), _instant(alert.ends_at)
    series = alert.fingerprint or sorted(alert.labels.items())
    annotations, resolved = alert.annotations or {}, alert.status == "resolved"
    return Relayed(
        _digest([series, start]),
        resolved,
        clean(alert.labels.get("alertname", "")) or "Alert",
        clean_prose(annotations.get("summary") or annotations.get("description", ""), _SUMMARY_LENGTH),
        _main_labels(alert.labels),
        # An alert that states no severity may be the one that matters.
        critical=alert.labels.get("severity", "").lower() not in _SILENT_SEVERITIES,
        lasted=end - start if resolved and start and end else None,
        series=_digest(series),
    )


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:24]


def _instant(moment: datetime | None) -> float | None:
    """Go writes the year 1 for "not yet". Cut to milliseconds, as a time that went through Alertmanager's API is."""
    if moment is None or moment.tzinfo is None:
        return None
    return to_time(moment.replace(microsecond=moment.microsecond // 1000 * 1000).timestamp())


def _main_labels(labels: Mapping[str, str]) -> str:
    ordered = dict.fromkeys((*_FIRST_LABELS, *sorted(labels)))
    shown = [key for key in ordered if labels.get(key) and key not in _UNSHOWN_LABELS][:_LABELS_SHOWN]
    # Cleaned as a pair, since the name is what tells a password or a chat id.
    return ", ".join((clean_id if key in ("subject", "job_id") else clean)(f"{key}={labels[key]}") for key in shown)
