"""Finds the rule for an op on plain values: constants, structs, pointers and arrays."""

from xdsl.dialects import arith, emitc, memref
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ascendir.dialects.ascendc import ConstructOp, StructType, emitasc
from ascendir.dialects.ascendc.matmul import MatmulType
from ascendir.passes.lowering.ascendc import fields, pointers
from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.ascendc.conversions import converted, from_bits, is_number
from ascendir.passes.lowering.ascendc.matmul_object import new_matmul


def _constant(context: Context, value: Attribute | None) -> SSAValue:
    if isa(value, IntegerAttr):
        return from_bits(context, value.value.data, value.type)
    if isa(value, FloatAttr):
        return context.builder.emit(arith.ConstantOp(value)).result
    raise context.builder.unsupported(f"the constant {value} is not modelled", "write a number")


def lower_value_op(context: Context, op: Operation) -> bool:
    builder = context.builder
    match op:
        case ConstructOp() if isinstance(made := op.result.type, StructType):
            fields.lower_construct(context, op, made)
        case ConstructOp() if isinstance(made := op.result.type, MatmulType):
            builder.bind(op.result, new_matmul(context, made))
        case emitasc.MemberOp():
            fields.lower_member(context, op)
        case emitasc.SetMemberOp():
            fields.lower_set_member(context, op)
        case emitasc.DereferenceOp() if is_number(op.result.type):
            pointers.load(context, op.base, (), op.result)
        case emitasc.CopyStructOp() | emitasc.DereferenceOp():
            fields.lower_copy_struct(context, op)
        case emitasc.PtrOffsetOp():
            pointers.lower_offset(context, op)
        case emitasc.ReinterpretCastOp() | memref.CastOp():
            pointers.lower_cast(context, op)
        case memref.AllocaOp():
            pointers.allocate(context, op.memref)
        case memref.LoadOp():
            pointers.load(context, op.memref, op.indices, op.res)
        case memref.StoreOp():
            pointers.store(context, op.memref, op.indices, builder.scalar(op.value))
        case emitasc.VariableOp():
            first = builder.scalar(op.value) if op.value else _constant(context, op.static_value)
            pointers.allocate(context, op.result)
            pointers.store(context, op.result, (), first)
        case emitasc.ConstantOp():
            builder.bind(op.result, _constant(context, op.value))
        case emitasc.CastOp():
            builder.bind(op.result, converted(context, builder.scalar(op.source), op.result.type))
        case emitasc.Verbatim():
            raise builder.unsupported(
                f"the effects of the verbatim text {op.text} are unknown", "write it as API calls"
            )
        case emitasc.CallOpaqueOp() | emitc.EmitC_CallOpaqueOp():
            raise builder.unsupported(
                f"the effects of the opaque call of {op.callee} are unknown",
                "write it as API calls, or as a function of the module",
            )
        case _:
            return isinstance(op, emitasc.IncludeOp | emitasc.DeclarePyStructOp)
    return True
