"""Tile ops whose library routine uses several pipes, and flags of its own, all with id 0."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType, i32
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import BarrierOp
from ascendir.dialects.pto import Role
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.lowering.pto.comm import handshakes
from ascendir.passes.lowering.pto.context import UNIT, Context, RuleTable, instruction_on
from ascendir.passes.lowering.pto.layout import BLOCK_BYTES
from ascendir.passes.lowering.windows import Window

RULES = RuleTable()

S, V, MTE2, MTE3 = Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3


class Work(NamedTuple):
    """The instruction that gives an op its result."""

    pipe: Pipe
    operation: str
    ins: Sequence[SSAValue]
    outs: Sequence[SSAValue] = ()
    scratch: Sequence[SSAValue] = ()
    attributes: Mapping[str, Attribute] | None = None

    def build(self) -> Operation:
        return instruction_on(self.pipe).of(*self)


def _handshakes(*pairs: tuple[Pipe, Pipe]) -> list[Operation]:
    return [op for pair in pairs for op in handshakes(*pair)]


def _inspection(read: Sequence[SSAValue], written: Sequence[SSAValue] = ()) -> Operation:
    """What the scalar unit touches on the side, with no bearing on the result."""
    return Work(S, "inspect", read, scratch=written).build()


def _scatter(context: Context, op: pto.TileOp, work: Work) -> list[Operation]:
    if op.option("maskPattern") == "P1111":
        return [work.build()]
    zero = context.scalars.value(0, i32)
    cleared = [Work(V, "fill", [zero], work.outs).build(), *_handshakes((V, S))]
    return [*cleared, work.build(), *_handshakes((S, V))]


def _select_scalar(context: Context, op: pto.TileOp, work: Work) -> list[Operation]:
    """The scalar reaches the vector unit through the tmp."""
    return [_inspection([], work.scratch), *_handshakes((S, V)), work.build()]


def _gather_matches(context: Context, op: pto.TileOp, work: Work) -> list[Operation]:
    """The scalar unit first numbers the elements in the tmp, and last stores the counts."""
    matches, counts = work.outs
    return [
        _inspection([], work.scratch),
        *_handshakes((S, V), (V, S)),
        work._replace(outs=[matches]).build(),
        Work(S, "count_matches", work.ins, [counts], attributes=work.attributes).build(),
    ]


def _concat(context: Context, op: pto.TileOp, work: Work) -> list[Operation]:
    """The scalar unit copies a right part that begins within a block, and no flag follows."""
    scalars, (dest,) = context.scalars, op.operands_in(Role.DEST)
    left, right = map(context.window, op.operands_in(Role.SOURCE))
    start, whole = left.sizes[1], context.window(dest)
    is_within = scalars.at_least(scalars.rem(start, BLOCK_BYTES // left.element_bytes), 1)
    if is_within is False:
        return [work.build()]
    part = context.view(whole.part(scalars, (0, start), (whole.sizes[0], right.sizes[1])), dest)
    steps = [*_handshakes((V, S), (MTE2, S)), Work(S, "copy", work.ins[1:], [part]).build()]
    return [work.build(), *context.builder.only_if(is_within, *steps)]


def _concat_counted(context: Context, op: pto.TileOp, work: Work) -> list[Operation]:
    return [*_handshakes((MTE2, S)), _inspection(work.ins[2:]), work.build()]


def _remainder(context: Context, op: pto.TileOp, work: Work) -> list[Operation]:
    """Integer sources are converted to floats where they lie, and back."""
    if not isinstance(op.tile_in(Role.SOURCE).element_type, IntegerType):
        return [work.build()]
    steps = [work.build()]
    for source in work.ins[: len(op.operands_in(Role.SOURCE))]:
        steps += [BarrierOp.of(V), Work(V, "copy", [source], [source]).build()]
    return steps


def _gather_table(context: Context, op: pto.TileOp, work: Work) -> list[Operation]:
    if work.pipe is S:
        before, after = ((V, S), (MTE3, S), (MTE2, S)), ((S, V), (S, MTE2), (S, MTE3))
        return [*_handshakes(*before), work.build(), *_handshakes(*after)]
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
        *_handshakes((V, S), (MTE3, S)),
        _inspection([work.ins[1]], zeroed),
        work.build(),
        *_handshakes((S, MTE2), (MTE2, V), (MTE2, MTE3), (S, V), (S, MTE3)),
    ]


def _gather_to_l1(context: Context, op: pto.TileOp, work: Work) -> list[Operation]:
    staging = op.operand_in(Role.GLOBAL_TMP)
    if staging is None:
        return [_inspection(work.ins[1:]), work.build(), *_handshakes((S, MTE2))]
    tensor, tile = context.window(staging), op.tile_in(Role.DEST)
    shape = tile.rows, tile.cols
    dense = Window.whole(tensor.type, tensor.start(context.scalars), shape, (tile.cols, 1))
    staged, dest = context.view(dense, staging), op.operands_in(Role.DEST)[0]
    return [
        work._replace(pipe=S, outs=[staged]).build(),
        *_handshakes((S, MTE2)),
        Work(MTE2, "copy", [staged], [context.view(context.window(dest).full(), dest)]).build(),
    ]


def _scatter_table(context: Context, op: pto.TileOp, work: Work) -> list[Operation]:
    if work.pipe is S:
        before, after = ((V, S), (MTE2, S), (MTE3, S)), ((S, V), (S, MTE2), (S, MTE3))
        return [*_handshakes(*before), work.build(), *_handshakes(*after)]
    return [
        *_handshakes((V, S), (MTE2, S), (S, MTE3)),
        _inspection([work.ins[1]]),
        work.build(),
        *_handshakes((MTE3, S), (S, V), (S, MTE2), (MTE3, V), (MTE3, MTE2)),
    ]


_BEFORE_A5: dict[str, Callable[[Context, pto.TileOp, Work], list[Operation]]] = {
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


def steps_of(context: Context, op: pto.TileOp, work: Work) -> list[Operation]:
    operation = op.operation
    if operation == "gather_table" and op.route[1] is Space.L1:
        return _gather_to_l1(context, op, work)
    routine = None if context.chip.is_like_a5 else _BEFORE_A5.get(operation)
    return routine(context, op, work) if routine else [work.build()]


@RULES.rule(pto.TILE_OPS["tprint"])
def lower_print(context: Context, op: pto.TileOp) -> None:
    """The scalar unit cannot read L1 or L0C, so such a tile goes through GM."""
    source = op.operands[0]
    window = context.window(source).full()
    printed, staging = context.view(window, source), op.operand_in(Role.GLOBAL_TMP)
    steps: list[Operation] = [BarrierOp.of(Pipe.ALL)]
    if staging is not None and window.type.space in (Space.L1, Space.L0C):
        tensor = context.window(staging)
        start, strides = tensor.start(context.scalars), (window.sizes[1], 1)
        staged = context.view(Window.whole(tensor.type, start, window.sizes, strides), staging)
        pipe = MTE3 if window.type.space is Space.L1 else Pipe.FIX
        steps += [Work(pipe, "copy", [printed], [staged]).build(), BarrierOp.of(Pipe.ALL)]
        printed = staged
    steps.append(_inspection([printed]))
    if staging is not None:
        steps.append(BarrierOp.of(Pipe.ALL))
    context.builder.issue(*steps)
