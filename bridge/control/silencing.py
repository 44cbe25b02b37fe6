"""Acknowledging and muting, on the list that the command line keeps too."""

from collections.abc import Sequence
from pathlib import Path

from bridge.alerts.mutes import acknowledge, mute, mute_line, unmute
from bridge.alerts.targets import ALL, Target, doubt, parse_target, typed
from bridge.control.buttons import Keyboards
from bridge.control.record import Choice
from bridge.control.request import Answer, Monitoring, Request, length_of, who
from bridge.screen.describe import describe
from bridge.settings import Settings
from exporter.base.clock import HOUR, Clock
from exporter.base.errors import SetupError
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.screen import humanize
from exporter.screen.document import Document, Line, joined, line, name, text_of

_MOST_OFFERED = 8
_MOST_NAMED = 5


class Silencing:
    def __init__(
        self, settings: Settings, folder: Path, monitoring: Monitoring, keyboards: Keyboards, clock: Clock
    ) -> None:
        self._settings = settings
        self._folder = folder
        self._monitoring = monitoring
        self._keyboards = keyboards
        self._clock = clock

    async def ack(self, request: Request) -> Answer:
        target = parse_target(request.words or ALL)
        if not (issues := request.issues or list(filter(target.covers, self._monitoring.firing().values()))):
            return line(f"Nothing{' like that' if request.words else ''} fires now, so nothing was acknowledged.")
        acknowledge(self._folder, issues, self._clock.now())
        self._monitoring.tick_soon()
        what = _listed([typed(issue) for issue in issues])
        return line("✓ Acknowledged by ", name(who(request.sender)), ": ", what, ". No more reminders.")

    async def mute(self, request: Request) -> Answer:
        words, seconds = _split_off_length(request.words)
        if not words and not request.issues:
            return self._offer(seconds or 2 * HOUR)
        targets = [Target.of(issue) for issue in request.issues] or [parse_target(words)]
        made = mute(self._folder, targets, seconds or HOUR, self._clock.now())
        self._monitoring.tick_soon()
        latest = self._monitoring.latest
        warning = doubt(targets[0], latest) if words and latest else None
        more = f", with {len(made) - 1:,} more" if len(made) > 1 else None
        done = line("🔕 ", mute_line(made[0], self._settings), more, " (", name(who(request.sender)), ")")
        return joined(". ", (done, warning))

    async def unmute(self, request: Request) -> Answer:
        ended = unmute(self._folder, parse_target(request.words) if request.words else None, self._clock.now())
        self._monitoring.tick_soon()
        if not ended:
            return line("That is not muted." if request.words else "Nothing is muted.")
        return line("🔔 Unmuted: ", _listed([str(each.target) for each in ended]))

    def _offer(self, seconds: float) -> Document:
        issues = list(self._monitoring.firing().values())
        length = f"{seconds:.0f}s"
        is_fleet = self._monitoring.latest and self._monitoring.latest.is_fleet
        rows = []
        for issue in issues[:_MOST_OFFERED]:
            place = (issue.instance if is_fleet else "", issue.profile if issue.profile != DEFAULT_PROFILE else "")
            label = " · ".join(filter(None, (*place, text_of(describe(issue)))))
            rows.append({label: Choice("mute", length, (issue.key,))})
        opening = "What" if issues else "Nothing fires now. What"
        question = Document((line(f"{opening} should be muted for {humanize.duration(seconds)}?"),))
        return self._keyboards.offer(question, [*rows, {"Everything": Choice("mute", f"{ALL} {length}")}])


def _split_off_length(text: str) -> tuple[str, float | None]:
    """A job's name may have spaces in it, and so may a length of time."""
    words = text.split()
    for at in range(len(words)):
        if seconds := length_of(" ".join(words[at:]).removeprefix("for ").removeprefix("--for ")):
            return " ".join(words[:at]), seconds
    if ":" not in text and words and words[-1][0].isdigit():
        raise SetupError("that is no length of time; write it like `30m`, `2h` or `1d`")
    return text, None


def _listed(names: Sequence[str]) -> Line:
    more = len(names) - _MOST_NAMED
    return line(joined(", ", map(name, names[:_MOST_NAMED])), f" and {more:,} more" if more > 0 else None)
