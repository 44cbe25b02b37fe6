"""Asking Prometheus' HTTP API."""

import json

import msgspec

from bridge.settings import PrometheusSettings
from exporter.base.http_client import FetchFailed, fetch
from exporter.hermes.fields import to_number
from exporter.settings.secrets import read_secret

_DEADLINE = 15.0

Ranges = list[tuple[dict[str, str], list[tuple[float, float]]]]
"""Each series' labels, with its times and values."""


class QueriedSeries(msgspec.Struct):
    metric: dict[str, str]
    value: tuple[float, str] = (0, "")
    values: list[tuple[float, str]] = []


class _Data(msgspec.Struct):
    result: list[QueriedSeries]


class _Answer(msgspec.Struct):
    status: str
    data: _Data


class NoAnswer(Exception):
    """The text is a few fixed words."""


def matcher(label: str, value: str) -> str:
    return f"{label}={json.dumps(value, ensure_ascii=False)}"


class PrometheusApi:
    def __init__(self, settings: PrometheusSettings) -> None:
        self.job = matcher("job", settings.job)
        self._url = f"{(settings.url or '').rstrip('/')}/api/v1"
        self._headers: dict[str, str] = {}
        self._auth: tuple[str, str] | None = None
        if settings.token_file:
            self._headers["Authorization"] = (
                f"Bearer {read_secret(settings.token_file, 'bridge.prometheus.token_file')}"
            )
        if settings.username and settings.password_file:
            self._auth = settings.username, read_secret(settings.password_file, "bridge.prometheus.password_file")

    async def query(self, expression: str) -> list[QueriedSeries]:
        return await self._ask("query", {"query": expression})

    async def query_range(self, expression: str, start: float, end: float, step: float) -> Ranges:
        times = {"start": f"{start:.3f}", "end": f"{end:.3f}", "step": f"{round(step * 1000)}ms"}
        return [
            (each.metric, [(at, value) for at, text in each.values if (value := to_number(text)) is not None])
            for each in await self._ask("query_range", {"query": expression, **times})
        ]

    async def _ask(self, path: str, form: dict[str, str]) -> list[QueriedSeries]:
        url = f"{self._url}/{path}"
        try:
            reply = await fetch(
                url, deadline=_DEADLINE, method="POST", headers=self._headers, data=form, auth=self._auth
            )
        except FetchFailed as error:
            raise NoAnswer(error.cause) from None
        if reply.status != 200:
            raise NoAnswer("login refused" if reply.status in (401, 403) else f"HTTP {reply.status}")
        try:
            answer = msgspec.json.decode(reply.body, type=_Answer)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            raise NoAnswer("the answer is not from Prometheus") from None
        if answer.status != "success":
            raise NoAnswer("the query failed")
        return answer.data.result
