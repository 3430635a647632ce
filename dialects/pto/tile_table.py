"""One row for each `ins`/`outs` op: its operands, its pipe, its scratch and what it computes."""

from collections.abc import Mapping
from dataclasses import replace

from xdsl.dialects.builtin import IntegerType, f16, f32

from ascendir.dialects.pto.tile_form import Form, Role
from ascendir.dialects.pto.tile_op import Routes, Row, Scratch, TileOp
from ascendir.dialects.pto.types import F8E8M0Type, element_bytes
from ascendir.dialects.target import CHIPS, Pipe, Space

SRC, DST, TMP, SCALAR = Role.SOURCE, Role.DEST, Role.TMP, Role.SCALAR
INDICES, SCALES, PRE_QUANT = Role.INDICES, Role.SCALES, Role.PRE_QUANT

BEFORE_A5 = ("a2", "a3")
ALL_CHIPS = tuple(CHIPS)

_LOADS: Routes = {(Space.GM, Space.UB): Pipe.MTE2, (Space.GM, Space.L1): Pipe.MTE2}
_STORES: Routes = {
    (Space.UB, Space.GM): Pipe.MTE3,
    (Space.L1, Space.GM): Pipe.MTE3,
    (Space.L0C, Space.GM): Pipe.FIX,
}
_MOVES: Routes = {
    (Space.UB, Space.UB): Pipe.V,
    (Space.L1, Space.L0A): Pipe.MTE1,
    (Space.L1, Space.L0B): Pipe.MTE1,
    (Space.L1, Space.BIAS): Pipe.MTE1,
    (Space.L1, Space.FIXPIPE): Pipe.MTE1,
    (Space.L0C, Space.L1): Pipe.FIX,
    (Space.L0C, Space.UB): Pipe.FIX,
}
_EXTRACTS: Routes = {**_MOVES, (Space.UB, Space.L1): Pipe.FIX}
# PTOAS puts the fill of L1 on MTE1, but the library and Ascend C run it on MTE2.
_FILLS: Routes = {(Space.UB, Space.UB): Pipe.V, (Space.L1, Space.L1): Pipe.MTE2}


def _move_routes(op: TileOp) -> Routes:
    """Exponent scales go to the matrix unit with its operands; other scales go to FIX."""
    if isinstance(op.tile_in(DST).element_type, F8E8M0Type):
        return _MOVES
    return {**_MOVES, (Space.L1, Space.FIXPIPE): Pipe.FIX}


def _narrows_without_saturating(op: TileOp) -> bool:
    source, dest = op.tile_in(SRC).element_type, op.tile_in(DST).element_type
    if op.option("sat_mode") == "ON" or not isinstance(dest, IntegerType):
        return False
    return (source, dest.bitwidth) in ((f32, 16), (f16, 16), (f16, 8))


def _transposes_by_blocks(op: TileOp) -> bool:
    """Where the strides do not allow that, the library moves single elements."""
    source = op.tile_in(SRC)
    size = element_bytes(source.element_type)
    blocks, rest = divmod(source.cols * size, 32)
    return rest == 0 and blocks <= 255 and op.tile_in(DST).cols % (32 if size == 1 else 16) == 0


def _may_sort_a_partial_block(op: TileOp) -> bool:
    width = op.tile_in(SRC).valid_shape[1]
    return width is None or width % 32 != 0


def _vector(mnemonic: str, operation: str, *ins: Role, scratch: Scratch | None = None) -> Row:
    forms = (Form(ins), Form((*ins, TMP))) if scratch else (Form(ins),)
    return Row(mnemonic, operation, Pipe.V, forms, scratch)


def _merge_forms(ways: int) -> tuple[Form, Form]:
    outs = (DST, Role.MERGED_COUNTS)
    form = Form((SRC,) * ways, outs, "merge_lists", inner_attributes=("exhausted",))
    return replace(form, says_no_tmp=True), replace(form, ins=(*form.ins, TMP))


_OPTIONAL = Scratch(written_on=BEFORE_A5)
_DEMANDED = Scratch(written_on=BEFORE_A5, demanded_on=BEFORE_A5)
_TO_GM = (Role.GLOBAL_DEST,)
_WINDOW = (SRC, Role.ROW, Role.COL)
_MATCHES = (DST, Role.COUNT_DEST)

