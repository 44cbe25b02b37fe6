"""Samples as prometheus-client's metric families, and those as a scrape."""

import gzip
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter

import prometheus_client
from prometheus_client.exposition import choose_encoder, gzip_accepted
from prometheus_client.utils import floatToGoString

from exporter.base.clean import clean, clean_id
from exporter.base.http_server import Request, Response
from exporter.model.metrics import Distribution, Metric, Sample

NO_PROFILE = ""

_ID_LABELS = frozenset({"job_id", "subject", "board"})

Batch = dict[Metric, list[Sample]]
_Series = list[tuple[str, list[Sample]]]
"""Each run of samples with its profile."""


def batched(samples: Iterable[Sample]) -> Batch:
    batch: Batch = {}
    for metric, run in groupby(samples, attrgetter("metric")):
        batch.setdefault(metric, []).extend(run)
    return batch


class Family:
    """One metric's series. It stays the same object while they stay the same, so what is made of it can be kept."""

    def __init__(self, metric: Metric, series: _Series) -> None:
        self.series = series
        self.metric = prometheus_client.Metric(metric.name.removesuffix("_total"), metric.help, metric.type)
        self.encoded: dict[str, bytes] = {}

    def collect(self) -> list[prometheus_client.Metric]:
        return [self.metric] if self.metric.samples else []


def encode(families: Sequence[Family], accept: str = "") -> bytes:
    """As text, or in the format that an `Accept` header asks for."""
    encoder, content_type = choose_encoder(accept)
    form, end = re.sub("version=[^;]*", "", content_type), encoder(prometheus_client.CollectorRegistry())
    for family in families:
        if form not in family.encoded:
            family.encoded[form] = encoder(family).removesuffix(end)
    return b"".join([*(family.encoded[form] for family in families), end])


def scrape_response(families: Sequence[Family], request: Request) -> Response:
    body, content_type = encode(families, accept := request.header("Accept")), choose_encoder(accept)[1]
    if gzip_accepted(request.header("Accept-Encoding")):
        return Response(gzip.compress(body, 1), content_type, headers={"Content-Encoding": "gzip"})
    return Response(body, content_type)


class Exposition:
    def __init__(self) -> None:
        self._families: dict[Metric, Family] = {}
        self._namesakes: dict[tuple[str, str, str], list[str]] = {}
        self._labels = lru_cache(maxsize=512)(self._clean_labels)

    def families(self, by_profile: Mapping[str, Iterable[Batch]]) -> list[Family]:
        """In the order of their first samples. A batch that was given last time too costs next to nothing."""
        grouped: defaultdict[Metric, _Series] = defaultdict(list)
        for profile, batches in by_profile.items():
            for batch in batches:
                for metric, samples in batch.items():
                    grouped[metric].append((profile, samples))
        self._families = {metric: self._family(metric, series) for metric, series in grouped.items()}
        return list(self._families.values())

    def _family(self, metric: Metric, series: _Series) -> Family:
        if (before := self._families.get(metric)) and before.series == series:
            before.series = series  # the very same lists are quicker to compare
            return before
        add = (family := Family(metric, series)).metric.add_sample
        for profile, runs in groupby(series, itemgetter(0)):
            samples = [sample for _, run in runs for sample in run]
            for values, value in _distinct(metric, samples).items():
                labels = self._labels(metric, profile, values)
                if isinstance(value, Distribution):
                    for bound, count in value.buckets:
                        add(f"{metric.name}_bucket", labels | {"le": floatToGoString(bound)}, float(count))  # type: ignore[no-untyped-call]
                    add(f"{metric.name}_count", labels, float(value.buckets[-1][1]))
                    add(f"{metric.name}_sum", labels, float(value.total))
                else:
                    add(metric.name, labels, float(value))
        return family

    def _clean_labels(self, metric: Metric, profile: str, values: tuple[str, ...]) -> dict[str, str]:
        labels = {key: self._shown(metric, profile, key, raw) for key, raw in zip(metric.labels, values, strict=True)}
        return labels | {"profile": profile} if profile else labels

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
