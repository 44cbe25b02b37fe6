"""MCP servers that are parked, or were never loaded."""

from collections.abc import Iterator

from exporter.base.clock import MINUTE
from exporter.base.files import stat_file
from exporter.model.metrics import gauge
from exporter.probes.version import installed_code
from exporter.sdk.source import Context, Finding, KeepFiring
from exporter.sources.tools.issues import MCP_DOWN, NO_PACKAGE, NOT_LOADED
from exporter.sources.tools.run import ATTEMPT_TAKES, GatewayRun, Trail
from exporter.sources.tools.signs import GATEWAY, SERVER

_LOADED_WITHIN = 5 * MINUTE

SERVERS = gauge("mcp_servers", "MCP servers that the config enables.", detail=True)
UP = gauge("mcp_server_up", "1 if the MCP server has connected, 0 if it is down; absent if no log tells.", "server")


def read_servers(context: Context, run: GatewayRun) -> Iterator[Finding]:
    listed = context.config.get("mcp_servers")
    entries = {str(name): entry for name, entry in listed.items()} if isinstance(listed, dict) else {}
    enabled = [name for name, entry in entries.items() if _is_enabled(entry)]
    yield SERVERS(len(enabled))
    # A plugin can bring a server that the config never names.
    for name in (*enabled, *sorted(run.of(SERVER).keys() - run.configured_servers)):
        trail = run.of(SERVER).get(name, Trail())
        if trail.off_at and not trail.off_at < trail.reconnected_at < context.now - ATTEMPT_TAKES:
            yield UP(0, server=name)
            yield MCP_DOWN(name, name=name, reason=trail.reason, since=trail.off_at)
        elif trail.off_at or trail.worked_at:
            yield UP(1, server=name)
        elif name in enabled:
            yield from _never_named(context, run, name)


def _is_enabled(entry: object) -> bool:
    said = entry.get("enabled") if isinstance(entry, dict) else None
    return str(said).strip().lower() not in ("false", "0", "no", "off")


def _never_named(context: Context, run: GatewayRun, name: str) -> Iterator[Finding]:
    """Without its `mcp` package, or with one malformed entry, Hermes loads no server and logs nothing."""
    code = installed_code(context)
    if code and code.folder.name == "site-packages" and not stat_file(code.folder / "mcp"):
        yield UP(0, server=name)
        yield MCP_DOWN(name, name=name, reason=NO_PACKAGE)
    elif start := run.of(GATEWAY).get(""):
        config = stat_file(context.path / "config.yaml")
        is_late = context.now - max(start.worked_at, config.st_mtime if config else 0) > _LOADED_WITHIN
        issue = MCP_DOWN(name, name=name, reason=NOT_LOADED)
        yield UP(0, server=name)
        yield issue if is_late else KeepFiring(issue)
