"""Rules for what the scalar unit keeps on its stack: arrays, structs and tables of event ids."""

from collections.abc import Mapping, Sequence
from math import prod

from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import Index, ScalarOp
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.lowering.builder import INDEX, Handle
from ascendir.passes.lowering.pto.context import Context, RuleTable
from ascendir.passes.lowering.pto.handles import element_view, load, store
from ascendir.passes.lowering.pto.layout import raw_bytes, view_type
from ascendir.passes.lowering.windows import Window, dense_strides

RULES = RuleTable()

_WORD_BYTES = 8


def _reserve(context: Context, size: int) -> int:
    address = context.stack_top
    context.stack_top += size + -size % _WORD_BYTES
    return address


def receive_answer(
    context: Context,
    result: SSAValue,
    operation: str,
    ins: Sequence[SSAValue],
    attributes: Mapping[str, Attribute] | None = None,
) -> None:
    """Bind a truth value that the scalar unit learns from outside the core."""
    answer = context.view(raw_bytes(Space.STACK, _reserve(context, 1), 1))
    context.builder.issue(ScalarOp(Pipe.S, operation, ins, [answer], attributes=attributes))
    context.builder.finish_op()
    load(context, result, answer)


@RULES.rule(pto.DeclareLocalArrayOp)
def lower_declare_local_array(context: Context, op: pto.DeclareLocalArrayOp) -> None:
    array = op.result.type
    shape = tuple(length or 0 for length in array.shape)
    address = _reserve(context, prod(shape) * pto.element_bytes(array.element_type))
    stored_as = view_type(Space.STACK, array.element_type)
    window = Window.whole(stored_as, address, shape, dense_strides(context.scalars, shape))
    context.builder.bind(op.result, window.handle)


@RULES.rule(pto.LocalArrayGetOp)
def lower_local_array_get(context: Context, op: pto.LocalArrayGetOp) -> None:
    load(context, op.result, element_view(context, op.array, op.indices))


@RULES.rule(pto.LocalArraySetOp)
def lower_local_array_set(context: Context, op: pto.LocalArraySetOp) -> None:
    store(context, op.value, element_view(context, op.array, op.indices))


@RULES.rule(pto.DeclareStructOp)
def lower_declare_struct(context: Context, op: pto.DeclareStructOp) -> None:
    """Nothing can see its layout, so each scalar has a word of its own."""
    address = _reserve(context, _WORD_BYTES * len(op.result.type.scalars()))
    context.builder.bind(op.result, Handle(op.result.type, (address,)))


def _field_view(context: Context, op: pto.StructFieldOp) -> SSAValue:
    assert isinstance(op.struct.type, pto.StructType)
    fields = op.struct.type.scalars()
    (start,) = context.builder.cell(op.struct).handle.parts
    address = context.scalars.add(start, _WORD_BYTES * list(fields).index(op.field_path))
    stored_as = view_type(Space.STACK, fields[op.field_path])
    return context.view(Window.whole(stored_as, address, (1,), (1,)), op.struct)


@RULES.rule(pto.StructGetOp)
def lower_struct_get(context: Context, op: pto.StructGetOp) -> None:
    load(context, op.result, _field_view(context, op))


@RULES.rule(pto.StructSetOp)
def lower_struct_set(context: Context, op: pto.StructSetOp) -> None:
    store(context, op.value, _field_view(context, op))


@RULES.rule(pto.DeclareEventIdArrayOp)
def lower_declare_event_ids(context: Context, op: pto.DeclareEventIdArrayOp) -> None:
    """The ids are scalars and not memory, so that the checker can follow them."""
    context.builder.bind(op.result, Handle(op.result.type, (0,) * op.result.type.data))


@RULES.rule(pto.EventIdArrayGetOp)
def lower_event_id_get(context: Context, op: pto.EventIdArrayGetOp) -> None:
    ids = context.builder.cell(op.array).handle.parts
    chosen = context.choose(context.builder.index(op.index), ids)
    context.builder.bind(op.result, context.scalars.value(chosen, INDEX))


@RULES.rule(pto.EventIdArraySetOp)
def lower_event_id_set(context: Context, op: pto.EventIdArraySetOp) -> None:
    builder, scalars = context.builder, context.scalars
    cell, index, value = builder.cell(op.array), builder.index(op.index), builder.index(op.value)
    ids: list[Index] = [
        scalars.select(scalars.equal(index, position), value, old)
        for position, old in enumerate(cell.handle.parts)
    ]
    builder.assign(cell, cell.handle._replace(parts=tuple(ids)))
