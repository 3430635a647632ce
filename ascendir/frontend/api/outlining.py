"""Turns blocks that use the values around them into functions that are given those values."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Region, SSAValue

from ascendir.dialects.location import Position, record_position


def _from_outside(block: Block) -> dict[SSAValue, None]:
    return {
        operand: None
        for op in block.walk()
        for operand in op.operands
        if not block.is_ancestor(operand.owner)
    }


def captured(block: Block) -> list[SSAValue]:
    """What the block uses and does not define, but for constants, which it can have copies of."""
    return [each for each in _from_outside(block) if not isinstance(each.owner, arith.ConstantOp)]


def outline(block: Block, given: Sequence[SSAValue], name: str, position: Position) -> FuncOp:
    """The function takes `given`, which must cover `captured(block)`, before the block's own."""
    own: dict[SSAValue, SSAValue] = {}
    for index, value in enumerate(given):
        own[value] = block.insert_arg(value.type, index)
        own[value].name_hint = value.name_hint
    first, last = block.first_op, block.last_op
    assert first is not None and last is not None
    for value in _from_outside(block):
        if isinstance(value.owner, arith.ConstantOp):
            copy = value.owner.clone()
            record_position(copy, position)
            block.insert_op_before(copy, first)
            own[value] = copy.result
    for op in block.walk():
        op.operands = [own.get(each, each) for each in op.operands]
    function = FuncOp(name, (block.arg_types, last.operand_types), Region(block), "private")
    record_position(function, position)
    return function
