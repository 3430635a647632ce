"""Deals the blocks of a launch out to cores, and starts each core's program."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence

from xdsl.dialects import scf
from xdsl.ir import Operation

from ascendir.dialects import aicore
from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.location import name_of, position_of
from ascendir.dialects.target import Core as Kind
from ascendir.dialects.target import Pipe
from ascendir.passes.lowering import Lowered
from ascendir.passes.timing.scalar import scalar_cycles
from ascendir.sim.hardware.core import Core, Registers
from ascendir.sim.hardware.local_memories import LocalMemories
from ascendir.sim.hardware.machine import Machine
from ascendir.sim.hardware.signals import CUBE, VECTORS, Exchange
from ascendir.sim.interp.compiler_sync import CompilerSync
from ascendir.sim.interp.loops import Iterate, Loops
from ascendir.sim.interp.program import Compiled, Compiler
from ascendir.sim.interp.steps import RegisterFile, Steps
from ascendir.sim.launch.parameters import Program, parameters_of
from ascendir.sim.memory import Region
from ascendir.sim.results import Bounds, CoreName, Source, Stall, Timing, Usage
from ascendir.source_settings import is_source

_STATEMENTS: dict[type[Operation], str] = {
    scf.ForOp: "this loop",
    scf.WhileOp: "this loop",
    scf.IfOp: "this branch",
}


class Grid:
    """The blocks of a launch. Those for which the chip has no cores wait until others finish."""

    def __init__(
        self,
        machine: Machine,
        lowered: Lowered,
        program: Program,
        pointers: dict[str, int],
        unplanned: Collection[Operation],
    ) -> None:
        self._machine, self._lowered = machine, lowered
        self.program, self._pointers, self._unplanned = program, pointers, unplanned
        self.kinds = {CUBE: Kind.CUBE} if Kind.CUBE in program.functions else {}
        if vector := program.functions.get(Kind.VECTOR):
            is_pair = bool(self.kinds) and aicore.FIRST_SUBBLOCK_ONLY not in vector.attributes
            self.kinds |= dict.fromkeys(VECTORS[: 1 + is_pair], Kind.VECTOR)
        capacity = machine.costs.cube_cores * (1 if CUBE in self.kinds else 2)
        self.slots = min(capacity, machine.launch.blocks)
        self._exchange = Exchange(machine.launch.blocks, list(self.kinds), machine.log)
        self._compiled: dict[Kind, Compiled] = {}
        self.waiting = deque[tuple[int, float]]()
        """Each block, with how many it stands for."""
        self.running: dict[Core, None] = {}
        self._usage = defaultdict[tuple[Source, Kind, Pipe], list[float]](lambda: [0, 0])
        """The busy cycles and the number of runs of each op, on all cores together."""
        self._cycles = self._bound = self._busiest = 0.0

    def source_of(self, op: Operation) -> Source:
        origin, position = self._lowered.origins[op].op, position_of(op)
        # The author of C++ wrote no `scf.while`.
        own = _STATEMENTS.get(type(origin))
        is_cxx = position is not None and is_source(position.file)
        return Source(own if own and is_cxx else name_of(origin), position)

    def _compile(self, kind: Kind, iterate: Iterate | None) -> Compiled:
        machine, registers = self._machine, RegisterFile()
        with_data, with_sync = machine.launch.with_data, not machine.is_in_order
        steps = Steps(registers, machine.chip, kind, with_data=with_data, with_sync=with_sync)
        function = self.program.functions[kind]
        adds_sync = with_sync and function in self._unplanned
        sync = CompilerSync(registers, machine.chip) if adds_sync else None
        loops = Loops(registers, machine.launch.max_trips, iterate)
        cycles = scalar_cycles(function, machine.costs)
        return Compiler(registers, steps, loops, self.source_of, cycles, sync).function(function)

    def start(
        self, weights: Mapping[int, float] | None = None, iterate: Iterate | None = None
    ) -> None:
        """The arguments choose the blocks and the iterations that run."""
        self._compiled = {kind: self._compile(kind, iterate) for kind in self.program.functions}
        self.waiting += (weights or dict.fromkeys(range(self._machine.launch.blocks), 1.0)).items()
        for _ in range(self.slots):
            self._start_block(0, 0, [])

    def _start_block(self, time: float, bound: float, before: Sequence[Core]) -> None:
        (block, weight), memories = self.waiting.popleft(), LocalMemories(self._machine)
        cores = [
            Core(self._machine, self._exchange, CoreName(block, name), memories.in_reach(name))
            for name in self.kinds
        ]
        for core in cores:
            self.running[core], core.weight = None, weight
            core.skipped.time = max((each.skipped.time for each in before), default=0)
            core.skipped.bound = max((each.skipped.bound for each in before), default=0)
            core.start(self._run_core(core, cores), time, bound)

    def _run_core(self, core: Core, block: list[Core]) -> Iterator[None]:
        kind = self.kinds[core.name.core]
        registers = [core, *self.registers(self._compiled[kind], core.name)]
        yield from self._compiled[kind].run(registers)
        yield from core.finish(self.source_of(self.program.functions[kind]))
        del self.running[core]
        self._account(core, kind, registers)
        if not self.running and not self.waiting:
            self._exchange.warn_of_leaks()
        if self.waiting and all(each.is_finished for each in block):
            for each in block:
                while each.memories:
                    each.memories.popitem()[1].release()
            tokens = [pipe.token() for each in block for pipe in each.pipes.values()]
            self._start_block(max(t.time for t in tokens), max(t.bound for t in tokens), block)

    def _account(self, core: Core, kind: Kind, registers: Registers) -> None:
        accounts = self._compiled[kind].accounts
        used = [
            (each, Pipe.S, registers[at] * cycles, registers[at]) for at, each, cycles in accounts
        ]
        core.pipes[Pipe.S].occupied += sum(cycles for _, _, cycles, _ in used)
        for name, pipe in core.pipes.items():
            used += [(op.source, name, cycles, runs) for op, (cycles, runs) in pipe.usage.items()]
            self._cycles = max(self._cycles, pipe.done + core.skipped.time)
            self._bound = max(self._bound, pipe.bound_done + core.skipped.bound)
            self._busiest = max(self._busiest, pipe.occupied)
        for source, name, cycles, runs in used:
            if runs:
                total = self._usage[source, kind, name]
                total[:] = total[0] + cycles, total[1] + runs

    def registers(self, compiled: Compiled, core: CoreName) -> Registers:
        """As that core starts with them, from the second on."""
        launch, (block, name), kind = self._machine.launch, core, self.kinds[core.core]
        place = {
            LaunchValue.BLOCK_IDX: block,
            LaunchValue.BLOCK_NUM: launch.blocks,
            LaunchValue.SUBBLOCK_IDX: int(name == VECTORS[1]),
            LaunchValue.SUBBLOCK_NUM: 2 if kind is Kind.VECTOR and CUBE in self.kinds else 1,
        }
        registers = list(compiled.registers)
        parameters = parameters_of(self.program.functions[kind])
        for register, parameter in zip(compiled.arguments, parameters, strict=True):
            given = self._pointers if parameter.is_buffer else launch.scalars
            value = given.get(parameter.name, parameter.launch_value)
            registers[register] = place[value] if isinstance(value, LaunchValue) else value
        for register, which in compiled.launch_values:
            registers[register] = place[which]
        return registers[1:]

    def is_settled(self, users: set[tuple[Kind, Pipe]], region: Region) -> bool:
        """Whether every pipe that may still touch the region is past all its accesses."""
        if not region.accesses:
            return True
        return not self.waiting and all(
            pipe in core.pipes and core.pipes[pipe].is_past(execution)
            for core in self.running
            for kind, pipe in users
            if kind is self.kinds[core.name.core]
            for execution, _ in region.accesses.values()
        )

    def timing(self, skipped: float) -> Timing:
        machine, cores = self._machine, Counter(self.kinds.values())
        usage = [
            Usage(source, kind, pipe, *(each / (cores[kind] * self.slots) for each in amounts))
            for (source, kind, pipe), amounts in self._usage.items()
        ]
        busy = {
            (kind, pipe): cycles
            for kind in cores
            for pipe in machine.chip.pipes[kind]
            if (cycles := sum(e.cycles for e in usage if e.core is kind and e.pipe is pipe))
        }
        stalls = [Stall(*key, cycles, round(n)) for key, (cycles, n) in machine.stalls.items()]
        launch = machine.costs.launch(self.slots * len(self.kinds))
        shared = machine.gm.busy
        # Arithmetic after the last op is no part of the run, and skipped work is extrapolated.
        least = (min(each, self._cycles) for each in (self._bound, self._busiest, shared))
        bounds = Bounds(*(launch + each for each in least))
        return Timing(
            launch + self._cycles,
            max(bounds),
            busy,
            sorted(stalls, key=lambda each: -each.cycles),
            bounds,
            sorted(usage, key=lambda each: -each.cycles),
            launch,
            skipped,
            machine.chip.name,
        )
