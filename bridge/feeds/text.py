"""Reading an exporter's answer."""

import re
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache

from prometheus_client.parser import text_string_to_metric_families

from bridge.feeds.assemble import NOT_OURS, Part, RawSample, assemble_parts, sorted_rows
from bridge.model.snapshot import Installation

_LONGEST_REMEMBERED = 1000
_BEFORE_A_METRIC = re.compile(rb"\n(?=# HELP )")


def parse_scrape(name: str, body: bytes, now: float, known: dict[int, Part] | None = None) -> Installation:
    """`known` carries the parsed metrics from one scrape to the next, in which most are the same."""
    if not body or body.isspace():
        return Installation(name, failure="the answer is empty")
    if body.lstrip().startswith(b"<"):
        return Installation(name, failure="the answer is a web page, not metrics")
    known, parts = {} if known is None else known, {}
    try:
        # A last line that was cut in mid-number would parse, with a wrong value.
        for text in _BEFORE_A_METRIC.split(body.rpartition(b"\n")[0]):
            key = hash(text)
            parts[key] = known[key] if key in known else sorted_rows(_samples(text))
    except (ValueError, LookupError, OverflowError):
        return Installation(name, failure=NOT_OURS)
    known.clear()
    known |= parts
    return assemble_parts(name, parts.values(), now)


def _samples(text: bytes) -> Iterator[RawSample]:
    for line in text.decode().split("\n"):
        yield from () if line.startswith("#") else _parse_line(line)


def _parse_line(line: str) -> list[RawSample]:
    series, brace, value = line.rpartition("} ")
    name, _, labels = series.partition("{")
    if brace and " " not in value and name.isidentifier() and len(labels) < _LONGEST_REMEMBERED:
        return [(name, _parse_labels(labels), float(value))]
    return _parse(line)


@lru_cache(maxsize=512)
def _parse_labels(text: str) -> Mapping[str, str]:
    """Parsing labels is slow, and many series have the same."""
    [(_, labels, _)] = _parse(f"series{{{text}}} 0")
    return {sys.intern(name): value for name, value in labels.items()}


def _parse(text: str) -> list[RawSample]:
    families = text_string_to_metric_families(text)
    return [(each.name, each.labels, float(each.value)) for family in families for each in family.samples]
