"""Estimates a kernel's dependence bound for any placement of its tiles, without a launch.

It is the critical path of a trace, by an as-soon-as-possible schedule: an op starts once its pipe
is free and the accesses that it conflicts with have ended. Loops are extrapolated from their steady
state. The cycles are the model's, without those of the launch.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

from xdsl.ir import Operation

from ascendir.dialects.target import Chip, Pipe, Space
from ascendir.dialects.target.costs import BANK_PERIOD, REPEAT_BYTES
from ascendir.passes.analysis.conflicts import kind_of
from ascendir.passes.analysis.paths.graph import Graph, Site
from ascendir.passes.analysis.scalar.polynomial import Kind
from ascendir.passes.analysis.tree import Access, Barrier
from ascendir.passes.timing.pricing import Price, Prices
from ascendir.passes.timing.shapes import Shape
from ascendir.passes.timing.trace import Event, Trace, trace
from ascendir.passes.timing.valuation import least_address

_PIPES = list(Pipe)
_ACCESSES = 400
"""About how many a trace has, since a search schedules it many times."""
_READ, _WRITE, _APPEND = range(3)
"""An appending write waits for readers only: it accumulates, or fills another part each time."""

Digits = tuple[tuple[int, int], ...]
"""A slot's number in mixed radix. Each digit is the iteration of the loop at a depth, modulo a
count. The most significant comes first."""


class Location(NamedTuple):
    """The bytes of one use, in a numbering that keeps the memories apart."""

    start: int
    stop: int
    digits: Digits = ()
    stride: int = 0
    """From slot to slot."""


Locations = Mapping[Site, Sequence[Location | None]]
"""One for each use of a site. Those of GM are None."""


@dataclass(eq=False, slots=True)
class _Run:
    """The runs of a site that are alike."""

    site: Site
    shapes: tuple[Shape, ...]
    price: Price


class _Scenario(NamedTuple):
    trace: Trace
    steps: list[tuple[_Run | float | None, tuple[int, ...]]]
    """For each event, with its iterations. None waits for all pipes. A number is scalar work."""


_Plan = tuple[int, float, float, list[tuple[int, slice]]]
"""A run's pipe, occupancy and latency, and the cells that it touches in each way."""


