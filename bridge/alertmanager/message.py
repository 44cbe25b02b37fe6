"""Alerts from Alertmanager as one message."""

from collections.abc import Sequence

from bridge.alertmanager.inbox import RefusedPost
from bridge.alertmanager.webhook import Relayed
from bridge.text.fit import utf16_length
from exporter.base.clock import DAY
from exporter.model.issues import Health
from exporter.screen import humanize
from exporter.screen.document import Document, Line, Span, Style, bracketed, line, text_of

# Well inside every destination's limits, so that the count of those left out is ours and is exact.
_MOST_ALERTS = 15
_MOST_LENGTH = 2800


def relay_message(alerts: Sequence[Relayed]) -> Document:
    """`alerts` all fire, or are all resolved."""
    ordered = sorted(alerts, key=lambda alert: not alert.critical)
    lines: list[Line] = []
    room = _MOST_LENGTH
    for each in map(_line, ordered[:_MOST_ALERTS]):
        room -= utf16_length(text_of(each))
        if room < 0:
            break
        lines.append(each)
    if left_out := len(alerts) - len(lines) + sum(alert.left_out for alert in alerts):
        lines.append(line(f"… {left_out:,} more left out; see Alertmanager"))
    worst = Health.CRITICAL if ordered[0].critical else Health.WARNING
    return Document(tuple(lines), health=Health.HEALTHY if ordered[0].resolved else worst)


def refusal_advice(refused: RefusedPost | None, now: float, *, has_token: bool) -> str | None:
    """Alertmanager repeats what still fires, so a day with no refusal means that nothing is being lost."""
    if refused is None or abs(now - refused.at) > DAY or refused.had_token != has_token:
        return None
    if has_token:
        return "Alerts from Alertmanager are refused; give its webhook the token in `bridge.alertmanager.token_file`"
    return "Alerts from Alertmanager are refused; set `bridge.alertmanager.token_file`, and give its webhook that token"


def _line(alert: Relayed) -> Line:
    return line(
        "✅ Resolved: " if alert.resolved else "🔴 " if alert.critical else "🟡 ",
        Span(alert.name, Style.NAME),
        line(": ", Span(alert.summary, Style.NAME)) if alert.summary else None,
        bracketed(Span(alert.labels, Style.NAME)),
        f" · lasted {humanize.duration(alert.lasted)}" if alert.lasted is not None else None,
    )
