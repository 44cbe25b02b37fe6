"""Reading an exporter's answer."""

import re
from collections.abc import Iterable

from prometheus_client import Metric
from prometheus_client.parser import text_string_to_metric_families

from bridge.feeds.assemble import NOT_OURS, Part, assemble_parts, sorted_rows
from exporter.screen.snapshot import Installation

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
            parts[key] = known[key] if key in known else rows_of(text_string_to_metric_families(text.decode()))
    except (ValueError, LookupError, OverflowError):
        return Installation(name, failure=NOT_OURS)
    known.clear()
    known |= parts
    return assemble_parts(name, parts.values(), now)


def rows_of(metrics: Iterable[Metric]) -> Part:
    return sorted_rows((each.name, each.labels, float(each.value)) for metric in metrics for each in metric.samples)
