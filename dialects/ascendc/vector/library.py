"""The rows of library routines: mathematics, activations, and work on whole matrices."""

from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.ascendc.vector.forms import Overlap, VectorRow, overload, stem
from ascendir.dialects.ascendc.vector.limits import (
    BITS_8,
    BITS_16,
    BITS_32,
    BYTES,
    FLOATS,
    INTEGERS,
    LONGS,
    Types,
    limited,
)
from ascendir.dialects.ascendc.vector.parameters import Reduce
from ascendir.dialects.constraints import ElementTypes

_ONE_SOURCE = "dst:local src:local"
_TWO_SOURCES = "dst:local src0:local src1:local"
_WITH_AND_WITHOUT_TMP = (("", ""), ("_tmp", "tmp:local"))
_ENDINGS = {
    "whole": "",
    "count": "count:int",
    "tmp": "tmp:local",
    "tmp_count": "tmp:local count:int",
}

_UNARY = (
    "Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Digamma Erf Erfc Floor Frac Lgamma Log Log2 "
    "Log10 Round Sigmoid Sign Silu Sin Sinh Tan Tanh Trunc Gelu FasterGelu"
)


_OF_FLOATS = Types(FLOATS, FLOATS)
_TYPES = {
    "Axpy": Types("f16 f32 f32,f16", "f16 f32 f32,f16", operands="dst src"),
    "Power": Types(f"{FLOATS} i32", f"{FLOATS} bf16 {INTEGERS} {BYTES}"),
    "ReGlu": Types(f"{FLOATS} bf16", f"{FLOATS} bf16"),
    "Sign": Types(FLOATS, f"{FLOATS} i64"),
    "Xor": Types("i16 ui16", "i16 ui16"),
}
_MAY_REUSE = "_ isReuseSource=0"
_TEMPLATES: dict[str, str] = dict.fromkeys(
    ("FasterGelu", "FasterGeluV2", "Gelu"), "_ highPrecision=0 highPerformance=0"
)
_APART = (Overlap("dst", "src", Sharing.APART),)


def _function(cxx_name: str, head: str, name: str = "") -> tuple[VectorRow, ...]:
    """One row for each overload."""
    template = _TEMPLATES.get(cxx_name, _MAY_REUSE)
    return tuple(
        overload(f"{name or stem(cxx_name)}_{suffix}", cxx_name, f"{head} {ending}", template)
        for suffix, ending in _ENDINGS.items()
    )


def _pyasc_function(cxx_name: str, head: str) -> VectorRow:
    """pyasc has one op for all overloads. `rest` is any tmp, any count, and `isReuseSource`."""
    return overload(stem(cxx_name), cxx_name, f"{head} rest:local|int*")


def _with_types(row: VectorRow) -> VectorRow:
    """A source that is a scalar is converted."""
    types = _TYPES.get(row.cxx_name, _OF_FLOATS)
    tensors = {slot.name for slot in row.slots if slot.kinds == ("local",)}
    operands = " ".join(name for name in types.operands.split() if name in tensors)
    return limited([row], types._replace(operands=operands))[0]


_FUNCTIONS = (
    *(row for name in _UNARY.split() for row in _function(name, _ONE_SOURCE)),
    *_function("Power", _TWO_SOURCES),
    *_function("Power", "dst:local src0:local src1:scalar", "power_by_scalar"),
    *_function("Power", "dst:local src0:scalar src1:local", "power_of_scalar"),
    *_function("Xor", _TWO_SOURCES),
    *_function("Fmod", _TWO_SOURCES),
    *_function("GeGLU", _TWO_SOURCES, "geglu"),
    *_function("SwiGLU", f"{_TWO_SOURCES} scalar:scalar", "swiglu"),
    overload("swish", "Swish", f"{_ONE_SOURCE} count:int scalar:scalar", _MAY_REUSE),
    overload(
        "axpy_tmp_count",
        "Axpy",
        f"{_ONE_SOURCE} scalar:scalar tmp:local count:int",
        f"_ {_MAY_REUSE}",
    ),
    overload(
        "exp_tmp_count",
        "Exp",
        f"{_ONE_SOURCE} tmp:local count:int",
        "_ taylorExpandLevel=0 isReuseSource=0",
    ),
    *(
        overload(
            f"{stem(name)}{tmp}_count",
            name,
            f"{_ONE_SOURCE} {work} scalar:scalar count:int",
            _MAY_REUSE,
        )
        for name in ("ClampMax", "ClampMin")
        for tmp, work in _WITH_AND_WITHOUT_TMP
    ),
    *(
        overload(f"{name}{tmp}_count", cxx_name, f"{head} {work} count:int", template)
        for name, cxx_name, head, template in (
            ("reglu", "ReGlu", _TWO_SOURCES, _MAY_REUSE),
            ("faster_gelu_v2", "FasterGeluV2", _ONE_SOURCE, _TEMPLATES["FasterGeluV2"]),
        )
        for tmp, work in _WITH_AND_WITHOUT_TMP
    ),
    *(_pyasc_function(name, _ONE_SOURCE) for name in _UNARY.split()),
    *(_pyasc_function(name, _TWO_SOURCES) for name in ("Power", "Xor")),
)
FUNCTIONS = tuple(map(_with_types, _FUNCTIONS))
"""Their scratch and overlap depend on the element type, and are in `routines.py`."""

