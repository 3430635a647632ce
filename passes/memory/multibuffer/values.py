"""Recovers values from addresses, as def-use webs over the reaching definitions of bytes.

From each read, walk back along every path until its bytes are accounted for. Each write that is met
on the way may have given it data, so the two have to move together: union-find joins them into a
web. Accesses that no such walk joins only share space.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

from xdsl.ir import Operation
from xdsl.utils.disjoint_set import DisjointSet

from ascendir.dialects import aicore, pto
from ascendir.dialects.target import Space
from ascendir.passes.analysis.alias.footprint import SymbolicView
from ascendir.passes.analysis.alias.overlap import runs_of
from ascendir.passes.analysis.paths.graph import EdgeKind, Graph, Node, Site, Use
from ascendir.passes.analysis.paths.relevance import entry_condition
from ascendir.passes.analysis.scalar.polynomial import is_non_negative
from ascendir.passes.analysis.tree import Loop
from ascendir.passes.lowering import Origin
from ascendir.passes.lowering.errors import unsupported
from ascendir.passes.lowering.pto.footprints import fills_its_view
from ascendir.passes.memory.multibuffer.movable import MARK_BITS, Tile

Runs = tuple[tuple[int, int], ...]
"""Stretches of bytes, each from its start to before its stop, in order."""

_FIXED = "stays where it is"
_MOST_RUNS = 512


@dataclass(eq=False, slots=True)
class TileUse:
    """One use of local memory, at its real address."""

    site: Site
    use: Use
    op: Operation
    """The author's."""
    tile: Tile | None
    window: SymbolicView
    runs: Runs
    """All that it may touch."""
    is_exact: bool
    """Whether it touches all of its runs."""
    fills: bool
    """Whether it leaves nothing of what its window held."""

    @property
    def space(self) -> Space:
        return self.use.footprint.space

    @property
    def handle(self) -> Hashable:
        """Touches with the same handle have to get the same address."""
        if self.tile is None:
            return _FIXED
        return (self.tile.op, self.op) if self.tile.is_plain else self.tile.op


@dataclass(eq=False)
class Value:
    touches: list[TileUse] = field(default_factory=list[TileUse])
    is_fixed: bool = False
    """It holds data from before the kernel, or shares data with a tile that cannot move."""
    crossed: set[Loop] = field(default_factory=set[Loop])
    """The loops into, out of or around which its data flows."""
    carried: set[Loop] = field(default_factory=set[Loop])
    """Those around which it flows."""
    skipped: Loop | None = None
    """A loop that has all its writes, and that a launch may skip before a read."""


def touches_of(
    graph: Graph, tiles: Sequence[Tile], origins: Mapping[Operation, Origin]
) -> dict[Site, list[TileUse | None]]:
    """One for each use of a site, or None for GM. `graph` is of a marked lowering."""
    memories = graph.kernel.chip.memories
    touches = {
        site: [
            _touch(site, use, tiles, origins[site.statement.op].op, memories[space].size)
            if (space := use.footprint.space) in memories
            else None
            for use in site.uses
        ]
        for site in graph.sites
    }
    for each in touches.values():
        places = {touch.window.place for touch in each if touch and _pads_l1(touch)}
        for touch in each if len(places) > 1 else ():
            # No data comes from a source elsewhere, so the result keeps what it held.
            if touch:
                touch.fills = False
    return touches


def _pads_l1(touch: TileUse) -> bool:
    """There the library writes only the padding, and copies nothing from its source."""
    is_padding = isinstance(touch.op, pto.TileOp) and touch.op.operation == "fill_pad"
    return is_padding and touch.space is Space.L1


def _touch(site: Site, use: Use, tiles: Sequence[Tile], op: Operation, capacity: int) -> TileUse:
    footprint, instruction = use.footprint, site.statement.op
    number = round(footprint.address.offset / (1 << MARK_BITS))
    if number not in range(len(tiles) + 1):
        raise unsupported(op, "this address is far outside local memory", "move the tile")
    tile, mark = tiles[number - 1] if number else None, number << MARK_BITS
    window = use.window._replace(address=use.window.address - mark)
    runs = (
        runs_of(footprint, _MOST_RUNS) if footprint.is_constant and not footprint.buffer else None
    )
    is_exact = runs is not None and _is_exact(window)
    if runs is None:
        low, high = (-inf, inf) if footprint.buffer else footprint.hull()
        runs = [(int(max(low, mark)), int(min(high + 1, mark + capacity)))]
    is_result = not isinstance(instruction, aicore.Instruction) or (
        use.view.result in instruction.outs and use.view.result not in instruction.scratch
    )
    fills = use.writes and is_result and isinstance(op, pto.TileOp) and fills_its_view(op)
    real = tuple((start - mark, stop - mark) for start, stop in runs)
    return TileUse(site, use, op, tile, window, real, is_exact, fills)


def _is_exact(window: SymbolicView) -> bool:
    """A footprint rounds unknown sizes up to the tile, and parts of fractals up to whole ones."""
    if any(poly.terms for poly in (*window.offsets, *window.sizes, *window.strides)):
        return False
    fractal = window.type.fractal
    return fractal is None or all(
        offset.offset % step == 0 and size.offset % step == 0
        for offset, size, step in zip(window.offsets, window.sizes, fractal[:2], strict=True)
    )


