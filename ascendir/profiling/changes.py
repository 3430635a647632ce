"""What a change to a kernel would do to its dependence graph. Each gives a new graph."""

from collections.abc import Callable, Container
from dataclasses import replace
from itertools import pairwise

from ascendir.dialects.target import Pipe
from ascendir.dialects.target.costs import GlobalMemory
from ascendir.passes.timing.operands import blocks
from ascendir.profiling.graph import END, LAUNCH, OF_ISSUE, Edge, Graph, Kind
from ascendir.sim.results import Executed, Source

_JUST_AFTER = 1e-3


def with_least_sync(graph: Graph) -> Graph:
    """Within a core, each instruction waits only for its conflicts and for its queues."""
    edges = list(graph.edges)
    for node in graph.order:
        edges[node] = [e for e in edges[node] if not graph.can_narrow(node, e[0], e[2])]
    return replace(graph, edges=edges)


def with_more_buffers(graph: Graph, writers: Container[Source], more: int) -> Graph:
    """Each of these ops waits for what it waited for when it took a buffer, `more` times before."""
    edges, trace, reuse = list(graph.edges), graph.trace, Kind.REUSE
    for (source, _), nodes in graph.runs.items():
        if source not in writers:
            continue
        turns: list[list[Edge]] = []
        last_user = LAUNCH
        for node in nodes:
            reuses = [edge for edge in edges[node] if edge[2] is reuse]
            # Several runs may fill one buffer, and then all follow the same reader.
            user = max([LAUNCH] + [e[0] for e in reuses if trace[e[0] // 3].source != source])
            if user == LAUNCH or user != last_user:
                turns.append(reuses)
            last_user = user
            earlier = turns[-1 - more] if len(turns) > more else []
            edges[node] = [edge for edge in edges[node] if edge[2] is not reuse] + earlier
    for taking in graph.takings:
        if all(each in writers for each in taking.writers):
            for turn, (node, other) in enumerate(taking.turns):
                own = edges[node] = list(edges[node])
                edge = next(e for e in own if e[0] == 3 * other + END and e[2] is Kind.TAKING)
                own.remove(edge)
                if turn >= more:
                    own.append((3 * taking.turns[turn - more][1] + END, *edge[1:]))
    return replace(graph, edges=edges)


def with_prefetch(graph: Graph, loads: Container[Source]) -> Graph:
    """Each run of these loads takes the place in the program of the run before it."""
    edges, ranks = list(graph.edges), {node: graph.trace[node].start for node in graph.order}
    for (source, _), nodes in graph.runs.items():
        for before, node in pairwise(nodes) if source in loads else ():
            ranks[node] = graph.trace[before].start + _JUST_AFTER
            edges[node] = [
                *(edge for edge in graph.edges[before] if edge[2] in OF_ISSUE),
                *(edge for edge in graph.edges[node] if edge[2] not in OF_ISSUE),
            ]
    return reordered(graph, edges, ranks)


def reordered(graph: Graph, edges: list[list[Edge]], ranks: dict[int, float]) -> Graph:
    """By rank, except that nothing comes before what it waits for."""
    for node in graph.order:
        for event, _, _ in edges[node]:
            if event != LAUNCH:
                ranks[node] = max(ranks[node], ranks[event // 3] + _JUST_AFTER)
    return replace(graph, edges=edges, order=sorted(graph.order, key=ranks.__getitem__))


def with_longer_transfers(graph: Graph, factor: int, gm: GlobalMemory) -> Graph:
    """Tiles grow by the factor. So of each op, only the first runs remain, and those are longer."""
    trace = graph.trace
    if graph.has_weights or any(
        graph.looping[n] or trace[n].track.pipe is Pipe.S for n in graph.order
    ):
        return _with_latency_shared(graph, factor, gm)
    edges, gap = list(graph.edges), list(graph.gap)
    occupancy, latency = list(graph.occupancy), list(graph.latency)
    for nodes in graph.runs.values():
        if len(nodes) < factor:
            for node in nodes:
                edges[node] = [
                    (event, lag / factor if kind in OF_ISSUE else lag, kind)
                    for event, lag, kind in edges[node]
                ]
            continue
        kept = blocks(len(nodes), factor)
        growth = sum(occupancy[n] for n in nodes) / (sum(occupancy[n] for n in nodes[:kept]) or 1)
        for node in nodes[:kept]:
            occupancy[node] *= max(1, growth * (1 - _fixed_share(trace[node], gm)))
        for node in nodes[kept:]:
            gap[node] = occupancy[node] = latency[node] = 0
            edges[node] = [(event, 0, kind) for event, _, kind in edges[node]]
    return replace(graph, edges=edges, gap=gap, occupancy=occupancy, latency=latency)


def _with_latency_shared(graph: Graph, factor: int, gm: GlobalMemory) -> Graph:
    """The same in a steady state, for runs that must all stay: each pays a part of one latency.

    Skipped ones depend on them, or the scalar unit's work, which goes with the elements.
    """
    edges, gap = list(graph.edges), list(graph.gap)
    occupancy, latency = list(graph.occupancy), list(graph.latency)
    for (_, track), nodes in graph.runs.items():
        runs = sum(graph.trace[node].weight for node in nodes)
        if track.pipe is Pipe.S or runs < factor:
            continue
        # The pipeline fills and drains with whole latencies, for which one more run stands.
        share = min(1, 1 / factor + (1 - 1 / factor) / runs)
        for node in nodes:
            occupancy[node] *= max(share, 1 - _fixed_share(graph.trace[node], gm))
            gap[node] *= share
            latency[node] *= share
            looping = graph.looping[node]
            edges[node] = [
                (event, max(lag * share, min(lag, looping) if kind in OF_ISSUE else 0), kind)
                for event, lag, kind in edges[node]
            ]
    return replace(graph, edges=edges, gap=gap, occupancy=occupancy, latency=latency)


def _fixed_share(each: Executed, gm: GlobalMemory) -> float:
    """Of the time for which a transfer held its pipe, what its size does not account for."""
    if pays_for_rows(each, gm):
        return 0
    held = each.free - each.start
    ideal = each.cost.occupancy - each.cost.overhead
    return max(0, held - each.shared - ideal) / held if each.cost.overhead and held else 0


def pays_for_rows(each: Executed, gm: GlobalMemory) -> bool:
    """Whether short rows decide its time. A longer tile has more of them, unless they grow too."""
    has_rows = any(e.requests > blocks(e.size, gm.line_bytes) + 1 for e in each.cost.traffic)
    return has_rows and each.cost.occupancy > gm.least_cycles


def row_cycles(each: Executed, gm: GlobalMemory) -> float:
    """What a transfer would save if its bytes lay in whole, aligned lines."""
    if not has_poor_rows(each, gm):
        return 0
    own = each.free - each.start - each.shared
    ideal = max(each.cost.occupancy - each.cost.overhead, gm.least_cycles)
    fetched = sum(traffic.fetched for traffic in each.cost.traffic)
    return max(0, own - ideal) + each.shared * wasted_bytes(each, gm) / fetched


def has_poor_rows(each: Executed, gm: GlobalMemory) -> bool:
    """Whether it makes more requests than its bytes need lines."""
    return any(e.requests > blocks(e.size, gm.line_bytes) for e in each.cost.traffic)


def wasted_bytes(each: Executed, gm: GlobalMemory) -> int:
    """Of GM's bandwidth, what it takes more than whole lines would."""
    return sum(
        max(0, e.fetched - e.size - gm.row_bytes * blocks(e.size, gm.line_bytes))
        for e in each.cost.traffic
    )


def without_cycles(
    graph: Graph, ops: Container[Source], saved: Callable[[Executed], float]
) -> Graph:
    occupancy = list(graph.occupancy)
    for node in graph.order:
        if graph.trace[node].source in ops:
            occupancy[node] -= saved(graph.trace[node])
    return replace(graph, occupancy=occupancy)
