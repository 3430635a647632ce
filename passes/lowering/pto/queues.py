"""Rules for pushes, pops and frees: where a tile's data goes on its way through a queue."""

from dataclasses import replace

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import CopyOp, Index, LaunchValue, ScalarOp, ViewType
from ascendir.dialects.aicore.instructions import CLAIM, INSTANT
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.lowering.builder import Cell
from ascendir.passes.lowering.pto.context import Context, RuleTable
from ascendir.passes.lowering.pto.handles import slot_shape, tile_at, valid_shape
from ascendir.passes.lowering.pto.layout import raw_bytes, tile_bytes, tile_window, view_type
from ascendir.passes.lowering.pto.options import variant
from ascendir.passes.lowering.pto.ring import Ring
from ascendir.passes.lowering.statements import WITH_TILES
from ascendir.passes.lowering.unit_flags import HANDS_OVER
from ascendir.passes.lowering.windows import Indices, Window, dense_strides

RULES = RuleTable()

_PLAIN_EPILOGUE = ("nz2nd", "no_convert")


def _ring(context: Context, op: pto.QueueOp) -> Ring:
    if isinstance(op, pto.CoreQueueOp):
        cell = context.queues.get(op.queue_id)
        if cell is None or not cell.scope.is_open:
            raise context.builder.unsupported(
                f"no queue with id {op.queue_id} is set up here",
                "initialize it first, outside loops and branches",
            )
        return Ring(context, cell)
    handle = next(operand for operand in op.operands if isinstance(operand.type, pto.PipeType))
    return Ring(context, context.builder.cell(handle))


def _split_axis(context: Context, op: pto.QueueOp) -> int | None:
    split = op.split.value.data
    if split not in (0, 1, 2):
        raise context.builder.unsupported(
            "only a split into equal halves is modelled", "pad the tile, and use split 1 or 2"
        )
    return split - 1 if split else None


def _scaled(sizes: Indices, axis: int | None, length: Index) -> Indices:
    return tuple(length if position == axis else size for position, size in enumerate(sizes))


def _doubled(context: Context, sizes: Indices, axis: int | None) -> Indices:
    return sizes if axis is None else _scaled(sizes, axis, context.scalars.mul(sizes[axis], 2))


def _own_part(
    context: Context, op: pto.QueueOp, slot: Window, sizes: Indices, axis: int | None
) -> Window:
    """The half of a slot that belongs to this vector core, or all of it without a split."""
    offset: Index = 0
    if axis is not None:
        subblock = (
            context.builder.index(op.subblock)
            if op.subblock
            else context.launch_value(LaunchValue.SUBBLOCK_IDX)
        )
        offset = context.scalars.mul(subblock, sizes[axis])
    offsets = _scaled((0,) * len(sizes), axis, offset)
    return slot.part(context.scalars, offsets, sizes)._replace(is_handover=True)


def _global_entry(
    context: Context,
    op: pto.QueueOp,
    ring: Ring,
    address: Index,
    element: Attribute,
    sizes: Indices,
) -> Window:
    """A slot in GM holds the valid elements of the cube's tile, row after row."""
    axis = None if ring.on_cube else _split_axis(context, op)
    if axis is not None:
        axis += len(sizes) - 2
    shape = _doubled(context, sizes, axis)
    strides = dense_strides(context.scalars, shape)
    slot = Window.whole(view_type(Space.GM, element), address, shape, strides)
    return _own_part(context, op, slot, sizes, axis)


def _into_cube(context: Context, op: pto.QueueOp, tile: Window, address: Index) -> Window:
    axis = _split_axis(context, op)
    rows, cols = _doubled(context, tile.extent, axis)
    assert isinstance(rows, int) and isinstance(cols, int)
    layout = pto.Tile(Space.L1, tile.type.element, rows, cols, (rows, cols))
    layout = replace(layout, blayout=pto.BlockLayout.COL_MAJOR, slayout=pto.BoxLayout.ROW_MAJOR)
    slot = tile_window(pto.TileBufType.new(layout), context.chip)._replace(address=address)
    return _own_part(context, op, slot, tile.sizes, axis)


