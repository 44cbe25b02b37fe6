"""When a channel's screen is edited: once a period, and at once for a change, as far as flood limits allow."""

from collections.abc import Hashable

# A group takes 20 messages a minute, edits included, and alerts and the agent need some of them.
_EARLY_IN_A_ROW = 4
_ONE_MORE_EVERY = 8.0


class EditSchedule:
    """Times are monotonic. A `gist` is whatever about the screen is worth an early edit when it changes."""

    def __init__(self) -> None:
        self.shown: Hashable = None
        """The gist that the channel last confirmed."""
        self._spent_until = 0.0

    def takes_early(self, gist: Hashable, now: float) -> bool:
        """Whether to edit now, between two periodic edits."""
        if gist == self.shown or self._spent_until - now > (_EARLY_IN_A_ROW - 1) * _ONE_MORE_EVERY:
            return False
        self._spent_until = max(self._spent_until, now) + _ONE_MORE_EVERY
        return True
