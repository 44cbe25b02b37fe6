"""Acknowledging and muting, on the list that the command line keeps too."""

from collections.abc import Sequence

from bridge.alerts import mutes
from bridge.alerts.targets import ALL, Target, doubt, parse_target, typed
from bridge.control.buttons import Choice
from bridge.control.request import Answer, Request, length_of, who
from bridge.screen.describe import describe
from exporter.base.clock import HOUR
from exporter.base.errors import SetupError
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.screen import humanize
from exporter.screen.document import Document, Line, Span, Style, joined, line, name, text_of

_MOST_OFFERED = 8
_MOST_NAMED = 5


async def ack(request: Request) -> Answer:
    target = parse_target(request.words or ALL)
    if not (issues := request.issues or list(filter(target.covers, request.monitoring.firing().values()))):
        return line(f"Nothing{' like that' if request.words else ''} fires now, so nothing was acknowledged.")
    mutes.acknowledge(request.folder, issues, request.clock.now())
    request.monitoring.tick_soon()
    what = _listed([typed(issue) for issue in issues])
    return line("✓ Acknowledged by ", name(who(request.sender)), ": ", what, ". No more reminders.")


async def mute(request: Request) -> Answer:
    words, seconds = _split_off_length(request.words)
    if not words and not request.issues:
        return _offer(request, seconds or 2 * HOUR)
    targets = [Target.of(issue) for issue in request.issues] or [parse_target(words)]
    made = mutes.mute(request.folder, targets, seconds or HOUR, request.clock.now())
    request.monitoring.tick_soon()
    latest = request.monitoring.latest
    warning = doubt(targets[0], latest) if words and latest else None
    more = f", with {len(made) - 1:,} more" if len(made) > 1 else None
    done = line("🔕 ", mutes.mute_line(made[0], request.settings), more, " (", name(who(request.sender)), ")")
    return joined(". ", (done, warning))


async def call_normal(request: Request) -> Answer:
    mutes.call_normal(request.folder, request.issues, request.clock.now())
    request.monitoring.tick_soon()
    first = request.issues[0]
    setting = Span(f'"{":".join(filter(None, (first.kind, first.subject)))}": ignore', Style.CODE)
    return line(
        *("✓ Normal from now on: ", _listed([typed(issue) for issue in request.issues])),
        *(". To undo it, send ", Span(f"/unmute {typed(first)}", Style.CODE)),
        *(". In the settings, that is ", setting, " under `exporter.severity`."),
    )


async def unmute(request: Request) -> Answer:
    ended = mutes.unmute(request.folder, parse_target(request.words) if request.words else None, request.clock.now())
    request.monitoring.tick_soon()
    if not ended:
        return line("That is not muted." if request.words else "Nothing is muted.")
    return line("🔔 Unmuted: ", _listed([str(each.target) for each in ended]))


def _offer(request: Request, seconds: float) -> Document:
    issues = list(request.monitoring.firing().values())
    length = f"{seconds:.0f}s"
    is_fleet = request.monitoring.latest and request.monitoring.latest.is_fleet
    rows = []
    for issue in issues[:_MOST_OFFERED]:
        place = (issue.instance if is_fleet else "", issue.profile if issue.profile != DEFAULT_PROFILE else "")
        label = " · ".join(filter(None, (*place, text_of(describe(issue)))))
        rows.append({label: Choice("mute", length, (issue.key,))})
    opening = "What" if issues else "Nothing fires now. What"
    question = Document((line(f"{opening} should be muted for {humanize.duration(seconds)}?"),))
    return request.keyboards.offer(question, [*rows, {"Everything": Choice("mute", f"{ALL} {length}")}])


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
