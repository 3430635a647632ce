"""Closure compilation: a function becomes closures, once, that each core runs on its registers.

Code that never issues an op is a plain function. Code that does is a generator, which pauses when a
queue is full or the scalar unit has to wait.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from xdsl.dialects import arith, scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from ascendir.dialects import aicore
from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.aicore.functions import is_extent, is_register, is_register_level
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.rule_findings import pool_of
from ascendir.sim.faults import Stop
from ascendir.sim.hardware.core import Core, Registers
from ascendir.sim.instruction import Instruction
from ascendir.sim.interp.blocks import Piece, finish, pausing, pure, run
from ascendir.sim.interp.compiler_sync import CompilerSync
from ascendir.sim.interp.elements import is_element, through_burst
from ascendir.sim.interp.functions.activation import Activation, FunctionJob
from ascendir.sim.interp.functions.registers import RegisterSteps, State, blank_register
from ascendir.sim.interp.functions.threads import INVARIANT, Threads, bounds_threads
from ascendir.sim.interp.loops import Loops, move
from ascendir.sim.interp.poison import Poison, may_be_poison, needed, passing_on, reporting
from ascendir.sim.interp.queues import bookkeeping_step
from ascendir.sim.interp.scalars import constant_value, scalar_function
from ascendir.sim.interp.steps import RegisterFile, Step
from ascendir.sim.operations.call import OperandError
from ascendir.sim.results import Source

_Body = Callable[[Registers, Activation], None]


class Issuer(Protocol):
    """It compiles the ops that are not scalar arithmetic or control flow."""

    has_bursts: bool

    def view(self, op: aicore.ViewOp, source: Source) -> Step | None: ...
    def issue(self, op: Operation, source: Source) -> Step | None: ...


class Account(NamedTuple):
    """The scalar arithmetic of one block, whose runs a register counts."""

    register: int
    source: Source
    cycles: float


class Compiled(NamedTuple):
    run: Callable[[Registers], Iterator[None]]
    registers: Registers
    """As a core starts with them, but for those below."""
    arguments: list[int]
    launch_values: list[tuple[int, LaunchValue]]
    accounts: list[Account]


class Compiler:
    def __init__(
        self,
        registers: RegisterFile,
        steps: Issuer,
        loops: Loops,
        source_of: Callable[[Operation], Source],
        scalar_cycles: Mapping[Block, float],
        compiler_sync: CompilerSync | None = None,
    ) -> None:
        self._registers, self._loops, self._source_of = registers, loops, source_of
        self._steps = steps
        self._scalar_cycles, self._compiler_sync = scalar_cycles, compiler_sync
        self._launch_values: list[tuple[int, LaunchValue]] = []
        self._accounts: list[Account] = []
        self._suspects: set[SSAValue] = set()
        self._elements: dict[SSAValue, Piece] = {}
        """The views that are made only if an access to them needs a job."""

    def function(self, function: FuncOp) -> Compiled:
        arguments, self._suspects = self._registers.all(function.args), may_be_poison(function)
        pieces, initial = self._block(function.body.block), self._registers.initial
        return Compiled(
            partial(run, pieces), initial, arguments, self._launch_values, self._accounts
        )

    @property
    def _is_on_scalar_unit(self) -> bool:
        return not isinstance(self._steps, RegisterSteps)

    def _may_skip(self, loop: Operation) -> bool:
        issuing = aicore.Instruction, aicore.LoadOp, aicore.StoreOp, aicore.FlagOp
        return self._is_on_scalar_unit and any(isinstance(op, issuing) for op in loop.walk())

    def _block(self, block: Block | None, targets: Sequence[SSAValue] = ()) -> list[Piece]:
        """The operands of its terminator are moved to `targets`."""
        if block is None:
            return []
        self._registers.all(targets)  # Side by side, they move as one slice.
        pieces = [*self._charge(block), *(piece for op in block.ops for piece in self.pieces(op))]
        if targets and block.last_op:
            yielded = block.last_op.operands[-len(targets) :]
            pieces.append(pure(move(self._registers, yielded, targets)))
        return pieces

    def _charge(self, block: Block) -> Iterator[Piece]:
        cycles, owner = self._scalar_cycles.get(block), block.parent_op()
        if cycles and owner and self._is_on_scalar_unit:
            runs = self._registers.spare()
            self._registers.initial[runs] = 0
            self._accounts.append(Account(runs, self._source_of(owner), cycles))

            def charge(r: Registers) -> None:
                core: Core = r[0]
                core.arithmetic += cycles
                r[runs] += core.weight

            yield pure(charge)

    def pieces(self, op: Operation) -> Iterable[Piece]:
        registers, source = self._registers, self._source_of(op)
        is_suspect = not self._suspects.isdisjoint(op.operands)
        if is_suspect and (used := [each for each in needed(op) if each in self._suspects]):
            user = op.parent_op() if isinstance(op, scf.ConditionOp) else None
            yield pure(reporting(registers.all(used), self._source_of(user or op)))
        match op:
            case aicore.UndefinedOp() | arith.ConstantOp() if is_register(op.result.type):
                place, is_defined = registers[op.result], isinstance(op, arith.ConstantOp)
                registers.initial[place] = blank_register(op.result.type, is_defined=is_defined)
            case aicore.IntrinsicOp() if is_extent(op):
                place = registers[op.results[0]]
                registers.initial[place] = 0
            case aicore.ThreadsOp():
                for each in op.body.walk():
                    yield from self.pieces(each) if isinstance(each, INVARIANT) else ()
                threads = Threads(op, registers, self._source_of, self._loops.max_trips)
                yield self._vector_function(source, threads.run)
            case aicore.SealedOp() if is_register_level(op):
                yield self._vector_function(source, self._register_level(op))
            case aicore.UndefinedOp():
                place = registers[op.result]
                registers.initial[place] = Poison(source)
            case arith.ConstantOp() if not op.result.uses:
                pass  # Lowering may leave one that is no scalar.
            case arith.ConstantOp():
                place = registers[op.result]
                registers.initial[place] = constant_value(op)
            case aicore.LaunchValueOp():
                self._launch_values.append((registers[op.result], LaunchValue(op.which.data)))
            case aicore.ViewOp() if bounds_threads(op):
                pass  # It is the checker's bound on the threads, and may lie in no buffer.
            case aicore.ViewOp():
                if step := self._steps.view(op, source):
                    if self._steps.has_bursts and is_element(op):
                        self._elements[op.result] = pure(step)
                    else:
                        yield pure(step)
            case aicore.LoadOp() | aicore.StoreOp() if op.view in self._elements:
                job = [self._elements[op.view], *self._issue(op, source)]
                yield pausing(through_burst(op, source, registers, partial(run, job)))
            case aicore.QueueOp() | aicore.RequireOp() | aicore.AllocateOp():
                is_plain = not is_suspect and not (isinstance(op, aicore.QueueOp) and pool_of(op))
                yield pure(bookkeeping_step(op, source, registers), op if is_plain else None)
            case aicore.SealedOp():
                yield from self._block(op.body.block)
            case aicore.SyncAllOp() if op.counters is None:
                kind = op.cores.data
                yield pausing(lambda r: Core.join(r[0], source, kind))
            case scf.IfOp():
                yield self._if(op)
            case scf.ForOp():
                body = self._block(op.body.block, op.body.block.args[1:])
                yield self._loops.counted(op, source, body, may_skip=self._may_skip(op))
            case scf.WhileOp():
                before, after = op.before_region.block, op.after_region.block
                blocks = self._block(before, after.args), self._block(after, before.args)
                yield self._loops.conditional(op, source, *blocks, may_skip=self._may_skip(op))
            case _ if op.has_trait(IsTerminator) or isinstance(op, aicore.AssumeOp):
                pass
            case _ if function := scalar_function(op):
                compute = passing_on(op, function) if is_suspect else function
                yield pure(self._scalar(op, compute, source), None if is_suspect else op)
            case _:
                yield from self._issue(op, source)

    def _issue(self, op: Operation, source: Source) -> Iterator[Piece]:
        if step := self._steps.issue(op, source):
            yield from self._added_sync(op, source)
            yield Piece(step)

    def _register_level(self, op: aicore.SealedOp) -> _Body:
        steps, outer = RegisterSteps(self._registers), (self._steps, self._compiler_sync)
        self._steps, self._compiler_sync = steps, None
        pieces = self._block(op.body.block)
        self._steps, self._compiler_sync = outer

        def body(r: Registers, activation: Activation) -> None:
            r[steps.state] = state = State(activation)
            finish(run(pieces, r))
            state.finish()

        return body

    @staticmethod
    def _vector_function(source: Source, body: _Body) -> Piece:
        instruction = Instruction(source, Pipe.V, "function", {}, None)

        def issue(r: Registers) -> bool:
            Core.catch_up(r[0])
            job = FunctionJob(instruction, partial(body, r.copy()), r[0].next_serial)
            return Core.submit(r[0], instruction, job)

        return Piece(issue)

    def _added_sync(self, op: Operation, source: Source) -> Iterator[Piece]:
        if sync := self._compiler_sync:
            if step := sync.noting(op):
                yield pure(step)
            elif routine := sync.before(op, source):
                yield pausing(routine)

    def _scalar(self, op: Operation, function: Callable[..., object], source: Source) -> Step:
        out, places = self._registers[op.results[0]], self._registers.all(op.operands)
        left, right = places[0], places[-1]

        def binary(r: Registers) -> None:
            try:
                r[out] = function(r[left], r[right])
            except OperandError as error:
                raise Stop(Code.BAD_OPERAND, source, f"cannot run: {error}") from None

        def unary(r: Registers) -> None:
            r[out] = function(r[left])

        def other(r: Registers) -> None:
            r[out] = function(*[r[place] for place in places])

        return {1: unary, 2: binary}.get(len(places), other)

    def _if(self, op: scf.IfOp) -> Piece:
        condition = self._registers[op.cond]
        then, otherwise = arms = [self._block(each.first_block, op.results) for each in op.regions]

        def branch(r: Registers) -> Iterator[None]:
            return run(then if r[condition] else otherwise, r)

        may_pause = any(each.may_pause for each in then + otherwise)
        piece = pausing(branch) if may_pause else pure(lambda r: finish(branch(r)))
        return piece._replace(op=op, arms=arms)
