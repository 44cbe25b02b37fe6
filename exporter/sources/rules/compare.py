"""Comparing the rules on disk with those in a saved prompt."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from exporter.sources.rules.files import PromptSection

_BETWEEN = "\n\n"
_CUT = re.compile(r"\n\n\[\.\.\.truncated [^\n]+?: kept (\d{1,9})\+(\d{1,9}) of (\d{1,9}) chars\.[^\n]*\]\n\n")
_BLOCKED = re.compile(r"^## ([^\n]+)\n\n\[BLOCKED: \1 contained ", re.MULTILINE)
_ENGINE_PART = re.compile(
    r"\s*(?:═|## Skills|Workspace \(snapshot|Active Hermes profile:|Conversation started:|<!-- hermes-plugin-sections)"
)
_ANOTHER_FILE = re.compile(r"\s*## (?:\.cursor/rules/[^\n]+|(?:\.\.[/\\])*(?:AGENTS(?:\.override)?|agents)\.md)\n\n")


class RulesState(StrEnum):
    LOADED = "loaded"
    NONE = "none"
    NOT_LOADED = "not_loaded"
    OUTDATED = "outdated"
    TRUNCATED = "truncated"
    BLOCKED = "blocked"


class Comparison(NamedTuple):
    state: RulesState
    section: PromptSection
    """The one that it is about."""


def compare(sections: Sequence[PromptSection], saved: str, started_at: float) -> Comparison:
    """`saved` runs from the first rules file in the prompt to the prompt's end."""
    newest = max(sections, key=lambda section: section.changed_at)
    untouched = newest.changed_at < started_at
    texts = [section.heading + section.text for section in sections]
    if "[BLOCKED: " in saved:
        by_label = {section.label: section for section in sections}
        for notice in _BLOCKED.finditer(saved):
            if notice[1] in by_label and notice[0] not in by_label[notice[1]].heading + by_label[notice[1]].text:
                return Comparison(RulesState.BLOCKED, by_label[notice[1]])
    # The engine cuts each file to its cap, and then all of them together. Cursor rules end in a blank line.
    ending = _BETWEEN if sections[0].label.startswith(".cursor") else ""
    for pieces in (texts, [_BETWEEN.join(texts) + ending]):
        if (followed := _follow(pieces, saved)) and _ends_here(saved, followed.end, untouched):
            longest = max(sections, key=lambda section: len(section.text))
            return (
                Comparison(RulesState.TRUNCATED, longest)
                if followed.cut
                else Comparison(RulesState.LOADED, sections[-1])
            )
    if untouched and len(sections) > 1 and _CUT.search(saved):  # cut twice, which leaves too little to compare
        return Comparison(RulesState.TRUNCATED, newest)
    return Comparison(RulesState.OUTDATED, newest)


class _Followed(NamedTuple):
    end: int
    cut: bool


def _follow(pieces: Sequence[str], saved: str) -> _Followed | None:
    """Where the pieces end in `saved`, if it opens with each of them, whole or cut."""
    end, cut = 0, False
    for index, piece in enumerate(pieces):
        if index and not saved.startswith(_BETWEEN, end):
            return None
        start = end + len(_BETWEEN) if index else 0
        if saved.startswith(piece.rstrip(), start):
            end = start + len(piece.rstrip())
            continue
        marker = _CUT.search(saved, start)
        if marker is None:
            return None
        head, tail, length = map(int, marker.groups())
        rest = piece[len(piece) - tail :].rstrip()
        if length != len(piece) or saved[start : marker.start()] != piece[:head]:
            return None
        if not saved.startswith(rest, marker.end()):
            return None
        end, cut = marker.end() + len(rest), True
    return _Followed(end, cut)


def _ends_here(saved: str, end: int, untouched: bool) -> bool:
    """Without this, a file whose last lines were deleted would still match."""
    if _ENGINE_PART.match(saved, end) or not saved[end:].strip():
        return True
    return untouched and saved.startswith(_BETWEEN, end) and not _ANOTHER_FILE.match(saved, end)