ROWS: tuple[Row, ...] = (
    # Moving data
    Row(
        "tload",
        "copy",
        _LOADS,
        [Form((Role.GLOBAL_SOURCE,))],
        order=(Role.GLOBAL_SOURCE, DST, None, None, None, None),
        segmented=True,
    ),
    Row(
        "tstore",
        "copy",
        _STORES,
        [
            Form((SRC,), _TO_GM),
            Form((SRC, SCALES), _TO_GM, clauses=(" fp ",)),
            Form((SRC, PRE_QUANT), _TO_GM, clauses=(", ",)),
        ],
        order=(SRC, Role.GLOBAL_DEST, SCALES, PRE_QUANT),
        segmented=True,
    ),
    Row(
        "tmov",
        "copy",
        _move_routes,
        [
            Form((SRC,)),
            Form((SRC, SCALES), clauses=(", ",)),
            Form((SRC, PRE_QUANT), clauses=(", ",)),
        ],
        order=(SRC, DST, SCALES, PRE_QUANT),
        segmented=True,
    ),
    Row(
        "textract",
        "extract",
        _EXTRACTS,
        [Form(_WINDOW), Form((*_WINDOW, SCALES), clauses=(" fp ",)), Form((*_WINDOW, PRE_QUANT))],
        order=(*_WINDOW, DST, SCALES, PRE_QUANT),
        segmented=True,
    ),
    Row("tfillpad", "fill_pad", _FILLS, [Form((SRC,))]),
    _vector("tconcat", "concat", SRC, SRC),
    _vector(
        "ttrans", "transpose", SRC, scratch=Scratch(ALL_CHIPS, BEFORE_A5, _transposes_by_blocks)
    ),
    Row(
        "tgather",
        "gather",
        Pipe.V,
        [
            Form((SRC, INDICES)),
            Form((SRC, INDICES, TMP)),
            Form((SRC,), operation="gather_mask", inner_attributes=("maskPattern",)),
            Form((SRC, SCALAR), _MATCHES, "gather_compare"),
            Form((SRC, SCALAR, TMP), _MATCHES, "gather_compare"),
        ],
        _DEMANDED,
        order=(SRC, *_MATCHES, INDICES, TMP, SCALAR),
        segmented=True,
    ),
    # Matrices
    Row("tmatmul", "matmul", Pipe.M, [Form((SRC, SRC))]),
    Row("tmatmul.acc", "matmul_acc", Pipe.M, [Form((Role.ACCUMULATOR, SRC, SRC))]),
    # Elementwise
    _vector("tabs", "abs", SRC),
    _vector("texp", "exp", SRC),
    _vector("tlog", "log", SRC),
    _vector("tneg", "neg", SRC),
    _vector("trecip", "recip", SRC),
    _vector("tsqrt", "sqrt", SRC),
    replace(_vector("trsqrt", "rsqrt", SRC, scratch=Scratch(ALL_CHIPS)), order=(SRC, DST, TMP)),
    _vector("tadd", "add", SRC, SRC),
    _vector("tsub", "sub", SRC, SRC),
    _vector("tmul", "mul", SRC, SRC),
    _vector("tdiv", "div", SRC, SRC),
    _vector("tmax", "max", SRC, SRC),
    _vector("tadds", "add_scalar", SRC, SCALAR),
    _vector("tsubs", "sub_scalar", SRC, SCALAR),
    _vector("tmuls", "mul_scalar", SRC, SCALAR),
    _vector("tmaxs", "max_scalar", SRC, SCALAR),
    _vector("tmins", "min_scalar", SRC, SCALAR),
    Row(
        "tdivs",
        "div_scalar",
        Pipe.V,
        [Form((SRC, SCALAR)), Form((SCALAR, SRC), operation="scalar_div")],
    ),
    Row(
        "tcvt",
        "convert",
        Pipe.V,
        [Form((SRC,), all_attributes_inside=True), Form((SRC, TMP), all_attributes_inside=True)],
        replace(_DEMANDED, demanded_if=_narrows_without_saturating),
        spellings={"sat_mode": "satmode"},
    ),
    # Reductions
    _vector("trowsum", "row_sum", SRC, scratch=_DEMANDED),
    _vector("trowmax", "row_max", SRC, scratch=_DEMANDED),
    _vector("tcolmax", "col_max", SRC),
    Row(
        "tcolsum",
        "col_sum",
        Pipe.V,
        [Form((SRC,)), Form((SRC, TMP), all_attributes_inside=True)],
        Scratch(ALL_CHIPS, ALL_CHIPS, demanded_if=lambda op: bool(op.option("isBinary"))),
    ),
    # Broadcasts: `row_expand` repeats one value along each row
    _vector("trowexpand", "row_expand", SRC),
    _vector("trowexpandsub", "row_expand_sub", SRC, SRC, scratch=_OPTIONAL),
    _vector("trowexpandmul", "row_expand_mul", SRC, SRC, scratch=_OPTIONAL),
    _vector("trowexpanddiv", "row_expand_div", SRC, SRC, scratch=_OPTIONAL),
    _vector("tcolexpand", "col_expand", SRC),
    _vector("tcolexpandadd", "col_expand_add", SRC, SRC),
    _vector("tcolexpandmul", "col_expand_mul", SRC, SRC),
    _vector("tcolexpandexpdif", "col_expand_exp_diff", SRC, SRC),
    # Making values
    Row("texpands", "fill", _FILLS, [Form((SCALAR,))]),
    Row(
        "tci",
        "iota",
        Pipe.S,
        [Form((SCALAR,)), Form((SCALAR, TMP))],
        replace(_DEMANDED, pipe=Pipe.V),
    ),
    Row(
        "tsetval",
        "set_element",
        Pipe.S,
        [Form((Role.OFFSET, SCALAR))],
        order=(DST, Role.OFFSET, SCALAR),
    ),
    # Sorting
    _vector(
        "tsort32",
        "sort32",
        SRC,
        INDICES,
        scratch=Scratch(ALL_CHIPS, ALL_CHIPS, demanded_if=_may_sort_a_partial_block),
    ),
    Row(
        "tmrgsort",
        "merge_sort",
        Pipe.V,
        [Form((SRC, SCALAR)), *(form for ways in (2, 3, 4) for form in _merge_forms(ways))],
        Scratch(ALL_CHIPS, ALL_CHIPS),
        order=(SRC, SCALAR, DST, TMP, Role.MERGED_COUNTS),
        segmented=True,
    ),
)

TILE_OPS: Mapping[str, type[TileOp]] = {row.mnemonic: TileOp.define(row) for row in ROWS}
