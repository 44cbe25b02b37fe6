"""Hermes' version numbers."""

import re

# A major of at most three digits tells a version from the dates that older releases have as tags.
_VERSION = re.compile(r"v?(\d{1,3}\.\d{1,4}\.\d{1,4}(?!\d)(?:[.+-]?[A-Za-z][\w.+-]{0,30})?)", re.ASCII)


def to_version(text: object) -> str | None:
    """`None` also for `unknown` and `0.0.0`, which Hermes says when it cannot tell."""
    match = _VERSION.fullmatch(text.strip()) if isinstance(text, str) else None
    return match[1] if match and any(order(match[1])) else None


def order(version: str) -> tuple[int, ...]:
    """Its three numbers, so that a rebuild such as `0.22.2.post1` counts as its release."""
    return tuple(map(int, re.findall(r"[0-9]{1,4}", version)[:3]))
