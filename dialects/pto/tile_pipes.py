"""The pipes of the `ins`/`outs` ops that do not always run on the same one."""

from ascendir.dialects.pto.tile_form import DESTS
from ascendir.dialects.pto.tile_op import Routes, TileOp
from ascendir.dialects.pto.types import F8E8M0Type
from ascendir.dialects.target import Chip, Pipe, Space

LOADS: Routes = {(Space.GM, Space.UB): Pipe.MTE2, (Space.GM, Space.L1): Pipe.MTE2}
STORES: Routes = {
    (Space.UB, Space.GM): Pipe.MTE3,
    (Space.L1, Space.GM): Pipe.MTE3,
    (Space.L0C, Space.GM): Pipe.FIX,
}
MOVES: Routes = {
    (Space.UB, Space.UB): Pipe.V,
    (Space.L1, Space.L0A): Pipe.MTE1,
    (Space.L1, Space.L0B): Pipe.MTE1,
    (Space.L1, Space.BIAS): Pipe.MTE1,
    (Space.L1, Space.FIXPIPE): Pipe.MTE1,
    (Space.L0C, Space.L1): Pipe.FIX,
    (Space.L0C, Space.UB): Pipe.FIX,
}
# PTOAS puts the fill of L1 on MTE1, but the library and Ascend C run it on MTE2.
FILLS: Routes = {(Space.UB, Space.UB): Pipe.V, (Space.L1, Space.L1): Pipe.MTE2}


def _into_l1(chip: Chip) -> Routes:
    """Only A5's vector cores reach L1. PTOAS puts an extract on FIX, but the library uses MTE3."""
    return {(Space.UB, Space.L1): Pipe.MTE3} if chip.is_like_a5 else {}


def of_extract(op: TileOp, chip: Chip) -> Routes:
    return {**MOVES, **_into_l1(chip)}


def of_move(op: TileOp, chip: Chip) -> Routes:
    """Exponent scales go to the matrix unit with its operands; other scales go to FIX."""
    if isinstance(op.tile_in(*DESTS).element_type, F8E8M0Type):
        return of_extract(op, chip)
    return {**of_extract(op, chip), (Space.L1, Space.FIXPIPE): Pipe.FIX}


def of_insert(op: TileOp, chip: Chip) -> Routes:
    return {
        (Space.UB, Space.UB): Pipe.V,
        **_into_l1(chip),
        (Space.L0C, Space.L1): Pipe.FIX,
        (Space.L0C, Space.UB): Pipe.FIX,
    }


def of_scatter(op: TileOp, chip: Chip) -> Pipe:
    """Before A5, only whole rows are moved by the vector unit."""
    moves_rows = op.option("axis") == "col" or op.option("maskPattern") == "P1111"
    return Pipe.V if chip.is_like_a5 or moves_rows else Pipe.S


def of_table_access(op: TileOp, chip: Chip) -> Routes:
    """A5's vector unit reaches GM itself. Elsewhere rows go by DMA, and elements through S."""
    load, store = Pipe.MTE2, Pipe.MTE3
    if chip.is_like_a5:
        load = store = Pipe.V
    elif op.option("coalesce") == "elem":
        load = store = Pipe.S
    return {
        (Space.GM, Space.UB): load,
        (Space.UB, Space.GM): store,
        (Space.GM, Space.L1): Pipe.MTE2,
    }
