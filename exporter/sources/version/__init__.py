"""Hermes' version."""

from collections.abc import Iterator

from exporter.base.errors import Unsupported
from exporter.model.metrics import Measure, gauge
from exporter.probes.version import hermes_version
from exporter.sdk.source import Context, Finding, Source

INFO = gauge(
    "version_info", "Hermes' version, and whether it is the running, installed or last_run one.", "version", "origin"
)


def read(context: Context) -> Iterator[Finding]:
    version = hermes_version(context)
    if version is None:
        raise Unsupported("the installation cannot be seen from here")
    yield INFO(1, version=version.number, origin=version.origin)


SOURCE = Source(
    "version",
    read,
    title="Version",
    rank=220,
    root_wide=True,
    advisory=True,
    measures=(Measure("version", INFO, is_kept=False),),
)
