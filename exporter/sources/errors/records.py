"""Each logged error, reduced to where it came from and what would explain it."""

import re
from functools import cache, lru_cache

import msgspec

from exporter.hermes.logpattern import match_any
from exporter.hermes.logtail import AGENT_LOG, EVERY_ERROR, LogRecord, Watch
from exporter.probes.gateway.patterns import GATEWAY_STARTS
from exporter.sdk.source import Symptoms
from exporter.sources import all_sources

_A_WEEK_OF_ERRORS = 50_000
_LOGGER = re.compile(r"[\w.-]{1,80}", re.ASCII)


class Error(msgspec.Struct, frozen=True, order=True, gc=False):
    time: float
    key: str
    """The logger and, after a space, the exception's class."""
    explained_by: frozenset[str]
    """Kinds of issue."""


def _parse(record: LogRecord) -> Error | None:
    if not record.is_error:
        return None
    texts = (record.first_line, record.own_words)
    said = [kinds for kinds, each in _symptoms() if any(match_any(each.texts, text) is not None for text in texts)]
    return Error(record.time, *_origin(record.logger, record.exception, frozenset().union(*said)))


@cache
def _symptoms() -> list[tuple[set[str], Symptoms]]:
    declared = (item for source in all_sources() for item in source.symptoms.items())
    return [({kind.name for kind in kinds}, symptoms) for kinds, symptoms in declared]


@lru_cache(maxsize=1024)
def _origin(logger: str, exception: str, explained_by: frozenset[str]) -> tuple[str, frozenset[str]]:
    """Cached, so that a week of one error shares its two values."""
    by_logger = (kinds for kinds, each in _symptoms() if each.loggers and re.match(each.loggers, logger))
    by_class = (kinds for kinds, each in _symptoms() if each.exceptions and re.match(each.exceptions, exception))
    shown = logger if _LOGGER.fullmatch(logger) else "other"
    return f"{shown} {exception}", explained_by.union(*by_logger, *by_class)


def _start(record: LogRecord) -> float | None:
    return None if GATEWAY_STARTS.match(record.text) is None else record.time


ERRORS = Watch(EVERY_ERROR, _parse, keep=_A_WEEK_OF_ERRORS)
STARTS = Watch((GATEWAY_STARTS.needle,), _start, AGENT_LOG)
