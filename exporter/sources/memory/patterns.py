"""External memory providers. Most catch their own errors, and log them in their own words."""

import re

from exporter.hermes.logpattern import FOREIGN, V19, V22, Pattern

UNAVAILABLE = (
    Pattern(r"{:\W*}Memory provider '{name}' is not installed", V22),
    Pattern(r"{:\W*}Memory provider '{name}' is configured but not installed", V22),
    Pattern(r"{:\W*}Memory provider {:'}{name}{:'} is selected but reports unavailable", V22),
    Pattern("Memory provider '{name}' is disabled via plugins.disabled", V22),
    Pattern("{:Memory provider} '{name}' loaded but no "),
    Pattern("Failed to load {:memory provider} '{name}': "),
    Pattern("Memory provider plugin init failed: "),
)
ACTIVATED = Pattern("Memory provider '{}' activated")
TURN = Pattern(r"conversation turn: session={} platform={platform:\S+} ")
"""Hermes 0.19 says nothing of a provider that it cannot use: a turn just begins without it."""
FAILED = (
    Pattern(r"Memory provider '{name}' {:[^:]{0,60}?(?:failed|timed out)}"),
    Pattern("Memory shutdown drain timed out after {}; abandoning {:[1-9]}"),
    Pattern("Session-boundary extraction failed: "),
)
"""What Hermes itself says. A line without a name is about the configured provider."""

LOGGER = re.compile(r"(?:plugins\.memory|_hermes_user_memory)\.(?P<name>[\w-]+?)(?:__source_|\.|$)")
"""A provider's own. Each error that it logs counts, and each warning of `IN_OWN_WORDS`."""
IN_OWN_WORDS = (
    Pattern("{:.*?(?i:failed)}", FOREIGN),
    Pattern("Hindsight local mode disabled because ", V19),
    Pattern("Hindsight local_embedded mode cannot run as root", V19),
    Pattern("Hindsight writer did not stop within ", V19),
    Pattern("Mem0 circuit breaker tripped after ", V19),
    Pattern("{:.*?}OpenViking memory disabled for this Hermes run", V19),
    Pattern("httpx not installed — OpenViking plugin disabled", V19),
    Pattern("OpenViking writer for {} still alive after drain", V19),
)
HARMLESS = (
    Pattern("Auto-upgrade failed: ", V19),
    Pattern("Failed to read {}: {}, falling back to env", V19),
    Pattern("Honcho session '{}' add_peers failed (non-fatal)", V19),
    Pattern("Honcho async write failed, retrying once", V19),
    Pattern("OpenViking structured sync failed; falling back to text sync", V19),
)

TOOL_FAILED = Pattern("Tool {prefix:[a-z0-9]+}{} returned error ({}): {error}")
TOOLS = {
    "brv": "byterover",
    "fact": "holographic",
    "mem0": "mem0",
    "retaindb": "retaindb",
    "supermemory": "supermemory",
    "viking": "openviking",
}
"""By the first word of their tools' names, the providers that log nothing else when such a call fails."""
_MISTAKES = (
    "require[ds]|unknown (?:tool|action)|not found|provide either|cannot specify both|local resource path"
    r"|must not be empty|invalid literal|could not convert|(?:int|float)\(\) argument|unique constraint"
)
BAD_CALL = Pattern(f"{{:(?i:.*?(?:{_MISTAKES}))}}", FOREIGN)
"""The model's mistake, not the provider's."""

NEEDLES = ("plugins.memory.", "_hermes_user_memory.", *(f"Tool {word}" for word in TOOLS))
