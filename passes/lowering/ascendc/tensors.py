"""Rules for tensors: where they lie, parts of them, and single elements."""

from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp, TPosition
from ascendir.dialects.ascendc.types import GlobalTensorType, TensorType
from ascendir.dialects.target import Space
from ascendir.passes.lowering.ascendc.context import (
    BLOCK_BYTES,
    NO_STORAGE,
    Context,
    RuleTable,
    Tensor,
)
from ascendir.passes.lowering.ascendc.group_limits import check_buffer

RULES = RuleTable()


def element_of(value: SSAValue) -> Attribute:
    return cast(TensorType, value.type).element


def static_tensor(
    context: Context, op: ApiOp, space: Space, address: Index, count: Index
) -> Tensor:
    """Its room is whole blocks, since no transfer moves less."""
    tensor = Tensor(space, element_of(op.result), address)
    size = context.bytes_of(tensor, count)
    return tensor._replace(room=context.scalars.round_up(size, BLOCK_BYTES), size=size)


@RULES.rule("local_tensor", "global_tensor")
def lower_declaration(context: Context, op: ApiOp) -> None:
    space = Space.GM if isinstance(op.result.type, GlobalTensorType) else Space.UB
    context.builder.bind(op.result, Tensor(space, element_of(op.result), NO_STORAGE).handle)


@RULES.rule("local_tensor_v2")
def lower_static_tensor(context: Context, op: ApiOp) -> None:
    space, address = op.member("pos", TPosition).space, context.index(op["addr"])
    tensor = static_tensor(context, op, space, address, context.index(op["count"]))
    check_buffer(context, space, address, tensor.room)
    context.builder.bind(op.result, tensor.handle)


@RULES.rule("placed_tensor")
def lower_placed_tensor(context: Context, op: ApiOp) -> None:
    """The device ignores the length, so authors leave it 0. Only the memory bounds it then."""
    scalars, space = context.scalars, op.member("pos", TPosition).space
    address, size = context.index(op["addr"]), context.index(op["bytes"])
    memory = context.chip.memories.get(space)
    rest = scalars.sub(memory.usable if memory else 0, address)
    room = scalars.select(scalars.equal(size, 0), rest, scalars.round_up(size, BLOCK_BYTES))
    context.builder.bind(
        op.result, Tensor(space, element_of(op.result), address, room, size).handle
    )


@RULES.rule("local_tensor.within")
def lower_within(context: Context, op: ApiOp) -> None:
    whole, address = context.tensor(op["tensor"]), context.index(op["addr"])
    offset = 0 if address == whole.address else context.scalars.sub(address, whole.address)
    part = context.at(whole, offset)._replace(size=context.index(op["bytes"]))
    context.builder.bind(op.result, part._replace(element=element_of(op.result)).handle)


@RULES.rule("local_tensor.whole_buffer")
def lower_whole_buffer(context: Context, op: ApiOp) -> None:
    tensor = context.tensor(op["tensor"])
    whole = context.at(tensor, context.scalars.sub(0, tensor.lead))
    whole = whole._replace(element=element_of(op.result), size=whole.room, lead=0)
    context.builder.bind(op.result, whole.handle)


@RULES.rule("global_tensor.set_global_buffer")
def lower_set_global_buffer(context: Context, op: ApiOp) -> None:
    tensor, count = context.tensor(op["tensor"]), op.get("size")
    size = context.bytes_of(tensor, context.index(count)) if count else 0
    pointed = tensor._replace(address=context.pointer(op["buffer"]), size=size, lead=0)
    context.builder.assign(context.builder.cell(op["tensor"]), pointed.handle)


@RULES.rule("local_tensor.set_size")
def lower_set_size(context: Context, op: ApiOp) -> None:
    tensor = context.tensor(op["tensor"])
    size = context.bytes_of(tensor, context.index(op["size"]))
    context.builder.assign(context.builder.cell(op["tensor"]), tensor._replace(size=size).handle)


@RULES.rule("local_tensor.set_bound")
def lower_set_bound(context: Context, op: ApiOp) -> None:
    tensor = context.tensor(op["tensor"])
    room = context.scalars.min(tensor.room, context.bytes_of(tensor, context.index(op["size"])))
    bounded = tensor._replace(room=room, lead=0)
    context.builder.assign(context.builder.cell(op["tensor"]), bounded.handle)


def _indexed(context: Context, op: ApiOp) -> Tensor:
    tensor, index = context.tensor(op["tensor"]), op.get("index")
    offset = context.bytes_of(tensor, context.index(index)) if index else 0
    return context.at(tensor, offset)


@RULES.rule("local_tensor.subindex", "global_tensor.subindex")
def lower_subindex(context: Context, op: ApiOp) -> None:
    context.builder.bind(op.result, _indexed(context, op).handle)


@RULES.rule("reinterpret_cast")
def lower_reinterpret_cast(context: Context, op: ApiOp) -> None:
    tensor = context.tensor(op["source"])._replace(element=element_of(op.result))
    context.builder.bind(op.result, tensor.handle)


@RULES.rule("local_tensor.get_size", "global_tensor.get_size")
def lower_get_size(context: Context, op: ApiOp) -> None:
    tensor = context.tensor(op["tensor"])
    count = context.scalars.div(tensor.size, tensor.element_bytes)
    context.give(op, context.scalars.mul(count, 2 if tensor.is_packed else 1))


@RULES.rule("local_tensor.get_length")
def lower_get_length(context: Context, op: ApiOp) -> None:
    context.give(op, context.tensor(op["tensor"]).size)


@RULES.rule("local_tensor.get_phy_addr", "global_tensor.get_phy_addr")
def lower_get_address(context: Context, op: ApiOp) -> None:
    tensor = _indexed(context, op)
    if not isinstance(op.result.type, MemRefType):
        context.give(op, tensor.address)
    elif tensor.space is Space.GM:
        context.bind_pointer(op.result, tensor.address)
    else:
        raise context.builder.unsupported(
            "pointers to local memory are not modelled", "index the tensor"
        )


@RULES.rule("local_tensor.get_value", "global_tensor.get_value")
def lower_get_value(context: Context, op: ApiOp) -> None:
    builder, tensor = context.builder, _indexed(context, op)
    if not context.reaches(tensor.space):
        problem = f"a {context.core} core cannot read {tensor.space.upper()}"
        raise builder.unsupported(problem, "put the read under `if ASCEND_IS_AIV` or `_AIC`")
    load = builder.emit(aicore.LoadOp(context.view(tensor, [1]), op.result.type))
    builder.bind(op.result, load.result)


@RULES.rule("local_tensor.set_value", "global_tensor.set_value")
def lower_set_value(context: Context, op: ApiOp) -> None:
    tensor, value = _indexed(context, op), context.builder.scalar(op["value"])
    context.issue(aicore.StoreOp(value, context.view(tensor, [1])))
