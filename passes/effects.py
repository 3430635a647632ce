"""What each op reads and writes, and on which pipe: the checker's own view, for other passes."""

from collections import defaultdict
from collections.abc import Iterator
from math import isfinite
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ascendir.dialects.target import Pipe, Space
from ascendir.passes.analysis.alias.footprint import Footprint, footprint_of
from ascendir.passes.analysis.module import graphs_of
from ascendir.passes.analysis.paths.graph import Graph, Use
from ascendir.passes.analysis.tree import Access
from ascendir.passes.lowering import chip_of, lower


class Effect(NamedTuple):
    """One pipe reads or writes one piece of memory."""

    pipe: Pipe
    writes: bool
    space: Space
    argument: str | None
    """In GM, the pointer argument that `span` counts from. None if it could be any."""
    span: range | None
    """Bytes that hold all that it touches in any iteration. None if no bounds are known."""


def effects_of(module: ModuleOp, target: str | None = None) -> dict[Operation, list[Effect]]:
    """For each op that a kernel reaches and that touches memory. The module stays as it is.

    An op on rotating buffers has an effect for each. Tiles must have their addresses.
    """
    lowered = lower(module, chip_of(module, target))
    effects: defaultdict[Operation, dict[Effect, None]] = defaultdict(dict)
    for graph, _ in graphs_of(lowered, inlines=True):
        for access, writes, footprint in _touches(graph):
            buffer = footprint.buffer if footprint.space is Space.GM else None
            argument = None if buffer is None else graph.kernel.buffers.get(buffer)
            effect = Effect(access.pipe, writes, footprint.space, argument, _span(footprint))
            effects[lowered.origins[access.op].op][effect] = None
    return {op: list(found) for op, found in effects.items()}


def _touches(graph: Graph) -> Iterator[tuple[Access, bool, Footprint]]:
    uses: defaultdict[Access, list[Use]] = defaultdict(list)
    for site in graph.sites:
        uses[site.statement] += site.uses
    for access in graph.kernel.body.walk():
        if not isinstance(access, Access):
            continue
        for view, window, writes in access.touches:
            resolved = [u.footprint for u in uses[access] if u.view is view and u.writes == writes]
            # The sites leave out what cannot race, such as a buffer that is only read.
            for footprint in resolved or [footprint_of(window, graph.kernel.algebra)]:
                if footprint:
                    yield access, writes, footprint


def _span(footprint: Footprint) -> range | None:
    has_origin = (footprint.buffer is not None) == (footprint.space is Space.GM)
    low, high = footprint.hull()
    is_known = has_origin and isfinite(low) and isfinite(high)
    return range(int(low), int(high) + 1) if is_known else None
