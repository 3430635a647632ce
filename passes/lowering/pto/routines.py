"""Tile ops whose library routine uses several pipes, and flags of its own, all with id 0."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import IntegerType, i32
from xdsl.ir import Block, Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import BarrierOp, LoadOp
from ascendir.dialects.pto import Role
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.lowering.builder import INDEX
from ascendir.passes.lowering.pto import scalar_paths, vector_mask
from ascendir.passes.lowering.pto.context import UNIT, Context, RuleTable
from ascendir.passes.lowering.pto.layout import BLOCK_BYTES
from ascendir.passes.lowering.pto.work import MainInstruction, Routine, hand_over, inspection
from ascendir.passes.lowering.windows import Window

RULES = RuleTable()

S, V, MTE2, MTE3 = Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3


def _scatter(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    if op.option("maskPattern") == "P1111":
        return [work.build()]
    zero = context.scalars.value(0, i32)
    cleared = [MainInstruction(V, "fill", [zero], work.outs).build(), *hand_over((V, S))]
    return [*cleared, work.build(), *hand_over((S, V))]


def _select_scalar(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """The scalar reaches the vector unit through the tmp."""
    return [inspection([], work.scratch), *hand_over((S, V)), work.build()]


def _gather_matches(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """The scalar unit first numbers the elements in the tmp, and last stores the counts."""
    matches, counts = work.outs
    return [
        inspection([], work.scratch),
        *hand_over((S, V), (V, S)),
        work._replace(outs=[matches]).build(),
        MainInstruction(S, "count_matches", work.ins, [counts], attributes=work.attributes).build(),
    ]


def _concat(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """The scalar unit copies a right part that begins within a block, and no flag follows."""
    scalars, (dest,) = context.scalars, op.operands_in(Role.DEST)
    left, right = map(context.window, op.operands_in(Role.SOURCE))
    start, whole = left.sizes[1], context.window(dest)
    is_within = scalars.at_least(scalars.rem(start, BLOCK_BYTES // left.element_bytes), 1)
    if is_within is False:
        return [work.build()]
    part = context.view(whole.part(scalars, (0, start), (whole.sizes[0], right.sizes[1])), dest)
    steps = [
        *hand_over((V, S), (MTE2, S)),
        MainInstruction(S, "copy", work.ins[1:], [part]).build(),
    ]
    return [work.build(), *context.builder.only_if(is_within, *steps)]


def _concat_counted(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """Row by row S reads the counts. It copies a right part that begins within a block itself."""
    builder, scalars = context.builder, context.scalars
    dest, source = context.window(op.operands_in(Role.PARTIAL_DEST)[0]), op.operands[2]
    counts, count_type = context.window(source), op.tile_in(Role.INDICES).element_type
    assert isinstance(count_type, IntegerType)
    bounds = [scalars.value(bound, INDEX) for bound in (0, dest.sizes[0], 1)]
    body = Block(arg_types=[INDEX])
    with builder.inside(body):
        view = context.view(counts.part(scalars, (body.args[0], 0), (1, 1)), source)
        for step in (*hand_over((MTE2, S)), inspection(work.ins[2:])):
            builder.emit(step)
        count = builder.emit(LoadOp(view, IntegerType(count_type.bitwidth))).result
        start = scalars.div(scalars.value(count, INDEX), counts.element_bytes)
        start = scalars.min(start, dest.sizes[1])
        is_within = scalars.at_least(scalars.rem(start, BLOCK_BYTES // dest.element_bytes), 1)
        for step in (*builder.only_if(is_within, *hand_over((S, MTE3))), scf.YieldOp()):
            builder.emit(step)
    return [scf.ForOp(bounds[0], bounds[1], bounds[2], [], body), work.with_scalar_flags().build()]


def _remainder(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """Integer sources are converted to floats where they lie, and back."""
    if not isinstance(op.tile_in(Role.SOURCE).element_type, IntegerType):
        return [work.build()]
    steps = [work.build()]
    for source in work.ins[: len(op.operands_in(Role.SOURCE))]:
        steps += [BarrierOp(V), MainInstruction(V, "copy", [source], [source]).build()]
    return steps


def _reciprocal_root(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """With a tmp it divides by the root. Without, it takes the vector unit's estimate."""
    if Role.TMP not in op.roles:
        work = work._replace(attributes={**(work.attributes or {}), "estimate": UNIT})
    return [work.build()]


