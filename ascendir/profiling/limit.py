"""Says in one sentence what limits a run."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ascendir.dialects.target import Core, Pipe
from ascendir.profiling.advice import handovers
from ascendir.profiling.critical_path import kind_of_core
from ascendir.profiling.graph import Kind
from ascendir.profiling.replay import Replay
from ascendir.profiling.results import Advice, Bottleneck, Change, Limit, Step
from ascendir.sim.results import Timing

_SATURATED = 0.8
"""From this share of the time after the launch, a resource is the limit."""
_LARGE_GAIN = 1.1
_MOST_HANDOVERS = 0.75

RACES = Limit(
    Bottleneck.RACES, "nothing that would limit a correct kernel. Fix its races, and run it again."
)


def launch_limit(timing: Timing) -> Limit:
    share = timing.launch / timing.cycles if timing.cycles else 1
    message = f"the launch, which takes {share:.0%} of the time. Give one launch more work."
    return Limit(Bottleneck.LAUNCH, message)


def limit_of(timing: Timing, run: Replay, path: Sequence[Step], advice: Sequence[Advice]) -> Limit:
    cycles = timing.cycles - timing.launch
    if timing.launch > cycles:
        return launch_limit(timing)
    bandwidth = (timing.bounds.bandwidth - timing.launch) / cycles
    if bandwidth >= _SATURATED:
        message = f"the bandwidth of GM and L2, of which it uses {bandwidth:.0%} after the launch."
        return Limit(Bottleneck.BANDWIDTH, message)
    if limit := _pipe_limit(timing, run, path):
        return limit
    busiest = max(timing.busy.values(), default=0) / timing.cycles
    idle = f" No pipe is busy over {busiest:.0%} of the time." if busiest < _SATURATED else ""
    gains = {each.change: each.gain for each in advice if each.gain >= _LARGE_GAIN}
    of_sync = gains.get(Change.SYNC, 1)
    if _cores_take_turns(run):
        return Limit(Bottleneck.CORES, f"its cube and vector cores, which take turns.{idle}")
    if of_sync > 1 and of_sync**2 >= gains.get(Change.BUFFER, 1):
        return Limit(Bottleneck.SYNC, f"sync that makes ops wait without need.{idle}")
    if Change.BUFFER in gains:
        return Limit(Bottleneck.BUFFERS, f"ops that wait for a buffer to come free.{idle}")
    message = "a chain of ops that each wait for the one before, and for its latency."
    return Limit(Bottleneck.DEPENDENCES, message + idle)


def _pipe_limit(timing: Timing, run: Replay, path: Sequence[Step]) -> Limit | None:
    held = defaultdict[tuple[Core, Pipe], float](float)
    for link in run.path:
        each, gap = run.graph.trace[link.node], link.lag if link.kind is None else 0
        occupancy = min(link.cycles, run.graph.occupancy[link.node])
        held[kind_of_core(each.track), each.track.pipe] += (occupancy + gap) * each.weight
    for step in path:
        if step.pipe is Pipe.S:
            held[step.core, Pipe.S] = sum(e.cycles for e in path if e[1:3] == step[1:3])
    (core, pipe), cycles = max(held.items(), key=lambda item: item[1])
    share = cycles / run.cycles
    if share < _SATURATED:
        return None
    if pipe is Pipe.S:
        message = (
            f"the {core} core's scalar unit, which takes {share:.0%} of the critical path. "
            "Give its work to fewer and larger instructions on the other pipes."
        )
    else:
        message = (
            f"the throughput of the {core} core's {pipe}, which takes {share:.0%} of the critical "
            "path. Only less work on that pipe, or more blocks to share it, gains much."
        )
    return Limit(Bottleneck.PIPE, message)


def _cores_take_turns(run: Replay) -> bool:
    """Whether nearly every handover to each kind of core lies on the critical path."""
    graph, on_path = run.graph, handovers(run)
    senders = defaultdict[tuple[object, object], set[int]](set)
    for node in graph.order if on_path else ():
        if (each := graph.trace[node]).source in on_path:
            edges = (edge for edge in graph.edges[node] if graph.crosses_cores(node, edge[0]))
            events = [event for event, _, kind in edges if kind is not Kind.ISSUE]
            senders[each.source, each.track].add(max(events, default=-1))
    waiting = Counter[Core]()
    for link in run.path:
        each = graph.trace[link.node]
        received = senders.get((each.source, each.track), set()) - {-1}
        if on_path[each.source] >= max(2, _MOST_HANDOVERS * len(received)):
            waiting[kind_of_core(each.track)] += 1
    return len(waiting) == 2
