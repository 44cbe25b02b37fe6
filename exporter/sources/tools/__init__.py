"""What this gateway goes on without: MCP servers, plugins and features."""

from collections.abc import Iterator

from exporter.base.errors import Unsupported
from exporter.probes.gateway.liveness import serving_gateway
from exporter.sdk.source import Context, Finding, Section, Source, Unchecked
from exporter.sources.tools.features import read_features
from exporter.sources.tools.mcp import read_servers
from exporter.sources.tools.plugins import read_plugins
from exporter.sources.tools.run import current_run
from exporter.sources.tools.signs import WATCHES


def read(context: Context) -> Iterator[Finding]:
    gateway = serving_gateway(context)
    if gateway is None:
        raise Unsupported("no gateway")
    run = current_run(context, gateway) if gateway.up else None
    if run is None or (gateway.state and (gateway.own_state is None or gateway.state.phase == "starting")):
        yield Unchecked("")  # nothing is back until a new gateway has tried it
    if run:
        yield from read_servers(context, run)
        yield from read_plugins(context, run)
        yield from read_features(context, run)


SOURCE = Source(
    "tools", read, title="Tools", rank=80, section=Section.WORK, watches=WATCHES, stores=("logs", "config.yaml")
)
