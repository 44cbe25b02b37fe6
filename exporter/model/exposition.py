"""Samples as Prometheus text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from prometheus_client import Metric as Family
from prometheus_client import generate_latest
from prometheus_client.registry import Collector

from exporter.model.metrics import Distribution, Metric, Sample

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
NO_PROFILE = ""

_Series = list[tuple[str, Sample]]


class Exposition:
    """Writes a metric again only when its samples differ from last time."""

    def __init__(self) -> None:
        self._written: dict[Metric, tuple[_Series, bytes]] = {}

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
            else (series, generate_latest(_OneFamily(metric, series)))
            for metric, series in grouped.items()
        }
        return b"".join(text for _, text in self._written.values())


class _OneFamily(Collector):
    def __init__(self, metric: Metric, series: _Series) -> None:
        self._metric = metric
        self._series = series

    def collect(self) -> Iterator[Family]:
        metric = self._metric
        family = Family(
            metric.name.removesuffix("_total" if metric.type == "counter" else ""), metric.help, metric.type
        )
        for (profile, values), value in self._distinct().items():
            labels = dict(zip(metric.labels, values, strict=True)) | ({"profile": profile} if profile else {})
            if isinstance(value, Distribution):
                for bound, count in value.buckets:
                    family.add_sample(
                        f"{metric.name}_bucket", labels | {"le": str(float(bound)).replace("inf", "+Inf")}, count
                    )
                family.add_sample(f"{metric.name}_count", labels, value.buckets[-1][1])
                family.add_sample(f"{metric.name}_sum", labels, value.total)
            else:
                family.add_sample(metric.name, labels, value)
        if family.samples:
            yield family

    def _distinct(self) -> dict[tuple[str, tuple[str, ...]], float | Distribution]:
        """Cleaning can make two label sets equal: counters then add up, and otherwise the first wins."""
        distinct: dict[tuple[str, tuple[str, ...]], float | Distribution] = {}
        for profile, (_, labels, value) in self._series:
            earlier = distinct.get((profile, labels))
            if value is not None and earlier is None:
                distinct[profile, labels] = value
            elif self._metric.type == "counter" and isinstance(earlier, int | float) and isinstance(value, int | float):
                distinct[profile, labels] = earlier + value
        return distinct
