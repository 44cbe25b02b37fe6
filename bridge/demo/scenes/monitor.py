from collections.abc import Iterator

from bridge.demo.stage import Stage
from exporter.model.issues import SOURCE_CRASHED
from exporter.sdk.source import Context, Finding, Source


def _buggy(_: Context) -> Iterator[Finding]:
    raise KeyError


def _crashed(stage: Stage) -> None:
    stage.extra_sources.append(Source("example", _buggy))


SCENES = {
    "unknown": lambda stage: stage.write("cron/jobs.json", '{"jobs": [{"id": "3f9a'),
    SOURCE_CRASHED: _crashed,
}
