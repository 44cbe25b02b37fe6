"""Message text as Telegram reads it, as plain functions.

shown = check_html('<b>Q&amp;A</b> <code>/new</code> run.py')    # raises Rejected or AssertionError
assert shown.text == "Q&A /new run.py"
assert shown.covered_by("code") == ["/new"]
assert shown.tappable == ["run.py"]

check_plain(text) does the same for a message with no parse mode.
"""

import re
from dataclasses import dataclass

from tests.support.telegram_links import find_links

MAX_CHARACTERS = 4096
MAX_RAW_BYTES = 32768
MAX_ENTITIES = 100

_KINDS = {
    **dict.fromkeys(["b", "strong"], "bold"),
    **dict.fromkeys(["i", "em"], "italic"),
    **dict.fromkeys(["u", "ins"], "underline"),
    **dict.fromkeys(["s", "strike", "del"], "strikethrough"),
    **dict.fromkeys(["span", "tg-spoiler"], "spoiler"),
    "a": "text_link",
    "code": "code",
    "pre": "pre",
    "blockquote": "blockquote",
    "tg-emoji": "custom_emoji",
    "tg-time": "date_time",
}
_TAPPABLE = {"text_link", "url", "email", "mention", "bot_command", "hashtag", "cashtag", "bank_card_number"}
_NAMED = {"lt": "<", "gt": ">", "amp": "&", "quot": '"'}
_REFERENCE = re.compile(r"&(?:(lt|gt|amp|quot)(?![A-Za-z])|#([0-9]{1,7})|#x([0-9A-Fa-f]{1,6}));?")
_TAG = re.compile(r"""<(/?)([^\s>]*)((?:"[^"]*"|'[^']*'|[^>"'])*)(>?)""")
_ATTRIBUTE = re.compile(r"""([^\s=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([\w.-]*)))?""")


class Rejected(Exception):
    """Telegram would answer 400, with this text after `Bad Request: `."""


@dataclass(frozen=True)
class Entity:
    kind: str
    start: int  # in code points
    end: int
    details: tuple = ()  # further fields of the Bot API's MessageEntity, as pairs


@dataclass(frozen=True)
class Shown:
    text: str
    entities: tuple[Entity, ...]

    def covered_by(self, *kinds):
        return [self.text[entity.start : entity.end] for entity in self.entities if entity.kind in kinds]

    @property
    def tappable(self):
        """Every link, mention, command and tag, whether from markup or found by Telegram itself."""
        return self.covered_by(*_TAPPABLE)

    def api_entities(self):
        def units(text):
            return len(text.encode("utf-16-le")) // 2

        return [
            {"type": e.kind, "offset": units(self.text[: e.start]), "length": units(self.text[e.start : e.end])}
            | dict(e.details)
            for e in self.entities
        ]


def check_html(markup):
    _check_raw(markup)
    return _finish(*_parse(markup))


def check_plain(text):
    _check_raw(text)
    return _finish(text, [])


def _check_raw(raw):
    try:
        size = len(raw.encode())
    except UnicodeEncodeError:
        raise Rejected("text must be encoded in UTF-8") from None
    if size > MAX_RAW_BYTES:
        raise Rejected("text is too long")


def _finish(text, marked):
    """Trim the text, add what Telegram links unasked, and apply the limits."""
    cut = len(text) - len(text.lstrip(" \n"))
    text = text.strip(" \n")
    if not text.strip():
        raise Rejected("message text is empty")
    if len(text) > MAX_CHARACTERS:
        raise Rejected("message is too long")
    moved = [Entity(e.kind, max(e.start - cut, 0), min(e.end - cut, len(text)), e.details) for e in marked]
    entities = [entity for entity in moved if entity.start < entity.end]
    shields = [entity for entity in entities if entity.kind in ("code", "pre", "text_link")]
    for kind, start, end in find_links(text):
        if not any(shield.start < end and start < shield.end for shield in shields):
            entities.append(Entity(kind, start, end))
    assert len(entities) <= MAX_ENTITIES, f"{len(entities)} entities: Telegram silently drops those past {MAX_ENTITIES}"
    return Shown(text, tuple(sorted(entities, key=lambda entity: (entity.start, -entity.end))))


def _parse(markup):
    text, entities, open_tags, position = "", [], [], 0
    for tag in _TAG.finditer(markup):
        text += _unescape(markup[position : tag.start()])
        position = tag.end()
        is_end, name, attributes, is_closed = tag[1], tag[2].lower(), tag[3], tag[4]
        where = f"at byte offset {len(markup[: tag.start()].encode())}"
        if not is_closed:
            raise _unparsable(f"Unclosed {'end' if is_end else 'start'} tag {where}")
        if not is_end:
            open_tags.append((name, len(text), *_describe(name, attributes, where)))
            continue
        if not open_tags:
            raise _unparsable(f"Unexpected end tag {where}")
        opened, start, kind, details = open_tags.pop()
        if name and name != opened:
            raise _unparsable(f'Unmatched end tag {where}, expected "</{opened}>", found "</{name}>"')
        entities.append(Entity(kind, start, len(text), details))
    if open_tags:
        raise _unparsable(f'Can\'t find end tag corresponding to start tag "{open_tags[-1][0]}"')
    return text + _unescape(markup[position:]), entities


def _describe(name, raw_attributes, where):
    """The entity kind and details of a start tag."""
    if name not in _KINDS:
        raise _unparsable(f'Unsupported start tag "{name}" {where}')
    attributes = {key: _unescape("".join(value)) for key, *value in _ATTRIBUTE.findall(raw_attributes)}
    if name == "span" and attributes.get("class") != "tg-spoiler":
        raise _unparsable(f'Tag "span" must have class "tg-spoiler" {where}')
    if name == "blockquote" and "expandable" in attributes:
        return "expandable_blockquote", ()
    if name == "a":
        return "text_link", (("url", attributes.get("href", "")),)
    if name == "tg-time":
        unix, form = attributes.get("unix", ""), attributes.get("format", "")
        if not re.fullmatch(r"[0-9]+", unix) or not re.fullmatch(r"r|w?[dD]?[tT]?", form):
            raise _unparsable(f"Invalid date format used {where}")
        return "date_time", (("unix_time", int(unix)), ("date_time_format", form))
    return _KINDS[name], ()


def _unescape(text):
    def character(match):
        if match[1]:
            return _NAMED[match[1]]
        code = int(match[2]) if match[2] else int(match[3], 16)
        if 0xD800 <= code <= 0xDFFF:
            raise _unparsable("Text contains invalid Unicode characters after decoding HTML entities")
        return chr(code) if 0 < code < 0x10FFFF else match[0]

    return _REFERENCE.sub(character, text)


def _unparsable(reason):
    return Rejected(f"can't parse entities: {reason}")