PROGRESSIONS = limited(
    (
        overload(stem(name), name, "dst:local first:scalar step:scalar count:int")
        for name in ("ArithProgression", "Arange")
    ),
    Types(f"{FLOATS} i16 i32", f"{FLOATS} i16 i32 i64"),
)

_BROADCAST = f"{BITS_8} {BITS_16} {BITS_32}"
BROADCASTS = limited(
    (
        overload(
            f"{stem(name)}{tmp}",
            name,
            f"{_ONE_SOURCE} dstShape:int* srcShape:int* {work}",
            "_ axis=-1",
        )
        for name in ("Broadcast", "BroadCast")
        for tmp, work in _WITH_AND_WITHOUT_TMP
    ),
    Types(f"{BYTES} {BITS_16} {BITS_32}", _BROADCAST),
    overlap=_APART,
)

ANY_RANK_BROADCASTS = limited(
    [
        overload(
            "broadcast_axes",
            "__BroadcastAxes",
            f"{_ONE_SOURCE} dstSize:int srcSize:int dstShape:int* srcShape:int*",
        )
    ],
    Types(None, f"{BYTES} {BITS_16} {BITS_32} {LONGS}"),
)

_RANKED = Types(FLOATS, f"{BYTES} {BITS_16} {BITS_32} {LONGS}")
_TRUTHS = Types("f32 ui8", "f32 ui8")
AXIS_REDUCTIONS = tuple(
    row
    for name, types in (
        ("ReduceSum", Types("f32", f"{BITS_32} {LONGS}")),
        ("ReduceMax", _RANKED),
        ("ReduceMin", _RANKED),
        ("ReduceMean", _OF_FLOATS),
        ("ReduceProd", Types("f32", "f32")),
        ("ReduceAny", _TRUTHS),
        ("ReduceAll", _TRUTHS),
    )
    for row in limited(
        (
            overload(
                f"{stem(name)}_axis{tmp}",
                name,
                f"{_ONE_SOURCE} {work} srcShape:int* srcInnerPad:int",
                "_ pattern isReuseSource=0",
                {"pattern": Reduce},
            )
            for tmp, work in _WITH_AND_WITHOUT_TMP
        ),
        types,
        overlap=_APART,
    )
)

BYTE_SELECTIONS = tuple(
    row
    for name, tensor, sources in (
        ("select_by_bytes", "src0", "src0:local src1:scalar"),
        ("select_scalar_by_bytes", "src1", "src0:scalar src1:local"),
    )
    for row in limited(
        [
            overload(
                name,
                "Select",
                f"dst:local {sources} mask:local tmp:local info:select_with_bytes_mask_shape_info",
                "_ _ isReuseMask=1",
            )
        ],
        _OF_FLOATS._replace(operands=f"dst {tensor}"),
        ElementTypes("mask", f"i1 {BYTES} {INTEGERS}"),
        overlap=[Overlap("dst", tensor, Sharing.SAME_OR_APART)],
    )
)

CLASSIFICATIONS = limited(
    (
        overload(stem(name), cxx_name, f"{_ONE_SOURCE} count:int")
        for name, cxx_name in {
            "IsFinite": "IsFinite",
            "IsNan": "__IsNan",
            "IsInf": "__IsInf",
        }.items()
    ),
    Types(None, f"{FLOATS} bf16", operands="src"),
    overlap=_APART,
)

RADIX_SORTS = limited(
    (
        overload(stem(name), f"__{name}", f"{operands} count:int tmp:local?", "descending reuses")
        for name, operands in (
            ("SortValues", _ONE_SOURCE),
            ("SortPlaces", "dst:local dstIndex:local src:local"),
            ("SortPairs", "dst:local dstIndex:local src:local srcIndex:local"),
        )
    ),
    Types(None, f"{BYTES} {BITS_16} {BITS_32} {LONGS}", operands="dst src"),
)

ROWS = (
    *FUNCTIONS,
    *CLASSIFICATIONS,
    *RADIX_SORTS,
    *PROGRESSIONS,
    *BROADCASTS,
    *ANY_RANK_BROADCASTS,
    *AXIS_REDUCTIONS,
    *BYTE_SELECTIONS,
)
