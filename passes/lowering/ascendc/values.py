"""Rules for plain values: parameter structs, pointers and arrays on the stack."""

from xdsl.ir import Operation

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ConstructOp, StructType
from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.builder import Handle


def lower_value_op(context: Context, op: Operation) -> bool:
    if isinstance(op, ConstructOp) and isinstance(made := op.result.type, StructType):
        parts: list[Index] = [field.default for field in made.FIELDS.values()]
        for number, (field, value) in enumerate(zip(made.FIELDS.values(), op.values, strict=False)):
            parts[number] = (
                context.builder.scalar(value) if field.type == "T" else context.index(value)
            )
        context.builder.bind(op.result, Handle(made, tuple(parts)))
        return True
    return False
