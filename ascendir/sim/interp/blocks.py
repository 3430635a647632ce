"""A compiled block: closures while it is cold, and one generated function once it is hot."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.arith import ConstantOp
from xdsl.ir import Block, Operation

from ascendir.sim.hardware.core import Registers
from ascendir.sim.interp.inlining import GLOBALS, inlined
from ascendir.sim.interp.steps import RegisterFile, Step

Routine = Callable[[Registers], Iterable[None]]

HOT = 40
"""After about so many runs, generating a block's code has paid."""
_MOST_NESTED = 40
"""Python refuses over 100 levels of indentation."""


class Piece(NamedTuple):
    """It has a step or a routine."""

    step: Step | None = None
    routine: Routine | None = None
    may_pause: bool = True
    op: Operation | None = None
    """Set if it does just what this op says, so that it may be inlined."""
    arms: Sequence[Sequence[Piece]] = ()


def pure(step: Step, op: Operation | None = None) -> Piece:
    return Piece(step, may_pause=False, op=op)


def pausing(routine: Routine) -> Piece:
    return Piece(routine=routine)


def run(pieces: Sequence[Piece], r: Registers) -> Iterator[None]:
    for step, routine, _, _, _ in pieces:
        if routine is not None:
            yield from routine(r)
        elif step is not None and step(r):
            yield


def finish(paused: Iterable[None]) -> None:
    for _ in paused:
        pass


def _varying(pieces: Sequence[Piece], loop: scf.ForOp) -> list[Piece]:
    """An op that may be inlined gives the same results and findings for the same operands."""
    invariant: set[Operation | Block] = set()
    for op in (piece.op for piece in pieces if piece.op and not piece.arms):
        owners = (each.owner for each in op.operands)
        if all(
            e in invariant or isinstance(e, ConstantOp) or not loop.is_ancestor(e) for e in owners
        ):
            invariant.add(op)
    return [piece for piece in pieces if piece.op not in invariant]


class LoopBody:
    def __init__(
        self, pieces: Sequence[Piece], registers: RegisterFile, counted: scf.ForOp | None = None
    ) -> None:
        self._pieces, self._registers, self._counted, self._runs = pieces, registers, counted, 0
        self.may_pause = any(piece.may_pause for piece in pieces)
        self.run: Routine = self._run_cold
        self.run_rest: Callable[[Registers, Iterable[int]], Iterable[None]] | None = None
        """For a hot counted loop: all iterations after one, without the invariant ops."""

    def _run_cold(self, r: Registers) -> Iterator[None]:
        self._runs += 1
        if self._runs == HOT:
            self.run = self._generate(["def run(r):"], self._pieces)
            if loop := self._counted:
                index = self._registers[loop.body.block.args[0]]
                header = ["def run(r, values):", f" for r[{index}] in values:"]
                self.run_rest = self._generate(header, _varying(self._pieces, loop))
        return run(self._pieces, r)

    def _generate(self, header: Sequence[str], pieces: Sequence[Piece]) -> Callable[..., Any]:
        names: dict[str, Any] = dict(GLOBALS)
        body = [*self._lines(pieces, names, len(header)), " " * len(header) + "pass"]
        # It holds numbers and names of ours, and no text of a user's.
        exec("\n".join([*header, *body, " return ()"]), names)
        return names["run"]

    def _lines(self, pieces: Sequence[Piece], names: dict[str, Any], depth: int) -> Iterator[str]:
        indent = " " * depth
        for step, routine, may_pause, op, arms in pieces:
            if isinstance(op, scf.IfOp) and depth < _MOST_NESTED:
                for header, arm in zip(
                    (f"if r[{self._registers[op.cond]}]", "else"), arms, strict=True
                ):
                    yield f"{indent}{header}:"
                    yield from list(self._lines(arm, names, depth + 1)) or [f"{indent} pass"]
                continue
            names[name := f"f{len(names)}"] = routine or step
            call = f"{name}(r)"
            if routine:
                yield f"{indent}yield from {call}"
            elif may_pause:
                yield f"{indent}if {call}: yield"
            else:
                yield from (indent + line for line in inlined(op, self._registers, call))
