"""Rules for the calls that fill a tensor from little: progressions and broadcasts."""

from math import prod

from xdsl.dialects.builtin import i32
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import basic, library
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.lanes import Lanes, Piece, Run, operand_of, piece_count
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.scratch import ScratchAllocator
from ascendir.passes.lowering.ascendc.vector.steps import barrier_if, mnemonics, vector_step

RULES = RuleTable()


@RULES.rule(*mnemonics(basic.INDEX_FILLS), *mnemonics(library.PROGRESSIONS))
def lower_progression(context: Context, op: ApiOp) -> None:
    """Before a5 the scalar unit writes the start, and the vector unit goes on from there."""
    builder, scalars, dst = context.builder, context.scalars, operand_of(context, op, "dst")
    given = op.get("step")
    terms = [builder.scalar(op["first"]), builder.scalar(given) if given else scalars.value(1, i32)]
    lanes = Lanes(context, [dst])
    pieces = lanes.pieces(op)

    def operands(pieces: list[Piece]) -> tuple[list[SSAValue], list[SSAValue]]:
        ins = [each for piece in pieces for each in (*terms, *lanes.numbering(piece))]
        return ins, [lanes.view(dst, piece) for piece in pieces]

    if context.chip.is_like_a5:
        return context.issue(
            vector_step("progression", *operands(pieces), pieces=piece_count(pieces))
        )
    seeds = _written_by_scalar_unit(context, op, lanes, pieces, dst.per_block)
    steps: list[Operation] = [
        aicore.ScalarOp(Pipe.S, "progression", *operands([seed])) for seed in seeds
    ]
    steps += context.handshake(Pipe.S, Pipe.V)
    if given:
        # The library's own function waits for V if it writes no more than a block, and else
        # goes on to the end of its last block.
        count = pieces[0].run.length
        is_long = scalars.at_least(count, dst.per_block + 1)
        steps[:0] = context.handshake(Pipe.V, Pipe.S) if is_long is False else []
        if is_long is not False:
            length = scalars.select(is_long, scalars.round_up(count, dst.per_block), count)
            pieces = [Piece(Run(0, length))]
    if seeds != pieces:
        steps.append(vector_step("progression", *operands(pieces), pieces=piece_count(pieces)))
        steps += barrier_if(context, _ends_with_barrier(op, pieces[0], lanes, dst.per_block))
        masks.require_normal_mode(context)
        masks.spoil_mask(context)
    context.issue(*steps)


def _written_by_scalar_unit(
    context: Context, op: ApiOp, lanes: Lanes, pieces: list[Piece], per_block: int
) -> list[Piece]:
    """The first block, or under a mask of bits the first repeat."""
    scalars = context.scalars
    if not any(slot.name == "mask" and slot.count for slot in op.ROW.slots):
        first = min(pieces, key=lambda piece: lanes.start(piece) != 0)
        run = first.run._replace(length=scalars.min(first.run.length, per_block), groups=1)
        pieces = [first._replace(run=run)]
    return [each._replace(repeats=each.repeats and scalars.min(each.repeats, 1)) for each in pieces]


def _ends_with_barrier(op: ApiOp, piece: Piece, lanes: Lanes, per_block: int) -> bool:
    """`CreateVecIndex` has none after a count's last part of a repeat."""
    length = piece.run.length
    if not isinstance(length, int) or not isinstance(piece.repeats, int | None):
        return False
    if piece.repeats is not None:
        return piece.repeats > 1
    is_whole = length <= lanes.count or length % lanes.count == 0
    return length > per_block and (is_whole or op.get("step") is not None)


