"""Declaring metrics, and making samples of them."""

import traceback
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

MetricType = Literal["gauge", "counter", "histogram"]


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
    source: str = ""
    """Empty for the verdicts, and for what is about the programs themselves."""
    detail: bool = False
    """Only the screen words it: it needs no panel and no rule."""

    def __call__(self, value: float | Distribution | None, /, **labels: str) -> Sample:
        """`None` means not known, and is never served. Labels are cleaned as they are served."""
        return Sample(self, tuple(map(labels.__getitem__, self.labels)), value)

    def one_of(self, current: str, choices: Iterable[str], /, **labels: str) -> Iterator[Sample]:
        """1 for the current choice and 0 for the rest; the choice is the metric's last label."""
        for choice in choices:
            yield self(choice == current, **labels, **{self.labels[-1]: choice})


@dataclass(frozen=True, eq=False)
class Measure:
    """A metric under the name by which the history, the report and the page ask for it. A `Source` lists its own."""

    name: str
    """It is stored, so it never changes."""
    metric: Metric
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    by: tuple[str, ...] = ()
    """The labels that are kept apart; the others are summed."""
    named_by: str = ""
    """The measure that has a `name` label for the first of `by`."""
    epoch: Metric | None = None
    """When counting began. While that is served, a counter with no sample is zero."""
    is_kept: bool = True
    """If not, only its present value is asked for."""

    @property
    def is_counter(self) -> bool:
        return self.metric.type == "counter"

    def key(self, labels: Mapping[str, str]) -> str:
        return "\n".join(labels.get(label, "") for label in self.by)


def by_metric(samples: Iterable[Sample]) -> list[Sample]:
    """For many samples that are served again and again: those of one metric cost less in a row."""
    return sorted(samples, key=lambda sample: sample.metric.name)


METRICS: dict[str, Metric] = {}
"""Every metric that the exporter serves, complete once `exporter.sources` has loaded the sources."""


def declaring_source() -> str:
    """The source or probe whose module is being loaded, so that no declaration has to repeat its name."""
    loading = (frame for frame, _ in traceback.walk_stack(None) if frame.f_code.co_name == "<module>")
    layer, _, inner = str(next(loading).f_globals["__name__"]).removeprefix("exporter.").partition(".")
    return inner.partition(".")[0] if layer in ("sources", "probes") else ""


def _declare(metric_type: MetricType, name: str, help_text: str, *labels: str, detail: bool = False) -> Metric:
    metric = Metric(f"hermes_{name}", metric_type, help_text, labels, declaring_source(), detail)
    if METRICS.setdefault(metric.name, metric) is not metric:
        raise ValueError(f"{metric.name} is declared twice")
    return metric


gauge = partial(_declare, "gauge")
counter = partial(_declare, "counter")
histogram = partial(_declare, "histogram")
