"""Rules for `AscendQuant`, `AscendDequant` and `AscendAntiQuant`."""

from xdsl.dialects.builtin import IntegerType

from ascendir.dialects.ascendc import ApiOp
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable
from ascendir.passes.lowering.ascendc.vector.library_call import LibraryCall

RULES = RuleTable()

_LEAST_ELEMENTS = 32
_COLUMNS_AT_A_TIME = 64


@RULES.rule("ascend_quant")
def lower_quant(context: Context, op: ApiOp) -> None:
    """It computes in f16, and narrows a tensor of scales or offsets where that lies."""
    call, scalars = LibraryCall(context, op), context.scalars
    rows, cols = call["rows"], call["cols"]
    call.read("src", [rows, cols])
    call.read("scale offset", [cols])
    call.write("dst", [rows, cols])
    for name in filter(call.is_tensor, ("scale", "offset")):
        if call.tensor(name).element_bytes == 4:
            call.spoil(name, [scalars.ceil_div(cols, 2)])
    call.scratch(2 * _LEAST_ELEMENTS, scalars.mul(cols, 2))
    call.issue("quantize_in_halves", in_place="", ends_with_barrier=0 not in (rows, cols))


@RULES.rule("ascend_dequant")
def lower_dequant(context: Context, op: ApiOp) -> None:
    """It scales the first `cols` of each row, and before a5 converts all. Rows fill blocks."""
    call, scalars = LibraryCall(context, op, is_alike_on_a5=True), context.scalars
    rows, cols, width, dst = call["rows"], call["cols"], call["width"], call.tensor("dst")
    problem = "is to scale {value} elements of rows that have {limit}"
    call.require(cols, width, problem, "keep calCount within n")
    converted = cols if context.chip.is_like_a5 else width
    call.read("src", [rows, converted], [width, 1])
    call.read("scale", [cols])
    call.pass_on(cols)
    call.write("dst", [rows, converted], [scalars.round_up(width, dst.per_block), 1])
    in_place = "dst=src" if dst.element_bytes == 4 else ""
    if context.chip.is_like_a5:
        return call.issue("scale_columns", in_place=in_place, leaves=lambda _: None)
    scales, row = scalars.round_up(scalars.mul(cols, 4), BLOCK_BYTES), scalars.mul(width, 4)
    call.scratch(scalars.add(scales, row), scalars.add(scales, scalars.mul(rows, row)))
    call.issue("scale_columns", in_place=in_place, ends_with_barrier=True)


@RULES.rule("ascend_anti_quant")
def lower_anti_quant(context: Context, op: ApiOp) -> None:
    """f16 is computed in the result, and bf16 in scratch."""
    call, scalars = LibraryCall(context, op), context.scalars
    if call.has("isTranspose"):
        call.refuse("with a tensor of scales for a transposed matrix")
    if isinstance(element := call.tensor("src").element, IntegerType) and element.bitwidth < 8:
        call.refuse("for elements of 4 bits")
    rows, cols = call["rows"], call["cols"]
    call.read("src", [rows, cols])
    call.read("offset scale", [cols])
    call.write("dst", [rows, cols])
    if str(call.tensor("dst").element) == "bf16":
        if call.is_tensor("scale"):
            widened = scalars.mul(cols, 8)
            call.scratch(widened, scalars.add(widened, scalars.mul(rows, 4 * _COLUMNS_AT_A_TIME)))
        else:
            call.scratch(8, scalars.mul(cols, 4))
    call.issue("shift_and_scale", in_place="", ends_with_barrier=0 not in (rows, cols))
