"""A document as Telegram's HTML, as Telegram's plain text, and for a terminal."""

import html
import re
from collections.abc import Callable, Iterator

from bridge.text.fit import Cost, fit, utf16_length
from exporter.screen.document import Document, Line, Span, Style, text_of

TELEGRAM_LENGTH = 4096
_TELEGRAM_ENTITIES = 100
_WORD_JOINER = "\u2060"

# Where Telegram would see a mention, tag, command, link, address or card number. A tapped command goes to the agent.
_LINK_POINT = re.compile(
    r"""
    (?<=[@\#])(?=\w) | (?<=\$)(?=[^\W\d]) | (?<=/)(?<!\w/)(?=\w) | (?<=:)(?=//)
    | (?<=\S\.)(?=[^\W\d]) | (?<=\d\.)(?=\d+\.\d+\.\d) | (?<=\d{4})(?=(?:[ -]?\d){9})
    """,
    re.VERBOSE,
)
_WORD = re.compile(r"(\S+)")


def as_html(document: Document, length: int = TELEGRAM_LENGTH) -> str:
    entities = _TELEGRAM_ENTITIES - len(document.folds)
    fitted = fit(document, (length, entities), _html_cost)
    return _join(fitted, _html_line, "<blockquote expandable>{}</blockquote>")


def as_plain(document: Document, length: int = TELEGRAM_LENGTH) -> str:
    """With no `code` to shield them, words that would become links are broken by an invisible character."""
    fitted = fit(document, (length,), lambda spans: (utf16_length(_plain_line(spans)) + 1,))
    return _join(fitted, _plain_line, "{}")


def as_text(document: Document) -> str:
    """All of it, as typed."""
    return _join(document, text_of, "{}")


def _join(document: Document, render: Callable[[Line], str], fold_form: str) -> str:
    folds = ("\n".join(render(spans) for group in fold for spans in group) for fold in document.folds if any(fold))
    return "\n\n".join(("\n".join(map(render, document.lines)), *map(fold_form.format, folds)))


def _plain_line(spans: Line) -> str:
    return _LINK_POINT.sub(_WORD_JOINER, text_of(spans))


def _shielded(spans: Line) -> Iterator[Span]:
    for span in spans:
        if span.style in (Style.CODE, Style.COMMAND, Style.LINK) or not _LINK_POINT.search(span.text):
            yield span
        elif span.style is Style.TEXT:
            words = filter(None, _WORD.split(span.text))
            yield from (Span(word, Style.CODE if _LINK_POINT.search(word) else Style.TEXT) for word in words)
        else:
            yield Span(span.text, Style.CODE)


def _html_pieces(spans: Line) -> list[Span]:
    """Bare text is merged, since a link can also form where a name meets our own words."""
    pieces: list[Span] = []
    for span in _shielded(spans):
        if span.style not in (Style.TEXT, Style.NAME):
            pieces.append(span)
        elif pieces and pieces[-1].style is Style.TEXT:
            pieces[-1] = Span(pieces[-1].text + span.text)
        else:
            pieces.append(Span(span.text))
    return [Span(_plain_line((piece,))) if piece.style is Style.TEXT else piece for piece in pieces]


def _html_line(spans: Line) -> str:
    return "".join(map(_html_piece, _html_pieces(spans)))


def _html_piece(piece: Span) -> str:
    text = html.escape(piece.text, quote=False)
    if piece.style is Style.TIME:
        return f'<tg-time unix="{piece.unix}" format="r">{text}</tg-time>'
    if piece.style is Style.LINK:
        return f'<a href="{html.escape(piece.text)}">{text}</a>'
    tag = {Style.BOLD: "b", Style.CODE: "code"}.get(piece.style)
    return f"<{tag}>{text}</{tag}>" if tag else text


def _html_cost(spans: Line) -> Cost:
    pieces = _html_pieces(spans)
    return sum(utf16_length(piece.text) for piece in pieces) + 1, sum(piece.style is not Style.TEXT for piece in pieces)
