"""Vector ops that the library runs on the scalar unit, wholly or in part, for some operands.

Where a launch decides whether it does, the op counts as one on V. That asks for no less order than
the flags around the scalar part give, and credits none.
"""

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation

from ascendir.dialects import pto
from ascendir.dialects.pto import Role
from ascendir.dialects.pto.tile_form import DESTS
from ascendir.dialects.pto.tile_table import transposes_by_blocks
from ascendir.dialects.target import Pipe
from ascendir.passes.lowering.pto.context import Context
from ascendir.passes.lowering.pto.layout import BLOCK_BYTES, REPEAT_BYTES
from ascendir.passes.lowering.pto.work import MainInstruction, Routine, hand_over, inspection

S, V = Pipe.S, Pipe.V


def _has_integers(op: pto.TileOp) -> bool:
    return isinstance(op.tile_in(Role.SOURCE).element_type, IntegerType)


def _has_elements(context: Context, op: pto.TileOp, *roles: Role) -> bool:
    """False if a launch may leave the tile empty, so that a loop over it takes no flag."""
    sizes = context.window(op.operands_in(*roles)[0]).sizes
    return all(isinstance(size, int) and size > 0 for size in sizes)


def _on_scalar_unit(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    return [*hand_over((V, S)), work._replace(pipe=S).build(), *hand_over((S, V))]


def _finished_on_scalar_unit(work: MainInstruction, *steps: Operation) -> list[Operation]:
    """V leaves partial results in the tmp, from which S writes the result."""
    finish = MainInstruction(S, "copy", work.outs, work.outs, work.scratch)
    return [work.build(), *hand_over((V, S)), *steps, finish.build(), *hand_over((S, V))]


def _divide(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    if not _has_integers(op):
        return [work.build()]
    if not _has_elements(context, op, Role.DEST):
        return [work.with_scalar_flags().build()]
    return _on_scalar_unit(context, op, work)


def _divide_on_a5(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """No flag follows the scalar loop. Only 64-bit integers have a vector routine."""
    if not _has_integers(op) or pto.element_bytes(op.tile_in(Role.DEST).element_type) == 8:
        return [work.build()]
    return [*hand_over((V, S)), work._replace(pipe=S).build()]


def _power(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """For floats, S goes over the sources again to correct the special cases."""
    if _has_integers(op):
        return _on_scalar_unit(context, op, work._replace(scratch=()))
    sources = work.ins[: len(op.operands_in(Role.SOURCE))]
    return _finished_on_scalar_unit(work, inspection(sources))


def _reduce_rows(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    if op.operation != "row_prod" and not _has_integers(op):
        return [work.build()]
    if not _has_elements(context, op, Role.SOURCE):
        return [work.with_scalar_flags().build()]
    return _finished_on_scalar_unit(work)


def _find_in_rows(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """S puts the index together if a row is longer than one repeat."""
    source = context.window(op.operands_in(Role.SOURCE)[0])
    cols, longest = source.sizes[1], REPEAT_BYTES // source.element_bytes
    if op.tile_in(Role.SOURCE).cols <= longest or (isinstance(cols, int) and cols <= longest):
        return [work.build()]
    if not isinstance(cols, int):
        return [work.with_scalar_flags().build()]
    return _finished_on_scalar_unit(work)


def _expand_rows(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """S fetches each row's value, unless one instruction widens a full tile to single blocks."""
    source, dest = op.tile_in(Role.SOURCE), op.tile_in(Role.DEST)
    size = pto.element_bytes(dest.element_type)
    is_vector = sorted((source.rows, source.cols)) == sorted((1, dest.rows))
    may_widen = size in (2, 4) and is_vector and dest.cols * size == BLOCK_BYTES
    if may_widen and all(tile.valid_shape == (tile.rows, tile.cols) for tile in (source, dest)):
        return [work.build()]
    if may_widen or not _has_elements(context, op, Role.DEST):
        return [work.with_scalar_flags().build()]
    return [*hand_over((V, S)), inspection(work.ins), *hand_over((S, V)), work.build()]


def _dequantize(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """V converts the codes before the first flag. Then S fetches each row's parameters."""
    if not _has_elements(context, op, Role.DEST):
        return [work.with_scalar_flags().build()]
    codes, *parameters = work.ins
    return [
        MainInstruction(V, "inspect", [codes], scratch=work.outs).build(),
        *hand_over((V, S)),
        inspection(parameters),
        *hand_over((S, V)),
        work.build(),
    ]


def _transpose(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    return [work.build()] if transposes_by_blocks(op) else _on_scalar_unit(context, op, work)


def _fill_pad(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """S pads rows of bytes up to a block, and holds issue until its stores are complete."""
    source, dest = op.tile_in(Role.SOURCE), op.tile_in(Role.DEST)
    has_bytes = pto.element_bytes(dest.element_type) == 1
    pads_on_s = work.pipe is V and has_bytes and source.pad != dest.pad
    return [(work.with_scalar_flags() if pads_on_s else work).build()]


def _merge(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """S waits for the merge to read its counts. V copies the result out of the tmp after that."""
    if not op.option("exhausted"):
        return [work.build()]
    merge = MainInstruction(V, "inspect", work.ins, scratch=work.scratch)
    return [merge.build(), *hand_over((V, S)), work.build()]


def _move_element(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """S moves a tile whose type says that it holds one element."""
    moved = op.operands_in(Role.SOURCE if op.operation in _NAMED_BY_SOURCE else Role.DEST)[0]
    if work.pipe is not V or context.window(moved).sizes != (1, 1):
        return [work.build()]
    assert isinstance(moved.type, pto.TileBufType)
    if moved.type.valid_shape != (1, 1):
        return [work.with_scalar_flags().build()]
    return _on_scalar_unit(context, op, work)


def _access_element(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    by_element = op.option("coalesce") == "elem"
    return _move_element(context, op, work) if by_element else [work.build()]


def _insert_on_a5(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    is_boxed = op.tile_in(*DESTS).slayout is not pto.BoxLayout.NONE_BOX
    return [work.build()] if is_boxed else _move_element(context, op, work)


_NAMED_BY_SOURCE = ("insert", "scatter_table")
_DIVISIONS = ("div_scalar", "scalar_div", "recip")

BEFORE_A5: dict[str, Routine] = {
    **dict.fromkeys(_DIVISIONS, _divide),
    **dict.fromkeys(("shift_left", "shift_right"), _on_scalar_unit),
    **dict.fromkeys(("row_sum", "row_max", "row_min", "row_prod"), _reduce_rows),
    **dict.fromkeys(("row_argmax", "row_argmin"), _find_in_rows),
    **dict.fromkeys(("extract", "insert"), _move_element),
    "power": _power,
    "row_expand": _expand_rows,
    "dequantize_rows": _dequantize,
    "transpose": _transpose,
    "fill_pad": _fill_pad,
    "merge_lists": _merge,
}
A5: dict[str, Routine] = {
    **dict.fromkeys(_DIVISIONS, _divide_on_a5),
    **dict.fromkeys(("gather_table", "scatter_table"), _access_element),
    "extract": _move_element,
    "insert": _insert_on_a5,
    "merge_lists": _merge,
}
