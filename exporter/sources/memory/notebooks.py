"""The two notebooks, counted as the engine counts them."""

from collections.abc import Iterable
from dataclasses import dataclass

SEPARATOR = "\n§\n"


@dataclass(frozen=True)
class Count:
    characters: int = 0
    entries: int = 0
    largest_entry: int = 0

    def with_additions(self, lengths: Iterable[int]) -> int:
        added = list(lengths)
        separators = max(0, len(added) - (self.entries == 0))
        return self.characters + sum(added) + separators * len(SEPARATOR)


@dataclass(frozen=True)
class Notebook:
    """Hermes 0.19 counts a byte order mark as a character, and later versions do not. `None` is for not UTF-8."""

    with_mark: Count | None = Count()
    without_mark: Count | None = Count()


def parse_notebook(data: bytes) -> Notebook:
    try:
        text = data.decode().replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        return Notebook(None, None)
    return Notebook(_count(text), _count(text.removeprefix("\ufeff")))


def _count(text: str) -> Count:
    entries = list(dict.fromkeys(filter(None, map(str.strip, text.split(SEPARATOR)))))
    return Count(len(SEPARATOR.join(entries)), len(entries), max(map(len, entries), default=0))
