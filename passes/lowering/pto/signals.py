"""Rules for signals through a word of GM, which the scalar unit stores and polls."""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import SSAValue

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore import BarrierOp, ScalarOp
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.lowering.pto.context import Context, RuleTable
from ascendir.passes.lowering.pto.layout import raw_bytes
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
    word = _signal_word(context, op)
    attributes = REMOTE | ({} if op.notify_op.data == "set" else variant("atomic", "add"))
    value = context.builder.scalar(op.value)
    context.builder.issue(
        ScalarOp.of(Pipe.S, "notify", [value], [word], [_all_of_gm(context)], attributes),
        aicore.FlushCacheOp.of(word),
        aicore.FenceOp.create(),
        BarrierOp.of(Pipe.ALL),
    )


@RULES.rule(pto.CommWaitOp)
def lower_wait(context: Context, op: pto.CommWaitOp) -> None:
    """The library's barrier comes only after many failed polls, so it cannot be relied on."""
    ins = [global_view(context, op.signal), context.builder.scalar(op.value)]
    attributes = REMOTE | {"compare": StringAttr(op.cmp.data)}
    context.builder.issue(ScalarOp.of(Pipe.S, "wait_until", ins, [], attributes=attributes))


@RULES.rule(pto.CommTestOp)
def lower_test(context: Context, op: pto.CommTestOp) -> None:
    ins = [global_view(context, op.signal), context.builder.scalar(op.value)]
    attributes = REMOTE | {"compare": StringAttr(op.cmp.data)}
    receive_answer(context, op.result, "test_signal", ins, attributes)