def _into_vectors(
    context: Context, op: pto.QueueOp, tile: Window, address: Index
) -> list[tuple[Window, Window, str]]:
    """For each vector core that gets some: its part of the tile, its slot, and its name."""
    scalars, axis = context.scalars, _split_axis(context, op)
    shape, sizes = tile.extent, tile.sizes
    if axis is not None:
        shape = _scaled(shape, axis, scalars.div(shape[axis], 2))
        sizes = _scaled(sizes, axis, scalars.div(sizes[axis], 2))
    stored_as = ViewType.of(Space.UB, tile.type.element)
    slot = Window.whole(stored_as, address, shape, dense_strides(scalars, shape))
    slot = slot._replace(sizes=sizes, is_handover=True)
    if axis is None:
        return [(tile, slot, "vector0")]
    first, second = (
        tile.part(scalars, _scaled((0, 0), axis, offset), sizes) for offset in (0, sizes[axis])
    )
    return [(first, slot, "vector0"), (second, slot, "vector1")]


def _push(context: Context, op: pto.QueueOp, entry: SSAValue) -> None:
    ring, builder = _ring(context, op), context.builder
    if not isinstance(entry.type, pto.TileBufType):
        # The caller has filled the slot that `talloc` gave it.
        return ring.signal_ready()
    queue, tile = ring.queue, context.window(entry)
    slot = ring.take_empty_slot()
    moves: list[tuple[Window, Window, str | None]]
    if queue.global_ring is not None:
        address = ring.global_slot(slot, produces=True)
        dest = _global_entry(context, op, ring, address, tile.type.element, tile.sizes)
        moves = [(tile, dest, None)]
    elif ring.on_cube:
        moves = [*_into_vectors(context, op, tile, ring.local_slot(slot, of_cube=False))]
    else:
        whole = tile._replace(extent=(entry.type.rows, entry.type.cols))
        dest = _into_cube(context, op, whole, ring.local_slot(slot, of_cube=True))
        moves = [(tile, dest, "cube")]
    operation = "copy"
    attributes: dict[str, Attribute] = {}
    if queue.epilogue and ring.on_cube:
        layout, quantization, relu = queue.epilogue
        attributes = variant("relu", relu)
        if (layout, quantization) != _PLAIN_EPILOGUE:
            operation = "quantize_slot"
            attributes |= {"layout": StringAttr(layout), "mode": StringAttr(quantization)}
            moves = [(part, _raw(dest, queue.slot_size), owner) for part, dest, owner in moves]
    factors = _factors(context, op) if queue.epilogue and ring.on_cube else []
    if ring.on_cube:
        context.unit_flags.before_drain(HANDS_OVER * queue.has_unit_flag)
    for part, dest, owner in moves:
        ins, outs = [context.view(part, entry), *factors], [context.view(dest, owner=owner)]
        builder.issue(CopyOp(ring.push_pipe, operation, ins, outs, attributes=attributes))
    ring.signal_ready()


def _raw(slot: Window, size: int) -> Window:
    return raw_bytes(slot.type.space, slot.address, size)._replace(is_handover=True)


def _factor_cell(context: Context, queue_id: int) -> Cell:
    nothing = Cell(raw_bytes(Space.FIXPIPE, 0, 0).handle, context.outermost_scope)
    return context.quantization_factors.setdefault(queue_id, nothing)


def _factors(context: Context, op: pto.QueueOp) -> list[SSAValue]:
    """What a push reads beside its tile. A queue's handle has no id, so it may be any queue's."""
    ids = {each.queue_id for each in context.program_ops if isinstance(each, pto.SetQuantVectorOp)}
    if isinstance(op, pto.CoreQueueOp):
        ids &= {op.queue_id}
    return [context.view(Window.of(_factor_cell(context, each).handle)) for each in sorted(ids)]


@RULES.rule(pto.SetQuantVectorOp)
def lower_set_quant_vector(context: Context, op: pto.SetQuantVectorOp) -> None:
    assert isinstance(op.scales.type, pto.TileBufType)
    address = context.placed(context.window(op.scales)).start(context.scalars)
    factors = raw_bytes(Space.FIXPIPE, address, tile_bytes(op.scales.type, context.chip))
    context.builder.assign(_factor_cell(context, op.queue_id), factors.handle)


@RULES.rule(pto.SetQuantScalarOp)
def lower_set_quant_scalar(context: Context, op: pto.SetQuantScalarOp) -> None:
    """The factor goes into a register, which each push takes with it as it is issued."""