@RULES.rule(*mnemonics(library.BROADCASTS))
def lower_broadcast(context: Context, op: ApiOp) -> None:
    scalars = context.scalars
    lengths = [context.index(each) for each in (*op.all("dstShape"), *op.all("srcShape"))]
    if len(lengths) not in (2, 4):
        problem = "Broadcast takes two shapes, both of one axis or both of two"
        raise context.builder.unsupported(problem, "merge neighbouring axes")
    sizes, given = lengths[: len(lengths) // 2], lengths[len(lengths) // 2 :]
    strides = [
        scalars.select(scalars.equal(length, 1), 0, stride)
        for length, stride in zip(given, [*given[1:], 1], strict=True)
    ]
    src, dst = context.tensor(op["src"]), context.tensor(op["dst"])
    source = Use(src, [context.view(src, sizes, strides)])
    result = Use(dst, [context.view(dst, sizes, [*sizes[1:], 1])])
    work, steps = ScratchAllocator(context, op.get("tmp")), list[Operation]()
    if not context.chip.is_like_a5:
        _require_axis(context, op.number("axis", -1), sizes, given)
        least, most = _scratch_of_broadcast(sizes, given, src.element_bytes)
        if most != 0:
            work.take(least, most)
        is_spread = any(isinstance(each, int) and each > 1 for each in sizes)
        if is_spread and all(each == 1 for each in given) and src.element_bytes > 1:
            # The scalar unit fetches the one element.
            steps += [*context.handshake(Pipe.V, Pipe.S), *context.handshake(Pipe.S, Pipe.V)]
    step = vector_step("copy", source.views, result.views, work.views)
    limit_overlap(context, op, step, dst=result, src=source)
    work.keep_apart(step, dst=result, src=source)
    masks.restore_mask(context)
    context.issue(*steps, step, *barrier_if(context, True))


@RULES.rule(*mnemonics(library.ANY_RANK_BROADCASTS))
def lower_broadcast_axes(context: Context, op: ApiOp) -> None:
    dst, src = (
        context.view(context.tensor(op[each]), [context.index(op[f"{each}Size"])])
        for each in ("dst", "src")
    )
    lengths = map(context.builder.scalar, (*op.all("dstShape"), *op.all("srcShape")))
    context.issue(vector_step("broadcast_axes", [src, *lengths], [dst]))


def _require_axis(context: Context, axis: int, sizes: list[Index], given: list[Index]) -> None:
    """Before a5 the axis chooses the routine, unless there is one element or nothing to repeat."""
    if len(sizes) == 2 and axis in (0, 1) and context.runs(Pipe.V):
        lengths = [each for each in (given[axis], sizes[1 - axis]) if isinstance(each, int)]
        if given[1 - axis] == 1 and len(lengths) == 2 and min(lengths) > 1:
            problem = f"is told to repeat along axis {axis}, where its source is longer than 1"
            context.fail(Code.BAD_OPERAND, problem, f"make the axis {1 - axis}")


def _scratch_of_broadcast(
    sizes: list[Index], given: list[Index], element_bytes: int
) -> tuple[int, int | None]:
    """The least bytes that it needs before a5, and the most that it writes, if that is known."""
    if element_bytes == 1:
        # It works on copies in `half`.
        least, _ = _scratch_of_broadcast(sizes, given, 2)
        counts = (prod(n if isinstance(n, int) else 1 for n in shape) for shape in (sizes, given))
        return least + sum(-(-count // 16) * BLOCK_BYTES for count in counts), None
    if sizes == given or len(sizes) == 1 or all(each == 1 for each in given):
        return 0, 0
    if given[1] == sizes[1] or (given[0] == 1 and isinstance(given[1], int)):
        return BLOCK_BYTES, BLOCK_BYTES
    rows, cols = sizes
    per_block = BLOCK_BYTES // element_bytes
    if not (isinstance(rows, int) and isinstance(cols, int)):
        return (per_block * BLOCK_BYTES if given[1] == 1 else 0), None
    # A block for each row, and where rows end within a block, a padded copy of them.
    padded = -(-cols // per_block) * BLOCK_BYTES if cols % per_block else 0
    return per_block * (BLOCK_BYTES + padded), -(-rows // 8) * 8 * BLOCK_BYTES + rows * padded
