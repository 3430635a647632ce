"""The transitive closure of any relation, by breadth-first search."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item", bound=Hashable)


def reachable(
    starts: Iterable[_Item], successors: Callable[[_Item], Iterable[_Item]]
) -> list[_Item]:
    """The starts and all that they lead to, nearest first. Each is given to `successors` once."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for item in found:
        for successor in successors(item):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found
