"""The rule for `ins`/`outs` ops: each becomes one instruction, or the routine around one."""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import ViewType
from ascendir.dialects.pto import Pad, Role
from ascendir.dialects.pto.tile_form import DESTS
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.lowering.pto import exponents, overlap, routines, tmp
from ascendir.passes.lowering.pto.context import UNIT, Context, RuleTable
from ascendir.passes.lowering.pto.exponents import operand_window
from ascendir.passes.lowering.pto.footprints import broadcast_position, footprint_of, is_column
from ascendir.passes.lowering.pto.handles import element_view, store
from ascendir.passes.lowering.pto.layout import BLOCK_BYTES, BYTE, flat
from ascendir.passes.lowering.pto.limits import require_limits
from ascendir.passes.lowering.pto.options import attributes_of
from ascendir.passes.lowering.pto.work import MainInstruction
from ascendir.passes.lowering.unit_flags import HANDS_OVER, KEEPS
from ascendir.passes.lowering.windows import Window

RULES = RuleTable(exponents.RULES, routines.RULES)

_READ = frozenset(
    (Role.SOURCE, Role.GLOBAL_SOURCE, Role.INDICES, Role.GLOBAL_INDICES, Role.MASK)
    + (Role.ACCUMULATOR, Role.BIAS, Role.EXPONENTS, Role.FACTORS, Role.ZERO_POINTS)
)
_PRODUCT_ORDER = (Role.ACCUMULATOR, Role.BIAS, Role.EXPONENTS, Role.SOURCE, Role.DEST)
_PHASES: dict[object, int] = {"partial": KEEPS, "final": HANDS_OVER}
_RENAMED = {"extract": "copy", "insert": "copy", "gemv": "matmul", "gemv_mx": "matmul_mx"}


@RULES.rule(pto.TileOp)
def lower_tile_op(context: Context, op: pto.TileOp) -> None:
    builder, scalars, operation = context.builder, context.scalars, op.operation
    operands = list(zip(op.roles, op.operands, strict=True))
    dest_value = next(value for role, value in operands if role in DESTS)
    if operation == "set_element":
        view = element_view(context, dest_value, op.operands_in(Role.OFFSET))
        return store(context, op.operands_in(Role.SCALAR)[0], view)
    pipe = op.pipe(context.chip)
    if pipe is None:
        raise builder.unsupported(
            "no pipe moves data from {} to {} with this op".format(*op.route),
            "move it through a memory that both can reach",
        )
    require_limits(context, op)
    attributes = attributes_of(op)
    phase = _PHASES.get(op.option("accPhase") or op.option("stPhase"), 0)
    if pipe is Pipe.FIX and op.route[0] is Space.L0C:
        context.unit_flags.before_drain(phase)
    elif pipe is Pipe.M:
        context.unit_flags.before_product(phase)
        operands.sort(key=lambda operand: _PRODUCT_ORDER.index(operand[0]))

    sources = [operand_window(context, value) for role, value in operands if role in _READ]
    dest = operand_window(context, dest_value)
    if operation in ("extract", "insert"):
        offsets = [builder.index(value) for value in op.operands_in(Role.ROW, Role.COL)]
        if operation == "extract":
            sources = [sources[0].part(scalars, offsets, dest.sizes)]
        else:
            dest = dest.part(scalars, offsets, sources[0].sizes)
    elif operation == "copy" and pipe is Pipe.MTE2 and "encoding" in attributes:
        sources = [exponents.as_stored(context, op, sources[0])]
    read, written = footprint_of(op, operation)(scalars, sources, dest)
    if "split" in attributes:
        read, written = _split_footprint(context, op, read[0], dest)

    ins: list[SSAValue] = []
    outs = [context.view(written, dest_value, owner) for owner in _owners(context, op, pipe, dest)]
    scratch: list[SSAValue] = []
    views = defaultdict[Role, list[SSAValue]](list, {Role.DEST: outs[:1]})
    windows = iter(read)
    for role, value in operands:
        if role in _READ:
            ins.append(context.view(next(windows), value))
            views[role].append(ins[-1])
        elif role is Role.SCALAR:
            ins.append(builder.scalar(value))
        elif role is Role.UPDATED:
            ins += outs
        elif role is Role.PRE_QUANT:
            ins.append(builder.scalar(value))
            operation = "quantize"
        elif role is Role.SCALES:
            ins.append(context.view(context.window(value).full(), value))
            operation = "quantize"
        elif role is Role.COUNT_DEST:
            counts = flat(scalars, context.window(value)).sized(written.sizes[0])
            outs.append(context.view(counts, value))
        elif role is Role.EXTRA_DEST:
            outs.append(context.view(context.window(value).full(), value))
            views[role].append(outs[-1])
        elif role is Role.TMP and op.writes_tmp(context.chip):
            if (part := tmp.written_part(context, op, sources, dest)) is not None:
                scratch.append(context.view(part, value))
                views[role].append(scratch[-1])

    if operation.startswith("row_expand_") and not op.writes_tmp(context.chip):
        scratch = _library_scratch(context, sources, dest)
    elif operation == "prefetch":
        # It warms the cache, and leaves nothing of use in its tile.
        outs, scratch = scratch, outs
    elif operation == "scatter_table" and "atomic" not in attributes:
        ins += outs
    elif _destroys_source(context, op, operation):
        scratch.append(context.view(sources[0].full(), op.operands[0]))
    elif operation == "fill_pad":
        attributes["pad"] = _pad_name(op.tile_in(Role.DEST).pad or Pad.ZERO)
    elif operation == "copy" and pipe is Pipe.MTE2 and dest.type.space is Space.UB:
        pad = op.tile_in(Role.DEST).pad
        if pad and (tail := _block_tail(context, written)) is not None:
            attributes["pad"] = _pad_name(pad)
            outs.append(context.view(tail, dest_value))
    work = MainInstruction(pipe, _RENAMED.get(operation, operation), ins, outs, scratch, attributes)
    steps = routines.steps_of(context, op, work)
    if pipe in (Pipe.V, Pipe.S):
        overlap.limit(context, op, views, steps)
    builder.issue(*steps)


