"""Scalar stores to GM stay in the core's cache, which neither DMA nor other cores look into."""

from collections.abc import Iterator
from functools import reduce

from ascendir.dialects import aicore
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.dataflow import solve_forward
from ascendir.passes.analysis.paths.graph import Site, Step
from ascendir.passes.analysis.tree import CrossCoreOp, Statement
from ascendir.passes.diagnostics import Code, Finding, Note, Severity


def unflushed_stores(analysis: Analysis) -> list[Finding]:
    stores = [site for site in analysis.graph.sites if _is_cached_store(site)]
    if not stores:
        return []
    readers: dict[Statement, Statement] = {}
    for step, dirty in _dirty_before_each_step(analysis, {s: 1 << i for i, s in enumerate(stores)}):
        if not isinstance(step, Site | CrossCoreOp) or not (
            _signals(step) or _reads_gm_by_dma(step)
        ):
            continue
        for number, store in enumerate(stores):
            if dirty >> number & 1 and store.statement not in readers:
                if isinstance(step, CrossCoreOp):
                    readers[store.statement] = step
                elif _signals(step) or store.issues & step.conflicts:
                    readers[store.statement] = step.statement
    return [
        Finding(
            Code.UNFLUSHED_STORE,
            f"{analysis.name_of(store)} may still be in the scalar cache when "
            f"{analysis.name_of(reader)} relies on GM",
            position_of(store.op),
            (
                Note(f"{analysis.name_of(reader)} is here", position_of(reader.op)),
                Note("to fix it, clean the cache line in between"),
            ),
            Severity.WARNING,
        )
        for store, reader in readers.items()
    ]


def _is_cached_store(site: Site) -> bool:
    op = site.statement.op
    is_scatter = isinstance(op, aicore.Instruction) and op.stores_through_cache
    writes_gm = any(use.writes and use.footprint.space is Space.GM for use in site.uses)
    return (isinstance(op, aicore.StoreOp) or is_scatter) and writes_gm


def _signals(step: Site | CrossCoreOp) -> bool:
    if isinstance(step, CrossCoreOp):
        return step.signals
    is_remote = aicore.is_remote(step.statement.op)
    return is_remote and step.pipe is Pipe.S and any(use.writes for use in step.uses)


def _reads_gm_by_dma(step: Site | CrossCoreOp) -> bool:
    return (
        isinstance(step, Site)
        and step.pipe is not Pipe.S
        and any(use.footprint.space is Space.GM and not use.writes for use in step.uses)
    )


def _dirty_before_each_step(
    analysis: Analysis, bits: dict[Site, int]
) -> Iterator[tuple[Step, int]]:
    """Any flush counts for all stores: lines are not tracked, so the warning errs on silence."""

    def after(dirty: int, step: Step) -> int:
        if isinstance(step, Site):
            return dirty | bits.get(step, 0)
        return (
            0
            if isinstance(step, CrossCoreOp) and isinstance(step.op, aicore.FlushCacheOp)
            else dirty
        )

    def join(states: list[int]) -> int:
        return reduce(int.__or__, states, 0)

    at_end = solve_forward(
        analysis.graph, lambda node, dirty: reduce(after, node.steps, dirty), join
    )
    for node in analysis.graph.nodes:
        dirty = join([at_end[edge.source] for edge in node.edges])
        for step in node.steps:
            if dirty:
                yield step, dirty
            dirty = after(dirty, step)