def _copy(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    """A store waits for the move of its scales, which is on FIX too."""
    is_scaled_store = Role.SCALES in op.roles and Role.GLOBAL_DEST in op.roles
    return [BarrierOp(Pipe.FIX), work.build()] if is_scaled_store else [work.build()]


def _gather_table(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    if work.pipe is S:
        before, after = ((V, S), (MTE3, S), (MTE2, S)), ((S, V), (S, MTE2), (S, MTE3))
        return [*hand_over(*before), work.build(), *hand_over(*after)]
    zeroed: list[SSAValue] = []
    if op.option("gatherOob") == "zero":
        # The scalar unit zeroes the rows that the DMA skips, so the two need no order. That also
        # exempts them from other library ops, which the flags around this one keep apart.
        (dest,) = op.operands_in(Role.DEST)
        window = context.placed(context.window(dest))
        shared = {"library": UNIT}
        zeroed = [context.builder.view(window.type, window.geometry, dest.name_hint, shared)]
        work = work._replace(outs=zeroed)
    return [
        *hand_over((V, S), (MTE3, S)),
        inspection([work.ins[1]], zeroed),
        work.build(),
        *hand_over((S, MTE2), (MTE2, V), (MTE2, MTE3), (S, V), (S, MTE3)),
    ]


def _gather_to_l1(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    staging = op.operand_in(Role.GLOBAL_TMP)
    if staging is None:
        return [inspection(work.ins[1:]), work.build(), *hand_over((S, MTE2))]
    tensor, tile = context.window(staging), op.tile_in(Role.DEST)
    shape = tile.rows, tile.cols
    dense = Window.whole(tensor.type, tensor.start(context.scalars), shape, (tile.cols, 1))
    staged, dest = context.view(dense, staging), op.operands_in(Role.DEST)[0]
    return [
        work._replace(pipe=S, outs=[staged]).build(),
        *hand_over((S, MTE2)),
        MainInstruction(
            MTE2, "copy", [staged], [context.view(context.window(dest).full(), dest)]
        ).build(),
    ]


def _scatter_table(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    if work.pipe is S:
        before, after = ((V, S), (MTE2, S), (MTE3, S)), ((S, V), (S, MTE2), (S, MTE3))
        return [*hand_over(*before), work.build(), *hand_over(*after)]
    return [
        *hand_over((V, S), (MTE2, S), (S, MTE3)),
        inspection([work.ins[1]]),
        work.build(),
        *hand_over((MTE3, S), (S, V), (S, MTE2), (MTE3, V), (MTE3, MTE2)),
    ]


_BEFORE_A5: dict[str, Routine] = {
    **scalar_paths.BEFORE_A5,
    "copy": _copy,
    "rsqrt": _reciprocal_root,
    "iota": vector_mask.iota,
    "scatter": _scatter,
    "scatter_mask": _scatter,
    "select_rows_scalar": _select_scalar,
    "gather_compare": _gather_matches,
    "concat": _concat,
    "concat_counted": _concat_counted,
    "remainder": _remainder,
    "gather_table": _gather_table,
    "scatter_table": _scatter_table,
}


def steps_of(context: Context, op: pto.TileOp, work: MainInstruction) -> list[Operation]:
    operation = op.operation
    if operation == "gather_table" and op.route[1] is Space.L1:
        return _gather_to_l1(context, op, work)
    routine = (scalar_paths.A5 if context.chip.is_like_a5 else _BEFORE_A5).get(operation)
    return routine(context, op, work) if routine else [work.build()]


@RULES.rule(pto.TILE_OPS["tprint"])
def lower_print(context: Context, op: pto.TileOp) -> None:
    """The scalar unit cannot read L1 or L0C, so such a tile goes through GM."""
    source = op.operands[0]
    window = context.window(source).full()
    printed, staging = context.view(window, source), op.operand_in(Role.GLOBAL_TMP)
    steps: list[Operation] = [BarrierOp(Pipe.ALL)]
    if staging is not None and window.type.space in (Space.L1, Space.L0C):
        tensor = context.window(staging)
        start, strides = tensor.start(context.scalars), (window.sizes[1], 1)
        staged = context.view(Window.whole(tensor.type, start, window.sizes, strides), staging)
        pipe = MTE3 if window.type.space is Space.L1 else Pipe.FIX
        steps += [
            MainInstruction(pipe, "copy", [printed], [staged]).build(),
            BarrierOp(Pipe.ALL),
        ]
        printed = staged
    steps.append(inspection([printed]))
    if staging is not None:
        steps.append(BarrierOp(Pipe.ALL))
    context.builder.issue(*steps)
