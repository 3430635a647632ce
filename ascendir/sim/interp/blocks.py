"""A compiled block: closures while it is cold, and one generated function once it is hot."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from xdsl.dialects import scf
from xdsl.ir import Operation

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


class LoopBody:
    def __init__(self, pieces: Sequence[Piece], registers: RegisterFile) -> None:
        self._pieces, self._registers, self._runs = pieces, registers, 0
        self.may_pause = any(piece.may_pause for piece in pieces)
        self.run: Routine = self._run_cold

    def _run_cold(self, r: Registers) -> Iterator[None]:
        self._runs += 1
        if self._runs == HOT:
            names: dict[str, Any] = dict(GLOBALS)
            lines = ["def run(r):", *self._lines(self._pieces, names, 1), " return ()"]
            exec("\n".join(lines), names)  # It holds numbers and names of ours, and no user's text.
            self.run = names["run"]
        return run(self._pieces, r)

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
