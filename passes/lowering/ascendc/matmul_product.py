"""The pipes on which `IterateAll` works, and the order that the library gives them."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import CopyOp, Index
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.ascendc.variants import ATOMIC, issue_variants


def read_only(pipe: Pipe, views: Sequence[SSAValue]) -> CopyOp:
    """A copy into the library's own buffers, which are not modelled."""
    return CopyOp(pipe, "stage", views, [])


def post_message(context: Context) -> list[Operation]:
    """A vector core's request leaves through MTE3, behind its stores but not behind its loads."""
    return [*context.handshake(Pipe.S, Pipe.MTE3), aicore.BarrierOp(Pipe.MTE3)]


def as_library(context: Context, view: SSAValue) -> SSAValue:
    op = view.owner
    assert isinstance(op, aicore.ViewOp)
    attributes = op.attributes | {"library": UnitAttr()}
    return context.builder.view(op.result.type, op.geometry, None, attributes)


def issue_product(
    context: Context,
    factors: Sequence[SSAValue],
    bias: Sequence[SSAValue],
    result: SSAValue,
    *,
    has_bias: Index,
    adds: Index,
) -> None:
    def issue(pipe: Pipe, seen: Callable[[SSAValue], SSAValue] = lambda view: view) -> None:
        def variant(with_bias: bool, is_atomic: bool) -> aicore.Instruction:
            ins = [*map(seen, (*bias, *factors) if with_bias else factors)]
            return CopyOp(pipe, "matmul", ins, [seen(result)], (), ATOMIC if is_atomic else {})

        issue_variants(context, [has_bias, adds], variant)

    def load(with_bias: bool) -> aicore.Instruction:
        return read_only(Pipe.MTE2, (*bias, *factors) if with_bias else factors)

    assert isinstance(result.type, aicore.ViewType)
    if context.core is Core.CUBE:
        # Nothing waits for the store. The library's queues order one product with the next.
        issue_variants(context, [has_bias], load)
        for pair in ((Pipe.MTE2, Pipe.MTE1), (Pipe.MTE1, Pipe.M), (Pipe.M, Pipe.FIX)):
            context.issue(*context.handshake(*pair))
        issue(Pipe.FIX, lambda view: as_library(context, view))
    elif result.type.space is Space.UB:
        # The cube core answers in GM, from where the caller loads the result.
        context.issue(*post_message(context), read_only(Pipe.MTE3, factors))
        context.issue(*context.handshake(Pipe.MTE3, Pipe.S))
        issue(Pipe.MTE2)
        context.issue(*context.handshake(Pipe.MTE2, Pipe.V))
    else:
        context.issue(*post_message(context))
        issue(Pipe.MTE3)
        context.issue(*context.handshake(Pipe.MTE3, Pipe.S))
