"""The rows of calls that are instructions of the vector unit, or little more."""

from ascendir.dialects.ascendc.api_op import Row
from ascendir.dialects.ascendc.vector.forms import (
    MIXED_SETS_MASK,
    SETS_MASK,
    all_forms,
    masked_forms,
    overload,
    stem,
)
from ascendir.dialects.ascendc.vector.parameters import (
    CMPMODE,
    SELMODE,
    GatherMaskMode,
    MaskMode,
    ReduceOrder,
    RoundMode,
)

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

_ELEMENTWISE = {
    "Abs Exp Ln Neg Not Reciprocal Relu Rsqrt Sqrt": (_ONE_SOURCE, _UNARY, SETS_MASK),
    "Add Sub Mul Div Max Min And Or": (_TWO_SOURCES, _BINARY, SETS_MASK),
    "AddRelu SubRelu FusedMulAdd FusedMulAddRelu": (_TWO_SOURCES, _BINARY, SETS_MASK),
    "MulAddDst": (_TWO_SOURCES, _BINARY, MIXED_SETS_MASK),
    "Adds Muls Maxs Mins LeakyRelu ShiftLeft": (_WITH_SCALAR, _UNARY, SETS_MASK),
    "ShiftRight": (_WITH_SCALAR, f"{_UNARY} roundEn=0", SETS_MASK),
    "Axpy": (_WITH_SCALAR, _UNARY, MIXED_SETS_MASK),
    "Duplicate": ("dst:local scalar:scalar", _DST_STRIDES, SETS_MASK),
}

ELEMENTWISE = (
    *(
        row
        for names, form in _ELEMENTWISE.items()
        for name in names.split()
        for row in all_forms(name, *form)
    ),
    *all_forms(
        "Cast", f"{_ONE_SOURCE} roundMode", _UNARY, MIXED_SETS_MASK, {"roundMode": RoundMode}
    ),
    # pyasc numbers the masked forms of Copy the other way round.
    overload("copy_l2", "Copy", f"{_ONE_SOURCE} count:int", SETS_MASK),
    overload("copy_l1", "Copy", f"{_ONE_SOURCE} mask:int {_COPY}", SETS_MASK),
    overload("copy_l0", "Copy", f"{_ONE_SOURCE} mask:int* {_COPY}", SETS_MASK),
)

COMPARISONS = (
    *all_forms("Compare", f"{_TWO_SOURCES} cmpMode", _BINARY, MIXED_SETS_MASK, _COMPARES),
    *all_forms("CompareScalar", f"{_WITH_SCALAR} cmpMode", _UNARY, MIXED_SETS_MASK, _COMPARES),
    *all_forms("Compares", f"{_WITH_SCALAR} cmpMode", _UNARY, MIXED_SETS_MASK, _COMPARES),
)

SELECTIONS = tuple(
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
)

TOTALS = tuple(
    row
    for name, last in (
        ("ReduceSum", ""),
        ("ReduceMax", "calIndex:int=0"),
        ("ReduceMin", "calIndex:int=0"),
    )
    for head in [f"{_ONE_SOURCE} work:local"]
    for row in (
        overload(f"{stem(name)}_l2", name, f"{head} count:int {last}", "_ _"),
        *masked_forms(name, head, f"repeatTimes:int srcRepStride:int {last}", "_"),
    )
)

REPEAT_REDUCTIONS = (
    *masked_forms("WholeReduceSum", _ONE_SOURCE, f"repeatTimes:int {_REDUCTION_STRIDES}"),
    *(
        row
        for name in ("WholeReduceMax", "WholeReduceMin")
        for row in masked_forms(
            name,
            _ONE_SOURCE,
            f"repeatTimes:int {_REDUCTION_STRIDES} order=0",
            enums={"order": ReduceOrder},
        )
    ),
)

BLOCK_REDUCTIONS = tuple(
    row
    for name in ("BlockReduceSum", "BlockReduceMax", "BlockReduceMin")
    for row in masked_forms(name, f"{_ONE_SOURCE} repeatTimes:int", _REDUCTION_STRIDES)
)

GATHERS = all_forms(
    "Gather", f"{_ONE_SOURCE} srcOffset:local srcBaseAddr:int", "dstRepStride:int", "_"
)
INDEX_FILLS = all_forms("CreateVecIndex", "dst:local first:scalar", _DST_STRIDES, "_")

MOVES = (
    overload("brcb_l0", "Brcb", f"{_ONE_SOURCE} repeatTimes:int repeatParams:brcb_repeat_params"),
    overload("transpose", "Transpose", _ONE_SOURCE),
    overload(
        "trans_data_to_5hd_tensor_list",
        "TransDataTo5HD",
        "dstList:local* srcList:local* params:trans_data_to_5hd_params",
    ),
    Row(
        "gather_mask",
        "GatherMask",
        "dst:local src:local pattern:local|int reduceMode:int mask:int params:gather_mask_params",
        "int",
        "$dst, $src, $pattern, $reduceMode, $mask, $params, @gatherMaskMode",
        "dst src pattern reduceMode mask params -> result",
        {"gatherMaskMode": GatherMaskMode},
        call="dst src pattern reduceMode mask params result",
        template="_ _ gatherMaskMode=0",
    ),
)

SORTS = (
    overload("sort32", "Sort32", f"{_ONE_SOURCE} index:local repeatTimes:int"),
    overload(
        "sort", "Sort", f"{_ONE_SOURCE} index:local tmp:local repeatTimes:int", "_ isFullSort"
    ),
    overload("concat", "Concat", f"{_ONE_SOURCE} tmp:local repeatTimes:int"),
    overload("extract", "Extract", "dst:local index:local src:local repeatTimes:int"),
    overload(
        "mrg_sort_with_info", "MrgSort", "dst:local src:mrg_sort_src_list params:mrg_sort4_info"
    ),
)

MASK_STATE = (
    Row("set_mask_count", "SetMaskCount"),
    Row("set_mask_norm", "SetMaskNorm"),
    Row("reset_mask", "ResetMask"),
    overload("set_vector_mask_l0", "SetVectorMask", "len:int", "_ mode=0", {"mode": MaskMode}),
    overload(
        "set_vector_mask_l1", "SetVectorMask", "high:int low:int", "_ mode=0", {"mode": MaskMode}
    ),
)

ROWS = (
    *ELEMENTWISE,
    *COMPARISONS,
    *SELECTIONS,
    *TOTALS,
    *REPEAT_REDUCTIONS,
    *BLOCK_REDUCTIONS,
    *GATHERS,
    *INDEX_FILLS,
    *MOVES,
    *SORTS,
    *MASK_STATE,
)
