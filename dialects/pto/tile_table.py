"""One row for each `ins`/`outs` op: its operands, its pipe, its scratch and what it computes.

`tile_limits` has what each chip accepts of it, and `tile_overlap` which operands may share bytes.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from xdsl.dialects.builtin import IntegerType, f16, f32

from ascendir.dialects.pto import load_clauses
from ascendir.dialects.pto import tile_pipes as pipes
from ascendir.dialects.pto.tile_form import Form, Role
from ascendir.dialects.pto.tile_op import Row, Scratch, TileOp
from ascendir.dialects.pto.types import element_bytes
from ascendir.dialects.target import CHIPS, Pipe

SRC, DST, TMP, SCALAR = Role.SOURCE, Role.DEST, Role.TMP, Role.SCALAR
INDICES, SCALES, PRE_QUANT = Role.INDICES, Role.SCALES, Role.PRE_QUANT
VIEW, MASK, PART = Role.GLOBAL_SOURCE, Role.MASK, Role.PARTIAL_DEST

BEFORE_A5 = tuple(name for name, chip in CHIPS.items() if not chip.is_like_a5)
ALL_CHIPS = tuple(CHIPS)


def _narrows_without_saturating(op: TileOp) -> bool:
    source, dest = op.tile_in(SRC).element_type, op.tile_in(DST).element_type
    if op.option("sat_mode") == "ON" or not isinstance(dest, IntegerType):
        return False
    return (source, dest.bitwidth) in ((f32, 16), (f16, 16), (f16, 8))


def transposes_by_blocks(op: TileOp) -> bool:
    """Where the strides do not allow that, the library moves single elements."""
    source = op.tile_in(SRC)
    size = element_bytes(source.element_type)
    return source.cols * size % 32 == 0 and op.tile_in(DST).cols % (32 if size == 1 else 16) == 0


def _may_sort_a_partial_block(op: TileOp) -> bool:
    width = op.tile_in(SRC).valid_shape[1]
    return width is None or width % 32 != 0


def _has_float_result(op: TileOp) -> bool:
    return not isinstance(op.tile_in(DST).element_type, IntegerType)


def _vector(
    mnemonic: str, operation: str, *ins: Role, scratch: Scratch | None = None, dest: Role = DST
) -> Row:
    inputs = (ins, (*ins, TMP)) if scratch else (ins,)
    return Row(mnemonic, operation, Pipe.V, [Form(each, (dest,)) for each in inputs], scratch)


def _elementwise(
    mnemonic: str,
    operation: str,
    *ins: Role,
    scratch: Scratch | None = None,
    order: tuple[Role, ...] = (),
) -> Row:
    row = _vector(mnemonic, operation, *ins, scratch=scratch)
    return replace(row, order=order, is_elementwise=True)


def _products(mnemonic: str, operation: str) -> Iterator[Row]:
    scaled = (SRC, Role.EXPONENTS, SRC, Role.EXPONENTS)
    for variant, factors in (("", (SRC, SRC)), (".mx", scaled)):
        for addend, ins in (
            ("", factors),
            (".acc", (Role.ACCUMULATOR, *factors)),
            (".bias", (*factors, Role.BIAS)),
        ):
            name = operation + variant.replace(".", "_")
            yield Row(mnemonic + variant + addend, name, Pipe.M, [Form(ins)])


def _merge_forms(ways: int) -> tuple[Form, Form]:
    outs = (DST, Role.MERGED_COUNTS)
    form = Form((SRC,) * ways, outs, "merge_lists", inner_attributes=("exhausted",))
    return replace(form, says_no_tmp=True), replace(form, ins=(*form.ins, TMP))


_OPTIONAL = Scratch(written_on=BEFORE_A5)
_DEMANDED = Scratch(written_on=BEFORE_A5, demanded_on=BEFORE_A5)
_FOR_FLOATS = Scratch(BEFORE_A5, ALL_CHIPS, demanded_if=_has_float_result)
_TO_GM = (Role.GLOBAL_DEST,)
_PARTLY = (PART,)
_TWO = (DST, Role.EXTRA_DEST)
_WINDOW = (SRC, Role.ROW, Role.COL)
_MATCHES = (DST, Role.COUNT_DEST)
_BROADCASTS = {**{name: name for name in "add sub mul div max min".split()}, "expdif": "exp_diff"}

ROWS: tuple[Row, ...] = (
    # Moving data
    Row(
        "tload",
        "copy",
        pipes.LOADS,
        [Form((VIEW,))],
        order=(VIEW, DST, *load_clauses.OPERANDS),
        segmented=True,
        has_load_clauses=True,
    ),
    Row("tprefetch", "prefetch", pipes.LOADS, [Form((VIEW,), _PARTLY)]),
    Row(
        "tstore",
        "copy",
        pipes.STORES,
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
        pipes.of_move,
        [
            Form((SRC,)),
            Form((SRC, SCALES), clauses=(", ",)),
            Form((SRC, PRE_QUANT), clauses=(", ",)),
            Form((SRC, TMP), _PARTLY, "regroup_exponents", clauses=(", ",)),
        ],
        Scratch(ALL_CHIPS),
        order=(SRC, (DST, PART), (SCALES, TMP), PRE_QUANT),
        segmented=True,
    ),
    Row(
        "textract",
        "extract",
        pipes.of_extract,
        [Form(_WINDOW), Form((*_WINDOW, SCALES), clauses=(" fp ",)), Form((*_WINDOW, PRE_QUANT))],
        order=(*_WINDOW, DST, SCALES, PRE_QUANT),
        segmented=True,
    ),
    Row(
        "tinsert",
        "insert",
        pipes.of_insert,
        [
            Form(_WINDOW, _PARTLY),
            Form((*_WINDOW, SCALES), _PARTLY, clauses=(" fp ",)),
            Form((*_WINDOW, PRE_QUANT), _PARTLY, clauses=(" pre_quant ",)),
        ],
        order=(*_WINDOW, PART, SCALES, PRE_QUANT),
        segmented=True,
    ),
    Row("tfillpad", "fill_pad", pipes.FILLS, [Form((SRC,))]),
    # PyPTO's names for three of the forms above
    Row("tstore.fp", "copy", pipes.STORES, [Form((SRC, SCALES), _TO_GM)], may_omit_types=True),
    Row("tmov.fp", "copy", pipes.of_move, [Form((SRC, SCALES))]),
    Row("tfillpad_expand", "fill_pad", pipes.FILLS, [Form((SRC,))]),
    # Rearranging
    _vector("tconcat", "concat", SRC, SRC),
    _vector("tconcatidx", "concat_counted", SRC, SRC, INDICES, INDICES, dest=PART),
    _vector(
        "ttrans", "transpose", SRC, scratch=Scratch(BEFORE_A5, BEFORE_A5, transposes_by_blocks)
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
    _vector("tgatherb", "gather_blocks", SRC, INDICES),
    Row(
        "tscatter",
        "scatter",
        pipes.of_scatter,
        [
            Form((SRC, INDICES)),
            Form((SRC,), operation="scatter_mask", inner_attributes=("maskPattern",)),
        ],
        order=(SRC, DST, INDICES),
    ),
    Row(
        "mgather",
        "gather_table",
        pipes.of_table_access,
        [
            Form((VIEW, INDICES)),
            Form((VIEW, Role.GLOBAL_INDICES)),
            Form((VIEW, Role.GLOBAL_INDICES, Role.GLOBAL_TMP)),
        ],
        order=(VIEW, (INDICES, Role.GLOBAL_INDICES), DST, Role.GLOBAL_TMP),
    ),
    Row("mscatter", "scatter_table", pipes.of_table_access, [Form((SRC, INDICES), _TO_GM)]),
    # Matrices
    *_products("tmatmul", "matmul"),
    *_products("tgemv", "gemv"),
    Row("tget_scale_addr", "bind_exponents", Pipe.S, [Form((SRC,), _PARTLY)], moves_dest=True),
    # Elementwise
    _elementwise("tabs", "abs", SRC),
    _elementwise("texp", "exp", SRC),
    _elementwise("tlog", "log", SRC),
    _elementwise("tneg", "neg", SRC),
    _elementwise("tnot", "not", SRC),
    _elementwise("trecip", "recip", SRC),
    _elementwise("trelu", "relu", SRC),
    _elementwise("tsqrt", "sqrt", SRC),
    _elementwise("trsqrt", "rsqrt", SRC, scratch=_OPTIONAL, order=(SRC, DST, TMP)),
    _elementwise("tadd", "add", SRC, SRC),
    _elementwise("tsub", "sub", SRC, SRC),
    _elementwise("tmul", "mul", SRC, SRC),
    _elementwise("tdiv", "div", SRC, SRC),
    _elementwise("tmax", "max", SRC, SRC),
    _elementwise("tmin", "min", SRC, SRC),
    _elementwise("tfmod", "fmod", SRC, SRC),
    _elementwise("trem", "remainder", SRC, SRC, scratch=_DEMANDED),
    _elementwise("tpow", "power", SRC, SRC, scratch=_FOR_FLOATS, order=(SRC, DST, TMP)),
    _elementwise("tprelu", "prelu", SRC, SRC, scratch=_DEMANDED),
    _elementwise("taddrelu", "add_relu", SRC, SRC),
    _elementwise("tand", "and", SRC, SRC),
    _elementwise("tor", "or", SRC, SRC),
    _elementwise("txor", "xor", SRC, SRC, scratch=_DEMANDED),
    _elementwise("tshl", "shift_left", SRC, SRC),
    _elementwise("tshr", "shift_right", SRC, SRC),
    _elementwise("tadds", "add_scalar", SRC, SCALAR),
    _elementwise("tsubs", "sub_scalar", SRC, SCALAR),
    _elementwise("tmuls", "mul_scalar", SRC, SCALAR),
    _elementwise("tmaxs", "max_scalar", SRC, SCALAR),
    _elementwise("tmins", "min_scalar", SRC, SCALAR),
    _elementwise("tfmods", "fmod", SRC, SCALAR),
    _elementwise("trems", "remainder", SRC, SCALAR, scratch=_DEMANDED),
    _elementwise("tpows", "power", SRC, SCALAR, scratch=_FOR_FLOATS, order=(SRC, SCALAR, DST, TMP)),
    _elementwise("tlrelu", "leaky_relu", SRC, SCALAR),
    _elementwise("tands", "and_scalar", SRC, SCALAR),
    _elementwise("tors", "or_scalar", SRC, SCALAR),
    _elementwise("txors", "xor", SRC, SCALAR, scratch=_DEMANDED),
    _elementwise("tshls", "shift_left_scalar", SRC, SCALAR),
    _elementwise("tshrs", "shift_right_scalar", SRC, SCALAR),
    _elementwise("taddc", "add_add", SRC, SRC, SRC),
    _elementwise("tsubc", "sub_add", SRC, SRC, SRC),
    _elementwise("taddsc", "add_add", SRC, SCALAR, SRC),
    _elementwise("tsubsc", "sub_add", SRC, SCALAR, SRC),
    Row("taxpy", "mul_add", Pipe.V, [Form((SRC, SCALAR), (Role.UPDATED,))], is_elementwise=True),
    Row(
        "tdivs",
        "div_scalar",
        Pipe.V,
        [Form((SRC, SCALAR)), Form((SCALAR, SRC), operation="scalar_div")],
        is_elementwise=True,
    ),
    # Where the valid shapes differ, these copy the source that reaches further
    *(_vector(f"tpart{name}", f"partial_{name}", SRC, SRC) for name in "add mul max min".split()),
    *(
        Row(f"tpart{name}", f"partial_{name}", Pipe.V, [Form((SRC, SRC, INDICES, INDICES), _TWO)])
        for name in ("argmax", "argmin")
    ),
    # Comparing and choosing
    Row("tcmp", "compare_rows", Pipe.V, [Form((SRC, SRC), _PARTLY, all_attributes_inside=True)]),
    Row(
        "tcmps", "compare_rows", Pipe.V, [Form((SRC, SCALAR), _PARTLY, all_attributes_inside=True)]
    ),
    _vector("tsel", "select_rows", MASK, SRC, SRC, scratch=_DEMANDED),
    Row(
        "tsels",
        "select_rows_scalar",
        Pipe.V,
        [Form((MASK, SRC, SCALAR)), Form((MASK, SRC, TMP, SCALAR))],
        _DEMANDED,
    ),
    # Converting
    Row(
        "tcvt",
        "convert",
        Pipe.V,
        [Form((SRC,), all_attributes_inside=True), Form((SRC, TMP), all_attributes_inside=True)],
        replace(_DEMANDED, demanded_if=_narrows_without_saturating),
        spellings={"sat_mode": "satmode"},
        is_elementwise=True,
    ),
    Row(
        "tquant",
        "quantize_rows",
        Pipe.V,
        [
            Form(ins, outs)
            for ins in ((SRC, Role.FACTORS), (SRC, Role.FACTORS, Role.ZERO_POINTS))
            for outs in ((DST,), (DST, TMP))
        ],
        _DEMANDED,
        order=(SRC, Role.FACTORS, Role.ZERO_POINTS, TMP, DST),
        segmented=True,
    ),
    Row(
        "tquant.mx",
        "quantize_groups",
        Pipe.V,
        [Form((SRC,), (PART, *(Role.EXTRA_DEST,) * count)) for count in (3, 4)],
    ),
    _vector("tdequant", "dequantize_rows", SRC, Role.FACTORS, Role.ZERO_POINTS),
    # Reductions
    _vector("trowsum", "row_sum", SRC, scratch=_DEMANDED),
    _vector("trowmax", "row_max", SRC, scratch=_DEMANDED),
    *(
        _vector(f"t{axis}{name}", f"{axis}_{name}", SRC, scratch=_DEMANDED, dest=PART)
        for axis, names in (("row", "min prod argmax argmin"), ("col", "argmax argmin"))
        for name in names.split()
    ),
    _vector("tcolmax", "col_max", SRC),
    _vector("tcolmin", "col_min", SRC, dest=PART),
    _vector("tcolprod", "col_prod", SRC, dest=PART),
    Row(
        "tcolsum",
        "col_sum",
        Pipe.V,
        [Form((SRC,)), Form((SRC, TMP), all_attributes_inside=True)],
        Scratch(ALL_CHIPS, ALL_CHIPS, demanded_if=lambda op: bool(op.option("isBinary"))),
    ),
    _vector("thistogram", "histogram", SRC, INDICES, dest=PART),
    # Broadcasts: `row_expand` repeats one value along each row
    _vector("trowexpand", "row_expand", SRC),
    _vector("tcolexpand", "col_expand", SRC),
    *(
        _vector(f"trowexpand{suffix}", f"row_expand_{name}", SRC, SRC, scratch=_OPTIONAL)
        for suffix, name in _BROADCASTS.items()
    ),
    *(
        _vector(f"tcolexpand{suffix}", f"col_expand_{name}", SRC, SRC)
        for suffix, name in _BROADCASTS.items()
    ),
    # Making values
    Row("texpands", "fill", pipes.FILLS, [Form((SCALAR,))], is_elementwise=True),
    Row(
        "ttri",
        "triangle",
        Pipe.V,
        [Form((SCALAR,), all_attributes_inside=True)],
        is_elementwise=True,
    ),
    Row(
        "trandom",
        "philox",
        Pipe.V,
        [Form((SCALAR,) * 6, all_attributes_inside=True)],
        is_elementwise=True,
    ),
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
    Row(
        "tprint",
        "inspect",
        Pipe.S,
        [Form((SRC,), ()), Form((VIEW,), ()), Form((SRC, Role.GLOBAL_TMP), ())],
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
