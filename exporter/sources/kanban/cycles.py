"""Finding the cards that wait for themselves."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

Edges = Mapping[str, Sequence[str]]


def in_cycles(parents: Edges) -> set[str]:
    """Members of loops, without the cards that only wait behind one (Kosaraju's two passes)."""
    children = defaultdict(list)
    for child, its_parents in parents.items():
        for parent in its_parents:
            children[parent].append(child)
    seen: set[str] = set()
    order = [card for start in parents for card in _depth_first(start, parents, seen)]
    seen.clear()
    looped: set[str] = set()
    for start in reversed(order):
        component = list(_depth_first(start, children, seen))
        if len(component) > 1 or start in parents.get(start, ()):
            looped.update(component)
    return looped


def _depth_first(start: str, edges: Edges, seen: set[str]) -> Iterator[str]:
    """Unseen cards in post-order. It does not recurse, as a chain may be thousands of cards long."""
    stack = [] if start in seen else [(start, iter(edges.get(start, ())))]
    seen.add(start)
    while stack:
        card, remaining = stack[-1]
        following = next((each for each in remaining if each not in seen), None)
        if following is None:
            stack.pop()
            yield card
        else:
            seen.add(following)
            stack.append((following, iter(edges.get(following, ()))))
