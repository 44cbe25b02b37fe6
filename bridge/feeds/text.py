"""Reading an exporter's answer."""

import io
import sys
from collections.abc import Mapping
from functools import lru_cache

from prometheus_client.parser import text_string_to_metric_families

from bridge.feeds.assemble import NOT_OURS, RawSample, assemble
from bridge.model.snapshot import Installation

_LONGEST_REMEMBERED = 1000


def parse_scrape(name: str, body: bytes, now: float) -> Installation:
    if not body or body.isspace():
        return Installation(name, failure="the answer is empty")
    if body.lstrip().startswith(b"<"):
        return Installation(name, failure="the answer is a web page, not metrics")
    # A last line that was cut in mid-number would parse, with a wrong value.
    lines = (line[:-1].decode() for line in io.BytesIO(body) if line.endswith(b"\n") and not line.startswith(b"#"))
    try:
        return assemble(name, (sample for line in lines for sample in _parse_line(line)), now)
    except (ValueError, LookupError, OverflowError):
        return Installation(name, failure=NOT_OURS)


def _parse_line(line: str) -> list[RawSample]:
    series, brace, value = line.rpartition("} ")
    name, _, labels = series.partition("{")
    if brace and " " not in value and name.isidentifier() and len(labels) < _LONGEST_REMEMBERED:
        return [(name, _parse_labels(labels), float(value))]
    return _parse(line)


@lru_cache(maxsize=4096)
def _parse_labels(text: str) -> Mapping[str, str]:
    """Parsing labels is most of a tick's work, and they are the same in many series and in every scrape."""
    [(_, labels, _)] = _parse(f"series{{{text}}} 0")
    return {sys.intern(name): value for name, value in labels.items()}


def _parse(text: str) -> list[RawSample]:
    families = text_string_to_metric_families(text)
    return [(each.name, each.labels, float(each.value)) for family in families for each in family.samples]
