"""Estimates a kernel's dependence bound for any placement of its tiles, without a launch.

It is the critical path of a trace, by an as-soon-as-possible schedule: an op starts once its pipe
is free and the accesses that it conflicts with have ended. Loops are extrapolated from their steady
state. The cycles are the model's.
"""

from bisect import bisect_right
from collections.abc import Container, Iterable, Mapping, Sequence
from math import inf, prod
from typing import NamedTuple

from xdsl.ir import Operation

from ascendir.dialects.aicore import Instruction, element_bytes
from ascendir.dialects.target import Chip, Pipe, Space
from ascendir.dialects.target.costs import BANK_PERIOD, REPEAT_BYTES
from ascendir.passes.analysis.alias.footprint import LARGEST_TILE, SymbolicView
from ascendir.passes.analysis.conflicts import kind_of
from ascendir.passes.analysis.paths.graph import Graph, Site
from ascendir.passes.analysis.scalar.polynomial import Kind
from ascendir.passes.timing.costs import cost_of
from ascendir.passes.timing.operands import Axes, blocks
from ascendir.passes.timing.trace import trace

_PIPES = list(Pipe)
_ASSUMED_LENGTH = 2048
"""The elements of a tensor whose length the launch decides."""
_FAR = 1 << 16
"""A stride that the launch decides."""
_READ, _WRITE, _APPEND = range(3)
"""An appending write waits for readers only: it accumulates, or fills another part each time."""


class Location(NamedTuple):
    """The bytes of one use, in a numbering that keeps the memories apart."""

    start: int
    stop: int
    loop_depth: int = 0
    """In iteration i of the loop at this depth, they lie `i % slots` strides further on."""
    slots: int = 1
    stride: int = 0


Locations = Mapping[Site, Sequence[Location | None]]
"""One for each use of a site. Those of GM are None."""


class Price(NamedTuple):
    occupancy: float
    latency: float
    collision: float
    """What it takes more if its two sources lie in the same bank groups."""


class _Shape(NamedTuple):
    space: Space
    element_bytes: int
    sizes: tuple[int, ...]
    size: int
    axes: Axes
    origin: int = 0


class _Task(NamedTuple):
    pipe: Pipe
    operation: str
    options: Mapping[str, str | int]


_Reach = tuple[int, int, int, list[slice]]
"""A use's kind of access, its loop's depth, its slots, and the cells of each."""


class Estimate:
    def __init__(self, graph: Graph, dropped: Container[Operation] = ()) -> None:
        """`dropped` holds the barriers that will be gone."""
        (self._events, self._shortcuts), chip = trace(graph, dropped), graph.kernel.chip
        self._issue = chip.costs.issue
        self.runs: dict[Site, float] = {}
        """How often each site of the path runs."""
        for event in self._events:
            if isinstance(event.step, Site):
                self.runs[event.step] = self.runs.get(event.step, 0) + event.weight
        self.prices = {site: _price(site, chip) for site in self.runs}
        self._in_global_memory = _global_locations(self.runs)
        self._kinds = {site: _kinds(site, chip) for site in self.runs}

    def __len__(self) -> int:
        """The steps that one estimate takes."""
        return len(self._events)

    def cycles(self, locations: Locations) -> float:
        ends = self._ends(locations)
        stops, added = [0], [0.0]
        for start, steady, stop, repeats in self._shortcuts:
            # Work from before the loop may still be in flight, and must not hide its pace.
            before = max(ends[start:steady] or ends[max(0, start - 1) : start] or [0])
            within = added[-1] - added[bisect_right(stops, steady) - 1]
            stops.append(stop)
            added.append(added[-1] + repeats * (max(0, max(ends[steady:stop]) - before) + within))
        return max(ends, default=0) + added[-1]

    def _ends(self, locations: Locations) -> list[float]:
        """When each event is complete."""
        cells, plans = self._plans(locations)
        written, used, free = [0.0] * cells, [0.0] * cells, [0.0] * len(_PIPES)
        ends: list[float] = []
        issued = now = 0.0
        scalar = _PIPES.index(Pipe.S)
        for event in self._events:
            if not isinstance(event.step, Site):
                issued = now
                ends.append(now)
                continue
            pipe, occupancy, latency, reaches = plans[event.step]
            issued += self._issue
            start, iterations = max(issued, free[pipe]), (0, *event.iterations)
            touched = [
                (way, spans[iterations[depth] % slots]) for way, depth, slots, spans in reaches
            ]
            for way, span in touched:
                if way != _APPEND:
                    start = max(start, *written[span])
                if way != _READ:
                    start = max(start, *used[span])
            free[pipe] = start + occupancy
            end = start + occupancy + latency
            for way, span in touched:
                times = used if way == _READ else written
                times[span] = [end if end > time else time for time in times[span]]
            if pipe == scalar:
                issued = end
            now = max(now, end)
            ends.append(end)
        return ends

    def _plans(
        self, locations: Locations
    ) -> tuple[int, dict[Site, tuple[int, float, float, list[_Reach]]]]:
        """Memory falls into cells at the ends of all locations. Returns their number too."""
        locations = {
            site: [
                at or self._in_global_memory.get((site, n)) for n, at in enumerate(locations[site])
            ]
            for site in self.runs
        }
        places = {place: None for each in locations.values() for place in each if place}
        shifts = {place: [slot * place.stride for slot in range(place.slots)] for place in places}
        ends = {end + shift for place in places for shift in shifts[place] for end in place[:2]}
        cell = {end: number for number, end in enumerate(sorted(ends))}
        spans = {
            place: [slice(cell[place.start + by], cell[place.stop + by]) for by in shifts[place]]
            for place in places
        }
        plans: dict[Site, tuple[int, float, float, list[_Reach]]] = {}
        for site, (occupancy, latency, collision) in self.prices.items():
            uses = [(w, at) for w, at in zip(self._kinds[site], locations[site], strict=True) if at]
            if collision and len(uses) > 1 and collide(uses[0][1].start, uses[1][1].start):
                occupancy += collision
            reaches = [(w, at.loop_depth, at.slots, spans[at]) for w, at in uses if w is not None]
            plans[site] = _PIPES.index(site.pipe), occupancy, latency, reaches
        return len(cell), plans


