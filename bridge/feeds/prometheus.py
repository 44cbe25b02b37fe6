"""Reading one installation, or a whole fleet, from Prometheus."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence

from bridge.feeds.assemble import RawSample, assemble, snapshot_of
from bridge.feeds.prometheus_api import NoAnswer, PrometheusApi, QueriedSeries, matcher
from bridge.model.measures import all_measures
from bridge.settings import PrometheusSettings
from exporter.base.clock import Clock
from exporter.hermes.fields import to_number
from exporter.model import verdicts
from exporter.model.verdicts import SCRAPE_TIME
from exporter.screen.snapshot import PROMETHEUS, Installation, Snapshot

_FLEET_METRICS = (
    *(verdicts.ISSUE, verdicts.ISSUE_INFO, verdicts.ISSUE_CAUSE, verdicts.ISSUE_START, verdicts.ISSUE_LAST_SEEN),
    *(verdicts.ISSUE_UPDATE, verdicts.OPEN_ISSUES),
    *(verdicts.SOURCE_GAP, verdicts.SOURCE_MISSING, verdicts.ISSUE_IGNORED, verdicts.SETTINGS_PROBLEM, SCRAPE_TIME),
)


class Prometheus:
    def __init__(self, settings: PrometheusSettings, severities: Mapping[str, str], clock: Clock) -> None:
        self._severities = severities
        self._api = PrometheusApi(settings)
        self._clock = clock

    async def snapshot(self) -> Snapshot:
        job = self._api.job
        try:
            is_fleet = await self._api.query(f"count(up{{{job}}}) > 1")
            series = await self._api.query(fleet_query(job) if is_fleet else _whole_query(job))
            installations = await asyncio.to_thread(_installations, series, self._clock.now())
        except NoAnswer as error:
            installations = (Installation(PROMETHEUS, failure=str(error)),)
        return snapshot_of(installations, self._severities, self._clock.now())

    async def installation(self, name: str) -> Installation:
        """One of a fleet, with the facts that the fleet's snapshot leaves out."""
        try:
            series = await self._api.query(_whole_query(f"{self._api.job},{matcher('instance', name)}"))
            return _installations(series, self._clock.now())[0]
        except NoAnswer as error:
            return Installation(name, failure=str(error))

    def close(self) -> None:
        """Nothing stays open between ticks."""


def _whole_query(job: str) -> str:
    return f'{{__name__=~"up|hermes_.+",{job}}}'


def fleet_query(job: str) -> str:
    """The verdicts alone, in one query so that they are all of the same scrape."""

    def select(name: str, more: str = "") -> str:
        return f"{name}{{{job}{more}}}"

    parts = (
        select("up"),
        f"{select(verdicts.HEALTH.name)} == 1",
        f"{select(verdicts.PROFILE_READABLE.name)} == 0",
        *(select(metric.name) for metric in _FLEET_METRICS),
        # A profile with a gateway of its own does not fall with the root's.
        select(all_measures()["gateway_evidence"].metric.name, ',profile!="default"'),
    )
    # A bare `or` ignores the name, and would drop a series whose other labels it has seen.
    return " or on(__name__) ".join(f"({part})" for part in parts)


def _installations(series: Sequence[QueriedSeries], now: float) -> tuple[Installation, ...]:
    samples: defaultdict[str, list[RawSample]] = defaultdict(list)
    up: dict[str, bool] = {}
    for each in series:
        name, instance = each.metric.pop("__name__", ""), each.metric.pop("instance", "")
        if name == "up":
            up[instance] = to_number(each.value[1]) == 1
        elif (value := to_number(each.value[1])) is not None:
            samples[instance].append((name, each.metric, value))
    if not up:
        raise NoAnswer("it scrapes no target in that job")
    # A dead target's series can linger for minutes, so `up` alone decides.
    return tuple(
        assemble(name, samples[name], now) if up[name] else Installation(name, failure="scrape failed")
        for name in sorted(up)
    )
