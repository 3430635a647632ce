"""Tries each change that could shorten the critical path, and keeps those that pay."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ascendir.dialects.target import EVENT_IDS, Chip, Pipe, Space
from ascendir.profiling import changes
from ascendir.profiling.graph import Graph, Kind
from ascendir.profiling.overlap import Overlap, period_of
from ascendir.profiling.projection import Projection, is_load, misses_l2
from ascendir.profiling.replay import Link, Replay
from ascendir.profiling.results import Advice, Change
from ascendir.sim.results import Executed, Source, Timing

LEAST_GAIN = 1.03
_FURTHER_GAIN = 1.1
"""What more of the same change has to bring to be named too."""
_MORE_BUFFERS = 3
_MORE_SLOTS = 3, 7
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
        return _heaviest(totals)

    @cached_property
    def _synchronized(self) -> Replay:
        """The changes to buffers and to the order start from here, since they need new sync."""
        return Replay(changes.with_least_sync(self._run.graph))

    def _sync(self) -> Iterator[Advice]:
        graph = self._run.graph
        needless = (
            link for link in self._run.path if graph.can_narrow(link.node, link.event, link.kind)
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
        graph, counts = replay.graph, defaultdict[Source, float](float)
        takers = defaultdict[int, dict[Source, None]](dict)
        for taking in graph.takings:
            for node, _ in taking.turns:
                takers[node].update(dict.fromkeys(taking.writers))
        for link in replay.path:
            each = self._trace[link.node]
            if link.kind is Kind.REUSE:
                counts[each.source] += each.weight
            elif link.kind is Kind.TAKING:
                # An op also waits for the buffers that are taken before it for other ops.
                for source in takers[link.node]:
                    counts[source] += each.weight
        return _heaviest(counts)

    def _buffered(
        self, start: Replay, known: Sequence[Source], more: int
    ) -> tuple[list[Source], Replay]:
        graph = self._synchronized.graph

        def candidates(replay: Replay) -> Iterable[Source]:
            ops = list(dict.fromkeys((*known, *self._writers(replay))))
            return ops if _spare_event_ids(graph, ops) >= more else ()

        return self._grown(start, candidates, lambda e: changes.with_more_buffers(graph, e, more))

    @cached_property
    def _with_one_more_buffer(self) -> tuple[list[Source], Replay]:
        return self._buffered(self._synchronized, (), 1)

    def _buffers(self) -> Iterator[Advice]:
        graph, (sources, replay) = self._run.graph, self._with_one_more_buffer
        if self._pays(cycles := self._cycles(replay), self._cycles(self._synchronized)):
            yield self._buffer_advice("another buffer", sources, cycles, 1)
            more = min(_MORE_BUFFERS, _spare_event_ids(graph, sources))
            if more > 1 and self._writers(replay):
                sources, replay = self._buffered(replay, sources, more)
                if self._pays(fewer := self._cycles(replay), cycles, _FURTHER_GAIN):
                    yield self._buffer_advice(f"{more} more buffers", sources, fewer, more)

    def _buffer_advice(self, what: str, ops: Sequence[Source], cycles: float, more: int) -> Advice:
        is_pto = all(e.name.startswith("pto.") for e in ops)
        hint = " Try --auto-buffer." if is_pto else ""
        message = f"Give {'each of these ops' if len(ops) > 1 else 'this op'} {what}"
        return self._advice(
            Change.BUFFER, f"{message}, if memory and event ids allow.{hint}", ops, cycles, more
        )

    def _prefetch(self) -> Iterator[Advice]:
        writers, start = self._with_one_more_buffer

        def awaits_core(node: int) -> bool:
            core = self._trace[node].track.owner
            return any(self._trace[each].track.owner != core for each in self._trace[node].flows)

        def late_loads(replay: Replay) -> list[Source]:
            """Those that only their place in the program holds back."""
            loads = (
                link
                for link in replay.path
                if link.kind in (None, Kind.ISSUE) and is_load(self._trace[link.node])
                if not awaits_core(link.node)
            )
            return self._worst(loads, lambda link: link.cycles)

        def prefetched(loads: Sequence[Source]) -> Graph:
            buffered = changes.with_more_buffers(self._synchronized.graph, {*writers, *loads}, 1)
            return changes.with_prefetch(buffered, loads)

        sources, replay = self._grown(start, late_loads, prefetched)
        has_ids = _spare_event_ids(start.graph, [*writers, *sources]) > 0
        if has_ids and self._pays(self._cycles(replay), self._cycles(start)):
            message = "Prefetch: issue these loads one iteration earlier, into another buffer."
            if others := [each for each in writers if each not in sources]:
                message += f" The gain also needs another buffer for {_named(others)}."
            yield self._advice(Change.PREFETCH, message, sources, self._cycles(replay))

    def _overlap_cores(self) -> Iterator[Advice]:
        graph = self._synchronized.graph
        receivers = handovers(self._synchronized)
        if len(receivers) < 2:
            return
        periods = [period_of(graph, source) for source, _ in receivers.most_common(2)]
        if not any(periods):
            return
        overlap = Overlap(graph, max(each for each in periods if each))
        late = [source for source in receivers if overlap.stages[source]]

        def advice(more: int) -> Advice:
            slots = "one more slot" if more == 1 else f"{more} more slots"
            message = f"Overlap the cores: give what they hand each other {slots}" + (
                ", and pipeline the loop: run these ops and all that uses their results one "
                "iteration later, in buffers of their own."
                if late
                else ", so that these ops wait less."
            )
            cycles = self._cycles(Replay(overlap.with_slots(more)))
            return self._advice(Change.OVERLAP_CORES, message, late or receivers, cycles, more)

        best = least = advice(1)
        for more in () if late else _MORE_SLOTS:
            if not self._pays(self._floor, best.cycles, _FURTHER_GAIN):
                break
            if self._pays((further := advice(more)).cycles, best.cycles, _FURTHER_GAIN):
                best = further
        before = self._cycles(self._synchronized)
        yield from (e for e in dict.fromkeys((least, best)) if self._pays(e.cycles, before))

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
            longer = changes.with_longer_transfers(graph, factor, chip.costs.gm)
            cycles = self._cycles(Replay(longer), floor)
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
            named = (e for link in transfers if (e := self._trace[link.node]).source in sources)
            if any(changes.pays_for_rows(each, chip.costs.gm) for each in named):
                message += " The gain is that of more rows. Longer rows gain more."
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
        # Loads and stores have a channel of L2 each.
        moved = scale * max(
            sum(e.weight * t.size for e in transfers for t in e.cost.traffic if t.writes == writes)
            for writes in (False, True)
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


def _heaviest(totals: Mapping[Source, float]) -> list[Source]:
    least = max(totals.values(), default=0) / 10
    return sorted((e for e in totals if totals[e] > least), key=lambda e: -totals[e])


def _spare_event_ids(graph: Graph, ops: Sequence[Source]) -> int:
    """How many more buffers the queues of these ops can have, at one event id for each."""
    queues = defaultdict[object, dict[frozenset[int], bool]](dict)
    for taking in graph.takings:
        if taking.event_ids:
            queues[taking.pair][taking.event_ids] = any(each in ops for each in taking.writers)
    return min(
        (
            (EVENT_IDS - len(frozenset[int]().union(*own))) // growing
            for own in queues.values()
            if (growing := sum(own.values()))
        ),
        default=EVENT_IDS,
    )


def _has_room(chip: Chip, memory: Mapping[Space, int], factor: int) -> bool:
    return all(factor * memory.get(space, 0) <= own.size for space, own in chip.memories.items())


def _named(ops: Iterable[Source]) -> str:
    places = ((each.name, each.position) for each in ops)
    return ", ".join(f"{name} in line {at.line}" if at else name for name, at in places)


def _range(numbers: Iterable[int]) -> str:
    low, *others = sorted(set(numbers))
    return f"{low:,} to {others[-1]:,}" if others else f"{low:,}"
