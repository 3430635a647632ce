"""Tries each change that could shorten the critical path, and keeps those that pay."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ascendir.dialects.target import Chip, Pipe, Space
from ascendir.profiling import changes
from ascendir.profiling.graph import OF_SYNC, Graph, Kind
from ascendir.profiling.projection import Projection, is_load, misses_l2
from ascendir.profiling.replay import Link, Replay
from ascendir.profiling.results import Advice, Change
from ascendir.sim.results import Executed, Source, Timing

LEAST_GAIN = 1.03
_FURTHER_GAIN = 1.1
"""What more of the same change has to bring to be named too."""
_MORE_BUFFERS = 3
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
            if amount := weight(link):
                each = self._trace[link.node]
                totals[each.source] += amount * each.weight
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
            if link.kind in OF_SYNC and not graph.crosses_cores(link.node, link.event)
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
        return self._worst((link for link in replay.path if link.kind is Kind.REUSE), lambda _: 1)

    def _buffered(
        self, start: Replay, known: Sequence[Source], more: int
    ) -> tuple[list[Source], Replay]:
        graph = self._synchronized.graph
        return self._grown(
            start,
            lambda replay: dict.fromkeys((*known, *self._writers(replay))),
            lambda ops: changes.with_more_buffers(graph, ops, more),
        )

    @cached_property
    def _with_one_more_buffer(self) -> tuple[list[Source], Replay]:
        return self._buffered(self._synchronized, (), 1)

    def _buffers(self) -> Iterator[Advice]:
        sources, replay = self._with_one_more_buffer
        if self._pays(cycles := self._cycles(replay), self._cycles(self._synchronized)):
            yield self._buffer_advice("another buffer", sources, cycles, 1)
            if self._writers(replay):
                sources, replay = self._buffered(replay, sources, _MORE_BUFFERS)
                if self._pays(fewer := self._cycles(replay), cycles, _FURTHER_GAIN):
                    what = f"{_MORE_BUFFERS} more buffers"
                    yield self._buffer_advice(what, sources, fewer, _MORE_BUFFERS)

    def _buffer_advice(self, what: str, ops: Sequence[Source], cycles: float, more: int) -> Advice:
        is_pto = all(e.name.startswith("pto.") for e in ops)
        hint = " Try --auto-buffer." if is_pto else ""
        return self._advice(
            Change.BUFFER, f"Give these ops {what}, if memory allows.{hint}", ops, cycles, more
        )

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
        runs = {
            e: sum(self._trace[n].weight for n in nodes) for (e, _), nodes in graph.runs.items()
        }
        sizes = {
            each.source: each.cost.traffic[0].size
            for each in (self._trace[link.node] for link in transfers)
            if each.track.pipe is not Pipe.V
        }
        sources = [e for e in self._worst(transfers, lambda link: link.cycles) if e in sizes]
        most, chip = max((runs[each] for each in sources), default=0), self._projection.chip
        factors = [e for e in _FACTORS if e <= most and _has_room(chip, self._memory, e)]
        best: tuple[int, float] | None = None
        # From the largest factor down, while a smaller one is nearly as good.
        for factor in reversed(factors):
            cycles = self._cycles(Replay(changes.with_longer_transfers(graph, factor)), floor)
            if best and self._pays(best[1], cycles, _FURTHER_GAIN):
                break
            if not self._pays(cycles, self._timing.cycles):
                break
            best = factor, cycles
        if best:
            factor, cycles = best
            sources = [each for each in sources if runs[each] >= factor]
            message = (
                f"Make the tiles {factor} times as long, so that fewer transfers pay the latency. "
                f"These move {_range(sizes[each] for each in sources)} bytes each."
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
        wasted = scale * sum(e.weight * changes.wasted_bytes(e, gm) for e in poor if misses_l2(e))
        moved = scale * sum(
            e.weight * traffic.size for e in transfers for traffic in e.cost.traffic
        )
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
