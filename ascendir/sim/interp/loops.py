"""Compiles `scf.for` and `scf.while`, given their bodies."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from operator import itemgetter

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.faults import Stop
from ascendir.sim.hardware.core import Registers
from ascendir.sim.interp.blocks import LoopBody, Piece, finish, pausing, pure
from ascendir.sim.interp.steps import RegisterFile, Step
from ascendir.sim.launch.parameters import MAX_TRIPS, MAX_WHILE_ITERATIONS
from ascendir.sim.results import Source

_FEW = 7
"""A loop with so few iterations always runs whole."""

Iterate = Callable[[Operation, Registers, Iterable[int], Sequence[int]], Iterator[int]]
"""Gives the iterations to run of a loop, which carries the registers at these places."""


def move(registers: RegisterFile, sources: Sequence[SSAValue], targets: Sequence[SSAValue]) -> Step:
    origins, places = registers.all(sources), registers.all(targets)

    def move_one(r: Registers) -> None:
        r[places[0]] = r[origins[0]]

    def move_all(r: Registers) -> None:
        for place, value in zip(places, [r[origin] for origin in origins], strict=True):
            r[place] = value

    if len(places) > 1 and places == list(range(places[0], places[-1] + 1)):
        run, read = slice(places[0], places[-1] + 1), itemgetter(*origins)
        return lambda r: r.__setitem__(run, read(r))
    return move_one if len(places) == 1 else move_all


class Loops:
    def __init__(
        self, registers: RegisterFile, max_trips: int | None, iterate: Iterate | None
    ) -> None:
        self._registers, self._iterate = registers, iterate
        self.max_trips = max_trips or MAX_TRIPS
        self._max_nested_iterations = inf if max_trips else MAX_WHILE_ITERATIONS

    def _too_long(self, source: Source) -> Stop:
        problem = f"has more than {self.max_trips} iterations"
        return Stop(Code.TRIP_LIMIT, source, problem, Note("if intended, raise --max-trips"))

    def counted(
        self, op: scf.ForOp, source: Source, pieces: Sequence[Piece], *, may_skip: bool
    ) -> Piece:
        registers, (induction, *carried) = self._registers, op.body.block.args
        start, stop, stride, index = registers.all([op.lb, op.ub, op.step, induction])
        enter, leave = move(registers, op.iter_args, carried), move(registers, carried, op.results)
        body, places = LoopBody(pieces, registers, op), registers.all(carried)
        iterate = self._iterate if may_skip else None

        def iterations(r: Registers) -> range:
            if r[stride] <= 0 and r[start] >= r[stop]:
                return range(0)
            if r[stride] <= 0:
                problem = f"has the step {r[stride]}, which is not positive"
                raise Stop(Code.BAD_OPERAND, source, problem)
            if r[stop] - r[start] > self.max_trips * r[stride]:
                raise self._too_long(source)
            r[0].iterations += max(0, -((r[start] - r[stop]) // r[stride]))
            return range(r[start], r[stop], r[stride])

        def loop(r: Registers) -> Iterator[None]:
            values = iterations(r)
            enter(r)
            rest = (
                iterate(op, r, values, places) if iterate and len(values) > _FEW else iter(values)
            )
            for value in rest:
                r[index] = value
                yield from body.run(r)
                if body.run_rest:
                    yield from body.run_rest(r, rest)
            leave(r)

        return pausing(loop) if body.may_pause else pure(lambda r: finish(loop(r)))

    def conditional(
        self, op: scf.WhileOp, source: Source, *blocks: Sequence[Piece], may_skip: bool
    ) -> Piece:
        registers, before, after = self._registers, op.before_region.block, op.after_region.block
        assert isinstance(before.last_op, scf.ConditionOp)
        condition = registers[before.last_op.condition]
        enter = move(registers, op.arguments, before.args)
        leave = move(registers, after.args, op.results)
        header, body = (LoopBody(pieces, registers) for pieces in blocks)
        iterate, places = self._iterate if may_skip else None, registers.all(before.args)

        def rounds(r: Registers) -> Iterator[int]:
            last = r[0].iterations + self._max_nested_iterations
            for number in range(self.max_trips + 1):
                yield number
                if not r[condition]:
                    return
                r[0].iterations += 1
                if r[0].iterations > last:
                    problem = (
                        f"has not ended after {MAX_WHILE_ITERATIONS} iterations, "
                        "inner loops' included"
                    )
                    hint = Note("if intended, give --max-trips, which lifts this limit")
                    raise Stop(Code.TRIP_LIMIT, source, problem, hint)
            raise self._too_long(source)

        def loop(r: Registers) -> Iterator[None]:
            enter(r)
            for _ in iterate(op, r, rounds(r), places) if iterate else rounds(r):
                yield from header.run(r)
                if r[condition]:
                    yield from body.run(r)
            leave(r)

        return pausing(loop)
