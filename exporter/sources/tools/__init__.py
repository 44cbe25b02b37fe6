"""What this gateway goes on without: tools, subagents, MCP servers, plugins and features."""

from collections.abc import Iterator

from exporter.base.clock import DAY, HOUR
from exporter.base.errors import Unsupported
from exporter.hermes.logpattern import Pattern
from exporter.model.metrics import Measure, gauge
from exporter.probes.gateway.liveness import serving_gateway
from exporter.sdk.source import Context, Finding, Section, Source, Symptoms, Unchecked
from exporter.sources.tools.calls import CALLS, RESULTS, SECONDS, read_calls
from exporter.sources.tools.delegations import read_delegations
from exporter.sources.tools.issues import FEATURE_FAILING, MCP_DOWN, TOOL_FAILING
from exporter.sources.tools.mcp import read_servers
from exporter.sources.tools.patterns.features import FEATURES
from exporter.sources.tools.plugins import read_plugins
from exporter.sources.tools.run import GatewayRun, current_run
from exporter.sources.tools.signs import FEATURE, WATCHES

LEFT_OUT = "left out"
_IN_A_ROW, _OFTEN = (2, DAY), (3, HOUR)

LAST_FAILURE = gauge(
    "feature_last_failure_timestamp_seconds",
    "When the feature last failed, if it has not worked since.",
    "feature",
    detail=True,
)


def read_features(context: Context, run: GatewayRun) -> Iterator[Finding]:
    trails = run.of(FEATURE)
    for feature in FEATURES:
        if (trail := trails.get(feature.name)) is None or not (trail.off_at or trail.failures):
            continue
        name = feature.name
        yield LAST_FAILURE(max([trail.off_at, *trail.failures]), feature=name)
        logs_success = feature.worked and context.config.text("logging.level", "INFO").upper() in ("INFO", "DEBUG")
        enough, window = _IN_A_ROW if logs_success else _OFTEN
        recent = [time for time in trail.failures if context.now - time < window]
        if trail.off_at:
            yield FEATURE_FAILING(name, name=name, reason=LEFT_OUT, since=trail.off_at)
        elif len(recent) >= enough:
            yield FEATURE_FAILING(name, name=name, since=recent[0])


def read(context: Context) -> Iterator[Finding]:
    gateway = serving_gateway(context)
    if gateway is None:
        raise Unsupported("no gateway")
    yield from read_calls(context)
    yield from read_delegations(context)
    run = current_run(context, gateway) if gateway.up else None
    if run is None or (gateway.state and (gateway.own_state is None or gateway.state.phase == "starting")):
        yield Unchecked("")  # nothing is back until a new gateway has tried it
    if run:
        yield from read_servers(context, run)
        yield from read_plugins(context, run)
        yield from read_features(context, run)


_MEASURES = (
    Measure("tool_calls", RESULTS, by=("tool",)),
    Measure("tool_failures", RESULTS, {"outcome": ("failed",)}, by=("tool",)),
    Measure("tool_seconds", SECONDS, by=("tool",)),
)
SOURCE = Source(
    "tools",
    read,
    title="Tools",
    rank=80,
    section=Section.WORK,
    watches=(*WATCHES, CALLS),
    stores=("logs", "config.yaml"),
    measures=_MEASURES,
    symptoms={
        (TOOL_FAILING,): Symptoms(r"tools\.registry|model_tools|agent\.tool_executor"),
        (MCP_DOWN, TOOL_FAILING): Symptoms(r"tools\.mcp|mcp\."),
        (FEATURE_FAILING, TOOL_FAILING): Symptoms(
            r"tools\.(terminal|environments|transcription|tts|vision|web_|x_search|image_gen|video_gen|browser)"
            r"|tools\.(homeassistant|checkpoint|async_deleg)|gateway\.platforms\.(base|web)|plugins\.(web|\w+_gen)",
            texts=(Pattern("Transcription error: "), Pattern("Vision auto-analysis error: ")),
        ),
    },
)
