"""What each chip's library accepts of each `ins`/`outs` op: types, layouts, ranges and options.

An operand goes by its role, with a number from the second on: `src`, `src1`, `dst`, `indices`.
`src.rows` and `src.cols` are the valid shape, and `src.height` and `src.width` the whole tile's.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from ascendir.dialects.constraints import Constraint, ElementTypes, Family, InRange, type_name
from ascendir.dialects.pto.tile_form import DESTS, Role
from ascendir.dialects.pto.tile_op import TileOp
from ascendir.dialects.pto.tile_type import BoxLayout
from ascendir.dialects.target import Space

A2, A5 = Family.A2, Family.A5


@dataclass(frozen=True)
class Absent(Constraint):
    """The chip has no such op."""


@dataclass(frozen=True)
class RowMajor(Constraint):
    operands: str


@dataclass(frozen=True)
class OneOf(Constraint):
    """The values that an attribute may have, where it is given."""

    attribute: str
    allowed: str
    otherwise: str = ""
    """What the library does with another, if it compiles."""
    warns: bool = False


@dataclass(frozen=True)
class Where(Constraint):
    """Constraints on some uses of an op."""

    applies: Callable[[TileOp], bool]
    constraints: tuple[Constraint, ...]


def _where(applies: Callable[[TileOp], bool], *constraints: Constraint) -> Where:
    return Where(applies, constraints)


def _route(source: Space, *dests: Space) -> Callable[[TileOp], bool]:
    return lambda op: op.route[0] is source and op.route[1] in dests


def _form(operation: str) -> Callable[[TileOp], bool]:
    return lambda op: op.operation == operation


def _option(name: str, *values: str) -> Callable[[TileOp], bool]:
    return lambda op: op.option(name) in values


def _source_is(*names: str) -> Callable[[TileOp], bool]:
    return lambda op: type_name(op.tile_in(Role.SOURCE).element_type) in names


def _result_is(name: str) -> Callable[[TileOp], bool]:
    return lambda op: type_name(op.tile_in(*DESTS).element_type) == name


def _types(operands: str, a2: str | None, a5: str | None) -> tuple[Constraint, ...]:
    """None where the chip lacks the op, and "" where any one type will do."""
    return tuple(
        Absent(on=family) if allowed is None else ElementTypes(operands, allowed, on=family)
        for family, allowed in ((A2, a2), (A5, a5))
    )


def _pairs(*groups: str) -> str:
    """`"f16 f32 > i8"` stands for `"f16,i8 f32,i8"`."""
    sides = (map(str.split, group.split(">")) for group in groups)
    return " ".join(",".join(each) for side in sides for each in product(*side))


def _uniform(a2: str | None, a5: str | None) -> tuple[Constraint, ...]:
    return _types("dst src src1 src2", a2, a5)


def _by_rows(a2: str | None, a5: str | None) -> tuple[Constraint, ...]:
    return *_uniform(a2, a5), RowMajor("dst src src1 src2")


FLOATS, INDICES = "f16 f32", "i32 ui32"
USUAL = f"{FLOATS} i16 i32"
BYTES, SHORTS, LONGS = "i8 ui8", "i16 ui16", "i64 ui64"
INTEGERS = f"{BYTES} {SHORTS} {INDICES}"
WIDE = f"{FLOATS} {SHORTS} {INDICES}"
PLAIN = f"{FLOATS} bf16 {INTEGERS}"
EVERY = f"{PLAIN} {LONGS}"
FP8, FP4 = "f8E4M3FN f8E5M2", "!pto.f4E1M2x2 !pto.f4E2M1x2"
SMALL_FLOATS = f"{FP8} !pto.hif8"
_ACCUMULATED = "f16 f32 bf16 i8 i16 i32"

_CASTS = (
    "f32 > f32 f16 bf16 i16 i32 i64",
    "f16 > f32 i8 ui8 i16 i32",
    "bf16 i64 > f32 i32",
    "i8 ui8 > f16",
    "i16 > f16 f32",
    "i32 > f32 i16 i64",
)
_A2_CASTS = _pairs(*_CASTS, "i32 i4 > f16", "f16 > i4")
_A5_CASTS = _pairs(
    *_CASTS,
    *(f"f32 > {SMALL_FLOATS}", f"{SMALL_FLOATS} > f32", "f16 > !pto.hif8"),
    *(f"bf16 > f16 {FP4}", f"{FP4} > bf16", "i8 > i16 i32", "ui8 > ui16", "i16 > ui8 i32 ui32"),
    *("i32 > ui8 ui16", "ui32 > ui8 i16 ui16"),
)
_PRODUCTS = "i8,i8,i32 f16,f16,f32 bf16,bf16,f32 f32,f32,f32"
_PRODUCT_SIZES = tuple(InRange(size, high=4095) for size in ("src.rows", "src.cols", "src1.cols"))
_SCATTERS = (f"{BYTES} {SHORTS} f16 bf16 > {SHORTS}", f"{INDICES} f32 > {INDICES}")


def _rounds_to_another(op: TileOp) -> bool:
    """Whether the mode matters, and the pair is not the one that can round to odd."""
    source, dest = (type_name(op.tile_in(role).element_type) for role in (Role.SOURCE, Role.DEST))
    if (source, dest) == ("f32", "f16"):
        return False
    is_from_float = "f" in source
    return source == "f32" or (is_from_float and dest != "f32") or (source, dest) in _INEXACT


_INEXACT = (("i16", "f16"), ("i32", "f32"), ("i64", "f32"))


def _moves_rows_in_ub(role: Role) -> Callable[[TileOp], bool]:
    def applies(op: TileOp) -> bool:
        tile = op.tile_in(role)
        is_plain = tile.slayout is BoxLayout.NONE_BOX and tile.valid_shape != (1, 1)
        return op.route == (Space.UB, Space.UB) and is_plain

    return applies


def _within_ub(moved: Role, a5: str) -> tuple[Constraint, ...]:
    return (
        _where(_route(Space.UB, Space.UB), *_uniform(PLAIN, a5)),
        _where(_moves_rows_in_ub(moved), InRange("col", multiple=32, bytes_of="src", on=A2)),
    )


def _pads_in_ub(op: TileOp) -> bool:
    return op.tile_in(*DESTS).space is Space.UB


_EXTRACTED = f"f16 f32 bf16 i8 {SMALL_FLOATS} {FP4} !pto.f8E8M0"
_INTO_MATRIX_UNIT = _where(
    _route(Space.L1, Space.L0A, Space.L0B), *_uniform("f16 f32 bf16 i8", _EXTRACTED)
)
_STORE = (
    _where(_option("atomicType", "atomic_add"), ElementTypes("dst", _ACCUMULATED)),
    _where(
        _route(Space.L0C, Space.GM), ElementTypes("src", "f32 i32"), InRange("src.width", 1, 4095)
    ),
    _where(_route(Space.UB, Space.GM), ElementTypes("src", EVERY, on=A2)),
)
_MOVE = (
    _INTO_MATRIX_UNIT,
    _where(
        _route(Space.L1, Space.BIAS),
        *_types("src dst", "f32 i32 f16,f32", "f32 i32 f16,f32 bf16,f32"),
        InRange("src.height", high=1),
    ),
)
_TABLE = (
    *_types("dst src", PLAIN, f"{PLAIN} {SMALL_FLOATS}"),
    ElementTypes("indices", INDICES),
)

_ROWS: Mapping[str, tuple[Constraint, ...]] = {
    "tload": (
        ElementTypes("dst", EVERY, on=A2),
        _where(_route(Space.GM, Space.L1), InRange("dst.height", high=16384, on=A5)),
    ),
    "tstore tstore.fp": _STORE,
    "tmov tmov.fp": _MOVE,
    "textract": (_INTO_MATRIX_UNIT, *_within_ub(Role.DEST, f"{_EXTRACTED} i32")),
    "tinsert": _within_ub(Role.SOURCE, f"{_EXTRACTED} i32"),
    "tfillpad tfillpad_expand": (
        _where(_pads_in_ub, ElementTypes("dst", f"{PLAIN} {SMALL_FLOATS} {FP4} !pto.f8E8M0")),
    ),
    "tconcat": _uniform(PLAIN, PLAIN),
    "tconcatidx": (*_uniform(PLAIN, PLAIN), ElementTypes("indices indices1", INTEGERS)),
    "ttrans": (RowMajor("src"),),
    "tgather": (
        _where(
            _form("gather"),
            *_uniform(f"{WIDE} bf16", ""),
            *_types("indices", INDICES, f"{SHORTS} {INDICES}"),
        ),
        _where(
            _form("gather_mask"), ElementTypes("src", f"{WIDE} bf16", on=A2), RowMajor("dst src")
        ),
        _where(
            _form("gather_compare"),
            ElementTypes("dst", INDICES),
            *_types("src", f"{FLOATS} i32", f"{FLOATS} {INTEGERS}"),
            OneOf("cmpMode", "eq gt"),
            _where(_source_is("i32"), OneOf("cmpMode", "eq", on=A2)),
        ),
    ),
    "tgatherb": (RowMajor("dst", on=A2),),
    "tscatter": (
        *_uniform(PLAIN, EVERY),
        *_types("dst indices", _pairs(*_SCATTERS), _pairs(*_SCATTERS, f"{LONGS} > {INDICES}")),
    ),
    "mgather": _TABLE,
    "mscatter": (
        *_TABLE,
        OneOf("scatterAtomicOp", "none add", on=A2),
        _where(
            _option("scatterAtomicOp", "add"),
            *_types("src", _ACCUMULATED, f"{FLOATS} bf16 {INDICES}"),
        ),
        _where(_option("scatterAtomicOp", "max", "min"), ElementTypes("src", f"f32 {INDICES}")),
    ),
    "tmatmul tmatmul.acc tmatmul.bias tgemv tgemv.acc tgemv.bias": (
        *_types(
            "src src1 dst",
            _PRODUCTS,
            f"{_PRODUCTS} {_pairs(f'{FP8} > {FP8} > f32')} !pto.hif8,!pto.hif8,f32",
        ),
        ElementTypes("dst bias"),
        *_PRODUCT_SIZES,
    ),
    "tmatmul.mx tmatmul.mx.acc tmatmul.mx.bias tgemv.mx tgemv.mx.acc tgemv.mx.bias": (
        *_types("src src1 dst", None, _pairs(f"{FP8} > {FP8} > f32", f"{FP4} > {FP4} > f32")),
        *_PRODUCT_SIZES,
    ),
    "tget_scale_addr": (Absent(on=A2),),
    "texp tlog tsqrt trsqrt": _by_rows(FLOATS, FLOATS),
    "tabs": _by_rows(FLOATS, f"{USUAL} i8"),
    "tnot": _by_rows("", INTEGERS),
    "trelu": _by_rows(f"{FLOATS} i32", f"{FLOATS} i32"),
    "tadd tsub tmax tmin taddc tsubc": _by_rows(USUAL, EVERY),
    "tmul": _by_rows(USUAL, f"{WIDE} bf16 {LONGS}"),
    "tdiv": _by_rows(FLOATS, f"{WIDE} {LONGS}"),
    "tfmod": _by_rows("f32", WIDE),
    "trem": _by_rows("f32 i32", f"{WIDE} {LONGS}"),
    "tpow tpows": (
        *_by_rows(f"f32 {INTEGERS}", PLAIN),
        _where(
            _option("precisionType", "high_precision"), ElementTypes("dst", f"{FLOATS} bf16", on=A5)
        ),
        _where(
            lambda op: op.option("precisionType") != "high_precision",
            ElementTypes("dst", f"{FLOATS} {INTEGERS}", on=A5),
        ),
    ),
    "tprelu": _by_rows(FLOATS, FLOATS),
    "taddrelu": _by_rows(f"{FLOATS} i16", None),
    "tand tor tands tors txors": _by_rows("", ""),
    "txor": _by_rows("", INTEGERS),
    "tshl tshr": _by_rows(INTEGERS, f"{INTEGERS} {LONGS}"),
    "tadds tsubs tmaxs tmins taddsc tsubsc": _uniform(USUAL, EVERY),
    "tmuls tneg": _uniform(USUAL, f"{WIDE} bf16 {LONGS}"),
    "tdivs trecip": _uniform(USUAL, f"{WIDE} {LONGS}"),
    "tfmods": _uniform("f32", f"{WIDE} bf16"),
    "trems": _uniform("f32 i32", f"{WIDE} bf16 {LONGS}"),
    "tlrelu": _uniform(FLOATS, FLOATS),
    "tshls tshrs": _uniform(f"{SHORTS} {INDICES}", f"{INTEGERS} {LONGS}"),
    "taxpy": (ElementTypes("src dst", "f16 f32 f16,f32"),),
    "tpartadd tpartmax tpartmin": (*_uniform(USUAL, EVERY), RowMajor("dst src src1", on=A2)),
    "tpartmul": (*_uniform(USUAL, PLAIN), RowMajor("dst src src1", on=A2)),
    "tpartargmax tpartargmin": (
        *_uniform(FLOATS, FLOATS),
        ElementTypes("indices indices1 out"),
        ElementTypes("dst out", _pairs(f"f32 > {INDICES}", f"f16 > {SHORTS} {INDICES}")),
    ),
    "tcmp tcmps": (
        _where(lambda op: Role.SCALAR in op.roles, *_types("src", f"{USUAL} ui16", EVERY)),
        _where(lambda op: Role.SCALAR not in op.roles, *_types("src src1", f"{FLOATS} i32", EVERY)),
        _where(_source_is("i32"), OneOf("cmpMode", "eq ne", "tests i32 for equality", on=A2)),
    ),
    "tsel": (ElementTypes("dst", f"{WIDE} bf16", on=A2), RowMajor("dst src src1")),
    "tsels": _by_rows(f"{WIDE} bf16", f"{FLOATS} {INTEGERS} {LONGS}"),
    "tcvt": (
        *_types("src dst", _A2_CASTS, _A5_CASTS),
        _where(
            _rounds_to_another,
            OneOf(
                "rmode",
                "NONE RINT CAST_RINT ROUND FLOOR CEIL TRUNC",
                "rounds as for NONE",
                warns=True,
            ),
        ),
    ),
    "tquant": (
        ElementTypes("src", "f32"),
        ElementTypes("dst", BYTES),
        # The library asserts the sign, and PTOAS ignores it on purpose.
        _where(_result_is("i8"), OneOf("quant_type", "INT8_SYM", warns=True)),
        _where(_result_is("ui8"), OneOf("quant_type", "INT8_ASYM", warns=True)),
    ),
    "tquant.mx": _types("src", None, f"{FLOATS} bf16"),
    "tdequant": (
        ElementTypes("src", "i8 i16"),
        ElementTypes("dst scale offset", "f32"),
        RowMajor("dst src"),
    ),
    "trowsum": (*_uniform(USUAL, f"{USUAL} {LONGS}"), RowMajor("src")),
    "trowmax trowmin": (*_uniform(USUAL, f"{USUAL} {BYTES} {LONGS}"), RowMajor("src")),
    "trowprod": (*_uniform(USUAL, USUAL), RowMajor("src")),
    "trowargmax trowargmin": (
        ElementTypes("src", USUAL, on=A2),
        ElementTypes("dst", INDICES),
        RowMajor("src"),
    ),
    "tcolargmax tcolargmin": (
        *_types("src", f"{FLOATS} ui16 ui32", PLAIN),
        ElementTypes("dst", INDICES),
        RowMajor("dst"),
    ),
    "tcolmax tcolmin tcolsum": _by_rows(USUAL, EVERY),
    "tcolprod": _by_rows(USUAL, f"{WIDE} bf16"),
    "thistogram": _types("src indices dst", None, "ui16,ui8,ui32 ui32,ui8,ui32"),
    "trowexpand": (*_uniform(PLAIN, ""), RowMajor("dst")),
    "tcolexpand": _by_rows(PLAIN, ""),
    **{
        " ".join(f"t{axis}expand{name}" for axis in ("row", "col") for name in names.split()): (
            *_uniform(a2, a5),
            RowMajor("dst"),
        )
        for names, a2, a5 in (
            ("add sub mul max min", USUAL, PLAIN),
            ("div", FLOATS, PLAIN),
            ("expdif", FLOATS, FLOATS),
        )
    },
    "texpands": _uniform(PLAIN, EVERY),
    "ttri": (*_uniform(WIDE, EVERY), RowMajor("dst", on=A2)),
    "trandom": (*_by_rows(None, INDICES), OneOf("rounds", "7 10")),
    "tci": (*_uniform(f"{WIDE} bf16", f"{SHORTS} {INDICES}"), InRange("dst.height", high=1)),
    "tsort32": (*_by_rows(FLOATS, FLOATS), ElementTypes("indices", "ui32")),
    "tmrgsort": (
        ElementTypes("dst src src1 src2 src3", FLOATS),
        *(InRange(f"{name}.height", high=1) for name in ("dst", "src")),
        _where(_form("merge_sort"), InRange("scalar", multiple=64, on=A2, warns=True)),
    ),
    "tprefetch tsetval tprint": (),
}

LIMITS: Mapping[str, tuple[Constraint, ...]] = {
    mnemonic: limits for mnemonics, limits in _ROWS.items() for mnemonic in mnemonics.split()
}
"""One entry for each row of `tile_table`."""


def limits_of(op: TileOp) -> Iterator[Constraint]:
    """Those that bear on this use of the op, on any chip."""

    def chosen(constraints: tuple[Constraint, ...]) -> Iterator[Constraint]:
        for constraint in constraints:
            if not isinstance(constraint, Where):
                yield constraint
            elif constraint.applies(op):
                yield from chosen(constraint.constraints)

    return chosen(LIMITS.get(op.ROW.mnemonic, ()))
