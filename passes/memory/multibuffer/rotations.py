"""The ways in which the iterations of a loop nest may share out a tile's slots."""

from collections.abc import Iterator, Sequence
from math import inf, prod
from typing import NamedTuple

from ascendir.dialects.target import EVENT_IDS
from ascendir.passes.analysis.tree import Loop

_MOST_SLOTS = 256
_TURNS = (2, 4, EVENT_IDS)
"""A slot that is used again needs an id for its flag. Each divides the next, for a short period."""
_SHORT_LOOP = 4


class Digit(NamedTuple):
    """A loop's part in the number of a slot."""

    loop: Loop
    radix: int
    wraps: bool
    """It is the iteration modulo `radix`. Otherwise the loop has no more iterations than that."""


Rotation = tuple[Digit, ...]
"""Outermost first. If no digit wraps, no slot is used twice, and so none needs a flag."""


def slots_of(rotation: Rotation) -> int:
    return prod(digit.radix for digit in rotation)


def wraps(rotation: Rotation) -> bool:
    return any(digit.wraps for digit in rotation)


def rotations_in(nest: Sequence[Loop]) -> list[Rotation]:
    """By their number of slots, from one up. `nest` starts with its innermost loop."""
    return [(), *(each for each in _rotations(nest) if slots_of(each) <= _MOST_SLOTS)]


def _rotations(nest: Sequence[Loop]) -> Iterator[Rotation]:
    inner: Rotation = ()
    for loop in nest:
        # A guess about the signs of the arguments must not decide how much memory is touched.
        iterations, most = loop.counter.sure_interval[1] + 1, _most_turns(loop)
        turns = (count for count in _TURNS if count <= most and count < iterations)
        yield from ((Digit(loop, count, True), *inner) for count in turns)
        if iterations == inf:
            return
        whole = Digit(loop, int(iterations), False)
        if all(outer.counter.sure_interval[1] < 1 for outer in loop.block.loops):
            yield whole, *inner
        elif iterations <= most and not inner:
            # Only with the remainder does the proof tell the slots of two runs apart.
            yield (whole._replace(wraps=True),)
        inner = whole, *inner


def _most_turns(loop: Loop) -> int:
    """An iteration with a long inner loop hides a refill, and the proof's periods multiply."""
    inner = [each.max_trip_count for each in loop.body.walk() if isinstance(each, Loop)]
    return _TURNS[2 if not inner else 1 if prod(inner) <= _SHORT_LOOP else 0]
