"""Rules for signals through a word of GM, which the scalar unit stores and polls."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore import BarrierOp, ScalarOp
from ascendir.dialects.aicore.instructions import ANNOUNCE
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.lowering.pto.context import Context, RuleTable
from ascendir.passes.lowering.pto.handles import element_view, store
from ascendir.passes.lowering.pto.inlined import Inlined, Root, inlined_ops
from ascendir.passes.lowering.pto.layout import raw_bytes
from ascendir.passes.lowering.pto.limits import require_one_type
from ascendir.passes.lowering.pto.options import variant
from ascendir.passes.lowering.pto.ordering import REMOTE, global_view
from ascendir.passes.lowering.pto.stack import receive_answer

RULES = RuleTable()

_ADDRESSABLE_BYTES = 1 << 48
_ANNOUNCES = "a signal announces the transfers before it, so they must be complete when it is sent"


def _all_of_gm(context: Context) -> SSAValue:
    """What a signal hands over. It lies in no one buffer, so any access to GM may overlap it."""
    window = raw_bytes(Space.GM, 0, _ADDRESSABLE_BYTES)
    return context.builder.view(
        window.type, window.geometry, "announced", {"about": StringAttr(_ANNOUNCES)}
    )


def _signal_word(context: Context, op: pto.SignalOp) -> SSAValue:
    window = context.window(op.signal)
    return context.view(window.sized(*(1 for _ in window.sizes)), op.signal)


@RULES.rule(pto.CommNotifyOp)
def lower_notify(context: Context, op: pto.CommNotifyOp) -> None:
    """The library's barrier follows the store, so it is the author who must wait for transfers.

    The peer may then read what was stored and overwrite what was loaded, anywhere.
    """
    require_one_type(context, "i32", signal=op.signal)
    word = _signal_word(context, op)
    attributes = REMOTE | ({} if op.notify_op.data == "set" else variant("atomic", "add"))
    value = context.builder.scalar(op.value)
    context.builder.issue(
        ScalarOp(Pipe.S, "notify", [value], [word], [_all_of_gm(context)], attributes),
        aicore.FlushCacheOp(word),
        aicore.FenceOp.create(),
        BarrierOp(Pipe.ALL),
    )


def _is_spin(op: Operation) -> bool:
    """A load of the same word in every iteration of a `while`."""
    loop = op.parent_op()
    while loop is not None and not isinstance(loop, scf.WhileOp | scf.ForOp):
        loop = loop.parent_op()
    if not isinstance(op, pto.LoadScalarOp) or not isinstance(loop, scf.WhileOp):
        return False
    return not any(
        loop.is_ancestor(value.owner) and not isinstance(value.owner, arith.ConstantOp)
        for value in op.operands
    )


def _signal_buffers(context: Context) -> set[Root]:
    """Those that the kernel polls or notifies, on any of its cores."""
    if context.signal_buffers is None:
        program = context.program
        context.signal_buffers = {
            root
            for each in inlined_ops(program.kernel.body.block.ops, program.graph)
            if isinstance(each.op, pto.SignalOp | pto.CommTestOp) or _is_spin(each.op)
            for root in each.roots(each.op.operands[:1])
        }
    return context.signal_buffers


@RULES.rule(pto.StoreScalarOp)
def lower_store_scalar(context: Context, op: pto.StoreScalarOp) -> None:
    """A store to a word that is polled is a signal too, and announces the stores before it."""
    view = element_view(context, op.ptr, [op.offset])
    if isinstance(op.ptr.type, pto.PtrType) and op.ptr.type.space is Space.GM:
        place = Inlined(op, context.builder.origin.calls, context.program.graph)
        if place.roots([op.ptr]) & _signal_buffers(context):
            context.builder.issue(ScalarOp(Pipe.S, ANNOUNCE, [_all_of_gm(context)], []))
    store(context, op.value, view)


@RULES.rule(pto.CommWaitOp)
def lower_wait(context: Context, op: pto.CommWaitOp) -> None:
    """The library's barrier comes only after many failed polls, so it cannot be relied on."""
    require_one_type(context, "i32", signal=op.signal)
    ins = [global_view(context, op.signal), context.builder.scalar(op.value)]
    attributes = REMOTE | {"compare": StringAttr(op.cmp.data)}
    context.builder.issue(ScalarOp(Pipe.S, "wait_until", ins, [], attributes=attributes))


@RULES.rule(pto.CommTestOp)
def lower_test(context: Context, op: pto.CommTestOp) -> None:
    require_one_type(context, "i32", signal=op.signal)
    ins = [global_view(context, op.signal), context.builder.scalar(op.value)]
    attributes = REMOTE | {"compare": StringAttr(op.cmp.data)}
    receive_answer(context, op.result, "test_signal", ins, attributes)
