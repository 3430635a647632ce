"""How values flow into and out of regions: what MLIR's `RegionBranchOpInterface` says of `scf`."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Block, BlockArgument, OpResult, SSAValue


def yielded(block: Block) -> Sequence[SSAValue]:
    """The operands of its terminator."""
    return block.last_op.operands if block.last_op else ()


def incoming_values(value: SSAValue) -> list[SSAValue]:
    """The values of which a region's argument, or a result of an op with regions, is always one.

    Any other value has none, and nor have a loop's counter and a function's arguments. An op that
    is no loop is taken to return what one of its regions yields.
    """
    assert isinstance(value, OpResult | BlockArgument)
    is_argument, index = isinstance(value, BlockArgument), value.index
    op = value.op if isinstance(value, OpResult) else value.block.parent_op()
    if isinstance(op, scf.ForOp):
        index -= is_argument
        return [op.iter_args[index], yielded(op.body.block)[index]] if index >= 0 else []
    if isinstance(op, scf.WhileOp):
        if value.owner is op.before_region.block:
            return [op.arguments[index], yielded(op.after_region.block)[index]]
        return [yielded(op.before_region.block)[index + 1]]
    if op is None or is_argument:
        return []
    blocks = (block for region in op.regions for block in region.blocks)
    return [each for block in blocks for each in yielded(block)[index : index + 1]]
