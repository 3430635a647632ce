"""Rules for a5's vector functions. To the kernel around it, each is one op on V."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation

from ascendir.dialects import aicore
from ascendir.dialects.aicore.functions import VECTOR_FUNCTION
from ascendir.dialects.ascendc.functions import VectorFunctionOp
from ascendir.dialects.location import name_of
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.functions import registers, threads
from ascendir.passes.lowering.errors import unsupported

RULES = RuleTable(registers.RULES | threads.RULES)

_WITHIN = (
    *(scf.ForOp, scf.IfOp, scf.WhileOp, scf.YieldOp, scf.ConditionOp, aicore.SealedOp),
    *(aicore.ViewOp, aicore.LoadOp, aicore.StoreOp, aicore.AccessOp, aicore.IntrinsicOp),
    *(aicore.RequireOp, aicore.QueueOp, aicore.UndefinedOp, aicore.LaunchValueOp),
)


def lower_function(context: Context, op: VectorFunctionOp) -> None:
    builder, body = context.builder, Block()
    if not context.chip.is_like_a5:
        problem = f"needs an a5, and the target is {context.chip.name}"
        return context.fail(Code.WRONG_CORE, problem, "give --target a5")
    if not context.runs(Pipe.V):
        return None
    if context.function is not None:
        raise builder.unsupported("a vector function starts another", "call it as a plain one")
    context.function = op
    with builder.inside(body):
        context.inline(op.body.block)
    context.function = None
    for each in body.walk():
        _refuse_foreign(context, each)
    if op.threads:
        return threads.issue(context, op, body)
    ops = list(body.ops)
    for each in ops:
        each.detach()
    sealed = aicore.SealedOp(ops)
    sealed.attributes[VECTOR_FUNCTION] = UnitAttr()
    builder.emit(sealed)
    return registers.take_over_scalar_accesses(context, sealed)


def _refuse_foreign(context: Context, op: Operation) -> None:
    if not isinstance(op, _WITHIN) and op.dialect_name() not in ("arith", "math", "builtin"):
        source, calls = context.builder.origins[op]
        problem = f"{name_of(source)} is not modelled within a vector function"
        raise unsupported(source, problem, "move it out of the function", calls)
