"""Plans one kernel's memories anew: what may move, where there is room, and what it gains."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from xdsl.ir import Operation

from ascendir.dialects.target import Space
from ascendir.passes.analysis.paths.graph import Graph
from ascendir.passes.analysis.tree import Lock
from ascendir.passes.lowering import Origin
from ascendir.passes.memory.allocate.packing import Arena
from ascendir.passes.memory.multibuffer.arenas import Stretch, arena_of, reserved_bytes
from ascendir.passes.memory.multibuffer.movable import Tile
from ascendir.passes.memory.multibuffer.search import Choice, Layout, Search
from ascendir.passes.memory.multibuffer.spreading import Place
from ascendir.passes.memory.multibuffer.units import Unit
from ascendir.passes.memory.multibuffer.values import Value, recover_values, touches_of
from ascendir.passes.timing.estimate import Estimate


@dataclass(frozen=True)
class Surroundings:
    """What all kernels of a module are planned within."""

    tiles: Sequence[Tile]
    origins: Mapping[Operation, Origin]
    exposed: Set[Space]
    """The memories into which another core may write."""
    limits: Mapping[Space, int]
    dropped: Set[Operation]
    """The lowered sync that goes once tiles move."""
    most_depth: int


@dataclass(frozen=True)
class Plan:
    graph: Graph
    units: Sequence[Unit]
    """One for each value that may move."""
    fixed: Sequence[Value]
    exposed: Set[Space]
    has_locks: bool
    """Buffer ids stay, and would keep the pipes waiting wherever the tiles lie."""
    taken: Sequence[Stretch]
    """The bytes of the fixed values, and those that are reserved."""
    arenas: Mapping[Space, Arena]
    limits: Mapping[Space, int]
    before: Choice
    after: Choice

    @property
    def places(self) -> list[tuple[Unit, Place]]:
        return [item for layout in self.after.layouts.values() for item in layout.items()]

    def layout(self, space: Space, choice: Choice) -> Layout:
        present = {unit: Place(unit.bytes.start) for unit in self.units if unit.space is space}
        return choice.layouts.get(space, present)

    def occupied(self, space: Space, choice: Choice) -> list[range]:
        stretches = [stretch for where, stretch in self.taken if where is space]
        for unit, place in self.layout(space, choice).items():
            starts = (place.address + slot * place.stride for slot in range(place.slots))
            stretches += (range(start, start + len(unit.bytes)) for start in starts)
        return stretches


def plan_memory(graph: Graph, ops: Sequence[Operation], within: Surroundings) -> Plan:
    """`ops` are the author's, in the kernel and in all that it calls."""
    kernel, touches = graph.kernel, touches_of(graph, within.tiles, within.origins)
    has_locks = any(isinstance(each, Lock) for each in kernel.body.walk())
    own = {space for space, memory in kernel.chip.memories.items() if memory.core is kernel.core}
    units: list[Unit] = []
    fixed: list[Value] = []
    for value in recover_values(graph, touches):
        if value.is_fixed or has_locks or value.touches[0].space not in own - within.exposed:
            fixed.append(value)
        else:
            units.append(Unit([value], within.origins))
    taken = list(dict.fromkeys([*reserved_bytes(ops), *_fixed_bytes(fixed)]))
    members = {space: [u for u in units if u.space is space] for space in _spaces_of(units)}
    arenas: dict[Space, Arena] = {}
    for space, here in members.items():
        arena = arena_of(space, kernel.chip, ops, taken, max(unit.bytes.stop for unit in here))
        limit = within.limits.get(space, arena.capacity)
        arenas[space] = arena._replace(capacity=min(arena.capacity, limit))
    search = Search(Estimate(graph, within.dropped), touches, within.most_depth)
    best = search.best({space: (members[space], arenas[space]) for space in arenas})
    before = search.present
    after = best if best.is_worth(before) else before
    return Plan(
        graph, units, fixed, within.exposed, has_locks, taken, arenas, within.limits, before, after
    )


def _spaces_of(units: Sequence[Unit]) -> list[Space]:
    return list(dict.fromkeys(unit.space for unit in units))


def _fixed_bytes(values: Sequence[Value]) -> Iterator[Stretch]:
    for touch in (touch for value in values for touch in value.touches):
        if touch.use.view.library is None:
            yield touch.space, range(touch.runs[0][0], touch.runs[-1][1])
