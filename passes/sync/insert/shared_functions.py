"""Sync within a function that is called from several places, where one text serves all callers."""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.ir import Operation

from ascendir.dialects.target import EVENT_IDS
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.graph import FlagName
from ascendir.passes.analysis.tree import Freedom, ProgramPoint
from ascendir.passes.diagnostics import FindingsError
from ascendir.passes.sync.insert.ids import barred_flags, no_free_id, raised_flags
from ascendir.passes.sync.insert.plan import Channel, Item


def shared_items(plans: Sequence[tuple[Analysis, list[Item]]]) -> list[tuple[Analysis, list[Item]]]:
    """Of all plans, the items in shared functions: each once, with an id that every caller spares.

    They are written first. The rest is then planned anew, around them.
    """
    chosen: dict[object, tuple[Analysis, Item, Operation]] = {}
    for analysis, items in plans:
        for item in items:
            (point, phase), _ = next(item.ops())
            if point.block.freedom is Freedom.SELF_CONTAINED:
                anchor = _anchor(point, analysis)
                pipes = (item.source, item.destination) if isinstance(item, Channel) else item.pipe
                chosen.setdefault((anchor, phase, pipes), (analysis, item, anchor))
    if not chosen:
        return []
    raised_at = _raised_in_any_copy([analysis for analysis, _ in plans])
    shared: dict[Analysis, list[Item]] = defaultdict(list)
    for analysis, item, anchor in chosen.values():
        if isinstance(item, Channel):
            names = (FlagName(item.source, item.destination, i) for i in reversed(range(EVENT_IDS)))
            name = next((name for name in names if name not in raised_at[anchor]), None)
            if name is None:
                raise FindingsError(no_free_id(item))
            item.first_id = name.id
        shared[analysis].append(item)
    return list(shared.items())


def _anchor(point: ProgramPoint, analysis: Analysis) -> Operation:
    return analysis.origin(point.block.statements[point.index].op).op


def _raised_in_any_copy(analyses: Sequence[Analysis]) -> dict[Operation, set[FlagName]]:
    raised_at: defaultdict[Operation, set[FlagName]] = defaultdict(set)
    for analysis in analyses:
        raised, barred = raised_flags(analysis.graph), barred_flags(analysis.graph)
        for point in analysis.kernel.points:
            if point.index < len(point.block.statements):
                raised_at[_anchor(point, analysis)] |= raised[point] | barred
    return raised_at
