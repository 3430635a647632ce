"""`unitFlag`, by which the hardware orders M and FIX block by block. Here it does so by calls.

It takes both sides: a call that runs without it neither waits nor is waited for.
"""

from ascendir.dialects.aicore import Index
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.builder import Cell

_KEEPS, _HANDS_OVER = 2, 3
"""Either way, the call waits for its blocks first."""


def _ran_without(context: Context, pipe: Pipe) -> Cell:
    """Whether the pipe's last call had a constant 0."""
    return context.state(("no unit flag", pipe), 0)


def _handed_over(context: Context) -> Cell:
    return context.state("a product was handed over", 0)


def _follow(context: Context, flag: Index, first: Pipe, then: Pipe) -> None:
    scalars, (other_ran_without,) = context.scalars, _ran_without(context, first).handle.parts
    hint = "use 0, 2 or 3"
    context.require(flag, _HANDS_OVER, Code.BAD_OPERAND, "has unitFlag {value}", hint)
    is_one = scalars.select(scalars.equal(flag, 1), 1, 0)
    context.require(is_one, 0, Code.BAD_OPERAND, "has unitFlag 1", hint)
    context.update(_ran_without(context, then), int(flag == 0))
    if flag != 0 and other_ran_without != 1:
        is_on = scalars.at_least(scalars.select(scalars.equal(other_ran_without, 0), flag, 0), 1)
        context.issue(*context.handshake(first, then), when=is_on)


def before_product(context: Context, flag: Index) -> None:
    if context.runs(Pipe.M):
        if flag not in (0, _KEEPS):
            context.update(_handed_over(context), 1)
        _follow(context, flag, Pipe.FIX, Pipe.M)


def clear(context: Context) -> None:
    context.update(_handed_over(context), 0)


def before_drain(context: Context, flag: Index) -> None:
    if _handed_over(context).handle.parts == (0,):
        problem = "waits for ever with unitFlag {value}: no Mmad before it has unitFlag 3"
        context.require(flag, 0, Code.DEADLOCK, problem, "give the sum's last Mmad unitFlag 3")
    _follow(context, flag, Pipe.M, Pipe.FIX)
