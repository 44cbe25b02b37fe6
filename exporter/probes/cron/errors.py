"""An error as one word. Its text is private, and goes no further than this."""

import re

_EXAMINED_LENGTH = 2000

# In order: the engine's own phrases come first, since a script's or a provider's output follows them.
_WORDS = [
    (word, re.compile(pattern, re.IGNORECASE))
    for word, pattern in (
        ("interrupted", r"interrupted by|scheduler restarted|ownership lost"),
        ("empty", r"produced empty response"),
        ("timeout", r"script timed out|idle for \d+(\.\d+)?s"),
        ("script", r"script exited with code|script not found"),
        ("config", r"\[blocked_config|not configured|unknown platform|no delivery target|config drifted"),
        ("rate_limit", r"\b429\b|rate.?limit|usage limit|quota"),
        ("auth", r"\b40[13]\b|unauthorized|api.?key"),
        ("timeout", r"timed out|timeout"),
        ("network", r"connection|name resolution|unreachable"),
        ("resources", r"errno 2[48]\b"),
        ("provider", r"\b5\d\d\b|overloaded"),
        ("delivery", r"delivery error|delivery to"),
    )
]


def error_word(text: str | None) -> str | None:
    if not text:
        return None
    return next((word for word, pattern in _WORDS if pattern.search(text, 0, _EXAMINED_LENGTH)), "other")
