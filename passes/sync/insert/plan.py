"""The sync that is to be added to a kernel."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.happens_before import Race
from ascendir.passes.analysis.scalar.polynomial import Atom
from ascendir.passes.analysis.tree import Block, Gap, Loop

PHASES = 8
"""Each gap has phases, which order the ops in it. Sets take the even ones and waits the odd ones.
The last stands for the statement after the gap."""
LAST_PHASE = 5


class Point(NamedTuple):
    gap: Gap
    phase: int

    @property
    def order(self) -> int:
        return self.gap.position * PHASES + self.phase


def set_at(gap: Gap) -> Point:
    return Point(gap, 0)


def wait_at(gap: Gap) -> Point:
    return Point(gap, 1)


class Role(Enum):
    """In the order that they take within one phase."""

    BARRIER = auto()
    SET = auto()
    PRIME = auto()
    WAIT = auto()
    DRAIN = auto()


class Ring(NamedTuple):
    """What a channel needs to cross a back edge. Its flags are up whenever it is between trips."""

    loop: Loop
    prime: Point
    drain: Point
    turns: int
    """How many ids take turns, which is how many trips a set is ahead of its wait."""

    def follows_counter(self, moduli: Mapping[Atom, int]) -> bool:
        """Whether each path knows which id's turn it is."""
        return self.turns > 1 and moduli.get(self.loop.counter, 1) % self.turns == 0


@dataclass(eq=False)
class Channel:
    """One flag, with the places that raise and await it.

    Without a ring, every path through `block` passes one of the sets and then one of the waits.
    With one, a trip passes a wait and then a set, or neither.
    """

    source: Pipe
    destination: Pipe
    block: Block
    sets: list[Point]
    waits: list[Point]
    reason: Race
    ring: Ring | None = None
    first_id: int = field(default=-1, init=False)
    omitted: set[tuple[Point, Role]] = field(default_factory=set[tuple[Point, Role]], init=False)
    """Ops that pair only with each other, on paths where nothing needs them."""

    @property
    def turns(self) -> int:
        return self.ring.turns if self.ring else 1

    @property
    def start(self) -> int:
        return (self.ring.prime if self.ring else self.sets[0]).order

    @property
    def end(self) -> int:
        return (self.ring.drain if self.ring else self.waits[-1]).order

    def ops(self) -> Iterator[tuple[Point, Role]]:
        ops = [(point, Role.SET) for point in self.sets]
        ops += [(point, Role.WAIT) for point in self.waits]
        if self.ring:
            ops += (self.ring.prime, Role.PRIME), (self.ring.drain, Role.DRAIN)
        return (op for op in ops if op not in self.omitted) if self.omitted else iter(ops)


@dataclass(eq=False)
class Fence:
    """A barrier on one pipe."""

    pipe: Pipe
    gap: Gap
    reason: Race

    def ops(self) -> Iterator[tuple[Point, Role]]:
        yield wait_at(self.gap), Role.BARRIER


Item = Channel | Fence


class Placed(NamedTuple):
    phase: int
    role: Role
    item: Item


def by_gap(items: Iterable[Item]) -> dict[Gap, list[Placed]]:
    """The ops of each gap, in the order that they are written."""
    gaps: defaultdict[Gap, list[Placed]] = defaultdict(list)
    for item in items:
        for (gap, phase), role in item.ops():
            gaps[gap].append(Placed(phase, role, item))
    for placed in gaps.values():
        placed.sort(key=lambda each: (each.phase, each.role.value))
    return gaps
