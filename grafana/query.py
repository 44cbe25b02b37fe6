"""PromQL from declared metrics, so that a renamed metric or label fails here and not on a panel."""

from collections.abc import Callable, Iterable

from exporter.model.metrics import Metric
from exporter.model.verdicts import HEALTH

INSTALLATION = 'job="$job", instance="$instance"'
FLEET = 'job="$job", instance=~"$instance"'
PROFILES = 'profile=~"$profile"'

Select = Callable[..., str]


def of(metric: Metric, **labels: str) -> str:
    """In the chosen profiles of the chosen installation. A label's value is a regular expression."""
    return _select(metric, metric.name, (INSTALLATION, PROFILES), labels)


def of_root(metric: Metric, **labels: str) -> str:
    """For what a whole installation shares, such as its disk: it stays in view whichever profile is chosen."""
    return _select(metric, metric.name, (INSTALLATION,), labels)


def of_fleet(metric: Metric, **labels: str) -> str:
    return _select(metric, metric.name, (FLEET, PROFILES), labels)


def of_fleet_roots(metric: Metric, **labels: str) -> str:
    return _select(metric, metric.name, (FLEET,), labels)


def of_bridges(metric: Metric, **labels: str) -> str:
    """A bridge is a target of its own, which may watch many installations."""
    return _select(metric, metric.name, ('job="$job-bridge"',), labels)


def answering(selector: str) -> str:
    """A target that died while Prometheus was restarting keeps its last values for five minutes."""
    return f"({selector} and on (job, instance) up == 1)"


def age(instants: str) -> str:
    return f"time() - {instants}"


def instant(seconds: str) -> str:
    """Grafana's date units take milliseconds."""
    return f"{seconds} * 1000"


def total(values: str, *by: str) -> str:
    return f"sum by ({', '.join(by)}) ({values})" if by else f"sum({values})"


def per_hour(counter: str, *by: str) -> str:
    return f"{total(f'rate({counter}[$__rate_interval])', *by)} * 3600"


def in_range(counter: str, *by: str) -> str:
    return total(f"increase({counter}[$__range])", *by)


def quantile(share: float, histogram: Metric) -> str:
    return f"histogram_quantile({share}, {_last_hour(histogram, 'bucket', 'le')}) >= 0"


def mean(histogram: Metric, by: str) -> str:
    return f"{_last_hour(histogram, 'sum', by)} / {_last_hour(histogram, 'count', by)} >= 0"


def _last_hour(histogram: Metric, part: str, by: str) -> str:
    """An agent works too seldom for a shorter window. An idle hour gives NaN, which `>= 0` turns into a gap."""
    return total(f"rate({_select(histogram, f'{histogram.name}_{part}', (INSTALLATION, PROFILES), {})}[1h])", by)


def numbered(metric: Metric, words: Iterable[str], select: Select = of) -> str:
    """The position in `words` of the metric's current choice, which is its last label."""
    choices = (select(metric, **{metric.labels[-1]: word}) for word in words)
    return answering("(" + " or ".join(f"({choice} == 1) * {number}" for number, choice in enumerate(choices)) + ")")


def status(words: Iterable[str], *, fleet: bool = False) -> str:
    """The worst profile of each installation. The last word stands for an exporter that does not answer."""
    *healths, _ = words
    unreachable = f"(up{{{FLEET if fleet else INSTALLATION}}} == 0) + {len(healths)}"
    return f"max by (instance) ({unreachable} or {numbered(HEALTH, healths, of_fleet if fleet else of)})"


def _select(metric: Metric, name: str, scope: tuple[str, ...], labels: dict[str, str]) -> str:
    if unknown := labels.keys() - metric.labels:
        raise ValueError(f"{metric.name} has no label {unknown.pop()}")
    own = (f'{label}{"=~" if set(value) & set("|.") else "="}"{value}"' for label, value in labels.items())
    return f"{name}{{{', '.join((*scope, *own))}}}"
