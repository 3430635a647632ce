"""Sums the critical path up by op."""

from collections import defaultdict

from ascendir.dialects.target import Core, Pipe
from ascendir.profiling.graph import Graph, Kind
from ascendir.profiling.replay import Link, Replay
from ascendir.profiling.results import Cause, Step
from ascendir.sim.results import Source, Track

_CAUSES = {
    None: Cause.PIPE,
    Kind.FLOW: Cause.DATA,
    Kind.REUSE: Cause.BUFFER,
    Kind.SHARED_REUSE: Cause.BUFFER,
    Kind.SYNC: Cause.SYNC,
    Kind.FIXED_SYNC: Cause.SYNC,
    Kind.TAKING: Cause.BUFFER,
    Kind.ISSUE: Cause.ISSUE,
    Kind.HELD_ISSUE: Cause.SYNC,
    Kind.QUEUED_ISSUE: Cause.ISSUE,
}


def kind_of_core(track: Track) -> Core:
    return Core.CUBE if track.core == Core.CUBE else Core.VECTOR


def cause_of(graph: Graph, link: Link) -> Cause:
    if link.kind is not None and graph.crosses_cores(link.node, link.event):
        return Cause.CORE
    if link.kind is Kind.HELD_ISSUE:
        each = graph.trace[link.node]
        if link.event // 3 in each.flows:
            return Cause.DATA
        if link.event // 3 in each.reuses:
            return Cause.BUFFER
    return _CAUSES[link.kind]


def steps_of(replay: Replay) -> list[Step]:
    """Their cycles add up to those of the replay."""
    cycles = defaultdict[tuple[Source, Core, Pipe], dict[Cause, float]](dict)
    times = defaultdict[tuple[Source, Core, Pipe], float](float)

    def add(key: tuple[Source, Core, Pipe], cause: Cause, amount: float, weight: float) -> None:
        cycles[key][cause] = cycles[key].get(cause, 0) + amount * weight
        times[key] += weight

    for link in replay.path:
        each, cause = replay.graph.trace[link.node], cause_of(replay.graph, link)
        core, pipe, own = kind_of_core(each.track), each.track.pipe, link.cycles + link.lag
        if link.kind is Kind.ISSUE and pipe is not Pipe.S:
            add((each.source, core, Pipe.S), Cause.ISSUE, link.lag, each.weight)
            own = link.cycles
        add((each.source, core, pipe), cause, own, each.weight)
    return [
        Step(*key, max(causes, key=causes.__getitem__), sum(causes.values()), round(times[key]))
        for key, causes in cycles.items()
    ]
