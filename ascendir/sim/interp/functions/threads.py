"""Runs the threads of a SIMT function in lockstep, with an array for each value.

Where they part ways, each side runs with the others masked off. So all have done what precedes a
barrier when it comes, and a race is found from the accesses, not from a wrong result.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from ascendir.dialects import aicore
from ascendir.dialects.aicore import AccessOp, IntrinsicOp, ThreadsOp
from ascendir.dialects.aicore.functions import WARP
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.checks.race_detector import THREAD_ATOMIC
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.faults import Stop
from ascendir.sim.hardware.core import Registers
from ascendir.sim.instruction import Instruction
from ascendir.sim.interp.functions.activation import Activation, Site
from ascendir.sim.interp.functions.numbers import converted, lane_type, of_each
from ascendir.sim.interp.functions.thread_arithmetic import thread_function
from ascendir.sim.interp.functions.thread_memory import ThreadMemory
from ascendir.sim.interp.functions.warps import WARP_OPERATIONS, across_warp
from ascendir.sim.interp.poison import Poison
from ascendir.sim.interp.queues import bookkeeping_step
from ascendir.sim.interp.steps import RegisterFile
from ascendir.sim.operations.call import Array, OperandError
from ascendir.sim.results import Source

_WARPS_AT_ONCE = 4
_DIVISIONS = arith.DivSIOp | arith.DivUIOp | arith.RemSIOp | arith.RemUIOp
INVARIANT = arith.ConstantOp | aicore.LaunchValueOp | aicore.UndefinedOp
"""These have their values before the function starts, wherever they stand."""


def bounds_threads(view: aicore.ViewOp) -> bool:
    users = [use.operation for use in view.result.uses]
    return bool(users) and all(isinstance(each, ThreadsOp) for each in users)


class _Run:
    def __init__(self, r: Registers, activation: Activation, shape: Sequence[int]) -> None:
        self.r, self.shape, self.count = r, shape, prod(shape)
        self.memory = ThreadMemory(r[0], activation, self.count)
        self.is_active: Array = np.ones(self.count, np.bool_)
        self.threads: Array = np.arange(self.count)
        self.steps = self.warp_steps = 0

    def only(self, is_active: Array) -> None:
        self.is_active, self.threads = is_active, np.flatnonzero(is_active)

    def of_active(self, value: Array) -> Array:
        return value[self.threads] if value.ndim else np.full(len(self.threads), value)

    def of_all(self, values: Array) -> Array:
        whole = np.zeros(self.count, values.dtype)
        whole[self.threads] = values
        return whole

    def narrowed(self, condition: Array) -> bool:
        """Masks off the threads for which it fails. Says whether any are left."""
        if not condition.ndim:
            return bool(condition)
        self.only(self.is_active & condition)
        return bool(len(self.threads))

    def meet(self, barrier: Source) -> None:
        """By the vendor's page, the others wait for ever for a thread that does not come."""
        if len(self.threads) < self.count:
            problem = (
                f"waits for all {self.count} threads, and thread {self.is_active.argmin()} "
                "does not come to it"
            )
            hint = "keep it out of branches, returns and loops in which threads differ"
            raise Stop(Code.DEADLOCK, barrier, problem, Note(hint))
        self.memory.races.barrier()


_Step = Callable[[_Run], None]


def _dividing(step: _Step, divisor: int, source: Source) -> _Step:
    def checked(run: _Run) -> None:
        if (fails := (run.r[divisor] == 0) & run.is_active).any():
            problem = f"cannot run: division by zero in thread {fails.argmax()}"
            raise Stop(Code.BAD_OPERAND, source, problem)
        step(run)

    return checked


