"""Log records as signs that a server, a plugin or a feature works or fails."""

from collections.abc import Mapping
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from exporter.hermes.logpattern import Pattern, first_match, needles
from exporter.hermes.logtail import AGENT_LOG, ERRORS_LOG, LogRecord, Watch
from exporter.probes.gateway.patterns import GATEWAY_STARTS
from exporter.sources.tools.patterns import mcp, plugins
from exporter.sources.tools.patterns.features import FEATURES, MERE_INFO

GATEWAY, SERVER, PLUGIN, UNLISTED_PLUGIN, FEATURE = "gateway", "server", "plugin", "unlisted plugin", "feature"
_LONGEST_NAME = 80


class Says(Enum):
    WORKS = auto()
    FAILED = auto()
    OFF = auto()
    PARKED_AT_START = auto()
    PROBING = auto()
    RECONNECTING = auto()
    DROPPED = auto()


_INFO = (Says.WORKS, Says.PROBING, Says.RECONNECTING, Says.DROPPED)


class Sign(NamedTuple):
    part: str
    says: Says
    reason: str = ""
    name: str = ""
    time: float = 0


_LOADING = {
    GATEWAY_STARTS: Sign(GATEWAY, Says.WORKS),
    **dict.fromkeys(mcp.UP, Sign(SERVER, Says.WORKS)),
    **{pattern: Sign(SERVER, Says.OFF, reason) for pattern, reason in mcp.DOWN.items()},
    mcp.PARKED_AT_START: Sign(SERVER, Says.PARKED_AT_START, mcp.UNREACHABLE),
    mcp.PROBING: Sign(SERVER, Says.PROBING),
    mcp.DROPPED: Sign(SERVER, Says.DROPPED),
    mcp.RECONNECTING: Sign(SERVER, Says.RECONNECTING),
    **{pattern: Sign(PLUGIN, Says.OFF, reason) for pattern, reason in plugins.FAILED.items()},
    **{pattern: Sign(UNLISTED_PLUGIN, Says.OFF, reason) for pattern, reason in plugins.FAILED_UNLISTED.items()},
}
_USING = {
    pattern: Sign(FEATURE, says, name=feature.name)
    for feature in FEATURES
    for says, patterns in ((Says.WORKS, feature.worked), (Says.FAILED, feature.failed), (Says.OFF, feature.off))
    for pattern in patterns
}


def _watch(signs: Mapping[Pattern, Sign], log: str) -> Watch[Sign]:
    if log == AGENT_LOG:  # it repeats all of `errors.log`, which need not be parsed twice
        signs = {pattern: sign for pattern, sign in signs.items() if sign.says in _INFO or pattern in MERE_INFO}

    @cache
    def opening_with(letter: str) -> dict[Pattern, Sign]:
        return {pattern: sign for pattern, sign in signs.items() if pattern.text[0] in (letter, "{")}

    def parse(record: LogRecord) -> Sign | None:
        if found := first_match(opening_with(record.text[:1]), record.first_line):
            sign, values = found
            return sign._replace(name=values.get("name", sign.name)[:_LONGEST_NAME], time=record.time)
        return None

    return Watch(needles(signs), parse, log)


# Apart, so that a day of tool calls does not push the start out of memory.
WATCHES = tuple(_watch(signs, log) for log in (ERRORS_LOG, AGENT_LOG) for signs in (_LOADING, _USING))
