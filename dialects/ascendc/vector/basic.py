"""The rows of calls that are instructions of the vector unit, or little more."""

from dataclasses import replace

from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.ascendc.vector.forms import (
    MIXED_SETS_MASK,
    SETS_MASK,
    Overlap,
    VectorRow,
    all_forms,
    masked_forms,
    overload,
    stem,
)
from ascendir.dialects.ascendc.vector.limits import (
    BITS_8,
    BITS_16,
    BITS_32,
    BYTES,
    CONVERSIONS,
    FLOATS,
    INTEGERS,
    LONGS,
    Types,
    limited,
    only_before_a5,
)
from ascendir.dialects.ascendc.vector.parameters import (
    CMPMODE,
    SELMODE,
    GatherMaskMode,
    MaskMode,
    ReduceOrder,
    ReduceType,
    RoundMode,
)
from ascendir.dialects.constraints import ElementTypes, Family, InRange
from ascendir.dialects.interfaces import SideEffect

_ONE_SOURCE = "dst:local src:local"
_TWO_SOURCES = "dst:local src0:local src1:local"
_WITH_SCALAR = "dst:local src:local scalar:scalar"
_UNARY = "repeatParams:unary_repeat_params"
_BINARY = "repeatParams:binary_repeat_params"
_DST_STRIDES = "dstBlkStride:int dstRepStride:int"
_REDUCTION_STRIDES = "dstRepStride:int srcBlkStride:int srcRepStride:int"
_COPY = "repeatTimes:int repeatParams:copy_repeat_params"
_COMPARES = {"cmpMode": CMPMODE}
_SELECTS = {"selMode": SELMODE}

_WORDS = f"{BITS_16} {BITS_32}"
_SIGNED = f"{FLOATS} i16 i32"
_WIDENING = "f16 f32 f32,f16,f16"

_BY_REPEAT = tuple(
    Overlap("dst", name, Sharing.BY_REPEAT, runs_on_a5=True) for name in ("src", "src0", "src1")
)
_ACCUMULATES = (*_BY_REPEAT[:2], _BY_REPEAT[2]._replace(runs_before_a5="f16 f32 i32"))
_IN_ORDER = (Overlap("dst", "src", Sharing.IN_ORDER),)
_BYTE_OF_REPEATS = InRange("repeatTimes", high=255)
_BYTE_OF_STRIDE = InRange("dstRepStride", 0, 255)
_WORD_OF_STRIDE = InRange("dstRepStride", 0, 0xFFFF)

_OF_ONE = (_ONE_SOURCE, _UNARY, SETS_MASK)
_OF_TWO = (_TWO_SOURCES, _BINARY, SETS_MASK)
_BY_SCALAR = (_WITH_SCALAR, _UNARY, SETS_MASK)
_SHIFTED = Types(INTEGERS, INTEGERS, f"{BYTES} {LONGS}")
_ELEMENTWISE = {
    "Ln Rsqrt Sqrt": (_OF_ONE, Types(FLOATS, FLOATS)),
    "Reciprocal": (_OF_ONE, Types(FLOATS, FLOATS, LONGS)),
    "Abs": (_OF_ONE, Types(FLOATS, _SIGNED, "i8 i64")),
    "Neg": (_OF_ONE, Types(None, None, f"{_SIGNED} i8 i64")),
    "Not": (_OF_ONE, Types("i16 ui16", f"{FLOATS} {INTEGERS}", f"{BYTES} {LONGS}")),
    "Relu": (_OF_ONE, Types(f"{FLOATS} i32", f"{FLOATS} i32", "i64")),
    "Add Sub Max Min": (_OF_TWO, Types(_SIGNED, _WORDS, f"{BYTES} {LONGS}")),
    "Mul": (_OF_TWO, Types(_SIGNED, _WORDS, LONGS)),
    "Div": (_OF_TWO, Types(FLOATS, f"{FLOATS} {INTEGERS}", LONGS)),
    "AddRelu SubRelu": (_OF_TWO, Types(f"{FLOATS} i16", f"{FLOATS} i16", LONGS)),
    "FusedMulAdd": (_OF_TWO, Types(FLOATS, f"{FLOATS} bf16", LONGS)),
    "FusedMulAddRelu MulAddRelu": (_OF_TWO, Types(FLOATS, FLOATS, LONGS)),
    "MulAddDst": (
        (_TWO_SOURCES, _BINARY, MIXED_SETS_MASK),
        Types(_WIDENING, _WIDENING, LONGS, "dst src0 src1"),
    ),
    "Adds Maxs Mins": (_BY_SCALAR, Types(_SIGNED, f"{_SIGNED} bf16", f"{BYTES} {LONGS}")),
    "Muls": (_BY_SCALAR, Types(_SIGNED, f"{_SIGNED} bf16", LONGS)),
    "LeakyRelu": (_BY_SCALAR, Types(FLOATS, FLOATS)),
    "ShiftLeft": (_BY_SCALAR, _SHIFTED),
    "ShiftRight": ((_WITH_SCALAR, f"{_UNARY} roundEn=0", SETS_MASK), _SHIFTED),
    "Axpy": (
        (_WITH_SCALAR, _UNARY, MIXED_SETS_MASK),
        Types("f16 f32 f32,f16", "f16 f32 bf16 f32,f16", LONGS, "dst src"),
    ),
}
_WITH_RUNNING_RESULT = ("Add", "Sub", "Mul", "Max", "Min", "AddRelu", "SubRelu")