class Threads:
    def __init__(
        self,
        op: ThreadsOp,
        registers: RegisterFile,
        source_of: Callable[[Operation], Source],
        max_trips: int,
    ) -> None:
        self._registers, self._source_of, self._max_trips = registers, source_of, max_trips
        self._counts = registers.all(op.counts)
        used = [v for each in op.body.walk() for v in each.operands]
        views = [each.owner for each in used if isinstance(each.owner, aicore.ViewOp)]
        self._given = {
            registers[value]: dtype_of(value.type)
            for value in (*used, *(each for view in views for each in view.operands))
            if isinstance(value.owner, INVARIANT) or not op.is_ancestor(value.owner)
            if not isinstance(value.type, aicore.ViewType)
        }
        self._body = self._block(op.body.block)

    def run(self, r: Registers, activation: Activation) -> None:
        shape = [r[each] for each in self._counts]
        for place, dtype in self._given.items():
            r[place] = np.array(r[place].value if isinstance(r[place], Poison) else r[place], dtype)
        if min(shape) > 0:
            self._body(run := _Run(r, activation, shape))
            run.memory.races.barrier()
            activation.cycles, activation.instructions = (
                run.warp_steps / _WARPS_AT_ONCE,
                run.steps // 8,
            )

    def _block(self, block: Block | None) -> _Step:
        steps = [step for op in (block.ops if block else ()) if (step := self._op(op))]

        def run_all(run: _Run) -> None:
            run.steps += len(steps)
            run.warp_steps += len(steps) * -(-len(run.threads) // WARP)
            for step in steps:
                step(run)

        return run_all

    def _move(
        self, sources: Sequence[SSAValue], targets: Sequence[SSAValue]
    ) -> Callable[[_Run, bool], None]:
        """If it merges, the threads that are masked off keep what they have."""
        origins, places = self._registers.all(sources), self._registers.all(targets)

        def move(run: _Run, merges: bool) -> None:
            r = run.r
            for place, value in zip(places, [r[each] for each in origins], strict=True):
                r[place] = np.where(run.is_active, value, r[place]) if merges else value

        return move

    def _op(self, op: Operation) -> _Step | None:
        source = self._source_of(op)
        match op:
            case _ if isinstance(op, INVARIANT | aicore.ViewOp) or op.has_trait(IsTerminator):
                return None
            case aicore.SealedOp():
                return self._block(op.body.block)
            case aicore.RequireOp() | aicore.QueueOp():
                return self._bookkeeping(op, source)
            case aicore.LoadOp() | aicore.StoreOp() | AccessOp():
                return self._access(op, source)
            case IntrinsicOp():
                return self._intrinsic(op, source)
            case scf.IfOp():
                return self._if(op)
            case scf.ForOp():
                return self._for(op, source)
            case scf.WhileOp():
                return self._while(op, source)
            case _ if function := thread_function(op):
                out, *places = self._registers.all([*op.results, *op.operands])

                def step(run: _Run) -> None:
                    run.r[out] = function(*[run.r[each] for each in places])

                return _dividing(step, places[1], source) if isinstance(op, _DIVISIONS) else step
            case _:
                raise Stop(Code.UNSUPPORTED, source, "is not modelled in a SIMT function")

    def _bookkeeping(self, op: aicore.RequireOp | aicore.QueueOp, source: Source) -> _Step:
        """The first thread that fails a requirement stands for all."""
        step, places = (
            bookkeeping_step(op, source, self._registers),
            self._registers.all(op.operands),
        )

        def check(run: _Run) -> None:
            values = [run.r[each] for each in places]
            fails = values[0] > values[1] if isinstance(op, aicore.RequireOp) else np.True_
            if (fails := fails & run.is_active).any():
                own = [int(each[fails.argmax()] if each.ndim else each) for each in values]
                scalars: Any = {0: run.r[0], **dict(zip(places, own, strict=True))}
                step(scalars)

        return check

    def _access(self, op: aicore.LoadOp | aicore.StoreOp | AccessOp, source: Source) -> _Step:
        view = next(each.owner for each in op.operands if isinstance(each.owner, aicore.ViewOp))
        address, space = self._registers[view.geometry.address], view.result.type.space
        values = self._registers.all([each for each in op.operands if each is not view.result])
        outs, is_atomic = self._registers.all(op.results), isinstance(op, AccessOp)
        name, options = (op.operation.data, THREAD_ATOMIC) if isinstance(op, AccessOp) else ("", {})
        instruction = Instruction(source, Pipe.V, name, dict(options), None, is_atomic)
        site = Site(instruction, not isinstance(op, aicore.LoadOp))
        element, dtypes = dtype_of(view.result.type.element), [dtype_of(t) for t in op.result_types]

        def load(run: _Run) -> None:
            addresses = np.asarray(run.r[address])
            if addresses.ndim or space is Space.STACK:
                found = run.memory.load(site, space, run.of_active(addresses), run.threads, *dtypes)
                run.r[outs[0]] = run.of_all(found)
            else:
                ends = run.threads[[0, -1]]
                run.r[outs[0]] = run.memory.load(site, space, np.full(2, addresses), ends, *dtypes)[
                    0
                ]

        def write(run: _Run) -> None:
            addresses, *given = (run.of_active(np.asarray(run.r[p])) for p in (address, *values))
            if not is_atomic:
                return run.memory.store(site, space, addresses, run.threads, *given)
            given = [each.view(element) for each in given]
            found = run.memory.update(site, space, addresses, run.threads, given)
            run.r[outs[0]] = run.of_all(found.view(*dtypes))
            return None

        return write if site.writes else load

    def _intrinsic(self, op: IntrinsicOp, source: Source) -> _Step:
        name, types = op.operation.data, op.types.data.split()
        places, outs = self._registers.all(op.arguments), self._registers.all(op.results)
        if name in ("barrier", "fence"):
            return lambda run: run.meet(source) if name == "barrier" else run.memory.fence()

        def compute(run: _Run, *given: Array) -> Array:
            if name == "thread":
                return np.unravel_index(np.arange(run.count), run.shape, order="F")[int(given[0])]
            if name in ("lane", "clock"):
                return np.arange(run.count) % WARP if name == "lane" else np.array(run.warp_steps)
            first = np.asarray(given[0]).view(dtype := lane_type(types[-1]))
            if name == "convert":
                return converted(first, types[-1], types[0], int(given[2]), int(given[1]))
            if name in WARP_OPERATIONS:
                return across_warp(name, run.is_active, first, *given[1:])
            return of_each(name, [np.asarray(each).view(dtype) for each in given], run.count, dtype)

        def step(run: _Run) -> None:
            try:
                result = compute(run, *[run.r[each] for each in places])
            except OperandError as error:
                raise Stop(Code.BAD_OPERAND, source, f"cannot run: {error}") from None
            run.r[outs[0]] = result.astype(dtype_of(op.result_types[0]), copy=False)

        return step

    def _if(self, op: scf.IfOp) -> _Step:
        condition, blocks = self._registers[op.cond], [each.first_block for each in op.regions]
        sides = [
            (
                self._block(each),
                self._move(each.last_op.operands if each and each.last_op else (), op.results),
            )
            for each in blocks
        ]

        def branch(run: _Run) -> None:
            test, outer, merges = run.r[condition], (run.is_active, run.threads), False
            for (body, leave), taken in zip(sides, (test, ~test), strict=True):
                if run.narrowed(taken):
                    body(run)
                    leave(run, merges)
                    merges = True
                run.is_active, run.threads = outer

        return branch

    def _repeat(
        self,
        run: _Run,
        source: Source,
        goes_on: Callable[[bool], Array],
        body: Callable[[bool], None],
    ) -> None:
        """Both are told whether some threads have left the loop."""
        outer = run.is_active, run.threads
        for _ in range(self._max_trips + 1):
            if not run.narrowed(goes_on(len(run.threads) < len(outer[1]))):
                run.is_active, run.threads = outer
                return
            body(len(run.threads) < len(outer[1]))
        problem = f"has more than {self._max_trips} iterations"
        raise Stop(Code.TRIP_LIMIT, source, problem, Note("if intended, raise --max-trips"))

    def _for(self, op: scf.ForOp, source: Source) -> _Step:
        block, (induction, *carried) = op.body.block, op.body.block.args
        stop, stride, index = self._registers.all([op.ub, op.step, induction])
        assert block.last_op is not None
        enter, leave = (
            self._move([op.lb, *op.iter_args], block.args),
            self._move(carried, op.results),
        )
        body, back = self._block(block), self._move(block.last_op.operands, carried)

        def loop(run: _Run) -> None:
            r = run.r

            def iterate(merges: bool) -> None:
                body(run)
                back(run, merges)
                r[index] = r[index] + r[stride]

            enter(run, False)
            self._repeat(run, source, lambda _: r[index] < r[stop], iterate)
            leave(run, False)

        return loop

    def _while(self, op: scf.WhileOp, source: Source) -> _Step:
        before, after = op.before_region.block, op.after_region.block
        assert isinstance(test := before.last_op, scf.ConditionOp) and after.last_op is not None
        header, body, condition = (
            self._block(before),
            self._block(after),
            self._registers[test.condition],
        )
        enter, back = (self._move(each.operands, before.args) for each in (op, after.last_op))
        forward, leave = self._move(test.args, after.args), self._move(after.args, op.results)

        def loop(run: _Run) -> None:
            def goes_on(merges: bool) -> Array:
                header(run)
                forward(run, merges)
                return run.r[condition]

            def iterate(_: bool) -> None:
                body(run)
                back(run, False)

            enter(run, False)
            self._repeat(run, source, goes_on, iterate)
            leave(run, False)

        return loop
