"""A trace as a dependence graph: each instruction starts at the latest of its edges.

The edges are the dependences through memory, and the waits of queues. Where an instruction started
later than those explain, the one whose completion released it is found by its time. Of all other
sync, the graph thus has what was binding, and it replays to the times of the run.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise, product

from ascendir.dialects.target import Pipe
from ascendir.dialects.target.costs import Costs
from ascendir.profiling.queues import (
    FixedWait,
    by_track,
    fixed_waits,
    is_explicit,
    last_to_complete,
)
from ascendir.sim.results import CoreName, Executed, Source, Stall, Track, Waited

START, FREE, END = range(3)
LAUNCH = -1
"""An event is `3 * instruction + START`, `FREE` or `END`, or this."""

_FLAG = Costs.flag_latency + Costs.sync
_SLACK = 8 * Costs.sync
"""What the sets and waits around an instruction may take, although none of them blocks."""
_LONGEST_RELEASE = Costs.barrier_all + 2 * _FLAG + _SLACK
_BACKLOG = 4
"""So many instructions in a queue show that the scalar unit is ahead of that pipe."""
_LOOP_WORK = 200
"""More scalar cycles than this between two issues are more than the addresses of a tile take."""
_ENOUGH_INSTRUCTIONS = 1_000
"""Blocks are taken, from the last to end, until they have so many."""
_ROUNDING = 1e-6


class Kind(Enum):
    FLOW = auto()
    REUSE = auto()
    """Of a buffer that only this core uses."""
    SHARED_REUSE = auto()
    SYNC = auto()
    FIXED_SYNC = auto()
    """Of a queue or a library call, so that it cannot be narrowed."""
    TAKING = auto()
    """The same, for a buffer to come free."""
    ISSUE = auto()
    """The scalar unit's own work since the event."""
    HELD_ISSUE = auto()
    """The same, since sync let the scalar unit go on."""
    QUEUED_ISSUE = auto()
    """The same, since a full queue did."""


OF_ISSUE = Kind.ISSUE, Kind.HELD_ISSUE, Kind.QUEUED_ISSUE
OF_SYNC = Kind.SYNC, Kind.HELD_ISSUE, Kind.QUEUED_ISSUE

Edge = tuple[int, float, Kind]
"""An event, and the cycles that must pass after it."""


