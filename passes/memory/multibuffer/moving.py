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
from ascendir.passes.stages import compute_stage


def move(places: Iterable[tuple[Unit, Place]]) -> None:
    mover, tiles = _Mover(), dict[Tile, None]()
    for unit, place in places:
        if place.slots > 1 or place.address != unit.bytes.start:
            mover.move(unit, place)
            tiles |= dict.fromkeys(unit.tiles)
    for tile in tiles:
        _erase_if_unused(tile.op)


def _erase_if_unused(op: object) -> None:
    if isinstance(op, pto.AllocTileOp | arith.ConstantOp) and not op.result.uses and op.parent:
        addresses = op.operands[:1]
        Rewriter.erase_op(op)
        for address in addresses:
            _erase_if_unused(address.owner)


class _Mover:
    def __init__(self) -> None:
        self._stages: dict[tuple[Operation, int], Operation] = {}
        self._offsets: dict[tuple[Operation, int, int], Operation] = {}

    def move(self, unit: Unit, place: Place) -> None:
        users: defaultdict[Tile, set[Operation]] = defaultdict(set)
        for touch in unit.touches:
            assert touch.tile is not None
            users[touch.tile].add(touch.op)
        loop = unit.origins[unit.refilled_by.op].op if unit.refilled_by else None
        for tile, ops in users.items():
            old = tile.op
            added: list[Operation] = [_constant(tile.address - unit.bytes.start + place.address)]
            point = InsertPoint.before(old)
            if loop and place.slots > 1:
                offset = self._offset(loop, place)
                added.append(_named(arith.AddiOp(offset, added[0]), "address"))
                point = point if loop.is_ancestor(old) else InsertPoint.after(offset)
            new = pto.AllocTileOp(old.tile, added[-1].results[0], old.valid_row, old.valid_col)
            new.attributes = old.attributes | new.attributes
            new.result.name_hint = old.result.name_hint
            for op in (*added, new):
                op.location = old.location
            Rewriter.insert_op([*added, new], point)
            _replace(old.result, new.result, ops if tile.is_plain else None)

    def _offset(self, loop: Operation, place: Place) -> Operation:
        """How far this iteration's slot lies from the first."""
        assert isinstance(loop, scf.ForOp)
        if (loop, place.slots) not in self._stages:
            stage = compute_stage(loop, place.slots)
            cast = self._stages[loop, place.slots] = _named(arith.IndexCastOp(stage, i64), "slot")
            assert isinstance(stage.owner, Operation)
            Rewriter.insert_op(cast, InsertPoint.after(stage.owner))
        key = loop, place.slots, place.stride
        if key not in self._offsets:
            slot, stride = self._stages[loop, place.slots], _constant(place.stride)
            self._offsets[key] = _named(arith.MuliOp(slot, stride), "slot_offset")
            Rewriter.insert_op([stride, self._offsets[key]], InsertPoint.after(slot))
        return self._offsets[key]


def _replace(old: SSAValue, new: SSAValue, within: set[Operation] | None) -> None:
    for op in [use.operation for use in old.uses] if within is None else within:
        op.operands = [new if operand is old else operand for operand in op.operands]


def _constant(number: int) -> Operation:
    return _named(arith.ConstantOp(IntegerAttr(number, i64)), f"c{number}_i64")


def _named(op: Operation, name: str) -> Operation:
    op.results[0].name_hint = name
    return op
