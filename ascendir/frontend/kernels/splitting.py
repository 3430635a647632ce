"""Copies the rest of a kernel into both sides of a branch that gives buffers their memory.

Past the join their addresses would depend on the path, and then any two might overlap.
"""

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ascendir.frontend.parse.nodes import Node

_GIVES_MEMORY = ("ascendc.pipe.init_queue", "ascendc.pipe.init_buffer")
_CASTS = (arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp)
_MAX_DEPTH = 3
"""Each level may double the kernel."""

Statements = dict[Operation, tuple[Node, ...]]


def split_at_set_up(block: Block, statements: Statements, depth: int = 0) -> None:
    for choice in [op for op in block.ops if isinstance(op, arith.SelectOp)]:
        if _counts_buffers(choice.result):
            sides = [scf.YieldOp(choice.lhs)], [scf.YieldOp(choice.rhs)]
            branch = scf.IfOp(choice.cond, [choice.result.type], *sides)
            branch.location, statements[branch] = choice.location, statements[choice]
            Rewriter.replace_op(choice, branch)
    for branch in [op for op in block.ops if isinstance(op, scf.IfOp)]:
        is_split = depth < _MAX_DEPTH and (
            _sets_up_for_later(branch) or any(map(_counts_buffers, branch.results))
        )
        if is_split:
            branch = _absorb_rest(branch, block, statements)
        for side in (each for region in branch.regions for each in region.blocks):
            split_at_set_up(side, statements, depth + is_split)
        if is_split:
            return


def _counts_buffers(value: SSAValue) -> bool:
    """Whether it is the number of a queue's buffers, which has to be a constant."""
    return any(
        (use.operation.name == _GIVES_MEMORY[0] and use.index == 2)
        or (isinstance(use.operation, _CASTS) and _counts_buffers(use.operation.result))
        for use in value.uses
    )


def _sets_up_for_later(branch: scf.IfOp) -> bool:
    buffers = {op.operands[1] for op in branch.walk() if op.name in _GIVES_MEMORY}
    later = (op for top in _after(branch) for op in top.walk()) if buffers else ()
    return any(not buffers.isdisjoint(op.operands) for op in later)


def _after(op: Operation) -> list[Operation]:
    """The ops that follow it, with the block's terminator."""
    following: list[Operation] = []
    while op.next_op is not None:
        following.append(op := op.next_op)
    return following


def _absorb_rest(branch: scf.IfOp, block: Block, statements: Statements) -> scf.IfOp:
    *rest, end = _after(branch)
    if not branch.false_region.blocks:
        branch.false_region.add_block(Block([scf.YieldOp()]))
    for side in (region.block for region in branch.regions):
        yielded = side.last_op
        assert yielded is not None
        values: dict[SSAValue, SSAValue] = dict(zip(branch.results, yielded.operands, strict=True))
        for op in rest:
            side.insert_op_before(copy := op.clone(values), yielded)
            statements |= {
                new: statements[old]
                for old, new in zip(op.walk(), copy.walk(), strict=True)
                if old in statements
            }
        yielded.operands = [values.get(each, each) for each in end.operands]
    then, otherwise = [branch.detach_region(region) for region in branch.regions]
    merged = scf.IfOp(branch.cond, end.operand_types, then, otherwise)
    merged.attributes, merged.location = branch.attributes, branch.location
    statements[merged] = statements[branch]
    block.insert_op_before(merged, branch)
    end.operands = merged.results
    for op in reversed([branch, *rest]):
        # Blocks that were given up half way, as at an error, still use its values.
        Rewriter.erase_op(op, safe_erase=False)
    return merged
