"""Samples as Prometheus text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from prometheus_client import Metric as Family
from prometheus_client import generate_latest

from exporter.base.clean import clean, clean_id
from exporter.model.metrics import Distribution, Metric, Sample

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
NO_PROFILE = ""

_ID_LABELS = frozenset({"job_id", "subject", "board"})

_Series = list[tuple[str, Sample]]


class Exposition:
    """Writes a metric again only when its samples differ from last time."""

    def __init__(self) -> None:
        self._written: dict[Metric, tuple[_Series, bytes]] = {}
        self._namesakes: dict[tuple[str, str, str], list[str]] = {}

    def render(self, by_profile: Mapping[str, Iterable[Sample]]) -> bytes:
        """Metrics come in the order of their first samples."""
        grouped: defaultdict[Metric, _Series] = defaultdict(list)
        for profile, samples in by_profile.items():
            for sample in samples:
                grouped[sample.metric].append((profile, sample))
        before = self._written
        self._written = {
            metric: before[metric]
            if metric in before and before[metric][0] == series
            else (series, self._write(metric, series))
            for metric, series in grouped.items()
        }
        return b"".join(text for _, text in self._written.values())

    def _write(self, metric: Metric, series: _Series) -> bytes:
        name = metric.name
        family = Family(name.removesuffix("_total" if metric.type == "counter" else ""), metric.help, metric.type)
        for (profile, values), value in _distinct(metric, series).items():
            labels = {
                key: self._shown(metric, profile, key, raw) for key, raw in zip(metric.labels, values, strict=True)
            }
            labels |= {"profile": profile} if profile else {}
            if isinstance(value, Distribution):
                for bound, count in value.buckets:
                    family.add_sample(
                        f"{name}_bucket", labels | {"le": str(float(bound)).replace("inf", "+Inf")}, count
                    )
                family.add_sample(f"{name}_count", labels, value.buckets[-1][1])
                family.add_sample(f"{name}_sum", labels, value.total)
            else:
                family.add_sample(name, labels, value)
        collector: Any = SimpleNamespace(collect=lambda: [family] if family.samples else [])
        return generate_latest(collector)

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


def _distinct(metric: Metric, series: _Series) -> dict[tuple[str, tuple[str, ...]], float | Distribution]:
    """Of a series that is given twice, counters add up, and otherwise the first wins."""
    distinct: dict[tuple[str, tuple[str, ...]], float | Distribution] = {}
    for profile, (_, labels, value) in series:
        earlier = distinct.get((profile, labels))
        if value is not None and earlier is None:
            distinct[profile, labels] = value
        elif metric.type == "counter" and isinstance(earlier, int | float) and isinstance(value, int | float):
            distinct[profile, labels] = earlier + value
    return distinct
