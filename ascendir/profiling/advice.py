"""Tries each change that could shorten the critical path, and keeps those that pay."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ascendir.dialects.target import Chip, Pipe, Space
from ascendir.profiling import changes
from ascendir.profiling.graph import Graph, Kind
from ascendir.profiling.projection import Projection, is_load, misses_l2
from ascendir.profiling.replay import Link, Replay
from ascendir.profiling.results import Advice, Change
from ascendir.sim.results import Executed, Source, Timing

LEAST_GAIN = 1.03
_FURTHER_GAIN = 1.1
"""What more of the same change has to bring to be named too."""
_MORE_BUFFERS = 1, 3
_FACTORS = 2, 4, 8
_MOST_ROUNDS = 4


class Adviser:
    def __init__(self, run: Replay, timing: Timing, memory: Mapping[Space, int]) -> None:
        self._run, self._timing, self._memory = run, timing, memory
        self._trace = run.graph.trace
        self._projection = Projection(run, timing)
        self._floor = max(timing.bounds.pipe, timing.bounds.bandwidth)
        """Of any schedule of the same instructions."""

    def advice(self) -> list[Advice]:
        found = [*self._bank_conflicts(), *self._rows(), *self._longer_transfers()]
        if self._pays(self._floor, self._timing.cycles):
            sync = [each for each in self._sync() if each.gain >= LEAST_GAIN]
            also = " The gain includes that of narrower sync." if sync else ""
            found += sync
            for each in (*self._buffers(), *self._prefetch(), *self._overlap_cores()):
                found.append(each._replace(message=each.message + also))
        found = [each for each in found if each.gain >= LEAST_GAIN]
        return sorted(found, key=lambda each: each.cycles)

    def _cycles(self, replay: Replay, floor: float | None = None) -> float:
        return max(self._projection.cycles(replay), self._floor if floor is None else floor)

    @staticmethod
    def _pays(after: float, before: float, least: float = LEAST_GAIN) -> bool:
        return before >= least * after

    def _advice(
        self,
        change: Change,
        message: str,
        sources: Iterable[Source],
        cycles: float,
        amount: int | None = None,
    ) -> Advice:
        gain = self._timing.cycles / cycles
        return Advice(change, message, tuple(sources), cycles, gain, amount)

    def _worst(self, links: Iterable[Link], weight: Callable[[Link], float]) -> list[Source]:
        """The ops of these links, from the heaviest down to a tenth of it."""
        totals = defaultdict[Source, float](float)
        for link in links:
            totals[self._trace[link.node].source] += weight(link)
        least = max(totals.values(), default=0) / 10
        return sorted((e for e in totals if totals[e] > least), key=lambda e: -totals[e])

    @cached_property
    def _synchronized(self) -> Replay:
        """The changes to buffers and to the order start from here, since they need new sync."""
        return Replay(changes.with_least_sync(self._run.graph))

    def _sync(self) -> Iterator[Advice]:
        graph = self._run.graph
        needless = (
            link
            for link in self._run.path
            if link.kind in (Kind.SYNC, Kind.HELD_ISSUE, Kind.QUEUED_ISSUE)
            and not graph.crosses_cores(link.node, link.event)
        )
        if sources := self._worst(needless, lambda _: 1):
            message = (
                "Narrow the sync before these ops, which wait for others that they do not depend "
                "on. Try --resync."
            )
            cycles = self._cycles(self._synchronized, self._timing.bound)
            yield self._advice(Change.SYNC, message, sources, cycles)

    def _grown(
        self,
        start: Replay,
        candidates: Callable[[Replay], Iterable[Source]],
        change: Callable[[Sequence[Source]], Graph],
    ) -> tuple[list[Source], Replay]:
        """Changes the candidates of each new critical path too, for as long as that pays."""
        best, sources, replay = (list[Source](), start), list[Source](), start
        for _ in range(_MOST_ROUNDS):
            new = [each for each in candidates(replay) if each not in sources]
            if not new or not self._pays(self._floor, self._cycles(replay)):
                break
            sources = sources + new
            replay = Replay(change(sources))
            if self._pays(self._cycles(replay), self._cycles(best[1]), 1.01):
                best = sources, replay
        return best

    def _writers(self, replay: Replay) -> list[Source]:
        """Those that wait for a buffer on the critical path."""
        waiting = (
            link
            for link in replay.path
            if changes.is_local_reuse(replay.graph, link.node, (link.event, link.lag, link.kind))
        )
        return self._worst(waiting, lambda _: 1)

    def _buffered(self, more: int) -> tuple[list[Source], Replay]:
        start = self._synchronized
        return self._grown(
            start, self._writers, lambda ops: changes.with_more_buffers(start.graph, ops, more)
        )

    @cached_property
    def _with_one_more_buffer(self) -> tuple[list[Source], Replay]:
        return self._buffered(1)

    def _buffers(self) -> list[Advice]:
        found, before = list[Advice](), self._cycles(self._synchronized)
        for more in _MORE_BUFFERS:
            sources, replay = self._buffered(more) if found else self._with_one_more_buffer
            if not self._pays(self._cycles(replay), before, _FURTHER_GAIN if found else LEAST_GAIN):
                break
            what = "another buffer" if more == 1 else f"{more} more buffers"
            message = f"Give these ops {what} to write in turn, where memory allows."
            if all(source.name.startswith("pto.") for source in sources):
                message += " Try --auto-buffer."
            before = self._cycles(replay)
            found.append(self._advice(Change.BUFFER, message, sources, before, more))
        return found

    def _prefetch(self) -> Iterator[Advice]:
        writers, start = self._with_one_more_buffer

        def late_loads(replay: Replay) -> list[Source]:
            """Those that only their place in the program holds back."""
            loads = (
                link
                for link in replay.path
                if link.kind in (None, Kind.ISSUE) and is_load(self._trace[link.node])
            )
            return self._worst(loads, lambda link: link.cycles)

        def prefetched(loads: Sequence[Source]) -> Graph:
            buffered = changes.with_more_buffers(self._synchronized.graph, {*writers, *loads}, 1)
            return changes.with_prefetch(buffered, loads)

        sources, replay = self._grown(start, late_loads, prefetched)
        if self._pays(self._cycles(replay), self._cycles(start)):
            message = "Prefetch: issue these loads one iteration earlier, into another buffer."
            if set(writers) - set(sources):
                message += (
                    " The gain includes that of another buffer for the ops that wait for one."
                )
            yield self._advice(Change.PREFETCH, message, sources, self._cycles(replay))

    def _overlap_cores(self) -> Iterator[Advice]:
        graph = self._synchronized.graph
        receivers = handovers(self._synchronized)
        if len(receivers) < 2:
            return
        periods = [changes.period_of(graph, source) for source, _ in receivers.most_common(2)]
        if not any(periods):
            return
        stages = changes.stages_of(graph)
        period = max(each for each in periods if each)
        cycles = self._cycles(Replay(changes.with_cores_overlapped(graph, stages, period)))
        if self._pays(cycles, self._cycles(self._synchronized)):
            late = [source for source in receivers if stages[source]]
            message = "Overlap the cores: give what they hand each other one more slot" + (
                ", and run these ops and all that uses their results one iteration later."
                if late
                else ", so that these ops need not wait."
            )
            yield self._advice(Change.OVERLAP_CORES, message, late or receivers, cycles)

    def _longer_transfers(self) -> Iterator[Advice]:
        floor, graph = self._timing.bounds.bandwidth, self._run.graph
        transfers = [link for link in self._run.path if self._trace[link.node].cost.traffic]
        if not transfers or not self._pays(floor, self._timing.cycles):
            return
        runs = {source: len(nodes) for (source, _), nodes in graph.runs().items()}
        sizes = {
            each.source: each.cost.traffic[0].size
            for each in (self._trace[link.node] for link in transfers)
            if each.track.pipe is not Pipe.V
        }
        sources = [e for e in self._worst(transfers, lambda link: link.cycles) if e in sizes]
        best: tuple[int, float] | None = None
        for factor in _FACTORS:
            repeated = [each for each in sources if runs[each] >= factor]
            if not repeated or not _has_room(self._projection.chip, self._memory, factor):
                break
            cycles = self._cycles(Replay(changes.with_longer_transfers(graph, factor)), floor)
            before, least = (best[1], _FURTHER_GAIN) if best else (self._timing.cycles, LEAST_GAIN)
            if not self._pays(cycles, before, least):
                break
            best, sources = (factor, cycles), repeated
        if best:
            factor, cycles = best
            message = (
                f"Make the tiles {factor} times as long, so that fewer transfers pay the latency. "
                f"These move {_range([sizes[each] for each in sources])} bytes each."
            )
            yield self._advice(Change.LONGER_TRANSFERS, message, sources, cycles, factor)

    def _cheaper(self, saved: Callable[[Executed], float]) -> tuple[list[Source], Replay] | None:
        """Only the ops that are named get cheaper."""

        def costly(replay: Replay) -> list[Source]:
            return self._worst(replay.path, lambda link: saved(self._trace[link.node]))

        sources, replay = list[Source](), self._run
        for _ in range(_MOST_ROUNDS):
            if not (new := [each for each in costly(replay) if each not in sources]):
                break
            sources += new
            replay = Replay(changes.without_cycles(self._run.graph, sources, saved))
        return (sources, replay) if sources else None

    def _bank_conflicts(self) -> Iterator[Advice]:
        if found := self._cheaper(lambda each: each.cost.conflicts):
            message = (
                "Change the strides or addresses of these ops' operands, whose blocks meet in the "
                "banks of UB. Padding by 32 bytes often does it."
            )
            cycles = self._cycles(found[1], self._timing.bounds.bandwidth)
            yield self._advice(Change.BANK_CONFLICTS, message, found[0], cycles)

    def _rows(self) -> Iterator[Advice]:
        costs, scale = self._projection.chip.costs, self._projection.scale
        gm, launch, bandwidth = costs.gm, self._timing.launch, self._timing.bounds.bandwidth
        if not (found := self._cheaper(lambda each: changes.row_cycles(each, gm))):
            return
        sources, replay = found
        transfers = [each for each in self._trace if each.cost.traffic]
        poor = [e for e in transfers if e.source in sources and changes.has_poor_rows(e, gm)]
        wasted = scale * sum(changes.wasted_bytes(each, gm) for each in poor if misses_l2(each))
        moved = scale * sum(traffic.size for each in transfers for traffic in each.cost.traffic)
        of_gm = bandwidth - wasted / costs.per_cycle(gm.bytes_per_second)
        of_l2 = launch + moved / costs.per_cycle(gm.l2_bytes_per_second)
        cycles = self._projection.cycles(replay, min(bandwidth, max(of_gm, of_l2)))
        pieces = (e.size // e.requests for each in poor for e in each.cost.traffic if e.requests)
        message = (
            f"Give these transfers rows in GM that are multiples of {gm.line_bytes} bytes, and "
            f"aligned to that. Each of their requests now moves {_range(pieces)} bytes on average."
        )
        yield self._advice(Change.ROWS, message, sources, cycles)


def handovers(replay: Replay) -> Counter[Source]:
    """How often each op waits on the critical path for a core of the other kind in its block."""
    trace, counts = replay.graph.trace, Counter[Source]()
    for link in replay.path:
        if replay.graph.crosses_cores(link.node, link.event):
            track, other = trace[link.node].track, trace[link.event // 3].track
            if track.block == other.block and "cube" in (track.core, other.core):
                counts[trace[link.node].source] += 1
    return counts


def _has_room(chip: Chip, memory: Mapping[Space, int], factor: int) -> bool:
    return all(factor * memory.get(space, 0) <= own.size for space, own in chip.memories.items())


def _range(numbers: Iterable[int]) -> str:
    low, *others = sorted(set(numbers))
    return f"{low:,} to {others[-1]:,}" if others else f"{low:,}"
