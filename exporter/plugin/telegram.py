"""The Telegram adapter's counters. A reconnect zeroes them, so the times are kept here."""

import time

from .engine import peek
from .events import as_integer, as_number
from .record import Adapter

_PROGRESS = "_polling_last_progress_monotonic"


class AdapterWatch:
    """Times are monotonic, so that a suspend or a clock change never looks like a stall."""

    def __init__(self) -> None:
        self._shut_since: float | None = None
        self._polling_since: float | None = None
        self._progress_at: float | None = None
        self._update_at: float | None = None
        self._updates = 0

    def look(self, adapter: object) -> Adapter | None:
        now = time.monotonic()
        is_shut = peek(adapter, "_send_path_degraded")
        if not isinstance(is_shut, bool):
            self._shut_since = None
            return None
        self._shut_since = (self._shut_since or now) if is_shut else None
        polls = hasattr(adapter, _PROGRESS) and not peek(adapter, "_webhook_mode")
        self._polling_since = (self._polling_since or now) if polls else None
        self._progress_at = (as_number(peek(adapter, _PROGRESS)) or self._progress_at) if polls else None
        updates = as_integer(peek(adapter, "_updates_received_total")) or 0
        if updates and updates != self._updates:
            self._update_at = now
        self._updates = updates
        offset = time.time() - now
        times = (self._shut_since, self._polling_since, self._progress_at, self._update_at)
        shut_since, polling_since, progress_at, update_at = (each and round(each + offset, 1) for each in times)
        return Adapter(
            shut_since,
            polling_since,
            progress_at,
            update_at,
            as_integer(peek(adapter, "_polling_generation")),
            as_integer(peek(adapter, "_polling_conflict_count")),
            as_integer(peek(adapter, "_polling_network_error_count")),
        )
