"""Pointers into local memory. They are plain addresses, so their buffer is found by their use-def
chain: one that comes from a tensor keeps that tensor's bounds and its queue.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, BlockArgument, SSAValue

from ascendir.dialects.ascendc import ApiOp, TPosition
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.target import Space
from ascendir.passes.lowering.ascendc.context import NO_STORAGE, Context, RuleTable, Tensor

RULES = RuleTable()

_ADDRESS_OF = "local_tensor.get_phy_addr"
_CONVERSIONS = (arith.IndexCastOp, arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp)

_Origins = frozenset[ApiOp | None]
"""The calls of `GetPhyAddr` that a number may come from. None stands for a path with no such."""


def _merged(value: SSAValue) -> Sequence[SSAValue]:
    """The values of which a choice, a branch or a loop makes this one."""
    is_argument = isinstance(value, BlockArgument)
    op = value.block.parent_op() if is_argument else value.owner
    index = value.index if is_argument else getattr(value, "index", 0)
    if isinstance(op, arith.SelectOp):
        return op.operands[1:]
    if not isinstance(op, scf.IfOp | scf.ForOp | scf.WhileOp):
        return ()
    ends = [end.operands for each in op.regions if (end := each.block.last_op)]
    if isinstance(op, scf.IfOp):
        return [each[index] for each in ends]
    if isinstance(op, scf.ForOp):
        index -= is_argument
        return (op.iter_args[index], ends[0][index]) if index >= 0 else (op.lb,)
    if is_argument and value.block is op.before_region.block:
        return op.operands[index], ends[1][index]
    return (ends[0][index + 1],)


def _origins(value: SSAValue, found: dict[SSAValue, _Origins]) -> _Origins:
    if value in found:
        return found[value]
    found[value], op = frozenset(), value.owner
    origins: _Origins = frozenset([None])
    if isinstance(op, ApiOp) and op.ROW.mnemonic == _ADDRESS_OF:
        origins = frozenset([op])
    elif isinstance(op, _CONVERSIONS):
        origins = _origins(op.input, found)
    elif isinstance(op, arith.AddiOp | arith.SubiOp):
        left, right = _origins(op.lhs, found), _origins(op.rhs, found)
        if right == frozenset([None]):
            origins = left
        elif isinstance(op, arith.AddiOp):
            origins = right if left == frozenset([None]) else left | right
    elif sources := _merged(value):
        origins = frozenset[ApiOp | None]().union(*(_origins(each, found) for each in sources))
    found[value] = origins
    return origins


def _origins_in(context: Context, address: SSAValue) -> _Origins:
    return _origins(address, {}) if _ADDRESS_OF in context.calls else frozenset([None])


def refuse_as_gm(context: Context, address: SSAValue) -> None:
    if not isinstance(address.type, MemRefType) and any(_origins_in(context, address)):
        raise context.builder.unsupported(
            "the address of a local tensor is made a pointer to GM, or one without a memory",
            "name the tensor's memory in the cast, as in (__ubuf__ T*)",
        )


def tensor_at(context: Context, space: Space, pointer: SSAValue, element: Attribute) -> Tensor:
    scalars, address = context.scalars, context.index(pointer)
    origins = _origins_in(context, pointer)
    origin = next(iter(origins)) if len(origins) == 1 else None
    base = context.tensor(origin["tensor"]) if origin else None
    if base is None or base.space is not space:
        memory = context.chip.memories.get(space)
        base = Tensor(space, element, 0, memory.usable if memory else 0)
    tensor = context.at(base, scalars.sub(address, base.address))
    if tensor.address != NO_STORAGE:
        tensor = tensor._replace(address=address)
    return tensor._replace(element=element)


@RULES.rule("tensor_at")
def lower_tensor_at(context: Context, op: ApiOp) -> None:
    space, element = op.member("pos", TPosition).space, cast(TensorType, op.result.type).element
    context.builder.bind(op.result, tensor_at(context, space, op["addr"], element).handle)
