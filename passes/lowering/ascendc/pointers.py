"""Rules for pointers to GM, and for arrays on the scalar unit's stack."""

from collections.abc import Sequence
from math import prod
from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    MemRefType,
    NoneAttr,
)
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index, element_bytes
from ascendir.dialects.ascendc import emitasc
from ascendir.dialects.target import Space
from ascendir.passes.lowering.ascendc.context import Context, Tensor
from ascendir.passes.lowering.ascendc.conversions import bits_of, from_bits, is_number, number_of
from ascendir.passes.lowering.ascendc.local_pointers import refuse_as_gm
from ascendir.passes.lowering.builder import Handle

_ON_STACK = "pointer to the stack"
_STACK_ALIGNMENT = 8


def _type_of(context: Context, pointer: SSAValue) -> MemRefType[Attribute]:
    kind = cast(MemRefType[Attribute], pointer.type)
    if not isinstance(pointer.type, MemRefType) or not isinstance(kind.layout, NoneAttr):
        raise context.builder.unsupported(f"{kind} is not modelled", "use a plain, ranked memref")
    return kind


def _target(context: Context, pointer: SSAValue) -> Tensor:
    """What a pointer points to."""
    handle, element = context.builder.cell(pointer).handle, _type_of(context, pointer).element_type
    if not is_number(element):
        raise context.builder.unsupported(
            f"an array of {element} is not modelled", "keep only numbers in arrays"
        )
    return Tensor(Space.STACK if handle.kind == _ON_STACK else Space.GM, element, *handle.parts)


def _bind(context: Context, pointer: SSAValue, target: Tensor) -> None:
    if target.space is Space.GM:
        context.bind_pointer(pointer, target.address)
    else:
        context.builder.bind(pointer, Handle(_ON_STACK, (target.address, target.room)))


def _number(context: Context, source: SSAValue) -> Index:
    return number_of(context, context.builder.scalar(source))


def _element(context: Context, pointer: SSAValue, indices: Sequence[SSAValue]) -> SSAValue:
    target, shape, offset = _target(context, pointer), _type_of(context, pointer).get_shape(), 0
    if DYNAMIC_INDEX in shape[1:]:
        raise context.builder.unsupported(
            "only an array's first length may be unknown", "flatten the array"
        )
    for index, length in zip(indices, shape, strict=False):
        offset = context.scalars.add(context.scalars.mul(offset, length), _number(context, index))
    return context.view(context.at(target, context.scalars.mul(offset, target.element_bytes)), [1])


def load(
    context: Context, pointer: SSAValue, indices: Sequence[SSAValue], result: SSAValue
) -> None:
    op = context.builder.emit(aicore.LoadOp(_element(context, pointer, indices), result.type))
    context.builder.bind(result, op.result)


def store(
    context: Context, pointer: SSAValue, indices: Sequence[SSAValue], lowered: SSAValue
) -> None:
    context.issue(aicore.StoreOp(lowered, _element(context, pointer, indices)))


def allocate(context: Context, array: SSAValue) -> None:
    """It lives to the end of its block."""
    builder, kind = context.builder, _type_of(context, array)
    if DYNAMIC_INDEX in kind.get_shape():
        raise builder.unsupported("an array's length must be a constant", "give it the largest")
    size = prod(kind.get_shape()) * element_bytes(kind.element_type)
    top = context.state(("used", Space.STACK), 0)
    (start,) = top.handle.parts
    context.update(top, context.scalars.add(start, size + -size % _STACK_ALIGNMENT))
    builder.at_exit.append(lambda: context.update(top, start))
    builder.bind(array, Handle(_ON_STACK, (start, size)))


def lower_offset(context: Context, op: emitasc.PtrOffsetOp) -> None:
    target = _target(context, op.base)
    elements = _number(context, op.offset) if op.offset else op.elements
    _bind(
        context, op.result, context.at(target, context.scalars.mul(elements, target.element_bytes))
    )


def lower_cast(context: Context, op: emitasc.ReinterpretCastOp | memref.CastOp) -> None:
    builder, source, result = context.builder, op.operands[0], op.results[0]
    from_pointer, to_pointer = (isinstance(each.type, MemRefType) for each in (source, result))
    if from_pointer and to_pointer:
        builder.bind(result, builder.cell(source).handle)
    elif from_pointer and builder.cell(source).handle.kind == _ON_STACK:
        raise builder.unsupported(
            "the address of a local variable is not modelled", "keep it as a pointer"
        )
    elif to_pointer:
        refuse_as_gm(context, source)
        context.bind_pointer(result, _number(context, source))
    else:
        bits = context.pointer(source) if from_pointer else bits_of(context, builder.scalar(source))
        builder.bind(result, from_bits(context, bits, result.type))
