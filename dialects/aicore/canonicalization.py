"""The canonicalization patterns of `aicore`."""

from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from ascendir.dialects.aicore.attributes import IndicesAttr
from ascendir.dialects.aicore.cores import AwaitOp, SignalOp
from ascendir.dialects.aicore.locks import LockOp, UnlockOp
from ascendir.dialects.aicore.sync import IdentifiedOp, SetFlagOp, WaitFlagOp
from ascendir.dialects.aicore.syntax import Index, join_indices, split_indices
from ascendir.dialects.aicore.view import ViewOp
from ascendir.dialects.integers import literal
from ascendir.dialects.rewriting import adapt_standard_ops, canonicalizes

adapt_standard_ops()


def _folded(index: Index) -> Index:
    """What a negative constant stands for depends on its type, so it stays an operand."""
    number = index if isinstance(index, int) else literal(index)
    return index if number is None or number < 0 else number


def _inline_constants(
    op: ViewOp | IdentifiedOp, indices: IndicesAttr, rewriter: PatternRewriter
) -> IndicesAttr:
    folded, operands = split_indices([*map(_folded, join_indices(indices, op))])
    if folded != indices:
        op.operands = [SSAValue.get(each) for each in operands]
        rewriter.notify_op_modified(op)
    return folded


@canonicalizes(ViewOp)
def use_literal_geometry(op: ViewOp, rewriter: PatternRewriter) -> None:
    op.indices = _inline_constants(op, op.indices, rewriter)


@canonicalizes(SetFlagOp, WaitFlagOp, SignalOp, AwaitOp, LockOp, UnlockOp)
def use_literal_id(op: IdentifiedOp, rewriter: PatternRewriter) -> None:
    op.static_id = _inline_constants(op, op.static_id, rewriter)
