"""Samples as Prometheus text. Loading prometheus_client for this would take a tenth of a one-shot's time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from exporter.base.clean import clean, clean_id
from exporter.model.metrics import Distribution, Metric, Sample

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
NO_PROFILE = ""

_ID_LABELS = frozenset({"job_id", "subject", "board"})

_Series = dict[str, list[Sample]]
"""By profile."""


class Exposition:
    """Writes a metric again only when its samples differ from last time."""

    def __init__(self) -> None:
        self._written: dict[Metric, tuple[_Series, bytes]] = {}
        self._namesakes: dict[tuple[str, str, str], list[str]] = {}
        self._labels = lru_cache(maxsize=256)(self._write_labels)

    def render(self, by_profile: Mapping[str, Iterable[Sample]]) -> bytes:
        """Metrics come in the order of their first samples."""
        grouped: defaultdict[Metric, _Series] = defaultdict(dict)
        for profile, samples in by_profile.items():
            for metric, run in groupby(samples, attrgetter("metric")):
                grouped[metric].setdefault(profile, []).extend(run)
        before = self._written
        self._written = {
            metric: before[metric]
            if metric in before and before[metric][0] == series
            else (series, self._write(metric, series))
            for metric, series in grouped.items()
        }
        return b"".join(text for _, text in self._written.values())

    def _write(self, metric: Metric, series: _Series) -> bytes:
        lines = "".join(line for profile, samples in series.items() for line in self._lines(metric, profile, samples))
        head = f"# HELP {metric.name} {_escaped(metric.help)}\n# TYPE {metric.name} {metric.type}\n"
        return (lines and head + lines).encode()

    def _lines(self, metric: Metric, profile: str, samples: list[Sample]) -> Iterator[str]:
        for values, value in _distinct(metric, samples).items():
            labels = self._labels(metric, profile, values)
            if isinstance(value, Distribution):
                for bound, count in value.buckets:
                    with_bound = self._labels(metric, profile, values, _number(bound))
                    yield f"{metric.name}_bucket{with_bound} {_number(count)}\n"
                yield f"{metric.name}_count{labels} {_number(value.buckets[-1][1])}\n"
                yield f"{metric.name}_sum{labels} {_number(value.total)}\n"
            else:
                yield f"{metric.name}{labels} {_number(value)}\n"

    def _write_labels(self, metric: Metric, profile: str, values: tuple[str, ...], bound: str = "") -> str:
        labels = {key: self._shown(metric, profile, key, raw) for key, raw in zip(metric.labels, values, strict=True)}
        labels |= {key: value for key, value in (("profile", profile), ("le", bound)) if value}
        quoted = ((key, _escaped(value).replace('"', r"\"")) for key, value in sorted(labels.items()))
        return "{" + ",".join(f'{key}="{value}"' for key, value in quoted) + "}" if labels else ""

    def _shown(self, metric: Metric, profile: str, label: str, raw: str) -> str:
        """Names that cleaning makes alike are numbered as they turn up. A checksum would give a masked number away."""
        if label in _ID_LABELS:
            return clean_id(raw)
        shown = clean(raw)
        if label in ("name", "reason") and not _ID_LABELS.isdisjoint(metric.labels):
            return shown
        namesakes = self._namesakes.setdefault((profile, label, shown), [])
        if raw not in namesakes:
            namesakes.append(raw)
        # The no-break space is in no cleaned name.
        return shown if raw == namesakes[0] else f"{shown}\xa0#{namesakes.index(raw) + 1}"


def _distinct(metric: Metric, samples: list[Sample]) -> dict[tuple[str, ...], float | Distribution]:
    """Of a series that is given twice, counters add up, and otherwise the first wins."""
    distinct: dict[tuple[str, ...], float | Distribution] = {}
    for _, labels, value in samples:
        earlier = distinct.get(labels)
        if value is not None and earlier is None:
            distinct[labels] = value
        elif metric.type == "counter" and isinstance(earlier, int | float) and isinstance(value, int | float):
            distinct[labels] = earlier + value
    return distinct


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace("\n", r"\n")


def _number(value: float) -> str:
    text = repr(float(value))
    return {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}.get(text, text)