def _pop(context: Context, op: pto.QueueOp, entry: SSAValue, valid: Indices) -> Window:
    ring, builder, tile_type = _ring(context, op), context.builder, entry.type
    assert isinstance(tile_type, pto.TileBufType)
    slot, local_slot = ring.take_full_slot()
    through_gm = ring.queue.global_ring is not None
    # A5 packs its own ring by the size of the tile, and A2/A3 by the size of a slot.
    is_packed = through_gm and context.chip.cores_share_local_memory
    size = tile_bytes(tile_type, context.chip) if is_packed else None
    address = ring.local_slot(local_slot, of_cube=ring.on_cube, size=size)
    tile = tile_at(context, tile_type, address, valid)
    view = context.view(tile, entry)
    if through_gm:
        address = ring.global_slot(slot, produces=False)
        source = _global_entry(context, op, ring, address, tile.type.element, valid)
        builder.issue(CopyOp(Pipe.MTE2, "copy", [context.view(source)], [view]))
        ring.return_credit()
    else:
        is_cxx = WITH_TILES in context.program.kernel.attributes
        marks = {INSTANT: UnitAttr()} if is_cxx else None
        builder.issue(ScalarOp(Pipe.S, CLAIM, [], [view], attributes=marks))
    return tile


@RULES.rule(pto.PushOp)
def lower_push(context: Context, op: pto.PushOp) -> None:
    _push(context, op, op.tile)


@RULES.rule(pto.PushToOp)
def lower_push_to(context: Context, op: pto.PushToOp) -> None:
    _push(context, op, op.tile)


@RULES.rule(pto.PopOp)
def lower_pop(context: Context, op: pto.PopOp) -> None:
    if isinstance(op.tile.type, pto.TensorViewType):
        popped = _slot_view(context, op, op.tile.type, produces=False)
    else:
        popped = _pop(context, op, op.tile, context.window(op.tile).sizes)
    context.builder.assign(context.builder.cell(op.tile), popped.handle)


@RULES.rule(pto.PopFromOp)
def lower_pop_from(context: Context, op: pto.PopFromOp) -> None:
    entry = op.result.type
    if isinstance(entry, pto.TileBufType):
        valid = valid_shape(context, entry, (op.valid_row, op.valid_col))
        popped = _pop(context, op, op.result, valid)
    else:
        popped = _slot_view(context, op, entry, produces=False)
    context.builder.bind(op.result, popped.handle)


def _slot_view(
    context: Context, op: pto.QueueOp, view: pto.TensorViewType, *, produces: bool
) -> Window:
    """The caller gets the slot in GM, moves the data itself and then pushes or frees it."""
    ring = _ring(context, op)
    if ring.queue.global_ring is None:
        raise context.builder.unsupported("the queue has no slots in GM", "push and pop tiles")
    slot = ring.take_empty_slot() if produces else ring.take_full_slot()[0]
    address = ring.global_slot(slot, produces=produces)
    return _global_entry(context, op, ring, address, view.element_type, slot_shape(context, view))


@RULES.rule(pto.AllocSlotOp)
def lower_alloc_slot(context: Context, op: pto.AllocSlotOp) -> None:
    assert isinstance(op.entry.type, pto.TensorViewType)
    slot = _slot_view(context, op, op.entry.type, produces=True)
    context.builder.assign(context.builder.cell(op.entry), slot.handle)


@RULES.rule(pto.AllocSlotToOp)
def lower_alloc_slot_to(context: Context, op: pto.AllocSlotToOp) -> None:
    context.builder.bind(op.result, _slot_view(context, op, op.result.type, produces=True).handle)


@RULES.rule(pto.FreeOp)
def lower_free(context: Context, op: pto.FreeOp) -> None:
    _free(context, op)


@RULES.rule(pto.FreeFromOp)
def lower_free_from(context: Context, op: pto.FreeFromOp) -> None:
    _free(context, op)


def _free(context: Context, op: pto.QueueOp) -> None:
    """A pop that copies its tile out of GM has already returned the credit."""
    ring = _ring(context, op)
    frees_view = any(isinstance(operand.type, pto.TensorViewType) for operand in op.operands)
    if frees_view or ring.queue.global_ring is None:
        ring.return_credit()
