"""Rules for the library's functions that drop, pad or rearrange elements."""

from functools import reduce

from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector.parameters import TransposeType
from ascendir.dialects.target.costs import REPEAT_BYTES
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.library_call import LibraryCall
from ascendir.passes.lowering.ascendc.vector.steps import known

RULES = RuleTable()

_LEAST_ELEMENTS = 32
_FRACTAL = 16
_ORDERS = {TransposeType.TRANSPOSE_NZ2ND_0213: "03124", TransposeType.TRANSPOSE_NZ2NZ_0213: "03214"}
"""Where the result takes its axes from."""


@RULES.rule("drop_out")
def lower_drop_out(context: Context, op: ApiOp) -> None:
    """Bytes of the mask are converted in scratch, and multiply. Gaps are closed in the mask."""
    call, scalars = LibraryCall(context, op), context.scalars
    rows, cols, has_bits = call["rows"], call["cols"], call.has("hasBits")
    used = scalars.ceil_div(cols, 8) if has_bits else cols
    call.read("src", [rows, cols])
    call.read(
        "mask keepProb", [rows, used], [call["maskWidth"] if call.has("hasGaps") else used, 1]
    )
    call.write("dst", [rows, cols])
    if call.has("hasGaps"):
        call.spoil("mask", [rows, used])
    if not has_bits:
        is_half = call.tensor("src").element_bytes == 2
        most = scalars.mul(scalars.mul(rows, cols), 2) if is_half else None
        call.scratch(_LEAST_ELEMENTS * (2 if is_half else 6), most)
    elif not call.has("isInitBitMode"):
        call.scratch(REPEAT_BYTES, REPEAT_BYTES)
    call.issue("drop_out", ends_with_barrier=True, bits=has_bits)


@RULES.rule("drop_out_bit_mode_init")
def lower_bit_mode_init(context: Context, op: ApiOp) -> None:
    call = LibraryCall(context, op)
    call.pass_on(0)
    call.write_scratch(REPEAT_BYTES)
    call.issue("fill", ends_with_barrier=True, leaves=masks.fill_mask)


@RULES.rule("pad")
def lower_pad(context: Context, op: ApiOp) -> None:
    call, matrix = LibraryCall(context, op), [context.index(op[n]) for n in ("rows", "width")]
    masks.require_normal_mode(context)
    call.read("src value cols right", matrix)
    call.write("dst", matrix)
    call.issue("fill_columns", leaves=masks.spoil_mask)


@RULES.rule("pad_both_ends")
def lower_pad_both_ends(context: Context, op: ApiOp) -> None:
    call, scalars = LibraryCall(context, op), context.scalars
    rows, cols = call["rows"], call["cols"]
    width = scalars.add(scalars.add(call["left"], cols), call["right"])
    per_block = call.tensor("dst").per_block
    problem, hint = "gives rows that do not fill blocks", f"pad to a multiple of {per_block}"
    call.require(scalars.rem(width, per_block), 0, problem, hint)
    masks.require_normal_mode(context)
    call.read("src value left right", [rows, cols])
    call.write("dst", [rows, width])
    call.scratch(call["scratchBytes"], call["scratchBytes"], stays_busy=True)
    call.issue("pad_columns", in_place="", leaves=masks.spoil_mask)


@RULES.rule("confusion_transpose")
def lower_transpose(context: Context, op: ApiOp) -> None:
    call, scalars = LibraryCall(context, op, is_alike_on_a5=True), context.scalars
    kind, lengths, order = known(context, op, "type"), [call["batch"], call["outer"]], "10"
    if kind in _ORDERS:
        lengths += [call["columns"], call["height"], _FRACTAL]
        order = _ORDERS[TransposeType(kind)]
        size = scalars.mul(call["scratchElements"], call.tensor("src").element_bytes)
        call.scratch(size, size, stays_busy=True)
    elif kind != TransposeType.TRANSPOSE_ND2ND_ONLY:
        call.refuse("for types other than the two of 0213 and TRANSPOSE_ND2ND_ONLY")
    else:
        problem, hint = "transposes whole blocks of 16 rows only", "pad the matrix"
        call.require(scalars.rem(lengths[0], _FRACTAL), 0, problem, hint)
    count = reduce(scalars.mul, lengths)
    call.read("src", [count])
    call.pass_on(*lengths)
    call.write("dst", [count])
    call.issue(
        "permute_axes",
        in_place="",
        apart="dst=src",
        begins_with_barrier=kind in _ORDERS,
        leaves=lambda _: None,
        order=order,
    )


@RULES.rule("unpad")
def lower_unpad(context: Context, op: ApiOp) -> None:
    call, matrix = LibraryCall(context, op), [context.index(op[n]) for n in ("rows", "cols")]
    call.read("src", matrix, [call["width"], 1])
    call.write("dst", matrix)
    call.issue("copy", in_place="")
