"""A channel that refuses every edit, and what its fallbacks are told of that."""

from msgspec.structs import replace

from bridge.alerts.ledger import Ledger, Outage
from exporter.model.issues import Health
from exporter.screen import humanize
from exporter.screen.document import Document, bracketed, line, name
from exporter.settings.bridge.alerts import AlertSettings
from exporter.settings.schema import Settings


def with_edit(ledger: Ledger, failure: tuple[str, str] | None, now: float, alerts: AlertSettings) -> Ledger:
    """`failure` is a cause and its advice. Only a refusal makes an outage last: a stopped bridge has tried nothing."""
    since = min(ledger.outage.since, now) if ledger.outage else now
    return replace(ledger, outage=failure and Outage(since, *failure, now - since >= alerts.fallback_after))


def outage_notice(channel: str, outage: Outage | None, was_told: bool, settings: Settings) -> Document | None:
    if was_told and outage is None:
        return Document(
            (line("✅ ", name(channel), " works again. Alerts go there as before."),), health=Health.HEALTHY
        )
    if was_told or outage is None or not outage.has_lasted:
        return None
    lines = (
        line("📭 ", name(channel), " cannot be updated", bracketed(name(outage.cause.replace("_", " ")))),
        line(f"Since {humanize.moment(outage.since, settings.timezone)}. Alerts that it does not take come here."),
        line("→ ", outage.advice or "Run `hermes-bridge doctor`."),
    )
    return Document(lines, health=Health.WARNING)
