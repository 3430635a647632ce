"""Python statements for the usual case of an op. In any other, they call the op's closure."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerType, UnrealizedConversionCastOp, f16, f32
from xdsl.ir import Operation, SSAValue

from ascendir.dialects.aicore import QueueAction, QueueOp, RequireOp, step_queue
from ascendir.sim.interp.scalars import constant_value, range_of, rounding
from ascendir.sim.interp.steps import RegisterFile

GLOBALS: dict[str, object] = {
    "step_queue": step_queue,
    **{action.name: action for action in QueueAction},
    **{f"to_{each.name}": rounding(each) for each in (f16, f32)},
}

_WRAPPING = {arith.AddiOp: "+", arith.SubiOp: "-", arith.MuliOp: "*"}
_ROUNDING: dict[type, str] = {arith.AddfOp: "+", arith.SubfOp: "-", arith.MulfOp: "*"}
_BITWISE = {arith.AndIOp: "&", arith.OrIOp: "|", arith.XOrIOp: "^"}
_DIVIDING = {arith.DivSIOp: "//", arith.DivUIOp: "//", arith.RemSIOp: "%", arith.RemUIOp: "%"}
_CHOOSING = {arith.MinSIOp: "<", arith.MaxSIOp: ">"}
_ORDERS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_CASTS = (
    *(arith.IndexCastOp, arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp),
    UnrealizedConversionCastOp,
)


def inlined(op: Operation | None, registers: RegisterFile, call: str) -> list[str]:
    if op is None:
        return [call]

    def operand(value: SSAValue) -> str:
        if isinstance(value.owner, arith.ConstantOp) and _is_integer(value):
            return f"({int(constant_value(value.owner))})"
        return f"r[{registers[value]}]"

    ins, out = list(map(operand, op.operands)), ", ".join(map(operand, op.results))
    match op:
        case RequireOp():
            return [f"if {ins[0]} > {ins[1]}: {call}"]
        case QueueOp():
            action, depth = QueueAction(op.action.data).name, op.depth.value.data
            outcome = f"step_queue({action}, {ins[0]}, {ins[1]}, {depth})"
            return [f"{out}, fault = {outcome}", f"if fault: {call}"]
        case _ if type(op) in _ROUNDING and (kind := op.results[0].type) in (f16, f32):
            return [f"{out} = to_{kind.name}({ins[0]} {_ROUNDING[type(op)]} {ins[1]})"]
        case arith.SelectOp():
            return [f"{out} = {ins[1]} if {ins[0]} else {ins[2]}"]
        case _ if all(map(_is_integer, (*op.operands, *op.results))) and len(op.results) == 1:
            if usual := _integer_case(op, ins[0], ins[-1]):
                condition, value = usual
                assign = f"{out} = {value}"
                return [f"if {condition}: {assign}", f"else: {call}"] if condition else [assign]
        case _:
            pass
    return [call]


def _is_integer(value: SSAValue) -> bool:
    return isinstance(value.type, IntegerType | IndexType)


def _integer_case(op: Operation, a: str, b: str) -> tuple[str, str] | None:
    """A condition, which may be empty, and the result where that holds."""
    kind, given, (low, high) = type(op), range_of(op.operands[0].type), range_of(op.results[0].type)
    is_signed = given[0] < 0
    if isinstance(op, arith.CmpiOp):
        predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        value = f"1 if {a} {_ORDERS[predicate[-2:]]} {b} else 0"
        if predicate in ("eq", "ne") or predicate.startswith("s") == is_signed:
            return "", value
        return (f"{a} >= 0 <= {b}", value) if is_signed else None
    if kind in _WRAPPING:
        return f"{low} <= (v := {a} {_WRAPPING[kind]} {b}) <= {high}", "v"
    if kind in _BITWISE:
        return "", f"{a} {_BITWISE[kind]} {b}"
    if kind in _DIVIDING and is_signed:
        return f"{a} >= 0 < {b}", f"{a} {_DIVIDING[kind]} {b}"
    if kind in _CHOOSING and is_signed:
        return "", f"{a} if {a} {_CHOOSING[kind]} {b} else {b}"
    if kind in _CASTS:
        if is_signed and kind is not arith.ExtUIOp and low <= given[0] and given[1] <= high:
            return "", a
        return f"0 <= {a} <= {min(high, given[1] if is_signed else given[1] >> 1)}", a
    return None
