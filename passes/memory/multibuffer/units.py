"""Values as things to place: their bytes, their live range, and the loop that refills them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from xdsl.ir import Operation
from xdsl.utils.disjoint_set import DisjointSet

from ascendir.dialects import pto
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.analysis.paths.graph import Site
from ascendir.passes.analysis.tree import Freedom, Loop
from ascendir.passes.lowering import Origin
from ascendir.passes.memory.multibuffer.movable import Tile
from ascendir.passes.memory.multibuffer.rotations import Rotation, rotations_in
from ascendir.passes.memory.multibuffer.values import TileUse, Value


@dataclass(eq=False)
class Unit:
    """Values that move as one, and keep their distances."""

    values: Sequence[Value]
    origins: Mapping[Operation, Origin]

    @cached_property
    def touches(self) -> list[TileUse]:
        every = (touch for value in self.values for touch in value.touches)
        return sorted(every, key=lambda touch: touch.site.statement.before.position)

    @cached_property
    def tiles(self) -> list[Tile]:
        return list({touch.tile: None for touch in self.touches if touch.tile})

    @property
    def space(self) -> Space:
        return self.touches[0].space

    @cached_property
    def bytes(self) -> range:
        """Where it lies now. An op sized by another operand may run past the end of its tile."""
        ends = [(tile.address, tile.address + tile.size) for tile in self.tiles]
        ends += [(touch.runs[0][0], touch.runs[-1][1]) for touch in self.touches]
        return range(min(start for start, _ in ends), max(stop for _, stop in ends))

    @cached_property
    def pipes(self) -> set[Pipe]:
        return {touch.site.pipe for touch in self.touches}

    @cached_property
    def live(self) -> tuple[int, int]:
        """From the first position at which it holds data to the last."""
        steps = [end for touch in self.touches for end in _positions(touch)]
        loops = (loop for value in self.values for loop in value.carried)
        steps += (end for loop in loops for end in span_of(loop))
        return min(steps), max(steps)

    @cached_property
    def loops(self) -> list[Loop]:
        """Those around all of its accesses, outermost first."""
        first, last = (self.touches[at].site.statement for at in (0, -1))
        return [loop for loop in first.block.loops if loop.encloses(last)]

    @cached_property
    def refilled_by(self) -> Loop | None:
        """The innermost loop each iteration of which fills it anew, so that it can rotate."""
        crossed = {loop for value in self.values for loop in value.crossed}
        for loop in reversed(self.loops):
            if loop not in crossed and self._has_number(loop) and loop.max_trip_count > 1:
                if all(_can_be_named_in(self.origins[loop.op].op, tile) for tile in self.tiles):
                    return loop
        return None

    @cached_property
    def rotations(self) -> list[Rotation]:
        if (loop := self.refilled_by) is None:
            return rotations_in([])
        outer = (each for each in reversed(loop.block.loops) if each.max_trip_count > 1)
        return rotations_in([loop, *takewhile(self._has_number, outer)])

    def _has_number(self, loop: Loop) -> bool:
        return loop.is_counted and not self.origins[loop.op].calls


def _positions(touch: TileUse) -> tuple[int, int]:
    """The steps of a library op all count as that one op."""
    statement = touch.site.statement
    while (outer := statement.block.parent) and statement.block.freedom is Freedom.NOTHING:
        statement = outer
    return statement.before.position, statement.after.position - 1


def span_of(loop: Loop) -> tuple[int, int]:
    return loop.before.position, loop.after.position - 1


def _can_be_named_in(loop: Operation, tile: Tile) -> bool:
    """A handle from outside has to be made anew in each iteration, and so must keep no state."""
    if tile.is_plain:
        return True
    if loop in tile.users or loop.regions[0].block.last_op in tile.users:
        # It would take one iteration's slot into another, or out of the loop.
        return False
    return loop.is_ancestor(tile.op) or all(
        loop.is_ancestor(op) and not isinstance(op, pto.SetValidShapeOp) for op in tile.users
    )


def join_in_place(units: Sequence[Unit], may_join: Callable[[Unit, Unit], bool]) -> list[Unit]:
    """Keeps together those that one op has on the same bytes, such as its source and result."""
    sets = DisjointSet[Unit](units)
    met: defaultdict[Site, list[Unit]] = defaultdict(list)
    for unit in units:
        for site in {touch.site: None for touch in unit.touches}:
            for other in met[site]:
                if _overlap(unit.bytes, other.bytes) and may_join(unit, other):
                    sets.union(unit, other)
            met[site].append(unit)
    joined: defaultdict[Unit, list[Unit]] = defaultdict(list)
    for unit in units:
        joined[sets.find(unit)].append(unit)
    return [parts[0] if len(parts) == 1 else _joined(parts) for parts in joined.values()]


def _joined(parts: Sequence[Unit]) -> Unit:
    return Unit([value for part in parts for value in part.values], parts[0].origins)


def _overlap(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop
