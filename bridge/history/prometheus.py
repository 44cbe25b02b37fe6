"""The series from Prometheus' range queries, in the shapes that the store gives."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from bridge.feeds.prometheus_api import PrometheusApi, Ranges, matcher
from bridge.history.measures import GATEWAY_FROZEN, MeasureValues, label_of, place_of
from bridge.history.records import Label, Points, Sums, WatchedSpan
from bridge.history.store import HistoryStore
from bridge.model.measures import all_measures
from bridge.settings import BridgeSettings
from exporter.base.clock import DAY, MINUTE
from exporter.model import verdicts
from exporter.model.issues import Health
from exporter.model.metrics import Measure, Metric
from exporter.screen.snapshot import Row

_LOOK_BACK = 7 * DAY
_LARGE_FLEET = 20
_MOST_BEGINNINGS = 3

_Readings = dict[tuple[str, str], dict[float, MeasureValues]]
"""By instance and profile, then by time."""


class PrometheusSeries:
    """It blocks, and raises `NoAnswer`."""

    def __init__(self, settings: BridgeSettings, now: float, instance: str = "") -> None:
        self._api = PrometheusApi(settings.prometheus)
        self._instance = instance
        self._api.job += f",{matcher('instance', instance)}" if instance else ""
        # Prometheus would repeat a sample for five minutes, also across its own downtime.
        self._fresh_for = max(2 * settings.period, MINUTE) + 5
        targets = self._range(f"count(last_over_time(up{{{self._api.job}}}[5m]))", now - 1, now, 1)
        self._targets = max((count for _, values in targets for _, count in values), default=1)
        # Both divide whole seconds into whole milliseconds, so that periods meet exactly.
        self._steps = 25 if self._targets > _LARGE_FLEET else 250

    def spans(self, start: float, end: float) -> list[WatchedSpan]:
        target = f"up{{{self._api.job}}}"
        fresh = f"({target} and time() - timestamp({target}) < {self._fresh_for})"
        gateway = self._select(all_measures()["gateway_up"].metric)
        frozen = self._select(verdicts.ISSUE, f'kind="{GATEWAY_FROZEN}"')
        up = f"min by (instance) (0 * {frozen} or {gateway}) and on (instance) {fresh} == 1"
        unread = self._select(verdicts.SOURCE_STATE, 'source="gateway"', 'state="unknown"')
        hidden = f"({unread} == 1 unless on (instance, profile) {gateway})"
        parts = {
            "up": f"count(({up}) == 1 unless on (instance) {hidden}) / count({fresh})",
            "down": f"count(({up}) == 0) / count({fresh})",
            "unreachable": f"count({fresh} == 0)",
        }
        query = " or ".join(f'label_replace({part}, "status", "{name}", "", "")' for name, part in parts.items())
        query += f" or max by (status) ({self._select(verdicts.HEALTH)} == 1 and on (instance) {fresh} == 1)"
        steps = min(int(end - start), 20 * self._steps)
        moments: defaultdict[int, dict[str, float]] = defaultdict(dict)
        for labels, values in self._range(query, start, end, steps):
            for at, value in values:
                moments[round((at - start) / (end - start) * steps)][labels.get("status", "")] = value
        spans, step = [], (end - start) / steps
        for state, numbers in groupby(range(1, steps + 1), lambda number: _state(moments[number])):
            if state:
                run = list(numbers)
                spans.append(WatchedSpan(start + (run[0] - 1) * step, start + run[-1] * step, *state))
        return spans

    def points(self, name: str, start: float, end: float) -> Points:
        return {str(label): each for label, each in self._points(name, start, end, self._steps).items()}

    def sums(self, name: str, edges: Sequence[float]) -> Sums:
        sums = Sums()
        for label, points in self._points(name, edges[0], edges[-1], 4 * self._steps).items():
            for at, value in points:
                if (number := min(bisect_left(edges, at), len(edges) - 1) - 1) >= 0:
                    each = sums.setdefault(label, {})
                    each[number] = each.get(number, 0) + value
        return sums

    def _points(self, name: str, start: float, end: float, steps: int) -> dict[Label, list[tuple[float, float]]]:
        if (measure := all_measures().get(name)) is None:
            return {}
        readings = self._readings(measure, start, end, steps)
        if measure.is_counter:
            for who, earlier in self._readings(measure, start - _LOOK_BACK, start, self._steps // 5).items():
                readings.setdefault(who, {})[max(earlier)] = earlier[max(earlier)]
            # A series that began within the period has grown during its first step too.
            step = int((end - start) / steps)
            for first in sorted({min(each) for each in readings.values() if min(each) > start})[:_MOST_BEGINNINGS]:
                closer = self._readings(measure, first - step, first, min(step, self._steps)) if step else {}
                for who, tallies in closer.items():
                    if min(readings.get(who, (0,))) == first:
                        readings[who][min(tallies)] = tallies[min(tallies)]
        infos: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
        if names := all_measures().get(measure.named_by):
            for labels, _ in self._latest(names.metric, (measure.by[0], "name"), start, end, 1):
                infos[_who(labels)].append(Row(labels, 1))
        points: dict[Label, list[tuple[float, float]]] = {}
        for who, tallies in readings.items():
            place, before = place_of(*who, is_fleet=self._targets > 1 or bool(self._instance)), None
            for at, tally in sorted(tallies.items()):
                values = tally.since(before or tally, measure) if measure.is_counter else tally.values
                for key, value in values.items():
                    points.setdefault(label_of(measure, place, key, infos[who]), []).append((at, value))
                before = tally
        return points

    def _readings(self, measure: Measure, start: float, end: float, steps: int) -> _Readings:
        readings: _Readings = defaultdict(dict)
        for labels, values in self._latest(measure.epoch, (), start, end, steps) if measure.epoch else ():
            readings[_who(labels)] = {at: MeasureValues({}, epoch) for at, epoch in values}
        where = (f'{label}=~"{"|".join(wanted)}"' for label, wanted in measure.where.items())
        for labels, values in self._latest(measure.metric, measure.by, start, end, steps, *where):
            for at, value in values:
                readings[_who(labels)].setdefault(at, MeasureValues({})).values[measure.key(labels)] = value
        return readings

    def _latest(self, metric: Metric, by: tuple[str, ...], start: float, end: float, steps: int, *where: str) -> Ranges:
        """Each step's last sample. Unlike `increase`, that neither extrapolates nor loses what a gap hid."""
        last = f"last_over_time({self._select(metric, *where)}[{round((end - start) / steps * 1000)}ms])"
        return self._range(f"sum by ({', '.join(('instance', 'profile', *by))}) ({last})", start, end, steps)

    def _select(self, metric: Metric, *where: str) -> str:
        return f"{metric.name}{{{','.join((self._api.job, *where))}}}"

    def _range(self, query: str, start: float, end: float, steps: int) -> Ranges:
        """At the end of each step."""
        step = (end - start) * 1000 // steps / 1000
        return asyncio.run(self._api.query_range(query, end - (steps - 1) * step, end, step))


SeriesStore = HistoryStore | PrometheusSeries


def _who(labels: dict[str, str]) -> tuple[str, str]:
    return labels.get("instance", ""), labels.get("profile", "")


def _state(values: dict[str, float]) -> tuple[Health, float, float] | None:
    if (health := next((each for each in Health if each in values), None)) is None:
        return None
    return Health.CRITICAL if "unreachable" in values else health, values.get("up", 0), values.get("down", 0)