@dataclass(frozen=True)
class Graph:
    """The lists go by places in the trace. Only those in `order` are filled."""

    trace: Sequence[Executed]
    order: list[int]
    """Topological. Each pipe takes its instructions in this order."""
    runs: Mapping[tuple[Source, Track], list[int]]
    """Of each op on each core."""
    pipe: list[int]
    """A number for each track."""
    edges: list[list[Edge]]
    gap: list[float]
    """What sync takes of the pipe before the instruction."""
    occupancy: list[float]
    latency: list[float]
    looping: list[float]
    """Of the scalar unit's work on its `ISSUE` edge, what is long enough to be a loop."""
    has_weights: bool
    """Whether some instructions stand for others that were skipped."""
    has_own_sync: bool
    """Whether a flag or a barrier on all pipes held it, outside queues and library calls."""
    takings: Sequence[FixedWait]
    """The waits behind the `TAKING` edges."""
    handovers: Mapping[int, float]
    """Of each block, how often its most frequent wait for another of its cores ran."""

    def crosses_cores(self, node: int, event: int) -> bool:
        return event != LAUNCH and self.trace[event // 3].track[:2] != self.trace[node].track[:2]

    def can_narrow(self, node: int, event: int, kind: Kind | None) -> bool:
        """Whether other flags and barriers within the core would do without this edge."""
        is_own = kind in OF_SYNC if self.has_own_sync else kind is Kind.SYNC
        return is_own and not self.crosses_cores(node, event)

    def beginning(self, count: int) -> "Graph":
        """The first so many instructions. No edge leads from them to a later one."""
        stop = self.order[count]
        runs = {
            key: own[: bisect_left(own, stop)] for key, own in self.runs.items() if own[0] < stop
        }
        takings = [e._replace(turns=[t for t in e.turns if t[0] < stop]) for e in self.takings]
        share = count / len(self.order)
        return replace(
            self,
            trace=self.trace[:stop],
            order=self.order[:count],
            runs=runs,
            takings=takings,
            handovers={block: share * times for block, times in self.handovers.items()},
        )


def graph_of(trace: Sequence[Executed], stalls: Sequence[Stall], waits: Sequence[Waited]) -> Graph:
    """Of the blocks that end last, and of all that those waited for."""
    return _Builder(trace, stalls, waits).build()


class _Events:
    """Some instructions, by the time of one of their events."""

    def __init__(self, timed: Iterable[tuple[float, int]]) -> None:
        pairs = sorted(timed)
        self._times, self._nodes = [time for time, _ in pairs], [node for _, node in pairs]

    def within(self, after: float, until: float, before_node: int) -> Iterable[int]:
        """The latest first."""
        for place in range(bisect_right(self._times, until + _ROUNDING) - 1, -1, -1):
            if self._times[place] <= after:
                return
            if self._nodes[place] < before_node:
                yield self._nodes[place]


class _Builder:
    def __init__(
        self, trace: Sequence[Executed], stalls: Sequence[Stall], waits: Sequence[Waited]
    ) -> None:
        self._trace = trace
        self._waits = defaultdict[int, list[Waited]](list)
        for wait in waits:
            self._waits[wait.track.block].append(wait)
        self._takings: list[FixedWait] = []
        self._blocks = defaultdict[int, list[int]](list)
        for node, each in enumerate(trace):
            self._blocks[each.track.block].append(node)
        self._last = [max(own, key=lambda node: trace[node].end) for own in self._blocks.values()]
        self._block_ends = _Events((trace[node].end, node) for node in self._last)
        self._ends: dict[CoreName | int | None, _Events] = {}
        self._edges: list[list[Edge]] = [[]] * len(trace)
        self._gap, self._looping = [0.0] * len(trace), [0.0] * len(trace)
        # A flag or a barrier names the pipe that it holds. Any other wait may be for another core.
        names = {stall.what for stall in stalls}
        self._meets_cores = any("->" not in e and not e.startswith("barrier") for e in names)
        self._holds_itself = any(
            f"->{Pipe.S} " in what or what == f"barrier {Pipe.ALL}" for what in names
        )
        self._signals: dict[Track, _Events] = {}
        # Sync within a library call has the source of the call's instructions.
        ops = {each.source for each in trace}
        self._own_waits = {stall.what for stall in stalls if stall.source not in ops}
        self._library_waits = {(e.source, e.what) for e in stalls if e.source in ops}
        blocking = {stall.source for stall in stalls}
        self._has_own_sync = f"barrier {Pipe.ALL}" in self._own_waits or any(
            each.source in blocking and is_explicit(each) for each in waits
        )

    def build(self) -> Graph:
        trace, blocks = self._trace, self._blocks
        taken, size = set[int](), 0
        for last in sorted(self._last, key=lambda node: -trace[node].end):
            pending = {trace[last].track.block} - taken
            while pending:
                taken.add(block := pending.pop())
                self._link(nodes := blocks[block])
                size += len(nodes)
                if len(taken) < len(blocks):
                    events = (e[0] for node in nodes for e in self._edges[node] if e[0] != LAUNCH)
                    pending |= {trace[event // 3].track.block for event in events} - taken
            if size >= _ENOUGH_INSTRUCTIONS:
                break
        order = sorted(node for block in taken for node in blocks[block])
        runs = defaultdict[tuple[Source, Track], list[int]](list)
        tracks, pipe = dict[Track, int](), [0] * len(trace)
        for node in order:
            each = trace[node]
            runs[each.source, each.track].append(node)
            pipe[node] = tracks.setdefault(each.track, len(tracks))
        return Graph(
            trace,
            order,
            runs,
            pipe,
            self._edges,
            self._gap,
            [each.free - each.start for each in trace],
            [each.end - each.free for each in trace],
            self._looping,
            any(each.weight != 1 for each in trace),
            self._has_own_sync,
            self._takings,
            {block: times for block in taken if (times := self._handovers(block))},
        )

    def _handovers(self, block: int) -> int:
        waits = (e for e in self._waits[block] if e.sender.core != e.track.core)
        return max(Counter((each.source, each.track) for each in waits).values(), default=0)

    def _fixed_sync(self, nodes: Sequence[int]) -> Mapping[int, Sequence[tuple[int, Kind]]]:
        """For each instruction of a block, those that queues and library calls make it await."""
        awaited = defaultdict[int, list[tuple[int, Kind]]](list)
        for wait in fixed_waits(self._trace, nodes, self._waits[self._trace[nodes[0]].track.block]):
            if wait.writers:
                self._takings.append(wait)
            for node, other in wait.turns:
                awaited[node].append((other, Kind.TAKING if wait.writers else Kind.FIXED_SYNC))
        return awaited

    def _note_signals(self, nodes: Sequence[int]) -> None:
        """For each track of a block, the instructions of its other cores that it waited for."""
        trace, senders = self._trace, defaultdict[Track, set[int]](set)
        waits = [
            each
            for each in self._waits[trace[nodes[0]].track.block]
            if each.sent and each.sender.block == each.track.block
            if each.sender.core != each.track.core
        ]
        tracks = by_track(trace, nodes if waits else ())
        last = {track: last_to_complete(trace, own) for track, own in tracks.items()}
        for wait in waits:
            senders[wait.track].add(last[wait.sender][wait.sent - 1])
        for track, own in senders.items():
            self._signals[track] = _Events((trace[node].end, node) for node in own)

    def _signaller(self, track: Track, node: int, after: float, until: float) -> int | None:
        signals = self._signals.get(track)
        return next(iter(signals.within(after, until, node)), None) if signals else None

    def _link(self, nodes: Sequence[int]) -> None:
        fixed = self._fixed_sync(nodes)
        self._note_signals(nodes)
        trace, cores = self._trace, defaultdict[str, list[int]](list)
        for node in nodes:
            cores[trace[node].track.core].append(node)
        for own in cores.values():
            self._link_issues(sorted(own, key=lambda node: trace[node].issued))
            free: dict[Pipe, float] = {}
            for node in own:
                each = trace[node]
                self._link_start(node, each, free.get(each.track.pipe, 0), fixed.get(node, ()))
                free[each.track.pipe] = each.free

    def _link_start(
        self, node: int, each: Executed, pipe_free: float, fixed: Iterable[tuple[int, Kind]]
    ) -> None:
        trace, edges, start = self._trace, self._edges[node], each.start
        self._gap[node] = min(start - pipe_free, 2 * Costs.sync) if pipe_free else 0
        ready, latest = max(pipe_free, each.issued), -1
        for earlier in (*each.flows, *(e for e in each.reuses if e not in each.flows)):
            other = trace[earlier]
            # Otherwise it raced, or accumulated onto a product in flight.
            if other.end <= start + _ROUNDING:
                lag = min(start - other.end, Costs.sync if other.track == each.track else _FLAG)
                if other.end + lag >= ready:
                    ready, latest = other.end + lag, len(edges)
                kind = Kind.FLOW if earlier in each.flows else _kind_of_reuse(each, other)
                edges.append((3 * earlier + END, lag, kind))
        for earlier, kind in fixed:
            end = trace[earlier].end
            if end + (lag := min(start - end, _FLAG)) > ready + _ROUNDING:
                ready, latest = end + lag, len(edges)
            edges.append((3 * earlier + END, lag, kind))
        late = start - ready
        if late <= _ROUNDING:
            return
        if late > _SLACK and (other := self._releaser(node, ready, start - Costs.sync)) is not None:
            edges.append(
                (3 * other + END, start - trace[other].end, self._kind_of_sync(each, trace[other]))
            )
        elif latest >= 0:
            event, lag, kind = edges[latest]
            edges[latest] = event, lag + late, kind
        elif pipe_free >= each.issued:
            self._gap[node] = start - pipe_free
        else:
            edges[:] = [
                (event, lag + late if kind in OF_ISSUE else lag, kind) for event, lag, kind in edges
            ]

    def _kind_of_sync(self, each: Executed, other: Executed) -> Kind:
        if each.track.owner != other.track.owner:
            return Kind.SYNC
        barrier = f"barrier {each.track.pipe}"
        if each.track == other.track and barrier in self._own_waits:
            return Kind.SYNC
        in_call = each.track == other.track and (each.source, barrier) in self._library_waits
        return Kind.SYNC if self._has_own_sync and not in_call else Kind.FIXED_SYNC

    def _releaser(self, node: int, after: float, until: float) -> int | None:
        """The instruction whose completion, between these times, ended a wait before this one."""
        trace, track = self._trace, self._trace[node].track
        recent = max(after - _SLACK, until - _LONGEST_RELEASE)
        exact = until + Costs.sync - _FLAG
        if (other := self._signaller(track, node, exact - _SLACK, exact)) is not None:
            return other
        # Sync takes a whole number of its own cycles, which tells the cause from a coincidence.
        for scope in self._scopes(track):
            for other in self._ends_in(scope).within(recent, until, node):
                lag = until + Costs.sync - trace[other].end
                is_whole = abs(lag - Costs.sync * round(lag / Costs.sync)) < _ROUNDING
                if is_whole and (lag >= _FLAG - _ROUNDING or trace[other].track == track):
                    return other
        return self._last_to_end(node, (recent, after), until)

    def _last_to_end(self, node: int, windows: Iterable[float], until: float) -> int | None:
        """After the first of these times that has one, and as near to this core as may be."""
        track = self._trace[node].track
        for after, scope in product(windows, self._scopes(track)):
            for other in self._ends_in(scope).within(after, until, node):
                if self._trace[other].track != (track.block, track.core, Pipe.S):
                    return other
        return None

    def _scopes(self, track: Track) -> Sequence[CoreName | int | None]:
        """Where a wait on this track may have its cause: the core, the block, or anywhere."""
        return (track.owner, track.block, None) if self._meets_cores else (track.owner,)

    def _ends_in(self, scope: CoreName | int | None) -> _Events:
        if scope not in self._ends:
            trace = self._trace
            if isinstance(scope, CoreName):
                nodes = [n for n in self._blocks[scope.block] if trace[n].track.core == scope.core]
            else:
                nodes = range(len(trace)) if scope is None else self._blocks[scope]
            self._ends[scope] = _Events((trace[node].end, node) for node in nodes)
        return self._ends[scope]

    def _link_issues(self, program: Sequence[int]) -> None:
        """Splits the time between two issues into the scalar unit's work and its stalls."""
        trace = self._trace
        least: dict[tuple[Source, Source], float] = {}
        for first, second in pairwise(trace[node] for node in program):
            key, gap = (first.source, second.source), second.issued - _scalar_free(first)
            least[key] = min(gap, least.get(key, gap))
        starts = _Events((trace[node].start, node) for node in program)
        anchor, work = self._block_start(program[0])
        stall: Edge | None = None
        looping = work if work > _LOOP_WORK else 0
        for place, node in enumerate(program):
            each = trace[node]
            if place:
                previous = trace[program[place - 1]]
                since = _scalar_free(previous)
                own, found = each.issued - since, None
                if own > _FLAG:
                    found = self._stall(program, place, since, starts)
                if found:
                    own = min(least[previous.source, each.source], found[1])
                    stall = found
                elif stall:
                    stall = stall[0], stall[1] + own, stall[2]
                work += own
                looping += own if own > _LOOP_WORK else 0
            self._looping[node] = looping
            self._edges[node] = [(anchor, work, Kind.ISSUE)]
            if stall and stall[0] // 3 < node:
                self._edges[node].append(stall)
            if each.track.pipe is Pipe.S:
                anchor, work, looping, stall = 3 * node + FREE, 0, 0, None

    def _block_start(self, first: int) -> tuple[int, float]:
        """A core's first instruction may have waited for an earlier block, or for a signal."""
        trace, issued = self._trace, self._trace[first].issued
        if issued <= _SLACK:
            return LAUNCH, issued
        signals = self._ends_in(trace[first].track.block).within(0, issued - _FLAG, first)
        other = next(iter(signals), None) if self._meets_cores else None
        if other is None:
            other = next(iter(self._block_ends.within(0, issued, first)), None)
        if self._meets_cores and (other is None or issued - trace[other].end > _LOOP_WORK):
            other = self._last_to_end(first, (0,), issued - _FLAG)
        return (LAUNCH, issued) if other is None else (3 * other + END, issued - trace[other].end)

    def _stall(
        self, program: Sequence[int], place: int, since: float, starts: _Events
    ) -> Edge | None:
        trace, node = self._trace, program[place]
        issued = trace[node].issued
        # Where the core's own sync may have held it too, only a signal just before is the cause.
        after = since - _FLAG
        if self._holds_itself:
            after = max(after, issued - _LONGEST_RELEASE)
        scalar = trace[node].track._replace(pipe=Pipe.S)
        if (other := self._signaller(scalar, node, after, issued - _FLAG)) is not None:
            return 3 * other + END, issued - trace[other].end, Kind.HELD_ISSUE
        recent = program[max(0, place - 4 * _BACKLOG) : place]
        if sum(trace[other].start > issued for other in recent) >= _BACKLOG:
            # A place in the queue comes free as an instruction starts, or a wait before it ends.
            for other in starts.within(-1, issued, node):
                return 3 * other + START, issued - trace[other].start, Kind.QUEUED_ISSUE
        if self._meets_cores or self._holds_itself:
            after = max(since - _FLAG, issued - _LONGEST_RELEASE)
            if (other := self._last_to_end(node, (after, since), issued - _FLAG)) is not None:
                return 3 * other + END, issued - trace[other].end, Kind.HELD_ISSUE
        return None


def _kind_of_reuse(each: Executed, other: Executed) -> Kind:
    is_store = each.cost.traffic and any(traffic.writes for traffic in each.cost.traffic)
    return Kind.SHARED_REUSE if is_store or each.track[:2] != other.track[:2] else Kind.REUSE


def _scalar_free(each: Executed) -> float:
    return each.free if each.track.pipe is Pipe.S else each.issued
