"""The flags from M to MTE1 that a cube core's `TPipe` keeps up for the Matmul library."""

from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.builder import Cell

PAIR = Pipe.M, Pipe.MTE1
COUNT = 3
"""They are the pool's first ids, and so really 0 to 2."""


def _state(context: Context) -> Cell:
    """Whether they are up, and whether the pool has forgotten that."""
    return context.state("the pipe's flags", 0, 0)


def _issue(
    context: Context, flag: type[aicore.SetFlagOp | aicore.WaitFlagOp], when: bool | SSAValue
) -> None:
    flags = [flag(*PAIR, aicore.FIRST_POOLED_ID + number) for number in range(COUNT)]
    context.builder.issue_if(when, *flags)


def set_all(context: Context) -> None:
    _issue(context, aicore.SetFlagOp, True)
    context.update(_state(context), 1, 0)


def wait_for_all(context: Context, when: bool | SSAValue) -> None:
    _issue(context, aicore.WaitFlagOp, when)
    context.update(_state(context), 0, 0)


def forget(context: Context) -> None:
    """`Reset` empties the pool, and leaves them up."""
    are_up, _ = _state(context).handle.parts
    context.update(_state(context), are_up, are_up)


def check_draw(context: Context, pipes: tuple[Pipe, Pipe]) -> None:
    """For a queue that takes the lowest free id of a pair."""
    if pipes == PAIR:
        problem = "may set an id of M->MTE1 that is still up: Reset frees the pipe's ids 0 to 2"
        hint = "call Destroy and Init in place of Reset"
        forgotten = _state(context).handle.parts[1]
        context.require(forgotten, 0, Code.FLAG_ID, problem, hint, warns=True)


def as_pooled(context: Context, pipes: tuple[Pipe, Pipe], flag_id: Index) -> Index:
    """An id that the author names, as the pool's if it is one of these."""
    scalars, (are_up, _) = context.scalars, _state(context).handle.parts
    if pipes != PAIR or are_up == 0:
        return flag_id
    pooled = scalars.add(flag_id, scalars.mul(are_up, aicore.FIRST_POOLED_ID))
    return scalars.select(scalars.at_least(flag_id, COUNT), flag_id, pooled)
