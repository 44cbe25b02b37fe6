"""What the gateway logs as it starts."""

from exporter.hermes.logpattern import Pattern

PLATFORM_LEFT_OUT = (
    Pattern(r"No adapter available for {platform:\w+$}"),
    Pattern(r"No adapter for '{platform:\w+}'"),
    Pattern(r"{platform:\w+} is enabled but no profile (default or secondary) provided a bot credential"),
)

GATEWAY_STARTS = Pattern("Starting Hermes Gateway...")
"""By then every MCP server has had its turn."""
