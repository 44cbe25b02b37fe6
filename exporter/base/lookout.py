"""Waiting, at the cost of a few `stat` calls, until something that was read has changed."""

import threading

from exporter.base.inputs import Inputs, are_unchanged
from exporter.base.workers import Workers

EVERY = 2
_DEADLINE = 2.0


class Lookout:
    """It asks in a thread of its own, since a dead mount never answers. No answer counts as a change."""

    def __init__(self) -> None:
        self._workers: Workers[bool] = Workers()
        self._closed = threading.Event()

    def sees_no_change(self, inputs: Inputs, for_seconds: int = 0) -> bool:
        """Asks now, and then `EVERY` few seconds. It returns at the first change."""

        def watch() -> bool:
            for _ in range(for_seconds // EVERY):
                if not are_unchanged(inputs, {}) or self._closed.wait(EVERY):
                    return False
            return are_unchanged(inputs, {})

        return bool(self._workers.run({"": watch}, for_seconds + _DEADLINE)[""])

    def close(self) -> None:
        self._closed.set()
        self._workers.close()
