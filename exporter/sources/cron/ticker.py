"""The ticker, which looks for due jobs once a minute."""

from collections.abc import Iterator

from exporter.base.errors import Unknown
from exporter.base.files import MAX_TEXT_BYTES
from exporter.hermes.fields import to_time
from exporter.model.metrics import gauge
from exporter.probes.cron.errors import error_word
from exporter.sdk.source import Context, Finding, KeepFiring, unknown_part
from exporter.sources.cron.issues import CRON_TICKER_SILENT, CRON_TICKS_FAILING

STALE_AFTER = 200.0

HEARTBEAT = gauge("cron_ticker_heartbeat_timestamp_seconds", "When the ticker last ran.")
LAST_SUCCESS = gauge("cron_ticker_last_success_timestamp_seconds", "When a tick last ended without an error.")


def read_ticker(context: Context, *, expected: bool, just_started: bool) -> Iterator[Finding]:
    """`expected`: whether this ticker has any work to do."""
    folder = context.path / "cron"
    beat_at = context.files.parse(folder / "ticker_heartbeat", _parse_time, MAX_TEXT_BYTES)
    success_at = context.files.parse(folder / "ticker_last_success", _parse_time, MAX_TEXT_BYTES)
    yield HEARTBEAT(beat_at)
    yield LAST_SUCCESS(success_at)
    if not expected or _is_external(context):
        return
    if max(beat_at or 0, success_at or 0) > context.now + STALE_AFTER:
        yield from unknown_part("ticker time is in the future")
        return
    silent = beat_at is None or context.now - beat_at > STALE_AFTER
    if silent and not just_started:
        yield CRON_TICKER_SILENT(reason="" if beat_at else "never ran", since=beat_at)
    # A ticker that stops has its last success turn old a moment before its last beat does.
    elif beat_at and (success_at is None or (context.now - success_at > STALE_AFTER and beat_at - success_at > 1)):
        reason = context.files.parse(folder / "ticker_last_error", _parse_error, MAX_TEXT_BYTES)
        failing = CRON_TICKS_FAILING(reason=reason or "", since=success_at)
        yield KeepFiring(failing) if just_started else failing  # a restart mends nothing until a tick succeeds


def _is_external(context: Context) -> bool:
    try:
        return context.config.text("cron.provider").lower() not in ("", "builtin", "in-process", "inprocess")
    except Unknown:
        return False  # Hermes falls back on its defaults too


def _parse_time(data: bytes) -> float:
    time = to_time(next(iter(data.decode("utf-8-sig", errors="replace").split()), ""))
    if time is None:
        raise Unknown("ticker file holds no time")
    return time


def _parse_error(data: bytes) -> str | None:
    return error_word(data.decode(errors="replace").partition("\n")[2])
