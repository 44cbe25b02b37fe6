"""Leaving out a look that would find nothing new."""

import asyncio
from collections.abc import Hashable

from bridge.model.observation import Observation
from exporter.base.clock import Clock
from exporter.base.inputs import Inputs
from exporter.base.lookout import Lookout
from exporter.screen.snapshot import Snapshot

_TO_SETTLE = 30.0


class Rest:
    """It begins once the issues have been the same for so long that no alert or recovery still waits for its time."""

    def __init__(self, alerts_after: float, clock: Clock) -> None:
        self._begins_after = alerts_after + _TO_SETTLE
        self._clock = clock
        self._lookout = Lookout()
        self._inputs: Inputs = {}
        self._seen: tuple[object, Hashable] | None = None
        self._same_since = 0.0

    def note(self, snapshot: Snapshot, inputs: Inputs, own_state: Hashable) -> None:
        """After each look. `inputs` are all that the snapshot was made of, and `own_state` what the bridge adds."""
        if (seen := (Observation(snapshot).present, own_state)) != self._seen:
            self._same_since = self._clock.monotonic()
        self._seen, self._inputs = seen, inputs

    def end(self) -> None:
        self._seen = None

    async def goes_on(self, own_state: Hashable) -> bool:
        if self._seen is None or self._clock.monotonic() - self._same_since < self._begins_after:
            return False
        return own_state == self._seen[1] and await asyncio.to_thread(self._lookout.sees_no_change, self._inputs)

    def close(self) -> None:
        self._lookout.close()
