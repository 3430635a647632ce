"""Which operands of an `ins`/`outs` op may not share bytes, and why the library needs that."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType

from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.pto.tile_form import Role
from ascendir.dialects.pto.tile_op import TileOp
from ascendir.dialects.pto.tile_table import transposes_by_blocks
from ascendir.dialects.pto.types import element_bytes
from ascendir.dialects.target import Chip

SRC, DST, TMP = Role.SOURCE, Role.DEST, Role.TMP


class Overlap(NamedTuple):
    written: Role
    others: tuple[Role, ...]
    sharing: Sharing = Sharing.APART
    which: slice = slice(None)
    """Those of the other operands that it is about."""
    applies: Callable[[TileOp], bool] = lambda op: True


def _has_integers(op: TileOp) -> bool:
    return isinstance(op.tile_in(SRC).element_type, IntegerType)


def _result_if(applies: Callable[[TileOp], bool]) -> Overlap:
    return Overlap(DST, (SRC,), applies=applies)


def _each(names: str, *limits: Overlap) -> dict[str, tuple[Overlap, ...]]:
    return dict.fromkeys(names.split(), limits)


_RESULT = Overlap(DST, (SRC,))
"""The result is begun before the sources are read for the last time."""
_TMP = Overlap(TMP, (SRC, DST))
_FLOAT_RESULT = _result_if(lambda op: not _has_integers(op))
_SINGLE_PASS = Overlap(DST, (SRC,), Sharing.BY_REPEAT)
_ASSERTED = Overlap(DST, (SRC,), Sharing.SAME_WARNS)
"""Only a debug build, or the manual, refuses to work in place."""

_ON_ALL_CHIPS: dict[str, tuple[Overlap, ...]] = {
    # PTOAS makes two instructions of these, and the second adds the last source.
    **_each("add_add sub_add", _RESULT._replace(which=slice(-1, None))),
    **_each("sort32 merge_sort", _RESULT),
    "merge_lists": (Overlap(TMP, (SRC,)),),
    # The result is zeroed first.
    "scatter": (Overlap(DST, (SRC, Role.INDICES)),),
    "scatter_mask": (_result_if(lambda op: op.option("maskPattern") != "P1111"),),
    # PTOAS refuses these.
    "regroup_exponents": (_RESULT, _TMP),
    "quantize_groups": (_RESULT, Overlap(Role.EXTRA_DEST, (SRC, DST, Role.EXTRA_DEST))),
}
_BEFORE_A5: dict[str, tuple[Overlap, ...]] = {
    **_ON_ALL_CHIPS,
    # These fill the result with their scalar first.
    **_each("recip scalar_div", _FLOAT_RESULT),
    **_each("and_scalar or_scalar", _RESULT),
    "div_scalar": (_FLOAT_RESULT._replace(sharing=Sharing.SAME_OR_APART),),
    **_each("fmod remainder", _RESULT, _TMP),
    "power": (_FLOAT_RESULT, _TMP),
    "xor": (_result_if(lambda op: Role.SCALAR in op.roles), _ASSERTED, _TMP),
    "prelu": (_RESULT._replace(which=slice(1)), _ASSERTED, _TMP),
    **_each("rsqrt iota", _TMP),
    "select_rows": (Overlap(TMP, (Role.MASK, SRC, DST)),),
    "select_rows_scalar": (Overlap(TMP, (Role.MASK, SRC)),),
    "quantize_rows": (Overlap(TMP, (SRC,)),),
    "dequantize_rows": (Overlap(DST, (Role.FACTORS, Role.ZERO_POINTS)),),
    "row_prod": (Overlap(TMP, (SRC,)),),
    **_each("row_sum row_max row_min", Overlap(TMP, (SRC,), applies=_has_integers)),
    # By blocks it goes through the tmp, and so works in place.
    "transpose": (
        _result_if(lambda op: not transposes_by_blocks(op)),
        Overlap(TMP, (SRC,)),
    ),
    "gather": (
        _result_if(lambda op: element_bytes(op.tile_in(DST).element_type) == 4),
        Overlap(TMP, (SRC,)),
    ),
    **_each(
        " ".join(f"row_expand_{name}" for name in "add sub mul div max min exp_diff".split()),
        Overlap(TMP, (DST,)),
    ),
}
_A5 = {**_ON_ALL_CHIPS, "transpose": (_RESULT,)}


def overlap_limits(op: TileOp, chip: Chip) -> Iterator[Overlap]:
    """The strictest come first."""
    limits = (_A5 if chip.is_like_a5 else _BEFORE_A5).get(op.operation, ())
    yield from (limit for limit in limits if limit.applies(op))
    if op.ROW.is_elementwise:
        yield _SINGLE_PASS
