"""One line of `doctor`. A source gives its own from `examine(context)` in its `doctor.py`."""

from enum import Enum
from typing import NamedTuple


class Level(Enum):
    PASSED = "✓"
    UNCHECKED = "?"
    WARNING = "!"
    FAILED = "✗"


class Checkup(NamedTuple):
    level: Level
    topic: str
    text: str
    """For a warning or a failure: the cause, then the fix."""
