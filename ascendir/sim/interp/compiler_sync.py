"""BiSheng's auto-sync, decided as a core issues its instructions, for a kernel without a plan.

Where an instruction conflicts with an earlier one on a pair of pipes that the compiler orders, and
no sync between those two pipes lies between them, a barrier or a flag goes right before it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from weakref import WeakKeyDictionary

from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.target import EVENT_IDS, Chip, Pipe
from ascendir.passes.sync.compiler.plan import PAIRS
from ascendir.sim.hardware.core import Core, Registers
from ascendir.sim.interp.steps import RegisterFile, Step
from ascendir.sim.memory import Memory, Region
from ascendir.sim.results import Source

_Pair = tuple[Pipe, Pipe]
_Touch = tuple[Region, bool]
"""With whether it is written."""


class _History:
    """Of one core. Instructions are numbered in the order of their issue."""

    def __init__(self) -> None:
        self.issued = 0
        self.ordered = Counter[_Pair]()
        """Up to which number the second pipe has waited for the first."""
        self.raised = defaultdict[_Pair, dict[int, int]](dict)
        """For each id that is up, the last number before its set."""
        self._latest = WeakKeyDictionary[Region, dict[tuple[Pipe, bool], int]]()

    def unordered(self, pipe: Pipe, touches: Sequence[_Touch]) -> set[Pipe]:
        return {
            earlier
            for region, writes in touches
            for other in region.neighbours
            if not (region.layout.is_library and other.layout.is_library)
            for (earlier, wrote), number in self._latest.get(other, {}).items()
            if (writes or wrote) and number > self.ordered[earlier, pipe]
        }

    def record(self, pipe: Pipe, touches: Sequence[_Touch]) -> None:
        self.issued += 1
        for region, writes in touches:
            self._latest.setdefault(region, {})[pipe, writes] = self.issued

    def allows(self, memory: Memory, low: int, high: int, *, writes: bool) -> bool:
        """Whether the scalar unit needs no sync before it touches these bytes."""
        return not any(
            earlier is not Pipe.S and (writes or wrote) and number > self.ordered[earlier, Pipe.S]
            for other in memory.regions_within(low, high)
            for (earlier, wrote), number in self._latest.get(other, {}).items()
        )

    def note(self, regions: Sequence[Region], *, writes: bool) -> None:
        self.record(Pipe.S, [(each, writes) for each in regions])


class CompilerSync:
    def __init__(self, registers: RegisterFile, chip: Chip) -> None:
        self._registers = registers
        self._pairs = sorted(p for p in PAIRS if p[0] is not p[1] or p[0] not in chip.self_ordered)
        self._histories = WeakKeyDictionary[Core, _History]()

    def _history(self, core: Core) -> _History:
        core.catch_up()
        if core not in self._histories:
            core.burst.watcher = self._histories[core] = _History()
        return self._histories[core]

    def noting(self, op: Operation) -> Step | None:
        """For the kernel's own sync."""
        if isinstance(op, aicore.BarrierOp):
            pairs = [p for p in self._pairs if op.pipe.data is Pipe.ALL or {*p} == {op.pipe.data}]

            def barrier(r: Registers) -> None:
                history = self._history(r[0])
                for each in pairs:
                    history.ordered[each] = history.issued

            return barrier
        if not isinstance(op, aicore.FlagOp):
            return None
        pair, flag = (op.source.data, op.destination.data), self._registers[op.id]

        def set_flag(r: Registers) -> None:
            history = self._history(r[0])
            history.raised[pair][r[flag]] = history.issued

        def wait_flag(r: Registers) -> None:
            history = self._history(r[0])
            history.ordered[pair] = max(history.ordered[pair], history.raised[pair].pop(r[flag], 0))

        return set_flag if isinstance(op, aicore.SetFlagOp) else wait_flag

    def before(self, op: Operation, source: Source) -> Callable[[Registers], Iterator[None]] | None:
        """For an op that touches memory."""
        written: Sequence[SSAValue]
        match op:
            case aicore.Instruction():
                pipe, written = op.pipe.data, (*op.outs, *op.scratch)
            case aicore.LoadOp() | aicore.StoreOp():
                pipe, written = Pipe.S, [op.view] if isinstance(op, aicore.StoreOp) else []
            case _:
                return None
        if not (senders := [sender for sender, receiver in self._pairs if receiver is pipe]):
            return None
        views = (each for each in op.operands if isinstance(each.type, aicore.ViewType))
        places = [(self._registers[each], each in written) for each in views]

        def insert(r: Registers) -> Iterator[None]:
            core: Core = r[0]
            history, touches = self._history(core), [(r[at], writes) for at, writes in places]
            unordered = history.unordered(pipe, touches)
            for sender in (each for each in senders if each in unordered):
                history.ordered[sender, pipe] = history.issued
                yield from _order(core, source, (sender, pipe), history)
            history.record(pipe, touches)

        return insert


def _order(core: Core, source: Source, pair: _Pair, history: _History) -> Iterator[None]:
    if pair[0] is pair[1]:
        if core.barrier(source, pair[0]):
            yield
        return
    free = next(each for each in count() if each not in history.raised[pair])
    for act in (core.set_flag, core.wait_flag):
        if act(source, pair, free if free < EVENT_IDS else aicore.FIRST_POOLED_ID - 1):
            yield