def _logic(name: str) -> tuple[VectorRow, ...]:
    """Before a5 only the count form takes 32 bits, which it counts as two elements."""
    counted, *masked = all_forms(name, *_OF_TWO)
    return (
        *limited([counted], _SHIFTED, overlap=_BY_REPEAT),
        *limited(masked, Types("i16 ui16", INTEGERS), overlap=_BY_REPEAT),
    )


ELEMENTWISE = (
    *(
        row
        for names, (form, types) in _ELEMENTWISE.items()
        for name in names.split()
        for row in limited(
            all_forms(name, *form),
            types,
            overlap=_ACCUMULATES if name in _WITH_RUNNING_RESULT else _BY_REPEAT,
        )
    ),
    *limited(
        (
            # With a level, this is the library's series.
            overload(
                "exp_l2", "Exp", f"{_ONE_SOURCE} count:int", "_ taylorExpandLevel=0 isReuseSource=0"
            ),
            *all_forms("Exp", *_OF_ONE)[1:],
        ),
        Types(FLOATS, FLOATS),
        overlap=_BY_REPEAT,
    ),
    *_logic("And"),
    *_logic("Or"),
    *limited(
        all_forms("Duplicate", "dst:local scalar:scalar", _DST_STRIDES),
        Types(_WORDS, _WORDS, f"{BITS_8} {LONGS}"),
        _BYTE_OF_STRIDE,
    ),
    # pyasc numbers the masked forms of Copy the other way round.
    *limited(
        [overload("copy_l2", "Copy", f"{_ONE_SOURCE} count:int", SETS_MASK)],
        Types(None, ""),
        overlap=_BY_REPEAT,
    ),
    *limited(
        [
            overload("copy_l1", "Copy", f"{_ONE_SOURCE} mask:int {_COPY}", SETS_MASK),
            overload("copy_l0", "Copy", f"{_ONE_SOURCE} mask:int* {_COPY}", SETS_MASK),
        ],
        Types(_WORDS, _WORDS),
        overlap=_BY_REPEAT,
    ),
)

CASTS = limited(
    all_forms(
        "Cast", f"{_ONE_SOURCE} roundMode", _UNARY, MIXED_SETS_MASK, {"roundMode": RoundMode}
    ),
    None,
    *CONVERSIONS,
    overlap=_BY_REPEAT,
)

_COMPARED = "src src0 src1"
COMPARISONS = limited(
    (
        *all_forms("Compare", f"{_TWO_SOURCES} cmpMode", _BINARY, MIXED_SETS_MASK, _COMPARES),
        *all_forms("CompareScalar", f"{_WITH_SCALAR} cmpMode", _UNARY, MIXED_SETS_MASK, _COMPARES),
        *all_forms("Compares", f"{_WITH_SCALAR} cmpMode", _UNARY, MIXED_SETS_MASK, _COMPARES),
    ),
    Types(f"{FLOATS} i32", _WORDS, f"{BYTES} {LONGS} f64", _COMPARED),
    ElementTypes(_COMPARED, FLOATS, on=Family.A2, when={"cmpMode": [*{*CMPMODE} - {CMPMODE.EQ}]}),
    ElementTypes("dst", BYTES, on=Family.A5),
    _BYTE_OF_REPEATS,
)

SELECTED_IN_PLACE = [Overlap("dst", name, Sharing.BY_REPEAT) for name in ("src0", "src1")]
SELECTIONS = limited(
    (
        row
        for name, other in (("select", "src1:local"), ("select_scalar", "scalar:scalar"))
        for row in all_forms(
            "Select",
            f"dst:local selMask:local src0:local {other} selMode",
            _BINARY,
            MIXED_SETS_MASK,
            _SELECTS,
            name,
        )
    ),
    Types(FLOATS, _WORDS, f"{BYTES} {LONGS}"),
    overlap=SELECTED_IN_PLACE,
)

