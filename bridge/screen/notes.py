"""What the screen knows beside the snapshot."""

from collections.abc import Callable
from dataclasses import dataclass

from exporter.base.clock import DAY
from exporter.screen import humanize
from exporter.screen.document import Line, line
from exporter.screen.snapshot import OpenIssue


@dataclass(frozen=True)
class Notes:
    last_confirmed_at: float | None = None
    """When this destination last confirmed a screen."""
    banner: tuple[Line, ...] = ()
    """Shown under the top line, such as that the message was deleted and made again."""
    remarks: tuple[Line, ...] = ()
    """Shown in the details, such as that another pin covers ours."""
    last_good_data_at: float | None = None
    is_muted: Callable[[OpenIssue], bool] = lambda _: False
    mutes: tuple[Line, ...] = ()
    delivered: bool = False
    """False for a one-off print, which has no period and no confirmations to tell of."""


def replacement_banner(fate: str) -> Line:
    return line(f"♻️ The earlier status message {fate}; this one replaces it")


def sent_anew(replaced_at: float | None, now: float) -> tuple[Line, ...]:
    """The remark that stands for a day after the message was replaced."""
    if replaced_at and now - replaced_at < DAY:
        return (line(f"♻️ Sent anew {humanize.duration(now - replaced_at)} ago"),)
    return ()
