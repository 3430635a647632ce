"""Plans one kernel's memories anew: what may move, where there is room, and what it gains."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from xdsl.ir import Operation

from ascendir.dialects import pto
from ascendir.dialects.target import Space
from ascendir.passes.analysis.graph import Graph
from ascendir.passes.lowering import Origin
from ascendir.passes.memory.movable import Tile
from ascendir.passes.memory.packing import Arena
from ascendir.passes.memory.search import LEAST_GAIN, Choice, Layout, Search
from ascendir.passes.memory.spreading import Place
from ascendir.passes.memory.units import Unit
from ascendir.passes.memory.values import Value, recover_values, touches_of
from ascendir.passes.timing.estimate import Estimate


@dataclass(frozen=True)
class Surroundings:
    """What all kernels of a module are planned within."""

    tiles: Sequence[Tile]
    origins: Mapping[Operation, Origin]
    exposed: Set[Space]
    """The memories that stay as they are."""
    limits: Mapping[Space, int]


@dataclass(frozen=True)
class Plan:
    graph: Graph
    units: Sequence[Unit]
    """One for each value that may move."""
    fixed: Sequence[Value]
    taken: Sequence[tuple[Space, range]]
    """The bytes of the fixed values, and those that are reserved."""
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
        for unit, (address, slots, stride) in self.layout(space, choice).items():
            starts = (address + slot * stride for slot in range(slots))
            stretches += (range(start, start + len(unit.bytes)) for start in starts)
        return stretches


def plan_memory(
    graph: Graph, reserved: Sequence[tuple[Space, range]], within: Surroundings
) -> Plan:
    kernel, touches = graph.kernel, touches_of(graph, within.tiles, within.origins)
    memories = kernel.chip.memories
    own = {space for space, memory in memories.items() if memory.core is kernel.core}
    units: list[Unit] = []
    fixed: list[Value] = []
    for value in recover_values(graph, touches):
        if value.is_fixed or value.touches[0].space not in own - within.exposed:
            fixed.append(value)
        else:
            units.append(Unit([value], within.origins))
    taken = list(dict.fromkeys([*reserved, *_fixed_bytes(fixed)]))
    barred = [*taken, (Space.UB, kernel.chip.library_scratch)]
    arenas = {
        space: Arena(
            min(memories[space].size, within.limits.get(space, memories[space].size)),
            memories[space].alignment,
            [stretch for where, stretch in barred if where is space],
        )
        for space in {unit.space: None for unit in units}
    }
    search = Search(Estimate(graph), touches)
    best = search.best({s: ([u for u in units if u.space is s], arenas[s]) for s in arenas})
    gains = search.present.cycles > best.cycles * LEAST_GAIN
    after = best if gains else search.present
    return Plan(graph, units, fixed, taken, within.limits, search.present, after)


def _fixed_bytes(values: Sequence[Value]) -> Iterator[tuple[Space, range]]:
    for touch in (touch for value in values for touch in value.touches):
        if "library" not in touch.use.view.attributes:
            yield touch.space, range(touch.runs[0][0], touch.runs[-1][1])


def reserved_bytes(ops: Sequence[Operation]) -> Iterator[tuple[Space, range]]:
    """What a kernel sets aside, whether or not one of its own ops touches it."""
    for op in ops:
        if isinstance(op, pto.ReserveBufferOp) and op.base is not None:
            yield op.space.space, range(op.base.value.data, op.base.value.data + op.size.value.data)
        elif isinstance(op, pto.MakePrefetchContextOp):
            yield Space.UB, op.SCRATCH
