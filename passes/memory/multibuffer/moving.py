"""Writes a new layout into the author's PTO: new handles, at constant or rotating addresses."""

from collections import defaultdict
from collections.abc import Iterable

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import pto
from ascendir.passes.memory.multibuffer.movable import Tile
from ascendir.passes.memory.multibuffer.spreading import Place
from ascendir.passes.memory.multibuffer.units import Unit
from ascendir.passes.stages import at_top, compute_iteration, compute_stage


def move(places: Iterable[tuple[Unit, Place]]) -> None:
    moves = [(u, at) for u, at in places if at.rotation or at.address != u.bytes.start]
    # All arithmetic comes first, so that it stands in one piece at the top of each loop.
    offsets = [_offset(unit, place) if place.rotation else None for unit, place in moves]
    for (unit, place), offset in zip(moves, offsets, strict=True):
        _move(unit, place, offset)
    for tile in {tile: None for unit, _ in moves for tile in unit.tiles}:
        _erase_if_unused(tile.op)


def _erase_if_unused(op: object) -> None:
    if isinstance(op, pto.AllocTileOp | arith.ConstantOp) and not op.result.uses and op.parent:
        addresses = op.operands[:1]
        Rewriter.erase_op(op)
        for address in addresses:
            _erase_if_unused(address.owner)


def _move(unit: Unit, place: Place, offset: Operation | None) -> None:
    users: defaultdict[Tile, set[Operation]] = defaultdict(set)
    for touch in unit.touches:
        assert touch.tile is not None
        users[touch.tile].add(touch.op)
    for tile, ops in users.items():
        old = tile.op
        added: list[Operation] = [_constant(tile.address - unit.bytes.start + place.address)]
        point = InsertPoint.before(old)
        if offset and (loop := offset.parent_op()):
            added.append(_named(arith.AddiOp(offset, added[0]), "address"))
            point = point if loop.is_ancestor(old) else InsertPoint.after(offset)
        new = pto.AllocTileOp(old.tile, added[-1].results[0], old.valid_row, old.valid_col)
        new.attributes = old.attributes | new.attributes
        new.result.name_hint = old.result.name_hint
        for op in (*added, new):
            op.location = old.location
        Rewriter.insert_op([*added, new], point)
        _replace(old.result, new.result, ops if tile.is_plain else None)


def _offset(unit: Unit, place: Place) -> Operation:
    """How far this iteration's slot lies from the first. Each loop adds its own part."""
    offset, stride = None, place.stride * place.slots
    for digit in place.rotation:
        loop, stride = unit.origins[digit.loop.op].op, stride // digit.radix
        assert isinstance(loop, scf.ForOp)
        body = loop.body.block
        number = compute_stage(loop, digit.radix) if digit.wraps else compute_iteration(loop)
        slot = at_top(body, _named(arith.IndexCastOp(number, i64), "slot"))
        scale = at_top(body, _constant(stride))
        part = at_top(body, _named(arith.MuliOp(slot, scale), "slot_offset"))
        offset = at_top(body, _named(arith.AddiOp(offset, part), "slot_offset")) if offset else part
    assert offset is not None and isinstance(offset.owner, Operation)
    return offset.owner


def _replace(old: SSAValue, new: SSAValue, within: set[Operation] | None) -> None:
    for op in [use.operation for use in old.uses] if within is None else within:
        op.operands = [new if operand is old else operand for operand in op.operands]


def _constant(number: int) -> Operation:
    return _named(arith.ConstantOp(IntegerAttr(number, i64)), f"c{number}_i64")


def _named(op: Operation, name: str) -> Operation:
    op.results[0].name_hint = name
    return op
