"""Whether this gateway chats without ever having set up a memory provider."""

from exporter.hermes.logpattern import first_match, needles
from exporter.hermes.logtail import AGENT_LOG, LogRecord, Watch
from exporter.probes.gateway.liveness import Gateway
from exporter.probes.gateway.patterns import GATEWAY_STARTS
from exporter.sdk.source import Context
from exporter.sources.memory.patterns import ACTIVATED, TURN

_IS_START = {GATEWAY_STARTS: True, ACTIVATED: False}


def _setup(record: LogRecord) -> tuple[float, bool] | None:
    found = first_match(_IS_START, record.text)
    return (record.time, found[0]) if found else None


def _turn(record: LogRecord) -> tuple[float, str] | None:
    found = TURN.match(record.text)
    return (record.time, found["platform"]) if found else None


SETUPS = Watch(needles(_IS_START), _setup, AGENT_LOG)
TURNS = Watch((TURN.needle,), _turn, AGENT_LOG)


def last_turn_without_provider(context: Context, gateway: Gateway) -> float | None:
    """Only while the log reaches back to the start. A cron job goes without by design, as may another profile."""
    setups = context.log(SETUPS).recent
    if not setups or not gateway.state or len(gateway.state.served_profiles) > 1:
        return None
    setup_at, is_start = setups[-1]
    if not is_start or not gateway.own_since or setup_at < gateway.own_since:
        return None
    chats = {platform.name for platform in gateway.platforms}
    turns = reversed(context.log(TURNS).recent)
    return next((time for time, platform in turns if time > setup_at and platform in chats), None)
