"""MCP servers. A value is the reason that the owner is shown."""

from exporter.hermes.logpattern import V19, V22, Pattern

UNREACHABLE, LOGIN, LOST, SUSPICIOUS = "cannot connect", "login refused", "connection lost", "blocked as unsafe"

PARKED_AT_START = Pattern("MCP server '{name}' failed initial connection after ")
DOWN = {
    PARKED_AT_START: UNREACHABLE,
    Pattern("MCP server '{name}' failed initial OAuth authentication", V19): LOGIN,
    Pattern("MCP server '{name}' failed initial {:authentication}", V22): LOGIN,
    Pattern("MCP server '{name}' failed initial {} (state: connecting → parked)", V22): UNREACHABLE,
    # Neither engine takes a refused key for a login's failure; only the error that it passes on tells.
    Pattern(r"Failed to connect to MCP server '{name}'{:.*?(?:HTTP |error ')40[13]\b}"): LOGIN,
    Pattern("Failed to connect to MCP server '{name}'"): UNREACHABLE,
    Pattern("Lazy MCP connect failed for '{name}'", V22): UNREACHABLE,
    Pattern("MCP server '{name}' failed after {} reconnection attempts, parking"): LOST,
    Pattern("MCP server '{name}' hit a permanent error, parking", V22): LOST,
    Pattern(r"MCP server '{name}': {:\d+} consecutive reconnects without a healthy session", V22): LOST,
    Pattern("Skipping suspicious MCP server '{name}'"): SUSPICIOUS,
}
UP = (
    Pattern("MCP server '{name}' ({}): registered "),
    Pattern("MCP server '{name}' (lazy): registered ", V22),
    Pattern("MCP server '{name}': revived", V22),
)
RECONNECTING = Pattern("MCP server '{name}': attempting revival from parked state", V19)
"""If it works, nothing more is logged."""
PROBING = Pattern("MCP server '{name}': attempting revival after initial connection failures", V19)
"""It never brings the tools back, and goes on failing on the old settings after `/reload-mcp` has."""
DROPPED = Pattern("MCP server '{name}': reconnecting (OAuth recovery or manual refresh)", V19)
"""The connection in use starts over, so a failure that follows is its own and not a probe's."""
