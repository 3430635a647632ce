"""Branches, loops and calls of the author's functions that lie within one library call."""

from collections.abc import Callable, Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.dialects.func import CallOp
from xdsl.ir import Block, Operation, Region, SSAValue

from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.builder import Origin, Value
from ascendir.passes.lowering.control import ControlFlow

Body = Callable[[], None]


def _control(context: Context, bodies: dict[Block, Body]) -> ControlFlow:
    """The blocks are empty stand-ins, so that cells cross the edges as in the author's own code."""

    def lower_block(block: Block) -> Operation:
        bodies[block]()
        context.builder.finish_op()
        assert block.last_op is not None
        return block.last_op

    context.builder.finish_op()
    return ControlFlow(context.builder, lower_block)


def when(
    context: Context, condition: bool | SSAValue, then: Body, otherwise: Body = lambda: None
) -> None:
    if isinstance(condition, bool):
        return then() if condition else otherwise()
    (stand_in,) = Block(arg_types=[i1]).args
    context.builder.values[stand_in] = condition
    bodies = {Block([scf.YieldOp()]): then, Block([scf.YieldOp()]): otherwise}
    taken, skipped = map(Region, bodies)
    _control(context, bodies).lower_if(scf.IfOp(stand_in, [], taken, skipped))


def repeat_while(context: Context, test: Callable[[], bool | SSAValue], body: Body) -> None:
    (stand_in,) = Block(arg_types=[i1]).args

    def header() -> None:
        goes_on = test()
        context.builder.values[stand_in] = (
            context.scalars.value(int(goes_on), i1) if isinstance(goes_on, bool) else goes_on
        )

    bodies = {Block([scf.ConditionOp(stand_in)]): header, Block([scf.YieldOp()]): body}
    before, after = map(Region, bodies)
    _control(context, bodies).lower_while(scf.WhileOp([], [], before, after))


def call_back(
    context: Context, call: CallOp, calls: tuple[CallOp, ...], arguments: Sequence[Value]
) -> None:
    """Inline a function that the library calls. `calls` are those that led to the library."""
    builder, body = context.builder, context.program.graph.callees[call].body.block
    builder.finish_op()
    origin, outer_duties = builder.origin, builder.at_exit
    builder.values.update(zip(body.args, arguments, strict=True))
    builder.origin, builder.at_exit = Origin(origin.op, (*calls, call)), []
    context.inline(body)
    for duty in reversed(builder.at_exit):
        duty()
    builder.finish_op()
    builder.origin, builder.at_exit = origin, outer_duties
