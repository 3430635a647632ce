"""Closure compilation: a function becomes closures, once, that each core runs on its registers.

Code that never issues an op is a plain function. Code that does is a generator, which pauses when a
queue is full or the scalar unit has to wait.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from math import inf
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from ascendir.dialects import aicore
from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.aicore.functions import is_extent, is_register, is_register_level
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.faults import Stop
from ascendir.sim.hardware.core import Core, Registers
from ascendir.sim.instruction import Instruction
from ascendir.sim.interp.compiler_sync import CompilerSync
from ascendir.sim.interp.functions.activation import Activation, FunctionJob
from ascendir.sim.interp.functions.registers import RegisterSteps, State, blank_register
from ascendir.sim.interp.functions.threads import INVARIANT, Threads, bounds_threads
from ascendir.sim.interp.poison import Poison, may_be_poison, needed, passing_on, reporting
from ascendir.sim.interp.queues import bookkeeping_step
from ascendir.sim.interp.scalars import constant_value, scalar_function
from ascendir.sim.interp.steps import RegisterFile, Step, Steps
from ascendir.sim.launch.parameters import MAX_TRIPS, MAX_WHILE_ITERATIONS
from ascendir.sim.operations.call import OperandError
from ascendir.sim.results import Source

Routine = Callable[[Registers], Iterator[None]]
_Body = Callable[[Registers, Activation], None]


class _Piece(NamedTuple):
    """Exactly one of the two is set."""

    step: Step | None = None
    routine: Routine | None = None
    may_pause: bool = True


class Compiled(NamedTuple):
    run: Routine
    registers: Registers
    """As a core starts with them, but for those below."""
    arguments: list[int]
    launch_values: list[tuple[int, LaunchValue]]


def _run(pieces: Sequence[_Piece], r: Registers) -> Iterator[None]:
    for step, routine, _ in pieces:
        if routine is not None:
            yield from routine(r)
        elif step is not None and step(r):
            yield


def _pure_steps(pieces: Sequence[_Piece]) -> list[Step] | None:
    if any(piece.may_pause for piece in pieces):
        return None
    return [piece.step for piece in pieces if piece.step]


def _pure(step: Step) -> _Piece:
    return _Piece(step, may_pause=False)


def _pausing(routine: Routine) -> _Piece:
    return _Piece(routine=routine)


class Compiler:
    def __init__(
        self,
        registers: RegisterFile,
        steps: Steps,
        compiler_sync: CompilerSync | None,
        source_of: Callable[[Operation], Source],
        max_trips: int | None,
    ) -> None:
        self._registers, self._source_of = registers, source_of
        self._steps: Steps | RegisterSteps = steps
        self._compiler_sync = compiler_sync
        self._max_trips = max_trips or MAX_TRIPS
        self._max_nested_iterations = inf if max_trips else MAX_WHILE_ITERATIONS
        self._launch_values: list[tuple[int, LaunchValue]] = []
        self._suspects: set[SSAValue] = set()

    def function(self, function: FuncOp) -> Compiled:
        arguments, self._suspects = self._registers.all(function.args), may_be_poison(function)
        pieces, end = self._block(function.body.block), self._source_of(function)

        def run(r: Registers) -> Iterator[None]:
            yield from _run(pieces, r)
            yield from Core.finish(r[0], end)

        return Compiled(run, self._registers.initial, arguments, self._launch_values)

    def _block(self, block: Block | None, targets: Sequence[SSAValue] = ()) -> list[_Piece]:
        """The operands of its terminator are moved to `targets`."""
        if block is None:
            return []
        pieces = [piece for op in block.ops for piece in self._op(op)]
        if targets and block.last_op:
            pieces.append(_pure(self._move(block.last_op.operands[-len(targets) :], targets)))
        return pieces

    def _move(self, sources: Sequence[SSAValue], targets: Sequence[SSAValue]) -> Step:
        origins, places = self._registers.all(sources), self._registers.all(targets)

        def move_one(r: Registers) -> None:
            r[places[0]] = r[origins[0]]

        def move_all(r: Registers) -> None:
            for place, value in zip(places, [r[origin] for origin in origins], strict=True):
                r[place] = value

        return move_one if len(places) == 1 else move_all

    def _op(self, op: Operation) -> Iterable[_Piece]:
        registers, source = self._registers, self._source_of(op)
        is_suspect = not self._suspects.isdisjoint(op.operands)
        if is_suspect and (used := [each for each in needed(op) if each in self._suspects]):
            user = op.parent_op() if isinstance(op, scf.ConditionOp) else None
            yield _pure(reporting(registers.all(used), self._source_of(user or op)))
        match op:
            case aicore.UndefinedOp() | arith.ConstantOp() if is_register(op.result.type):
                place, is_defined = registers[op.result], isinstance(op, arith.ConstantOp)
                registers.initial[place] = blank_register(op.result.type, is_defined=is_defined)
            case aicore.IntrinsicOp() if is_extent(op):
                place = registers[op.results[0]]
                registers.initial[place] = 0
            case aicore.ThreadsOp():
                for each in op.body.walk():
                    yield from self._op(each) if isinstance(each, INVARIANT) else ()
                threads = Threads(op, registers, self._source_of, self._max_trips)
                yield self._vector_function(source, threads.run)
            case aicore.SealedOp() if is_register_level(op):
                yield self._vector_function(source, self._register_level(op))
            case aicore.UndefinedOp():
                place = registers[op.result]
                registers.initial[place] = Poison(source)
            case arith.ConstantOp():
                place = registers[op.result]
                registers.initial[place] = constant_value(op)
            case aicore.LaunchValueOp():
                self._launch_values.append((registers[op.result], LaunchValue(op.which.data)))
            case aicore.ViewOp() if bounds_threads(op):
                pass  # It is the checker's bound on the threads, and may lie in no buffer.
            case aicore.ViewOp():
                yield from map(_pure, filter(None, [self._steps.view(op, source)]))
            case aicore.QueueOp() | aicore.RequireOp() | aicore.AllocateOp():
                yield _pure(bookkeeping_step(op, source, registers))
            case aicore.SealedOp():
                yield from self._block(op.body.block)
            case aicore.SyncAllOp() if op.counters is None:
                kind = op.cores.data
                yield _pausing(lambda r: Core.join(r[0], source, kind))
            case scf.IfOp():
                yield self._if(op)
            case scf.ForOp():
                yield self._for(op, source)
            case scf.WhileOp():
                yield self._while(op, source)
            case _ if op.has_trait(IsTerminator) or isinstance(op, aicore.AssumeOp):
                pass
            case _ if function := scalar_function(op):
                compute = passing_on(op, function) if is_suspect else function
                yield _pure(self._scalar(op, compute, source))
            case _:
                if step := self._steps.issue(op, source):
                    yield from self._added_sync(op, source)
                    yield _Piece(step)

    def _register_level(self, op: aicore.SealedOp) -> _Body:
        steps, outer = RegisterSteps(self._registers), (self._steps, self._compiler_sync)
        self._steps, self._compiler_sync = steps, None
        pieces = self._block(op.body.block)
        self._steps, self._compiler_sync = outer

        def body(r: Registers, activation: Activation) -> None:
            r[steps.state] = state = State(activation)
            deque(_run(pieces, r), maxlen=0)
            state.finish()

        return body

    @staticmethod
    def _vector_function(source: Source, body: _Body) -> _Piece:
        instruction = Instruction(source, Pipe.V, "function", {}, None)

        def issue(r: Registers) -> bool:
            job = FunctionJob(instruction, partial(body, r.copy()), r[0].next_serial)
            return Core.submit(r[0], instruction, job)

        return _Piece(issue)

    def _added_sync(self, op: Operation, source: Source) -> Iterator[_Piece]:
        if sync := self._compiler_sync:
            if step := sync.noting(op):
                yield _pure(step)
            elif routine := sync.before(op, source):
                yield _pausing(routine)

    def _scalar(self, op: Operation, function: Callable[..., object], source: Source) -> Step:
        out, places = self._registers[op.results[0]], self._registers.all(op.operands)
        left, right = places[0], places[-1]

        def binary(r: Registers) -> None:
            try:
                r[out] = function(r[left], r[right])
            except OperandError as error:
                raise Stop(Code.BAD_OPERAND, source, f"cannot run: {error}") from None

        def other(r: Registers) -> None:
            r[out] = function(*[r[place] for place in places])

        return binary if len(places) == 2 else other

    def _if(self, op: scf.IfOp) -> _Piece:
        condition = self._registers[op.cond]
        then, otherwise = (self._block(region.first_block, op.results) for region in op.regions)
        pure_then, pure_otherwise = _pure_steps(then), _pure_steps(otherwise)
        if pure_then is None or pure_otherwise is None:
            return _pausing(lambda r: _run(then if r[condition] else otherwise, r))

        def branch(r: Registers) -> None:
            for step in pure_then if r[condition] else pure_otherwise:
                step(r)

        return _pure(branch)

    def _too_long(self, source: Source) -> Stop:
        problem = f"has more than {self._max_trips} iterations"
        return Stop(Code.TRIP_LIMIT, source, problem, Note("if intended, raise --max-trips"))

    def _for(self, op: scf.ForOp, source: Source) -> _Piece:
        induction, *carried = op.body.block.args
        start, stop, stride, index = self._registers.all([op.lb, op.ub, op.step, induction])
        enter, leave = self._move(op.iter_args, carried), self._move(carried, op.results)
        body = self._block(op.body.block, carried)
        pure_body = _pure_steps(body)

        def iterations(r: Registers) -> range:
            if r[stride] <= 0 and r[start] >= r[stop]:
                enter(r)
                return range(0)
            if r[stride] <= 0:
                raise Stop(
                    Code.BAD_OPERAND, source, f"has the step {r[stride]}, which is not positive"
                )
            if r[stop] - r[start] > self._max_trips * r[stride]:
                raise self._too_long(source)
            enter(r)
            r[0].iterations += max(0, -((r[start] - r[stop]) // r[stride]))
            return range(r[start], r[stop], r[stride])

        def loop(r: Registers) -> Iterator[None]:
            for value in iterations(r):
                r[index] = value
                yield from _run(body, r)
            leave(r)

        if pure_body is None:
            return _pausing(loop)

        def pure_loop(r: Registers) -> None:
            for value in iterations(r):
                r[index] = value
                for step in pure_body:
                    step(r)
            leave(r)

        return _pure(pure_loop)

    def _while(self, op: scf.WhileOp, source: Source) -> _Piece:
        before, after = op.before_region.block, op.after_region.block
        assert isinstance(before.last_op, scf.ConditionOp)
        condition = self._registers[before.last_op.condition]
        enter, leave = self._move(op.arguments, before.args), self._move(after.args, op.results)
        header, body = self._block(before, after.args), self._block(after, before.args)

        def loop(r: Registers) -> Iterator[None]:
            enter(r)
            last = r[0].iterations + self._max_nested_iterations
            for _ in range(self._max_trips + 1):
                yield from _run(header, r)
                if not r[condition]:
                    leave(r)
                    return
                r[0].iterations += 1
                if r[0].iterations > last:
                    problem = (
                        f"has not ended after {MAX_WHILE_ITERATIONS} iterations, "
                        "inner loops' included"
                    )
                    hint = Note("if intended, give --max-trips, which lifts this limit")
                    raise Stop(Code.TRIP_LIMIT, source, problem, hint)
                yield from _run(body, r)
            raise self._too_long(source)

        return _pausing(loop)