_RANKED = f"{FLOATS} {INTEGERS}"
TOTALS = tuple(
    row
    for name, last, template, on_a5 in (
        ("ReduceSum", "", SETS_MASK, FLOATS),
        ("ReduceMax", "calIndex:int=0", "_ _", _RANKED),
        ("ReduceMin", "calIndex:int=0", "_ _", _RANKED),
    )
    for head in [f"{_ONE_SOURCE} work:local"]
    for row in limited(
        (
            overload(f"{stem(name)}_l2", name, f"{head} count:int {last}", template),
            *masked_forms(name, head, f"repeatTimes:int srcRepStride:int {last}", "_"),
        ),
        Types(FLOATS, on_a5, LONGS, "dst src work"),
        overlap=[Overlap("work", "src", Sharing.IN_ORDER)],
    )
)

_BY_TYPE = f"reduceType {MIXED_SETS_MASK}"
_REDUCES = {"reduceType": ReduceType}
_MASK_FIRST = f"repeatTimes:int {_REDUCTION_STRIDES}"

REPEAT_REDUCTIONS = (
    *limited(
        (
            overload(
                "repeat_reduce_sum_l0",
                "RepeatReduceSum",
                f"{_ONE_SOURCE} repeatTimes:int mask:int dstBlkStride:int srcBlkStride:int "
                "dstRepStride:int srcRepStride:int",
                SETS_MASK,
            ),
            *masked_forms(
                "ReduceRepeat",
                _ONE_SOURCE,
                f"{_MASK_FIRST} order=0",
                _BY_TYPE,
                {**_REDUCES, "order": ReduceOrder},
            ),
        ),
        only_before_a5(FLOATS),
        _WORD_OF_STRIDE,
        overlap=_IN_ORDER,
    ),
    *limited(
        masked_forms("WholeReduceSum", _ONE_SOURCE, _MASK_FIRST),
        Types(FLOATS, f"{FLOATS} i32 ui32 i32,i16 ui32,ui16", operands="dst src"),
        _WORD_OF_STRIDE,
        overlap=_IN_ORDER,
    ),
    *limited(
        (
            row
            for name in ("WholeReduceMax", "WholeReduceMin")
            for row in masked_forms(
                name,
                _ONE_SOURCE,
                f"{_MASK_FIRST} order=0",
                enums={"order": ReduceOrder},
            )
        ),
        Types(FLOATS, _RANKED),
        _WORD_OF_STRIDE,
        overlap=_IN_ORDER,
    ),
)

BLOCK_REDUCTIONS = limited(
    (
        *(
            row
            for name in ("BlockReduceSum", "BlockReduceMax", "BlockReduceMin")
            for row in masked_forms(name, f"{_ONE_SOURCE} repeatTimes:int", _REDUCTION_STRIDES)
        ),
        *masked_forms("ReduceDataBlock", _ONE_SOURCE, _MASK_FIRST, _BY_TYPE, _REDUCES),
    ),
    Types(FLOATS, FLOATS),
    _WORD_OF_STRIDE,
    overlap=_IN_ORDER,
)

PAIR_REDUCTIONS = limited(
    (
        *masked_forms("PairReduceSum", f"{_ONE_SOURCE} repeatTimes:int", _REDUCTION_STRIDES),
        *masked_forms("ReducePairElem", _ONE_SOURCE, _MASK_FIRST, _BY_TYPE, _REDUCES),
    ),
    only_before_a5(FLOATS),
    _WORD_OF_STRIDE,
    overlap=_IN_ORDER,
)

GATHERS = limited(
    all_forms("Gather", f"{_ONE_SOURCE} srcOffset:local srcBaseAddr:int", "dstRepStride:int", "_"),
    Types(_WORDS, f"{_WORDS} {LONGS}", BITS_8),
    ElementTypes("srcOffset", "ui32"),
    _WORD_OF_STRIDE,
    # Before a5 the count form passes its whole repeats on in a byte.
    InRange("count", high=256 * 256 - 1, bytes_of="dst", on=Family.A2),
    overlap=[Overlap("dst", "srcOffset", Sharing.IN_ORDER), Overlap("dst", "src", Sharing.APART)],
)
INTERPOLATIONS = limited(
    masked_forms(
        "BilinearInterpolation",
        "dst:local src0:local src0Offset:local src1:local",
        "hRepeat:int repeatMode:int dstBlkStride:int vROffset:int repeatTimes:int tmp:local",
        "_",
    ),
    only_before_a5("f16"),
    ElementTypes("src0Offset", "ui32"),
    InRange("hRepeat", 1),
    overlap=[Overlap("tmp", "src0", Sharing.APART)],
)
INDEX_FILLS = limited(
    all_forms("CreateVecIndex", "dst:local first:scalar", _DST_STRIDES, "_"),
    Types(_SIGNED, _SIGNED, "i8 i64"),
    _BYTE_OF_STRIDE,
)

