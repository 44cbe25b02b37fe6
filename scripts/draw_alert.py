"""Draws a demo alert with its buttons as a phone would show it: `python -m scripts.draw_alert > docs/alert.svg`."""

import html
import sys
from collections.abc import Iterator
from dataclasses import replace

from bridge.alerts.ledger import Entry
from bridge.alerts.message import alert_message
from bridge.alerts.notifications import Change, Notification
from bridge.alerts.targets import firing
from bridge.control.buttons import CONTROL_FORMAT, Choice, Keyboards
from bridge.control.commands import alert_rows
from bridge.control.offers import with_advice
from bridge.control.remedies import all_remedies
from bridge.demo.show import demo_snapshot
from bridge.model.observation import Observation
from bridge.settings import settings_from
from exporter.base.store import Stored
from exporter.screen.document import Buttons, Document
from scripts.draw_message import _MARGIN, _NOW, _WIDTH, _rows, _texts

_BUTTON_HEIGHT, _GAP = 36, 4


def _buttons(buttons: Buttons, top: float) -> Iterator[str]:
    for number, row in enumerate(buttons):
        y, step = top + number * (_BUTTON_HEIGHT + _GAP), (_WIDTH - 2 * _MARGIN + _GAP) / len(row)
        for place, button in enumerate(row):
            x, width = _MARGIN + place * step, step - _GAP
            yield f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{_BUTTON_HEIGHT}" rx="8" fill="#5f87a6"/>'
            yield (
                f'<text x="{x + width / 2:g}" y="{y + 23:g}" text-anchor="middle" font-weight="bold" fill="#fff">'
                f"{html.escape(button.label)}</text>"
            )


def draw(alert: Document) -> str:
    text, bottom = _texts([row for spans in alert.lines for row in _rows(spans)], 2 * _MARGIN, _MARGIN + 4)
    buttons = "\n".join(_buttons(alert.buttons, bottom + _MARGIN + _GAP))
    height = bottom + len(alert.buttons) * (_BUTTON_HEIGHT + _GAP) + 46
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height:g}" viewBox="0 0 {_WIDTH} {height:g}"
 font-family="Roboto, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif" font-size="13" fill="#111">
<title>An alert with its buttons, rendered from demo data</title>
<rect width="{_WIDTH}" height="{height:g}" rx="10" fill="#d5e3ee"/>
<rect x="{_MARGIN}" y="{_MARGIN}" width="{_WIDTH - 2 * _MARGIN}" height="{bottom:g}" rx="12" fill="#fff"/>
{text}
{buttons}
<text x="{_WIDTH // 2}" y="{height - 12:g}" font-size="11" text-anchor="middle">A rendering of demo data</text>
</svg>
"""


def picture() -> str:
    settings = settings_from({"timezone": "UTC"})
    snapshot = replace(demo_snapshot("model_gone", _NOW), demo=False)  # the caption says so
    issues = firing(snapshot)
    news = [Notification(Change.BEGAN, Entry(issue, began_at=issue.since or _NOW)) for issue in issues]
    alert = alert_message(news, Observation(snapshot), _NOW + settings.bridge.alerts.after, settings, None)
    keyboards = Keyboards(Stored(None, CONTROL_FORMAT, writable=False))
    label = all_remedies()["restore-config"][1].label
    return draw(keyboards.offer(with_advice(alert, [], label), [*alert_rows(issues), {label: Choice("do")}]))


if __name__ == "__main__":
    sys.stdout.write(picture())
