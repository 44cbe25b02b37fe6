"""Making a document fit a service's limits by dropping whole lines, and saying how many."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

from exporter.screen.document import BLANK, Document, Line, line

Cost = tuple[int, ...]
"""What a line uses of each limit, its line break included."""


def utf16_length(text: str) -> int:
    """As Telegram counts, and never less than Discord does."""
    return len(text.encode("utf-16-le")) // 2


class _Group:
    def __init__(self, lines: Iterable[Line], cost_of: Callable[[Line], Cost], size: int) -> None:
        self.lines = list(lines)
        self.costs = [cost_of(each) for each in self.lines]
        self.total = [sum(cost[index] for cost in self.costs) for index in range(size)]

    def drop_last_using(self, limit: int) -> Cost:
        at = next(index for index in reversed(range(len(self.costs))) if self.costs[index][limit])
        del self.lines[at]
        cost = self.costs.pop(at)
        self.total = [total - used for total, used in zip(self.total, cost, strict=True)]
        return cost


def fit(document: Document, limits: Cost, cost_of: Callable[[Line], Cost]) -> Document:
    """The largest group of details gives way first, so that every source keeps its first lines."""
    size = len(limits)
    main = _Group(document.lines, cost_of, size)
    groups = [_Group(group, cost_of, size) for fold in document.folds for group in fold]
    gaps = _Group([BLANK] * len(document.folds), cost_of, size)
    used = [sum(group.total[index] for group in (main, gaps, *groups)) for index in range(size)]
    if all(amount <= limit for amount, limit in zip(used, limits, strict=True)):
        return document

    room = [limit - reserved for limit, reserved in zip(limits, cost_of(_notice(10**6)), strict=True)]
    dropped = 0
    for index in range(size):
        while used[index] > room[index] and (giver := _largest(groups, index) or _largest([main], index)):
            used = [amount - freed for amount, freed in zip(used, giver.drop_last_using(index), strict=True)]
            dropped += 1

    remaining = (tuple(group.lines) for group in groups)
    folds = [kept for fold in document.folds if (kept := tuple(filter(None, islice(remaining, len(fold)))))]
    if not folds:
        return replace(document, lines=(*main.lines, _notice(dropped)), folds=())
    return replace(document, lines=tuple(main.lines), folds=(*folds[:-1], (*folds[-1], (_notice(dropped),))))


def _largest(groups: list[_Group], limit: int) -> _Group | None:
    largest = max(groups, key=lambda group: group.total[limit], default=None)
    return largest if largest and largest.total[limit] else None


def _notice(dropped: int) -> Line:
    return line(f"… {dropped} more {'line' if dropped == 1 else 'lines'} left out")
