"""The one routine of the library that leaves the vector mask set: `tci` with a tmp, before a5."""

from xdsl.dialects import scf
from xdsl.ir import Operation

from ascendir.dialects import pto
from ascendir.dialects.pto import Role
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.pto.context import Context
from ascendir.passes.lowering.pto.layout import REPEAT_BYTES
from ascendir.passes.lowering.pto.work import MainInstruction

_SET_THEIR_OWN = frozenset(
    "and_scalar or_scalar compare_rows dequantize_rows fill fill_pad fmod gather gather_mask "
    "iota remainder row_prod scatter select_rows select_rows_scalar triangle".split()
)
"""These begin by setting the mask, whatever their shapes. Others take it to be full."""


def _next_vector_op(context: Context, op: pto.TileOp) -> pto.TileOp | None:
    """In the order of the text, or else the first of the next iteration."""
    ops = context.program_ops
    position = ops.index(op)
    loop: Operation | None = op
    while loop is not None and not isinstance(loop, scf.ForOp | scf.WhileOp):
        loop = loop.parent_op()
    again = [each for each in ops[:position] if loop and loop.is_ancestor(each)]
    for each in (*ops[position + 1 :], *again):
        if isinstance(each, pto.TileOp) and each.pipe(context.chip) is Pipe.V:
            # A move between two tiles of UB takes no mask.
            if each.operation not in ("copy", "extract", "insert"):
                return each
    return None


def iota(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """Only whole repeats that count upwards leave the mask full."""
    following = _next_vector_op(context, op) if work.pipe is Pipe.V else None
    if following and following.operation not in _SET_THEIR_OWN:
        dest = context.window(op.operands_in(Role.DEST)[0])
        lanes = REPEAT_BYTES // dest.element_bytes
        rest = 1 if op.option("descending") else context.scalars.rem(dest.sizes[1], lanes)
        problem = f"leaves the vector mask set, which the {following.name} after it may inherit"
        hint = f"count upwards over a multiple of {lanes} elements, or put a pto.texpands after it"
        context.require(rest, 0, problem, hint, Code.CORE_STATE, warns=True)
    return [work.build()]
