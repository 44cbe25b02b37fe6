"""Reading one installation, or a whole fleet, from Prometheus."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec

from bridge.feeds.assemble import RawSample, assemble, snapshot_of
from bridge.model.snapshot import PROMETHEUS, Installation, Snapshot
from exporter.base.clock import Clock
from exporter.base.http_client import FetchFailed, fetch
from exporter.hermes.fields import to_number
from exporter.model import verdicts
from exporter.model.verdicts import SCRAPE_TIME
from exporter.settings.bridge import PrometheusSettings
from exporter.settings.secrets import read_secret
from exporter.sources import gateway

_DEADLINE = 15.0
_FLEET_METRICS = (
    *(verdicts.ISSUE, verdicts.ISSUE_INFO, verdicts.ISSUE_START, verdicts.ISSUE_LAST_SEEN, verdicts.OPEN_ISSUES),
    *(verdicts.SOURCE_GAP, verdicts.SOURCE_MISSING, SCRAPE_TIME),
)


class _Series(msgspec.Struct):
    metric: dict[str, str]
    value: tuple[float, str]


class _Data(msgspec.Struct):
    result: list[_Series]


class _Answer(msgspec.Struct):
    status: str
    data: _Data


class _NoAnswer(Exception):
    pass


class Prometheus:
    def __init__(self, settings: PrometheusSettings, severities: Mapping[str, str], clock: Clock) -> None:
        self._severities = severities
        self._url = f"{(settings.url or '').rstrip('/')}/api/v1/query"
        self._job = f"job={json.dumps(settings.job, ensure_ascii=False)}"
        self._clock = clock
        self._headers: dict[str, str] = {}
        self._auth: tuple[str, str] | None = None
        if settings.token_file:
            self._headers["Authorization"] = (
                f"Bearer {read_secret(settings.token_file, 'bridge.prometheus.token_file')}"
            )
        if settings.username and settings.password_file:
            self._auth = settings.username, read_secret(settings.password_file, "bridge.prometheus.password_file")

    async def snapshot(self) -> Snapshot:
        try:
            is_fleet = await self._query(f"count(up{{{self._job}}}) > 1")
            series = await self._query(fleet_query(self._job) if is_fleet else _whole_query(self._job))
            installations = await asyncio.to_thread(_installations, series, self._clock.now())
        except _NoAnswer as error:
            installations = (Installation(PROMETHEUS, failure=str(error)),)
        return snapshot_of(installations, self._severities, self._clock.now())

    def close(self) -> None:
        """Nothing stays open between ticks."""

    async def _query(self, expression: str) -> list[_Series]:
        form = {"query": expression}
        try:
            reply = await fetch(
                self._url, deadline=_DEADLINE, method="POST", headers=self._headers, data=form, auth=self._auth
            )
        except FetchFailed as error:
            raise _NoAnswer(error.cause) from None
        if reply.status != 200:
            raise _NoAnswer("login refused" if reply.status in (401, 403) else f"HTTP {reply.status}")
        try:
            answer = msgspec.json.decode(reply.body, type=_Answer)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            raise _NoAnswer("the answer is not from Prometheus") from None
        if answer.status != "success":
            raise _NoAnswer("the query failed")
        return answer.data.result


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
        select(gateway.INFO.name, ',profile!="default"'),
    )
    # A bare `or` ignores the name, and would drop a series whose other labels it has seen.
    return " or on(__name__) ".join(f"({part})" for part in parts)


def _installations(series: Sequence[_Series], now: float) -> tuple[Installation, ...]:
    samples: defaultdict[str, list[RawSample]] = defaultdict(list)
    up: dict[str, bool] = {}
    for each in series:
        name, instance = each.metric.pop("__name__", ""), each.metric.pop("instance", "")
        if name == "up":
            up[instance] = to_number(each.value[1]) == 1
        elif (value := to_number(each.value[1])) is not None:
            samples[instance].append((name, each.metric, value))
    if not up:
        raise _NoAnswer("it scrapes no target in that job")
    # A dead target's series can linger for minutes, so `up` alone decides.
    return tuple(
        assemble(name, samples[name], now) if up[name] else Installation(name, failure="scrape failed")
        for name in sorted(up)
    )
