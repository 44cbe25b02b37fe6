"""The result of one check."""

from enum import Enum
from typing import NamedTuple


class Level(Enum):
    PASSED = "✓"
    UNCHECKED = "?"
    WARNING = "!"
    FAILED = "✗"


class Finding(NamedTuple):
    level: Level
    topic: str
    text: str
    """For a warning or a failure: the cause, then the fix."""
