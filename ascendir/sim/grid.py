"""Deals the blocks of a launch out to cores, and starts each core's program."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator

from xdsl.dialects import scf
from xdsl.ir import Operation

from ascendir.dialects import aicore
from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.location import name_of, position_of
from ascendir.dialects.target import Core as Kind
from ascendir.dialects.target import Pipe
from ascendir.passes.lowering import Lowered
from ascendir.sim.hardware.core import Core, Registers
from ascendir.sim.hardware.local_memories import LocalMemories
from ascendir.sim.hardware.machine import Machine
from ascendir.sim.hardware.signals import CUBE, VECTORS, Exchange
from ascendir.sim.interp.compiler_sync import CompilerSync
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
        self._program, self._pointers, self._unplanned = program, pointers, unplanned
        self._compiled = {kind: self._compile(kind) for kind in program.functions}
        self._kinds = {CUBE: Kind.CUBE} if Kind.CUBE in program.functions else {}
        if vector := program.functions.get(Kind.VECTOR):
            is_pair = bool(self._kinds) and aicore.FIRST_SUBBLOCK_ONLY not in vector.attributes
            self._kinds |= dict.fromkeys(VECTORS[: 1 + is_pair], Kind.VECTOR)
        self._exchange = Exchange(machine.launch.blocks, list(self._kinds), machine.log)
        self.waiting = deque(range(machine.launch.blocks))
        self.running: dict[Core, None] = {}
        self._busy: defaultdict[tuple[Kind, Pipe], float] = defaultdict(float)
        self._slots, self._busiest = 0, 0.0

    def _source_of(self, op: Operation) -> Source:
        origin, position = self._lowered.origins[op].op, position_of(op)
        # The author of C++ wrote no `scf.while`.
        own = _STATEMENTS.get(type(origin))
        is_cxx = position is not None and is_source(position.file)
        return Source(own if own and is_cxx else name_of(origin), position)

    def _compile(self, kind: Kind) -> Compiled:
        machine, registers = self._machine, RegisterFile()
        with_data, with_sync = machine.launch.with_data, not machine.is_in_order
        steps = Steps(registers, machine.chip, kind, with_data=with_data, with_sync=with_sync)
        function = self._program.functions[kind]
        adds_sync = with_sync and function in self._unplanned
        sync = CompilerSync(registers, machine.chip) if adds_sync else None
        compiler = Compiler(registers, steps, sync, self._source_of, machine.launch.max_trips)
        return compiler.function(function)

    def start(self) -> None:
        capacity = self._machine.costs.cube_cores * (1 if CUBE in self._kinds else 2)
        self._slots = min(capacity, len(self.waiting))
        for _ in range(self._slots):
            self._start_block(0, 0)

    def _start_block(self, time: float, bound: float) -> None:
        block, memories = self.waiting.popleft(), LocalMemories(self._machine)
        cores = [
            Core(self._machine, self._exchange, CoreName(block, name), memories.in_reach(name))
            for name in self._kinds
        ]
        for core in cores:
            self.running[core] = None
            core.start(self._run_core(core, cores), time, bound)

    def _run_core(self, core: Core, block: list[Core]) -> Iterator[None]:
        kind = self._kinds[core.name.core]
        yield from self._compiled[kind].run(self._registers(core, kind))
        del self.running[core]
        for name, pipe in core.pipes.items():
            self._busy[kind, name] += pipe.busy
            self._busiest = max(self._busiest, pipe.occupied)
        if not self.running and not self.waiting:
            self._exchange.warn_of_leaks()
        if self.waiting and all(each.is_finished for each in block):
            tokens = [pipe.token() for each in block for pipe in each.pipes.values()]
            self._start_block(max(t.time for t in tokens), max(t.bound for t in tokens))

    def _registers(self, core: Core, kind: Kind) -> Registers:
        compiled, launch, (block, name) = self._compiled[kind], self._machine.launch, core.name
        place = {
            LaunchValue.BLOCK_IDX: block,
            LaunchValue.BLOCK_NUM: launch.blocks,
            LaunchValue.SUBBLOCK_IDX: int(name == VECTORS[1]),
            LaunchValue.SUBBLOCK_NUM: 2 if kind is Kind.VECTOR and CUBE in self._kinds else 1,
        }
        registers = [core, *compiled.registers[1:]]
        parameters = parameters_of(self._program.functions[kind])
        for register, parameter in zip(compiled.arguments, parameters, strict=True):
            given = self._pointers if parameter.is_buffer else launch.scalars
            value = given.get(parameter.name, parameter.launch_value)
            registers[register] = place[value] if isinstance(value, LaunchValue) else value
        for register, which in compiled.launch_values:
            registers[register] = place[which]
        return registers

    def is_settled(self, users: set[tuple[Kind, Pipe]], region: Region) -> bool:
        """Whether every pipe that may still touch the region is past all its accesses."""
        if not region.accesses:
            return True
        return not self.waiting and all(
            pipe in core.pipes and core.pipes[pipe].is_past(access.execution)
            for core in self.running
            for kind, pipe in users
            if kind is self._kinds[core.name.core]
            for access in region.accesses.values()
        )

    def timing(self) -> Timing:
        machine, cores = self._machine, Counter(self._kinds.values())
        busy = {
            (kind, pipe): self._busy[kind, pipe] / (cores[kind] * self._slots)
            for kind in cores
            for pipe in machine.chip.pipes[kind]
            if self._busy.get((kind, pipe))
        }
        stalls = [
            Stall(*key, cycles, int(times)) for key, (cycles, times) in machine.stalls.items()
        ]
        totals = defaultdict[tuple[Source, Kind, Pipe], list[float]](lambda: [0, 0])
        for (source, track), amounts in machine.usage.items():
            kind = self._kinds[track.core]
            for n, amount in enumerate(amounts):
                totals[source, kind, track.pipe][n] += amount / (cores[kind] * self._slots)
        usage = [Usage(*key, cycles, times) for key, (cycles, times) in totals.items()]
        launch = machine.costs.launch(self._slots * len(self._kinds))
        shared = max(machine.gm.behind_l2.busy, machine.gm.of_l2.busy)
        bounds = Bounds(*(launch + each for each in (machine.bound, self._busiest, shared)))
        return Timing(
            launch + machine.cycles,
            max(bounds),
            busy,
            sorted(stalls, key=lambda each: -each.cycles),
            bounds,
            sorted(usage, key=lambda each: -each.cycles),
            launch,
            0,
        )
