"""Reading an exporter's answer."""

from functools import lru_cache

from prometheus_client.parser import text_string_to_metric_families

from bridge.feeds.assemble import NOT_OURS, RawSample, assemble
from bridge.model.snapshot import Installation

_LONGEST_REMEMBERED = 1000


def parse_scrape(name: str, body: bytes, now: float) -> Installation:
    if not body.strip():
        return Installation(name, failure="the answer is empty")
    if body.lstrip().startswith(b"<"):
        return Installation(name, failure="the answer is a web page, not metrics")
    # A body that was cut in mid-number would parse, with a wrong value.
    whole_lines = body[: body.rfind(b"\n") + 1]
    try:
        lines = (line for line in whole_lines.decode().split("\n") if not line.startswith("#"))
        samples = [sample for line in lines for sample in _parse_line(line)]
    except (ValueError, LookupError, OverflowError):
        return Installation(name, failure=NOT_OURS)
    return assemble(name, samples, now)


def _parse_line(line: str) -> list[RawSample]:
    series, brace, value = line.rpartition("} ")
    if brace and " " not in value and len(series) < _LONGEST_REMEMBERED:
        return [(name, labels, float(value)) for name, labels, _ in _parse_series(series)]
    return _parse(line)


@lru_cache(maxsize=8192)
def _parse_series(series: str) -> list[RawSample]:
    """Parsing labels is most of a tick's work, and they are the same from one scrape to the next."""
    return _parse(series + "} 0")


def _parse(text: str) -> list[RawSample]:
    families = text_string_to_metric_families(text)
    return [(each.name, each.labels, float(each.value)) for family in families for each in family.samples]