def recover_values(graph: Graph, touches: Mapping[Site, Sequence[TileUse | None]]) -> list[Value]:
    flow = _Flow(graph, touches)
    values: defaultdict[Hashable, Value] = defaultdict(Value)
    for touch in (touch for each in touches.values() for touch in each if touch):
        value = values[flow.sets.find(touch.handle)]
        value.touches.append(touch)
        value.is_fixed = flow.sets.connected(touch.handle, _FIXED)
        value.skipped = value.skipped or flow.skipped.get(touch)
        for loop, kind in flow.crossings.get(touch, ()):
            value.crossed.add(loop)
            value.carried |= {loop} if kind is EdgeKind.REPEAT else set()
    return list(values.values())


class _Flow:
    def __init__(self, graph: Graph, touches: Mapping[Site, Sequence[TileUse | None]]) -> None:
        every = [touch for each in touches.values() for touch in each if touch]
        self.sets = DisjointSet[Hashable]([*{_FIXED: None, **{t.handle: None for t in every}}])
        self.crossings: defaultdict[TileUse, set[tuple[Loop, EdgeKind | None]]] = defaultdict(set)
        self._fillers, self.skipped = _fillers(every), dict[TileUse, Loop]()
        self._touches = {
            node: [t for s in node.steps if isinstance(s, Site) for t in touches[s] if t]
            for node in graph.nodes
        }
        for node, run in self._touches.items():
            for index, touch in enumerate(run):
                if not touch.use.writes:
                    self._follow(touch, node, index)
        for each in touches.values():
            self._tie_in_place([touch for touch in each if touch])

    def _tie_in_place(self, touches: Sequence[TileUse]) -> None:
        """The matrix unit adds to the very bytes that it writes, and padding completes them."""
        in_place = [each.handle for each in touches if each.space is Space.L0C or _pads_l1(each)]
        for handle in in_place[1:]:
            self.sets.union(in_place[0], handle)

    def _follow(self, read: TileUse, start: Node, index: int) -> None:
        """`depth` is that of the outermost loop in which the walk left the read's iteration."""
        pending: list[tuple[Node, int, Runs, float]] = [(start, index, read.runs, inf)]
        seen: set[tuple[Node, Runs, float]] = set()
        fillers = self._fillers[read.tile]
        while pending:
            node, end, missing, depth = pending.pop()
            if not (missing := self._cross(read, self._touches[node][:end], missing, depth)):
                continue
            if not node.edges:
                self.sets.union(read.handle, _FIXED)
            for source, kind, loop in node.edges:
                if kind is EdgeKind.SKIP and isinstance(loop, Loop) and loop in fillers:
                    # In such a launch nothing ever writes the tile.
                    if read.tile and read.tile.starts_undefined:
                        continue
                    self.skipped[read] = loop
                outermost = depth
                if isinstance(loop, Loop):
                    self.crossings[read].add((loop, kind))
                    outermost = min(depth, loop.counter.depth) if kind is EdgeKind.REPEAT else depth
                if (source, missing, outermost) not in seen:
                    seen.add((source, missing, outermost))
                    pending.append((source, len(self._touches[source]), missing, outermost))

    def _cross(self, read: TileUse, run: Sequence[TileUse], missing: Runs, depth: float) -> Runs:
        """What is still unaccounted for before these touches."""
        space = read.space
        for other in reversed(run):
            if other.runs[0][0] >= missing[-1][1] or other.runs[-1][1] <= missing[0][0]:
                continue
            if other.space is not space or (rest := _without(missing, other.runs)) == missing:
                continue
            # An earlier read of the same bytes has a walk of its own, which serves both.
            accounts = other.fills or not other.use.writes
            if accounts and not other.is_exact and _contains(other.window, read.window, depth):
                rest = ()
            elif not (accounts and other.is_exact):
                rest = missing
            if other.use.writes or rest != missing:
                self.sets.union(read.handle, other.handle)
            if not (missing := rest):
                break
        return missing


def _fillers(touches: Sequence[TileUse]) -> defaultdict[Tile | None, list[Loop]]:
    """For each tile, the loops around all its writes that a launch skips always or never."""
    fillers = defaultdict[Tile | None, list[Loop]](list)
    for touch in (each for each in touches if each.tile and each.use.writes):
        loops = touch.site.statement.block.loops
        if touch.tile not in fillers:
            fillers[touch.tile] = [*filter(_is_up_to_launch, loops)]
        fillers[touch.tile] = [loop for loop in fillers[touch.tile] if loop in loops]
    return fillers


def _is_up_to_launch(loop: Loop) -> bool:
    entry = entry_condition(loop)
    return not loop.header and entry.depth == 0 and bool(entry.terms)


def _without(runs: Runs, taken: Runs) -> Runs:
    rest: list[tuple[int, int]] = []
    index = 0
    for start, stop in runs:
        while index < len(taken) and taken[index][1] <= start:
            index += 1
        for low, high in (taken[at] for at in range(index, len(taken))):
            if low >= stop:
                break
            rest += [(start, low)] if low > start else []
            start = high
        rest += [(start, stop)] if start < stop else []
    return tuple(rest)


def _contains(outer: SymbolicView, inner: SymbolicView, depth: float) -> bool:
    """Whether one window holds the other, judged by values that are the same at both."""
    polys = (*outer.place, *outer.sizes, *outer.strides, *inner.place, *inner.sizes)
    if outer.address != inner.address or any(poly.depth >= depth for poly in polys):
        return False
    widths = [aicore.element_bytes(each.type.element) for each in (outer, inner)]
    if (outer.strides, outer.type.fractal, widths[0]) != (
        inner.strides,
        inner.type.fractal,
        widths[1],
    ):
        return False
    return all(
        is_non_negative(first - start) and is_non_negative(start + length - first - size)
        for start, length, first, size in zip(
            outer.offsets, outer.sizes, inner.offsets, inner.sizes, strict=True
        )
    )