def collide(first: int, second: int) -> bool:
    return first != second and (first - second) % BANK_PERIOD != REPEAT_BYTES


def _global_locations(sites: Iterable[Site]) -> dict[tuple[Site, int], Location]:
    """Uses of GM hold each other up if they are alike, or if loaded data places them."""
    numbers: dict[object, int] = {}
    locations: dict[tuple[Site, int], Location] = {}
    for site in sites:
        for position, (_, _, footprint, _) in enumerate(site.uses):
            atoms = footprint.start.closure() if footprint.space is Space.GM else None
            if atoms is None:
                continue
            is_scattered = any(atom.kind is Kind.UNKNOWN and atom.depth for atom in atoms)
            if is_scattered or not footprint.depth:
                key = footprint.buffer if is_scattered else footprint
                number = numbers.setdefault(key, len(numbers) + 1)
                locations[site, position] = Location(-number, 1 - number)
    return locations


def _kinds(site: Site, chip: Chip) -> list[int | None]:
    ways: list[int | None] = []
    for use in site.uses:
        kind = kind_of(site, use, chip)
        if kind.library or (kind.streams and not use.writes):
            ways.append(None)
        elif not use.writes:
            ways.append(_READ)
        else:
            moves_on = use.footprint.depth and use.footprint.space is not Space.GM
            ways.append(_APPEND if kind.streams or moves_on else _WRITE)
    return ways


def _price(site: Site, chip: Chip) -> Price:
    op, touches = site.statement.op, site.statement.touches
    if not isinstance(op, Instruction):
        return Price(chip.costs.scalar_access, 0, 0)
    shapes = [_shape(touch.window) for touch in touches[: len(touches) - len(op.scratch)]]
    tile = next((each for each in shapes if each.space is not Space.GM), None)
    if tile and site.pipe is not Pipe.S:
        # A view of GM is often bounded by nothing but its tile.
        shapes = [_within(s, tile) if s.space is Space.GM else s for s in shapes]
    sources = len(shapes) - len(op.outs)
    task = _Task(site.pipe, op.operation.data, op.options)

    def cost(distance: int) -> tuple[float, float]:
        read = [each._replace(origin=n * distance) for n, each in enumerate(shapes[:sources])]
        return cost_of(task, read, shapes[sources:], chip.costs)[:2]

    occupancy, latency = cost(REPEAT_BYTES)
    return Price(occupancy, latency, cost(BANK_PERIOD)[0] - occupancy)


def _within(view: _Shape, tile: _Shape) -> _Shape:
    if view.size <= tile.size:
        return view
    return view._replace(
        size=tile.size, axes=((tile.size, view.element_bytes),), sizes=(tile.size,)
    )


def _shape(window: SymbolicView) -> _Shape:
    """With the largest sizes that the launch may give."""
    sizes: list[int] = []
    for size, length in zip(window.sizes, window.shape, strict=True):
        whole = length.interval()[1]
        largest = min(size.interval()[1], whole if whole >= 0 else inf)
        sizes.append(max(0, int(largest)) if largest <= LARGEST_TILE else _ASSUMED_LENGTH)
    item = element_bytes(window.type.element)
    strides = [item * (_FAR if each.constant is None else each.constant) for each in window.strides]
    axes = tuple(zip(sizes, strides, strict=True))
    if box := window.type.fractal:
        counts = blocks(sizes[0], box.rows), box.rows, blocks(sizes[1], box.cols), box.cols
        steps = strides[0], item * box.row_stride, strides[1], item * box.col_stride
        axes = tuple(zip(counts, steps, strict=True))
    return _Shape(window.type.space, item, tuple(sizes), prod(sizes), axes)
