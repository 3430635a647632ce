"""Rules for transfers between devices. Each is the sequence of steps that the library runs."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import BarrierOp, CopyOp, Index, SetFlagOp, VectorOp, WaitFlagOp
from ascendir.dialects.target import Pipe
from ascendir.passes.lowering.pto.context import Context, RuleTable
from ascendir.passes.lowering.pto.footprints import transfer
from ascendir.passes.lowering.pto.limits import require_one_type
from ascendir.passes.lowering.pto.options import variant
from ascendir.passes.lowering.pto.ordering import REMOTE, global_view
from ascendir.passes.lowering.windows import Window

RULES = RuleTable()


def handshakes(source: Pipe, dest: Pipe, ids: Iterable[Index] = (0,)) -> list[Operation]:
    return [op(source, dest, flag_id) for flag_id in ids for op in (SetFlagOp, WaitFlagOp)]


def _needs(context: Context, tensor: Window) -> tuple[Index, Index]:
    """The rows and columns of a tile that would hold all of it."""
    rows: Index = 1
    for size in tensor.sizes[:-1]:
        rows = context.scalars.mul(rows, size)
    return rows, tensor.sizes[-1]


def _fits(needs: Sequence[Index], tile: Window) -> bool:
    return all(
        need == room or (isinstance(need, int) and isinstance(room, int) and need <= room)
        for need, room in zip(needs, tile.sizes, strict=True)
    )


def _surely_drains(op: pto.TransferOp, needs: Sequence[Index], tile: Window) -> bool:
    """The library has no barrier for an empty tensor, nor for a put that fits its only tile."""
    if not all(isinstance(size, int) and size for size in (*needs, *tile.sizes)):
        return False
    return not (isinstance(op, pto.CommPutOp) and op.pong is None and _fits(needs, tile))


@RULES.rule(pto.TransferOp)
def lower_transfer(context: Context, op: pto.TransferOp) -> None:
    """Each staging tile has its own id. One round stands for all the chunks of a large tensor."""
    require_one_type(context, "", dst=op.dst, src=op.src, buf=op.ping)
    source = context.window(op.src)
    source_view, dest_view = context.view(source, op.src), global_view(context, op.dst)
    needs = _needs(context, source)
    drains = _surely_drains(op, needs, context.window(op.operands[2]))
    loading, storing = REMOTE, {}
    if isinstance(op, pto.CommPutOp):
        loading = {}
        storing = REMOTE | (variant("atomic", op.atomic_type.data) if op.atomic_type else {})
    for flag_id, staging in enumerate(op.operands[2:]):
        tile = context.window(staging)
        operation, ids = "copy_chunks", [flag_id]
        if op.pong is None and _fits(needs, tile):
            operation, tile = "copy", transfer(context.scalars, source, tile)[1]
        elif op.pong is None and context.scalars.rem(tile.extent[0], 2) == 0:
            # The library may use the halves of the tile in turn.
            ids = [0, 1]
        staged = context.view(tile, staging)
        context.builder.issue(
            CopyOp(Pipe.MTE2, operation, [source_view], [staged], attributes=loading),
            *handshakes(Pipe.MTE2, Pipe.MTE3, ids),
            *([BarrierOp(Pipe.ALL)] if drains else []),
            CopyOp(Pipe.MTE3, operation, [staged], [dest_view], attributes=storing),
            *handshakes(Pipe.MTE3, Pipe.MTE2, ids),
        )


def _views(context: Context, sources: Iterable[SSAValue]) -> list[SSAValue]:
    return [context.view(context.window(source), source) for source in sources]


def _copy(pipe: Pipe, ins: Sequence[SSAValue], outs: Sequence[SSAValue]) -> Operation:
    return CopyOp(pipe, "copy_chunks", ins, outs, attributes=REMOTE)


def relay(
    sources: Sequence[SSAValue],
    staging: Sequence[SSAValue],
    dests: Sequence[SSAValue],
    ids: Sequence[Index] = (),
) -> list[Operation]:
    """No barrier separates the rounds, so one round with all the views stands for them."""
    ids = ids or range(len(staging))
    return [
        _copy(Pipe.MTE2, sources, staging),
        *handshakes(Pipe.MTE2, Pipe.MTE3, ids),
        _copy(Pipe.MTE3, staging, dests),
        *handshakes(Pipe.MTE3, Pipe.MTE2, ids),
    ]


@RULES.rule(pto.CollectiveOp)
def lower_collective_copy(context: Context, op: pto.CollectiveOp) -> None:
    require_one_type(context, "", own=op.own, recv=op.staging[0], group=op.members[0])
    own, members = _views(context, [op.own]), _views(context, op.members)
    sources, dests = (members, own) if isinstance(op, pto.CommGatherOp) else (own, members)
    context.builder.issue(*relay(sources, _views(context, op.staging), dests))


@RULES.rule(pto.CommReduceOp)
def lower_reduce(context: Context, op: pto.CommReduceOp) -> None:
    """The root's data goes straight into the accumulator. Each tile has its own id towards V."""
    require_one_type(context, "", dst=op.dst, acc=op.accumulator, group=op.members[0])
    members, dest = _views(context, op.members), _views(context, [op.dst])
    accumulator = _views(context, [op.accumulator])
    if len(members) == 1:
        return context.builder.issue(*relay(members, accumulator, dest))
    tiles = accumulator + _views(context, op.staging)
    context.builder.issue(
        _copy(Pipe.MTE2, members, tiles),
        *handshakes(Pipe.MTE2, Pipe.V, range(len(tiles))),
        VectorOp(Pipe.V, "reduce_chunks", tiles, accumulator),
        *handshakes(Pipe.V, Pipe.MTE2),
        *handshakes(Pipe.V, Pipe.MTE3),
        _copy(Pipe.MTE3, accumulator, dest),
        *handshakes(Pipe.MTE3, Pipe.MTE2),
    )
