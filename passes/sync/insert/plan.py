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
from ascendir.passes.analysis.tree import Block, Loop, ProgramPoint

PHASES = 8
"""Each point has phases, which order the ops in it. Sets take the even ones and waits the odd ones.
The last stands for the statement after the point."""
LAST_PHASE = 5


class Anchor(NamedTuple):
    point: ProgramPoint
    phase: int

    @property
    def order(self) -> int:
        return self.point.position * PHASES + self.phase


def set_at(point: ProgramPoint) -> Anchor:
    return Anchor(point, 0)


def wait_at(point: ProgramPoint) -> Anchor:
    return Anchor(point, 1)


class SyncRole(Enum):
    """In the order that they take within one phase."""

    BARRIER = auto()
    SET = auto()
    PRIME = auto()
    WAIT = auto()
    DRAIN = auto()


class LoopCarried(NamedTuple):
    """What a channel needs to cross a back edge. Its flags are up between iterations."""

    loop: Loop
    prime: Anchor
    drain: Anchor
    stages: int
    """How many ids rotate, which is how many iterations a set is ahead of its wait."""

    def follows_counter(self, moduli: Mapping[Atom, int]) -> bool:
        """Whether each path knows which stage it is in."""
        return self.stages > 1 and moduli.get(self.loop.counter, 1) % self.stages == 0


@dataclass(eq=False)
class Channel:
    """One flag, with the places that raise and await it.

    Every path through `block` passes one of the sets and then one of the waits. If it is
    loop-carried, an iteration passes a wait and then a set, or neither.
    """

    source: Pipe
    destination: Pipe
    block: Block
    sets: list[Anchor]
    waits: list[Anchor]
    reason: Race
    carried: LoopCarried | None = None
    first_id: int = field(default=-1, init=False)
    omitted: set[tuple[Anchor, SyncRole]] = field(
        default_factory=set[tuple[Anchor, SyncRole]], init=False
    )
    """Ops that pair only with each other, on paths where nothing needs them."""

    @property
    def stages(self) -> int:
        return self.carried.stages if self.carried else 1

    @property
    def start(self) -> int:
        return (self.carried.prime if self.carried else self.sets[0]).order

    @property
    def end(self) -> int:
        return (self.carried.drain if self.carried else self.waits[-1]).order

    def ops(self) -> Iterator[tuple[Anchor, SyncRole]]:
        ops = [(anchor, SyncRole.SET) for anchor in self.sets]
        ops += [(anchor, SyncRole.WAIT) for anchor in self.waits]
        if self.carried:
            ops += (self.carried.prime, SyncRole.PRIME), (self.carried.drain, SyncRole.DRAIN)
        return (op for op in ops if op not in self.omitted) if self.omitted else iter(ops)


@dataclass(eq=False)
class PlannedBarrier:
    """A barrier on one pipe."""

    pipe: Pipe
    point: ProgramPoint
    reason: Race

    def ops(self) -> Iterator[tuple[Anchor, SyncRole]]:
        yield wait_at(self.point), SyncRole.BARRIER


Item = Channel | PlannedBarrier


class Placed(NamedTuple):
    phase: int
    role: SyncRole
    item: Item


def by_point(items: Iterable[Item]) -> dict[ProgramPoint, list[Placed]]:
    """The ops of each point, in the order that they are written."""
    points: defaultdict[ProgramPoint, list[Placed]] = defaultdict(list)
    for item in items:
        for (point, phase), role in item.ops():
            points[point].append(Placed(phase, role, item))
    for placed in points.values():
        placed.sort(key=lambda each: (each.phase, each.role.value))
    return points
