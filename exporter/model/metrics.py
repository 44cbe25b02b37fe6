"""Declaring metrics, and making samples of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from exporter.base.clean import clean, clean_id

MetricType = Literal["gauge", "counter", "histogram"]
_ID_LABELS = frozenset({"job_id", "subject", "board"})


class Distribution(NamedTuple):
    """A histogram's value: (upper bound, cumulative count) pairs that end in infinity, and the sum."""

    buckets: tuple[tuple[float, float], ...]
    total: float


class Sample(NamedTuple):
    metric: "Metric"
    labels: tuple[str, ...]
    value: float | Distribution | None


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    type: MetricType
    help: str
    labels: tuple[str, ...]

    def __call__(self, value: float | Distribution | None, /, **labels: str) -> Sample:
        """A sample, with every label cleaned. `None` means not known, and is never served."""
        return Sample(self, _cleaned(self.labels, **labels), value)

    def one_of(self, current: str, choices: Iterable[str], /, **labels: str) -> Iterator[Sample]:
        """1 for the current choice and 0 for the rest; the choice is the metric's last label."""
        for choice in choices:
            yield self(choice == current, **labels, **{self.labels[-1]: choice})


@lru_cache(maxsize=8192)
def _cleaned(names: tuple[str, ...], /, **labels: str) -> tuple[str, ...]:
    return tuple((clean_id if name in _ID_LABELS else clean)(labels[name]) for name in names)


METRICS: dict[str, Metric] = {}
"""Every metric that the exporter serves, complete once `exporter.sources` has loaded the sources."""


def gauge(name: str, help_text: str, *labels: str) -> Metric:
    return _declare(name, "gauge", help_text, labels)


def counter(name: str, help_text: str, *labels: str) -> Metric:
    return _declare(name, "counter", help_text, labels)


def histogram(name: str, help_text: str, *labels: str) -> Metric:
    return _declare(name, "histogram", help_text, labels)


def _declare(name: str, metric_type: MetricType, help_text: str, labels: tuple[str, ...]) -> Metric:
    metric = Metric(f"hermes_{name}", metric_type, help_text, labels)
    if METRICS.setdefault(metric.name, metric) is not metric:
        raise ValueError(f"{metric.name} is declared twice")
    return metric
