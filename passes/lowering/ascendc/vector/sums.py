"""Rules for the library's work along rows: sums, means, running sums and the largest elements."""

from ascendir.dialects import aicore
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.target import Pipe
from ascendir.dialects.target.costs import REPEAT_BYTES
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.library_call import LibraryCall

RULES = RuleTable()

_TRANSPOSED_ROWS = 16
_RECORD_BYTES = 8
_PATTERN_BYTES = 64


@RULES.rule("sum", "mean")
def lower_sum(context: Context, op: ApiOp) -> None:
    """A row of more than one repeat passes through scratch, with a sum for each repeat."""
    call, scalars, is_sum = LibraryCall(context, op), context.scalars, op.ROW.mnemonic == "sum"
    rows, cols, width, src = call["rows"], call["cols"], call["width"], call.tensor("src")
    problem = "is given rows of {value} elements in a matrix that is {limit} wide"
    call.require(cols, width, problem, "keep n within inner")
    misaligned = scalars.select(scalars.at_least(rows, 2), scalars.rem(width, src.per_block), 0)
    problem = "is given rows that do not start on blocks of 32 bytes"
    call.require(misaligned, 0, problem, f"round inner up to a multiple of {src.per_block}")
    call.read("src", [rows, cols], [width, 1])
    call.write("dst", [rows, 1])
    is_widened = call.has("isWidened")
    element_bytes = 4 if is_widened else src.element_bytes
    repeats = scalars.ceil_div(cols, REPEAT_BYTES // element_bytes)
    is_long = scalars.at_least(repeats, 2)
    held = scalars.add(width, repeats) if is_widened else scalars.select(is_long, repeats, 0)
    size = scalars.mul(held, element_bytes)
    call.scratch(size, size, stays_busy=is_widened)
    call.issue(
        "row_sum" if is_sum else "row_mean",
        in_place="",
        ends_with_barrier=is_sum and is_long is True,
        leaves=masks.restore_mask if is_widened or is_long is False else masks.spoil_mask,
    )


@RULES.rule("cum_sum")
def lower_running_sum(context: Context, op: ApiOp) -> None:
    """Along the last axis it transposes 16 rows at a time, and back."""
    call, scalars = LibraryCall(context, op), context.scalars
    rows, cols, is_half = call["rows"], call["cols"], call.tensor("src").element_bytes == 2
    is_along_rows, keeps_last = call.has("isLastAxis"), call.has("outputLastRow")
    call.read("src", [rows, cols])
    call.write("dst", [rows, cols])
    call.write("lastRow" if keeps_last else "", [cols])
    if is_along_rows:
        row = scalars.mul(cols, 6 if is_half else 8)
        most = scalars.mul(scalars.round_up(rows, _TRANSPOSED_ROWS), row)
        call.scratch(scalars.mul(row, _TRANSPOSED_ROWS), most)
    elif is_half:
        size = scalars.mul(scalars.mul(rows, cols), 4)
        call.scratch(size, size)
    call.issue("running_sum", ends_with_barrier=True, axis=int(is_along_rows))
    if is_half and not is_along_rows and not keeps_last:
        # This one path of the vendor's forgets to leave counter mode.
        masks.spoil_mask(context)
        masks.lower_set_counter_mode(context, op)


@RULES.rule("top_k")
def lower_top_k(context: Context, op: ApiOp) -> None:
    """It ranks a row's padding too. Unless the rows are small, each one's results fill blocks."""
    call, scalars = LibraryCall(context, op), context.scalars
    k, rows, width, src = call["k"], call["rows"], call["width"], call.tensor("src")
    is_small, has_indices = call.has("isSmall"), call.has("isInitIndex")
    has_finish = call.has("isHasfinish") and not is_small
    call.require(k, width, "is to find {value} elements in rows of {limit}", "lower k")
    call.read("src", [rows, width])
    call.pass_on(call["isLargest"], call["cols"])
    call.read("srcIndex" if has_indices else "", [rows if is_small else 1, width])
    call.read("finish" if has_finish else "", [rows, 1])
    for name in ("dst", "dstIndex"):
        pitch = k if is_small else scalars.round_up(k, call.tensor(name).per_block)
        call.write(name, [rows, k], [pitch, 1])
    numbers, is_smallest = 0 if has_indices else 4, scalars.equal(call["isLargest"], 0)
    if is_small:
        each = scalars.add(
            scalars.select(is_smallest, src.element_bytes, 0), _RECORD_BYTES + numbers
        )
        size = scalars.add(scalars.mul(scalars.mul(rows, width), each), _PATTERN_BYTES)
        call.hand_over(Pipe.V, Pipe.S)
    else:
        size = scalars.mul(width, 2 * _RECORD_BYTES + numbers)
    call.scratch(size, size)
    if has_finish:
        context.issue(aicore.ScalarOp(Pipe.S, "copy", [call.view("finish", [rows, 1])], []))
    if is_small or has_finish or not has_indices:
        call.hand_over(Pipe.S, Pipe.V, rows)
    call.issue(
        "top_k",
        in_place="",
        ends_with_barrier=is_smallest is False,
        indexed=has_indices,
        finishes=has_finish,
    )
