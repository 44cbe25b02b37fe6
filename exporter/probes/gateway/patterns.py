"""What the gateway logs as it starts."""

from exporter.hermes.logpattern import V19, Pattern
from exporter.sdk.source import Symptoms

PLATFORM_LEFT_OUT = (
    Pattern(r"No adapter available for {platform:\w+$}"),
    Pattern(r"No adapter for '{platform:\w+}'"),
    Pattern(r"{platform:\w+} is enabled but no profile (default or secondary) provided a bot credential"),
)
DUPLICATE_REFUSED = Pattern(r"Profile '{}' and '{}' both configure {platform:\w+} with the same credential", V19)
OLD_ONE_KILLED = Pattern(r"Old gateway (PID {:\d+}) did not exit after SIGTERM")

GATEWAY_STARTS = Pattern("Starting Hermes Gateway...")
"""By then every MCP server has had its turn."""
OF_A_PLATFORM = Symptoms(
    r".*platform|.*telegram|discord|slack|gateway\.stream_consumer",
    r"telegram\.",
    (Pattern("Fatal {} adapter error"), Pattern("✗ {} error: ")),
)
