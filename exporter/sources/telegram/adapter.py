"""The Telegram adapter's own counters, as the plugin saw them."""

from collections.abc import Iterator

from exporter.base.clock import MINUTE
from exporter.model.metrics import gauge
from exporter.probes.plugin.reports import SILENT, Life, plugin_reports
from exporter.sdk.source import Context, Finding, unknown_part
from exporter.sources.telegram.issues import TELEGRAM_NO_SENDS, TELEGRAM_STALLED

_SHUT_FOR = 2 * MINUTE
_STALLED_AFTER = 5 * MINUTE

SEND_GATE_OPEN = gauge("agent_telegram_send_gate_open", "0 while the Telegram adapter refuses to send.")
POLL_PROGRESS = gauge("agent_telegram_last_poll_timestamp_seconds", "When `getUpdates` last answered (Hermes 0.22).")
LAST_UPDATE = gauge(
    "agent_telegram_last_update_timestamp_seconds",
    "When `getUpdates` last brought an update (Hermes 0.22).",
    detail=True,
)
GENERATION = gauge(
    "agent_telegram_polling_generation", "How often the present adapter has started to poll.", detail=True
)
CONFLICTS = gauge("agent_telegram_polling_conflicts", "Polling conflicts since the last good poll.")
NETWORK_ERRORS = gauge("agent_telegram_polling_network_errors", "Network errors since the last good poll.")


def read_adapter(context: Context) -> Iterator[Finding]:
    """Nothing without the plugin, or while the gateway is down."""
    reports = plugin_reports(context)
    report = reports.gateway
    if report is None:
        yield from unknown_part(reports.problem) if reports.problem and not reports.whole else ()
        return
    adapter = report.file.telegram
    if adapter is None:
        return
    if report.life is Life.SILENT:
        yield from unknown_part(SILENT)
        return
    yield SEND_GATE_OPEN(adapter.shut_since is None)
    yield POLL_PROGRESS(adapter.progress_at)
    yield LAST_UPDATE(adapter.update_at)
    yield GENERATION(adapter.generation)
    yield CONFLICTS(adapter.conflicts)
    yield NETWORK_ERRORS(adapter.network_errors)
    if adapter.shut_since and context.now - adapter.shut_since >= _SHUT_FOR:
        yield TELEGRAM_NO_SENDS(since=adapter.shut_since)
    alive_at = adapter.progress_at or adapter.polling_since
    if alive_at and context.now - alive_at >= _STALLED_AFTER:
        yield TELEGRAM_STALLED(since=alive_at)
