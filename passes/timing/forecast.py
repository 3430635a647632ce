"""Forecasts a run of a kernel that has its sync, without data or a simulator.

A wait pairs with an earlier set, so one pass over a trace in program order gives every time. The
first block stands for all. The cycles are the model's.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendir.dialects import aicore
from ascendir.dialects.aicore.signal_rules import ALL_OF_A_KIND, BOTH_VECTORS, SIGNAL_IDS
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.analysis.scalar.polynomial import Kind, leaves_of
from ascendir.passes.analysis.tree import Access, Barrier, CrossCoreOp, Flag, KernelTree, Lock
from ascendir.passes.timing.likely_launch import first_block, launch_values, likely_arguments
from ascendir.passes.timing.pricing import Bandwidth, Prices
from ascendir.passes.timing.trace import Event, Trace, trace

_ACCESSES = 20_000
"""Up to about so many, every iteration is followed."""

_Signals = defaultdict[tuple[Core, int], list[float]]
"""When each kind of core has sent each id."""


class Forecast(NamedTuple):
    cycles: float
    launch: float
    """The part of them before the first core starts."""
    blocks: int
    arguments: Mapping[str, int]
    """The values that it assumes."""
    traces: Sequence[Trace]


def forecasts(kernels: Sequence[KernelTree], blocks: int | None) -> list[Forecast]:
    """One for each. As in a run, a cube kernel and a vector kernel make one launch."""
    if len(kernels) == len({kernel.core for kernel in kernels}) == 2:
        return [_forecast(kernels, blocks or 1)] * 2
    return [_forecast([kernel], blocks or 1) for kernel in kernels]


def _forecast(kernels: Sequence[KernelTree], blocks: int) -> Forecast:
    costs, arguments = kernels[0].chip.costs, likely_arguments(kernels, blocks)
    has_cube = any(kernel.core is Core.CUBE for kernel in kernels)
    at_once = min(blocks, costs.cube_cores * (1 if has_cube else 2))
    paths = [
        trace(k, _ACCESSES, first_block(k, arguments, blocks), with_flags=True) for k in kernels
    ]
    copies = [1 + (has_cube and _runs_in_pairs(kernel)) for kernel in kernels]

    def wave(count: int) -> float:
        """The cycles of so many blocks that start together."""
        signals, parts = _Signals(list), zip(kernels, paths, copies, strict=True)
        return _finish([_Core(kernel, path, count * n, signals) for kernel, path, n in parts])

    launch, (waves, rest) = costs.launch(at_once * sum(copies)), divmod(blocks, at_once)
    cycles = launch + waves * wave(at_once) + (wave(rest) if rest else 0)
    return Forecast(cycles, launch, blocks, arguments, paths)


def _runs_in_pairs(kernel: KernelTree) -> bool:
    is_alone = aicore.FIRST_SUBBLOCK_ONLY in kernel.function.attributes
    return kernel.core is Core.VECTOR and not is_alone


def _finish(cores: Sequence["_Core"]) -> float:
    while running := [core for core in cores if len(core.ends) < len(core.trace.events)]:
        if not any([core.advance() for core in running]):
            # The trace that would signal has been cut short, or has taken another path.
            running[0].advance(waits=False)
    return max(core.trace.cycles(core.ends) for core in cores)


class _InFlight(NamedTuple):
    start: int
    stop: int
    writes: bool
    end: float


class _Core:
    def __init__(self, kernel: KernelTree, path: Trace, copies: int, signals: _Signals) -> None:
        """It stands for `copies` cores that run at once."""
        self.trace, self.copies, self.ends = path, copies, list[float]()
        self._kernel, self._costs = kernel, kernel.chip.costs
        self._prices, self._bandwidth = Prices(self._costs), Bandwidth(self._costs, copies)
        numbers = aicore.LaunchValue.BLOCK_IDX, aicore.LaunchValue.SUBBLOCK_IDX
        self._numbers = {atom for atom, which in launch_values(kernel).items() if which in numbers}
        self._signals, self._awaited = signals, Counter[tuple[Core, int]]()
        self._free = defaultdict[Pipe, float](float)
        """When each pipe can start its next op. That of S issues them all."""
        self._done = defaultdict[Pipe, float](float)
        self._flags: dict[object, float] = {}
        self._queues = defaultdict[Pipe, deque[float]](deque)
        self._in_flight = defaultdict[Pipe, list[_InFlight]](list)

    def advance(self, *, waits: bool = True) -> bool:
        """Up to a wait for a signal that has not been sent. Returns whether it got anywhere."""
        events, first = self.trace.events, len(self.ends)
        for number in range(first, len(events)):
            step = events[number].step
            if isinstance(step, CrossCoreOp) and not self._meet(step, events[number].flag_id):
                if waits or number > first:
                    break
            self.ends.append(self._run(events[number]))
        return len(self.ends) > first

    def _meet(self, step: CrossCoreOp, signal: int | None) -> bool:
        """Whether it can go on. Other blocks, and a second vector core, are taken to keep pace."""
        op, own = step.op, self._kernel.core
        if signal is None or not isinstance(op, aicore.SignalOp | aicore.AwaitOp):
            return True
        if step.signals:
            self._signals[own, signal].append(self._send(step.pipe))
            return True
        other = Core.CUBE if own is Core.VECTOR else Core.VECTOR
        sender = own if op.mode.value.data in (ALL_OF_A_KIND, BOTH_VECTORS) else other
        sent, taken = self._signals[sender, signal % SIGNAL_IDS], self._awaited[sender, signal]
        if taken < len(sent):
            self._occupy(step.pipe, sent[taken], self._costs.sync)
            self._awaited[sender, signal] += 1
        return taken < len(sent)

    def _run(self, event: Event) -> float:
        """When it is complete."""
        costs, free = self._costs, self._free
        match step := event.step:
            case Access():
                return self._access(step, event)
            case Flag():
                self._flag(step, event.flag_id)
            case Barrier(pipe=Pipe.ALL):
                free[Pipe.S] = max((*free.values(), *self._done.values(), 0)) + costs.barrier_all
            case Barrier():
                self._occupy(step.pipe, self._done[step.pipe], costs.sync)
            case CrossCoreOp():
                pass
            case _:
                free[Pipe.S] += step
        return free[Pipe.S]

    def _occupy(self, pipe: Pipe, ready: float, cycles: float) -> float:
        free, queue, costs = self._free, self._queues[pipe], self._costs
        free[pipe] = max(free[pipe], free[Pipe.S], ready) + cycles
        queue.append(free[pipe])
        if len(queue) >= costs.queue_depths.get(pipe, costs.other_queue_depth):
            # A full queue holds up all issue.
            free[Pipe.S] = max(free[Pipe.S], queue.popleft())
        return free[pipe]

    def _send(self, pipe: Pipe) -> float:
        """When the flag arrives."""
        sent = self._occupy(pipe, 0, self._costs.sync)
        return max(sent, self._done[pipe]) + self._costs.flag_latency

    def _flag(self, flag: Flag, flag_id: int | None) -> None:
        is_lock = isinstance(flag, Lock)
        name = flag_id if is_lock else (flag.source, flag.destination, flag_id)
        if flag.raises != is_lock:
            self._flags[name] = self._send(flag.source)
        else:
            pipe = flag.source if is_lock else flag.destination
            self._occupy(pipe, self._flags.get(name, 0), self._costs.sync)

    def _access(self, access: Access, event: Event) -> float:
        pipe, free = access.pipe, self._free
        free[Pipe.S] += self._costs.issue
        own = list(self._held_bytes(access, event))
        earlier = [each for each in self._in_flight[pipe] if each.end > free[pipe]]
        held = (
            each.end
            for each in earlier
            for start, stop, writes in own
            if (writes or each.writes) and start < each.stop and each.start < stop
        )
        start, missed = max(free[pipe], free[Pipe.S], *held), event.missed
        # What all cores load alike, only one of them fetches.
        missed /= 1 if not missed or self._is_own(access) else self.copies
        cost = self._prices.cost(access, event.shapes)
        price = self._bandwidth.price(start, cost, missed)
        end = self._occupy(pipe, start, price.occupancy) + price.latency
        self._in_flight[pipe] = earlier + [_InFlight(*each, end) for each in own]
        self._done[pipe] = max(self._done[pipe], end)
        return end

    def _held_bytes(self, access: Access, event: Event) -> Iterator[tuple[int, int, bool]]:
        """Those for which a pipe that orders its own ops holds a later one."""
        if access.pipe in self._kernel.chip.self_ordered and access.pipe is not Pipe.S:
            for shape, touch in zip(event.shapes, access.touches, strict=True):
                yield shape.origin, shape.stop, touch.writes

    def _is_own(self, access: Access) -> bool:
        """Whether other cores have other bytes of GM."""
        windows = (t.window for t in access.touches if t.window.type.space is Space.GM)
        leaves = leaves_of(poly for window in windows for poly in window.place)
        return any(a in self._numbers or (a.depth and a.kind is not Kind.COUNTER) for a in leaves)
