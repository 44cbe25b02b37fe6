"""Reading an exporter's answer."""

import re
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache

from bridge.feeds.assemble import NOT_OURS, Part, RawSample, assemble_parts, sorted_rows
from exporter.screen.snapshot import Installation

_BEFORE_A_METRIC = re.compile(rb"\n(?=# HELP )")
_SHORT_LINE = re.compile(r"([a-z]\w*)(?:\{(.{1,999})\})? (\S+)", re.ASCII)
_PLAIN_LABEL = re.compile(r'([a-z]\w*)="([^"\\]*)"', re.ASCII)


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
    if match := _SHORT_LINE.fullmatch(line):
        return [(match[1], _parse_labels(match[2] or ""), float(match[3]))]
    return _parse(line)


@lru_cache(maxsize=512)
def _parse_labels(text: str) -> Mapping[str, str]:
    """Many series have the same labels, and share them."""
    labels: Mapping[str, str] = dict(_PLAIN_LABEL.findall(text))
    if text != ",".join(f'{name}="{value}"' for name, value in labels.items()):
        [(_, labels, _)] = _parse(f"series{{{text}}} 0")
    return {sys.intern(name): value for name, value in labels.items()}


def _parse(text: str) -> list[RawSample]:
    """Only for what has an escape or a timestamp: the library is slow, and takes a megabyte."""
    from prometheus_client.parser import text_string_to_metric_families

    families = text_string_to_metric_families(text)
    return [(each.name, each.labels, float(each.value)) for family in families for each in family.samples]
