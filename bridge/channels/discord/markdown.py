"""A document as Discord's Markdown. Outside text stays text: no markup, link or mention comes from a name."""

import re

from bridge.text.fit import fit, utf16_length
from exporter.screen.document import Document, Line, Span, Style

_MARKUP = re.compile(r"[\\*_~`|>\[\]<]")
_BLOCK_START = re.compile(r"^(\s*)([#-])")
_LINK_POINT = re.compile(r"(?<=@)(?=\w)|(?<=:)(?=//)|(?<=discord\.)(?=\w)|(?<=discordapp\.)(?=\w)", re.IGNORECASE)
_WORD_JOINER = "\u2060"
_QUOTE = "> "


def as_markdown(document: Document, length: int) -> str:
    """Discord cannot fold, so the folds are quotes."""
    fitted = fit(document, (length,), lambda spans: (utf16_length(markdown_line(spans)) + len(_QUOTE) + 1,))
    folds = ("\n".join(_QUOTE + markdown_line(spans) for group in fold for spans in group) for fold in fitted.folds)
    return "\n\n".join(("\n".join(map(markdown_line, fitted.lines)), *filter(None, folds)))


def markdown_line(spans: Line) -> str:
    text = _LINK_POINT.sub(_WORD_JOINER, "".join(map(_piece, spans)))
    return text if spans and spans[0].style is Style.TEXT else _BLOCK_START.sub(r"\1\\\2", text)


def _piece(span: Span) -> str:
    if span.style is Style.CODE:
        return "`" + span.text.replace("`", "'") + "`"
    text = _MARKUP.sub(r"\\\g<0>", span.text)
    if span.style is Style.TIME:
        return f"{text} (<t:{span.unix}:R>)"
    return f"**{text}**" if span.style is Style.BOLD else text