def _destroys_source(context: Context, op: pto.TileOp, operation: str) -> bool:
    match operation:
        case "quantize_rows":
            return not context.chip.is_like_a5
        case "quantize_groups":
            # It clears the padding of 16-bit rows.
            tile = op.tile_in(Role.SOURCE)
            return pto.element_bytes(tile.element_type) == 2 and tile.valid_shape[1] != tile.cols
        case _:
            return operation == "regroup_exponents" and op.option("grpAxis") != "axis0"


def _pad_name(pad: Pad) -> StringAttr:
    return StringAttr(pad.name.lower())


def _owners(context: Context, op: pto.TileOp, pipe: Pipe, dest: Window) -> Sequence[str | None]:
    """The cores whose memory the op writes. None is the core that runs it."""
    if pipe not in (Pipe.FIX, Pipe.MTE3) or not context.chip.cores_share_local_memory:
        return (None,)
    if dest.type.space is Space.UB:
        mode = str(op.option("accToVecMode"))
        if mode.startswith("dual"):
            return ("vector0", "vector1")
        return ("vector1" if mode == "single_mode_vec1" else "vector0",)
    from_vector = context.program.core is Core.VECTOR and op.route == (Space.UB, Space.L1)
    return ("cube" if from_vector else None,)


def _split_footprint(
    context: Context, op: pto.TileOp, source: Window, dest: Window
) -> tuple[list[Window], Window]:
    """Each vector core gets half of what is read."""
    halves = list(source.sizes)
    axis = int(op.option("accToVecMode") == "dual_mode_split_n")
    halves[axis] = context.scalars.div(halves[axis], 2)
    return [source], dest.sized(*halves)


def _library_scratch(context: Context, sources: Sequence[Window], dest: Window) -> list[SSAValue]:
    """Without a tmp, a broadcast column is first widened to one block a row, 8 rows at a time."""
    area = context.chip.library_scratch
    if not area or not is_column(sources[broadcast_position(sources, dest)]):
        return []
    rows = dest.extent[0]
    size = min(len(area), (rows + -rows % 8) * BLOCK_BYTES) if isinstance(rows, int) else len(area)
    window = Window.whole(ViewType.of(Space.UB, BYTE), area.start, (len(area),), (1,)).sized(size)
    return [context.builder.view(window.type, window.geometry, "library", {"library": UNIT})]


def _block_tail(context: Context, loaded: Window) -> Window | None:
    """A load into a tile with a pad value fills each line up to the end of its last block."""
    scalars = context.scalars
    axis = 0 if is_column(loaded) else 1
    length = loaded.sizes[axis]
    missing = scalars.sub(scalars.round_up(length, BLOCK_BYTES // loaded.element_bytes), length)
    if missing == 0 or loaded.type.fractal:
        return None
    if axis == 0:
        return loaded.part(scalars, (length, 0), (missing, loaded.sizes[1]))
    return loaded.part(scalars, (0, length), (loaded.sizes[0], missing))
