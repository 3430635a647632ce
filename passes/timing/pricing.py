"""What the accesses of a trace take, with the loads that find their bytes in L2."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import product
from math import exp
from typing import NamedTuple

from ascendir.dialects.aicore import Instruction
from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.costs import Costs, GlobalMemory
from ascendir.passes.analysis.alias.footprint import SymbolicView
from ascendir.passes.analysis.scalar.polynomial import leaves_of
from ascendir.passes.analysis.tree import Access
from ascendir.passes.timing.costs import cost_of
from ascendir.passes.timing.operands import Cost, runs_of
from ascendir.passes.timing.shapes import Shape
from ascendir.passes.timing.valuation import Valuation

_LOAD_MEMORY = 2000
"""Over about so many cycles, the load of GM is averaged."""


class Price(NamedTuple):
    occupancy: float
    latency: float


class _Task(NamedTuple):
    pipe: Pipe
    operation: str
    options: Mapping[str, str | int]


class Prices:
    def __init__(self, costs: Costs) -> None:
        self._costs = costs
        self._known: dict[Hashable, Cost] = {}

    def cost(self, access: Access, shapes: Sequence[Shape]) -> Cost:
        """That of a miss, for a load."""
        op, line = access.op, self._costs.gm.line_bytes
        if not isinstance(op, Instruction):
            return Cost(self._costs.scalar_access, 0)
        if op.moves_no_data:
            return Cost(0, 0)
        shapes = [
            each._replace(origin=each.origin % line if each.space is Space.GM else 0)
            if each.space is Space.GM or access.pipe is not Pipe.V
            else each
            for each in shapes[: len(shapes) - len(op.scratch)]
        ]
        if (cost := self._known.get(key := (access, *shapes))) is None:
            sources = sum(not touch.writes for touch in access.touches)
            task = _Task(access.pipe, op.operation.data, op.options)
            cost = self._known[key] = cost_of(task, shapes[:sources], shapes[sources:], self._costs)
        return cost

    def of(self, access: Access, shapes: Sequence[Shape], missed: float = 1) -> Price:
        """`missed` is the share of its loads that L2 does not have."""
        return _price(self.cost(access, shapes), missed, self._costs.gm)


def _price(cost: Cost, missed: float, gm: GlobalMemory) -> Price:
    if all(traffic.writes for traffic in cost.traffic):
        return Price(cost.occupancy, cost.latency)
    return Price(
        cost.hit_occupancy + missed * (cost.occupancy - cost.hit_occupancy),
        cost.latency - (1 - missed) * (gm.miss_latency - gm.hit_latency),
    )


class Bandwidth:
    """That of GM and L2, as one of several cores sees it that all make the same transfers."""

    def __init__(self, costs: Costs, cores: int) -> None:
        self._gm = gm = costs.gm
        self._gm_rate = costs.per_cycle(gm.bytes_per_second) / cores
        self._l2_rate = costs.per_cycle(gm.l2_bytes_per_second) / cores
        self._load = self._load_time = 0.0
        self._served = defaultdict[str, float](float)
        """When the latest transfer was through, of each kind."""

    def price(self, start: float, cost: Cost, missed: float) -> Price:
        occupancy, latency = _price(cost, missed, self._gm)
        if not cost.traffic:
            return Price(occupancy, latency)
        moved = sum(each.size for each in cost.traffic) / self._l2_rate
        shares = {"stores" if cost.traffic[0].writes else "loads": moved}
        if fetched := missed * sum(each.fetched for each in cost.traffic if not each.writes):
            shares["misses"] = fetched / self._gm_rate
            latency += missed * self._crowding(start, shares["misses"])
        # The cores fall out of step, so a rate limits only how closely transfers follow each other.
        for kind, cycles in shares.items():
            self._served[kind] = max(self._served[kind] + cycles, start + min(cycles, occupancy))
        return Price(max(occupancy, *(self._served[kind] - start for kind in shares)), latency)

    def _crowding(self, start: float, cycles: float) -> float:
        """What a miss takes more. Half of the other cores are ahead of this one."""
        earlier = self._load * exp(-max(0, start - self._load_time) / _LOAD_MEMORY)
        self._load, self._load_time = earlier + cycles / _LOAD_MEMORY, start
        return self._gm.crowding * min(1, (earlier + self._load) / 2) ** 2 * self._gm.miss_latency


class Cache:
    """L2, taken to start empty and to have room for all that one core touches."""

    def __init__(self, gm: GlobalMemory) -> None:
        self._sector, self._capacity = gm.sector_bytes, gm.l2_bytes
        self._sectors: set[int] = set()
        self._views: set[Hashable] = set()

    def missed(self, access: Access, shapes: Sequence[Shape], values: Valuation) -> float:
        """The share of its loads that was not there. All that it touches is there now."""
        missing = loaded = 0
        for touch, shape in zip(access.touches, shapes, strict=True):
            if shape.space is Space.GM and shape.size and access.pipe is not Pipe.S:
                is_new = self._fill(shape) if shape.is_located else self._name(touch.window, values)
                loaded += 0 if touch.writes else shape.size
                missing += 0 if touch.writes else shape.size * is_new
        return missing / (loaded or 1)

    def _fill(self, shape: Shape) -> bool:
        """Its middle sector speaks for all."""
        if shape.size * shape.element_bytes > self._capacity:
            return True
        length, axes = runs_of(shape.axes, shape.element_bytes)
        middle = shape.origin + length // 2 + sum(size // 2 * stride for size, stride in axes)
        if middle // self._sector in self._sectors:
            return False
        for start in _starts(shape.origin, axes):
            last = (start + length - 1) // self._sector
            self._sectors.update(range(start // self._sector, last + 1))
        return True

    def _name(self, window: SymbolicView, values: Valuation) -> bool:
        """Bytes at an unknown place are there if a view of the same values has fetched them."""
        varying = [(a, values.of(a.poly)) for a in leaves_of(window.place) if a.depth]
        is_new = (key := (window.place, frozenset(varying))) not in self._views
        self._views.add(key)
        return is_new or any(value is None for _, value in varying)


def _starts(origin: int, axes: Sequence[tuple[int, int]]) -> Iterator[int]:
    steps = (range(0, size * stride, stride) for size, stride in axes)
    return (origin + sum(offsets) for offsets in product(*steps))
