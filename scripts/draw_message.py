"""Draws a demo screen as a phone would show it: `python -m scripts.draw_message DEMO > picture.svg`."""

import html
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.demo.show import demo_snapshot
from bridge.screen.compose import compose
from bridge.settings import settings_from
from exporter.screen.document import Document, Line, Style, text_of

_NOW = 1798191600
_WIDTH, _LINE_HEIGHT, _MARGIN = 400, 19, 14
_COLUMNS = 52  # so that a line fits even in a font as wide as DejaVu Sans
_FOLD_PREVIEW = 3
_STYLES = {
    Style.BOLD: ' font-weight="bold"',
    Style.CODE: ' font-family="monospace" font-size="12" fill="#2a6fa8"',
    Style.TIME: ' fill="#2a7fc9"',
}


def _rows(spans: Line) -> Iterator[str]:
    """One line, wrapped, as SVG text."""
    text, styles = text_of(spans), [span.style for span in spans for _ in span.text]
    start = 0
    for row in textwrap.wrap(text, _COLUMNS, break_on_hyphens=False) or [""]:
        start = text.index(row, start)
        cuts = [at for at in range(len(row)) if at == 0 or styles[start + at] is not styles[start + at - 1]]
        yield "".join(
            f"<tspan{_STYLES.get(styles[start + at], '')}>{html.escape(row[at:end])}</tspan>"
            for at, end in zip(cuts, [*cuts[1:], len(row)], strict=False)
        )
        start += len(row)


def _texts(rows: Sequence[str], x: int, top: float) -> tuple[str, float]:
    drawn = []
    for row in rows:
        top += _LINE_HEIGHT if row else _LINE_HEIGHT / 2
        if row:
            drawn.append(f'<text x="{x}" y="{top:g}" xml:space="preserve">{row}</text>')
    return "\n".join(drawn), top


def draw(screen: Document, fold_rows: int | None) -> str:
    left, inner = 2 * _MARGIN, _WIDTH - 4 * _MARGIN
    main, fold_top = _texts([row for spans in screen.lines for row in _rows(spans)], left, 66)
    folded = [row for group in screen.folds[0] for spans in group for row in _rows(spans)][:fold_rows]
    fold, bottom = _texts(folded, left + 10, fold_top + 12)
    height = bottom + 52
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height:g}" viewBox="0 0 {_WIDTH} {height:g}"
 font-family="Roboto, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif" font-size="13" fill="#111">
<title>The pinned message, rendered from demo data</title>
<rect width="{_WIDTH}" height="{height:g}" rx="10" fill="#d5e3ee"/>
<path d="M0 50V10Q0 0 10 0H{_WIDTH - 10}Q{_WIDTH} 0 {_WIDTH} 10V50Z" fill="#fff"/>
<rect x="{_MARGIN}" y="9" width="2" height="32" fill="#2a7fc9"/>
<text x="24" y="21" font-size="12" font-weight="bold" fill="#2a7fc9">Pinned message</text>
<text x="24" y="39" font-size="13">{html.escape(text_of(screen.lines[0]))}</text>
<rect x="{_MARGIN}" y="62" width="{_WIDTH - 2 * _MARGIN}" height="{bottom - 42:g}" rx="12" fill="#fff"/>
{main}
<rect x="{left}" y="{fold_top + 14:g}" width="{inner}" height="{bottom - fold_top - 5:g}" rx="4" fill="#e9f2fa"/>
<rect x="{left}" y="{fold_top + 14:g}" width="3" height="{bottom - fold_top - 5:g}" fill="#2a7fc9"/>
<g font-size="12">
{fold}
</g>
<path d="M{left + inner - 18} {bottom - 4:g}l5 5l5 -5" fill="none" stroke="#2a7fc9" stroke-width="2"/>
<text x="{_WIDTH // 2}" y="{height - 12:g}" font-size="11" text-anchor="middle">A rendering of demo data</text>
</svg>
"""


def picture(scene: str = "cron_failed", fold_rows: int | None = _FOLD_PREVIEW) -> str:
    snapshot = replace(demo_snapshot(scene, _NOW), demo=False)  # the caption says so
    return draw(compose(snapshot, settings_from({"timezone": "UTC"})), fold_rows)


def pictures() -> dict[str, str]:
    return {
        "message.svg": picture(),
        "message-unknown.svg": picture("unknown"),
        "message-details.svg": picture("healthy", None),
    }


if __name__ == "__main__":
    sys.stdout.write(picture(sys.argv[1]))