class Estimate:
    """It has up to three scenarios, since a layout should be good whatever the launch is like.

    In the first, L2 starts empty and each open branch takes its side with more work. In the second
    every load hits, and in the third the branches also take their other sides.
    """

    def __init__(self, graph: Graph, dropped: Container[Operation] = ()) -> None:
        """`dropped` holds the barriers that will be gone."""
        chip, self._dropped = graph.kernel.chip, dropped
        self._issue, self._prices = chip.costs.issue, Prices(chip.costs)
        self._sites = defaultdict[Access, list[Site]](list)
        for site in graph.sites:
            self._sites[site.statement].append(site)
        self._runs: dict[object, _Run] = {}
        self._vector_prices: dict[object, Price] = {}
        self.work = defaultdict[Site, float](float)
        """The cycles for which each site of the paths holds its operands, in all its runs."""
        heavy = trace(graph.kernel, _ACCESSES)
        self._scenarios = [self._scenario(heavy, is_warm=False)]
        if any(event.missed for event in heavy.events):
            self._scenarios.append(self._scenario(heavy, is_warm=True))
        if heavy.branches:
            light = trace(graph.kernel, _ACCESSES, is_light=True)
            self._scenarios.append(self._scenario(light, is_warm=True))
        self._in_global_memory = _global_locations(self.work)
        self._kinds = {site: _kinds(site, chip) for site in self.work}

    def __len__(self) -> int:
        """The steps that one estimate takes."""
        return sum(len(each.steps) for each in self._scenarios)

    def _scenario(self, path: Trace, *, is_warm: bool) -> _Scenario:
        return _Scenario(path, [(self._step(e, is_warm), (0, *e.iterations)) for e in path.events])

    def _step(self, event: Event, is_warm: bool) -> _Run | float | None:
        step = event.step
        if isinstance(step, Barrier) and step.pipe is Pipe.ALL and step.op not in self._dropped:
            return None
        if not isinstance(step, Access) or step not in self._sites:
            return step if isinstance(step, float) else 0.0
        site = _site_at(self._sites[step], event)
        price = self._prices.of(step, event.shapes, 0 if is_warm else event.missed)
        self.work[site] += event.weight * sum(price)
        key = site, price, *(shape.sizes for shape in event.shapes)
        return self._runs.setdefault(key, _Run(site, event.shapes, price))

    @cached_property
    def collisions(self) -> dict[Site, float]:
        """What a run of each site takes more if its sources lie in the same bank groups."""

        def occupancy(run: _Run, distance: int) -> float:
            apart = (1 << 16) + distance
            shapes = [each._replace(origin=n * apart) for n, each in enumerate(run.shapes)]
            return self._prices.of(run.site.statement, shapes).occupancy

        return {
            run.site: occupancy(run, BANK_PERIOD) - occupancy(run, REPEAT_BYTES)
            for run in self._runs.values()
            if run.site.pipe is Pipe.V and len(run.shapes) > 2
        }

    def cycles(self, locations: Locations) -> tuple[float, ...]:
        """In each scenario."""
        locations = {
            site: [
                at or self._in_global_memory.get((site, n)) for n, at in enumerate(locations[site])
            ]
            for site in self.work
        }
        # Memory falls into cells at the ends of all locations.
        places = {place for each in locations.values() for place in each if place}
        ends = {
            end + slot * place.stride
            for place in places
            for slot in range(prod(count for _, count in place.digits))
            for end in place[:2]
        }
        cells = {end: number for number, end in enumerate(sorted(ends))}
        return tuple(
            each.trace.cycles(self._ends(each, locations, cells)) for each in self._scenarios
        )

    def _ends(
        self, scenario: _Scenario, locations: Locations, cells: Mapping[int, int]
    ) -> list[float]:
        """When each event is complete."""
        written, used, free = [0.0] * len(cells), [0.0] * len(cells), [0.0] * len(_PIPES)
        digits = {
            site: tuple({digit for at in each if at for digit in at.digits})
            for site, each in locations.items()
        }
        plans: dict[object, _Plan] = {}
        ends: list[float] = []
        issued = now = 0.0
        scalar = _PIPES.index(Pipe.S)
        for run, iterations in scenario.steps:
            if not isinstance(run, _Run):
                issued = max(issued, now) if run is None else issued + run
                ends.append(issued)
                continue
            key = run, *[iterations[depth] % count for depth, count in digits[run.site]]
            if key not in plans:
                plans[key] = self._plan(run, iterations, locations[run.site], cells)
            pipe, occupancy, latency, touched = plans[key]
            issued += self._issue
            start = max(issued, free[pipe])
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

    def _plan(
        self,
        run: _Run,
        iterations: Sequence[int],
        locations: Sequence[Location | None],
        cells: Mapping[int, int],
    ) -> _Plan:
        site, price = run.site, run.price
        touched: list[tuple[int, slice]] = []
        origins: dict[Operation, int] = {}
        for use, way, at in zip(site.uses, self._kinds[site], locations, strict=True):
            if at is None:
                continue
            slot = 0
            for depth, count in at.digits:
                slot = slot * count + iterations[depth] % count
            start, stop = at.start + slot * at.stride, at.stop + slot * at.stride
            origins[use.view] = start
            if way is not None and start < stop:
                touched.append((way, slice(cells[start], cells[stop])))
        if site.pipe is Pipe.V:
            # Its bank conflicts depend on where its operands lie.
            if (key := (run, *origins.values())) not in self._vector_prices:
                pairs = zip(run.shapes, site.statement.touches, strict=True)
                shapes = [s._replace(origin=origins.get(t.view, s.origin)) for s, t in pairs]
                self._vector_prices[key] = self._prices.of(site.statement, shapes)
            price = self._vector_prices[key]
        return _PIPES.index(site.pipe), price.occupancy, price.latency, touched


def _site_at(sites: Sequence[Site], event: Event) -> Site:
    """The one with the event's buffers, or the nearest to it."""
    if len(sites) == 1:
        return sites[0]
    pairs = zip(sites[0].statement.touches, event.shapes, strict=True)
    origins = {touch.view: shape.origin for touch, shape in pairs}

    def distance(site: Site) -> int:
        local = (use for use in site.uses if use.footprint.space is not Space.GM)
        return sum(abs(origins[use.view] - least_address(use.footprint.start)) for use in local)

    return min(sites, key=distance)


def _global_locations(sites: Iterable[Site]) -> dict[tuple[Site, int], Location]:
    """Uses of GM hold each other up if they are alike, or if each run loads its place."""
    numbers: dict[object, int] = {}
    locations: dict[tuple[Site, int], Location] = {}
    for site in sites:
        for position, (_, _, footprint, _) in enumerate(site.uses):
            atoms = footprint.start.closure() if footprint.space is Space.GM else None
            if atoms is None:
                continue
            innermost = max(1, len(site.statement.block.loops))
            is_scattered = any(a.kind is Kind.UNKNOWN and a.depth >= innermost for a in atoms)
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