_BRCB = f"{_ONE_SOURCE} repeatTimes:int repeatParams:brcb_repeat_params"
MOVES = (
    *limited(
        # The intrinsic `vbrcb` keeps the mask.
        [overload("brcb_l0", "Brcb", _BRCB, "_ keepsMask=0")],
        Types(_WORDS, ""),
        _BYTE_OF_REPEATS,
        overlap=[Overlap("dst", "src", Sharing.APART)],
    ),
    *limited(
        [overload("transpose", "Transpose", _ONE_SOURCE)],
        Types(BITS_16, BITS_16),
        overlap=[Overlap("dst", "src", Sharing.SAME_OR_APART)],
    ),
    *limited(
        [
            overload(
                "transpose_with_params",
                "Transpose",
                f"{_ONE_SOURCE} tmp:local params:transpose_params_ext",
            )
        ],
        only_before_a5(f"{_WORDS} {BYTES}"),
        overlap=[
            Overlap("dst", "src", Sharing.SAME_OR_APART),
            *(Overlap("tmp", name, Sharing.APART) for name in ("dst", "src")),
        ],
    ),
    *(
        overload(mnemonic, "TransDataTo5HD", f"{lists} params:trans_data_to_5hd_params", template)
        for mnemonic, lists, template in (
            ("trans_data_to_5hd_tensor_list", "dstList:local* srcList:local*", "_"),
            ("trans_data_to_5hd_uint_list", "dstList:int* srcList:int*", "dtype"),
            ("trans_data_to_5hd", _ONE_SOURCE, "dtype"),
        )
    ),
    *limited(
        [
            overload(
                "gatherb",
                "Gatherb",
                f"{_ONE_SOURCE} offset:local repeatTimes:int repeatParams:gather_repeat_params",
            )
        ],
        only_before_a5("ui16 ui32"),
        ElementTypes("offset", "ui32"),
        _BYTE_OF_REPEATS,
        overlap=[Overlap("dst", "src", Sharing.APART)],
    ),
    *limited(
        [
            VectorRow(
                "gather_mask",
                "GatherMask",
                "dst:local src:local pattern:local|int reduceMode:int mask:int "
                "params:gather_mask_params",
                "int",
                "$dst, $src, $pattern, $reduceMode, $mask, $params, @gatherMaskMode",
                "dst src pattern reduceMode mask params -> result",
                {"gatherMaskMode": GatherMaskMode},
                call="dst src pattern reduceMode mask params result",
                template="_ _ gatherMaskMode=0",
            )
        ],
        Types(_WORDS, f"{_WORDS} {BYTES}"),
        overlap=_IN_ORDER,
    ),
)

_SORTED = f"{_ONE_SOURCE} index:local"
SORTS = limited(
    (
        overload("sort32", "Sort32", f"{_SORTED} repeatTimes:int"),
        overload("sort", "Sort", f"{_SORTED} tmp:local repeatTimes:int", "_ isFullSort"),
        # It points its destination at its source.
        replace(
            overload("concat", "Concat", f"{_ONE_SOURCE} tmp:local repeatTimes:int"),
            traits=(SideEffect(),),
        ),
        overload("extract", "Extract", "dst:local index:local src:local repeatTimes:int"),
    ),
    Types(FLOATS, FLOATS),
    ElementTypes("index", "ui32"),
    _BYTE_OF_REPEATS,
    overlap=[Overlap("tmp", "dst", Sharing.APART)],
)
MERGES = limited(
    [
        overload(
            "mrg_sort_with_info", "MrgSort", "dst:local src:mrg_sort_src_list params:mrg_sort4_info"
        )
    ],
    Types(FLOATS, FLOATS, operands="dst"),
    overlap=[Overlap("dst", "src", Sharing.APART)],
)

MASK_STATE = (
    Row("set_mask_count", "SetMaskCount"),
    Row("set_mask_norm", "SetMaskNorm"),
    Row("reset_mask", "ResetMask"),
    *limited(
        [
            overload(
                "set_vector_mask_l0", "SetVectorMask", "len:int", "_ mode=0", {"mode": MaskMode}
            )
        ],
        None,
        InRange("len", 0),
        InRange("len", high=128, when={"mode": [MaskMode.NORMAL]}),
    ),
    overload(
        "set_vector_mask_l1", "SetVectorMask", "high:int low:int", "_ mode=0", {"mode": MaskMode}
    ),
)

ROWS = (
    *ELEMENTWISE,
    *CASTS,
    *COMPARISONS,
    *SELECTIONS,
    *TOTALS,
    *REPEAT_REDUCTIONS,
    *BLOCK_REDUCTIONS,
    *PAIR_REDUCTIONS,
    *GATHERS,
    *INTERPOLATIONS,
    *INDEX_FILLS,
    *MOVES,
    *SORTS,
    *MERGES,
    *(replace(row, traits=(SideEffect(),)) for row in MASK_STATE),
)
