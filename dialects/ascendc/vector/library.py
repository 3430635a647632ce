"""The rows of library routines: mathematics, activations, and work on whole matrices."""

from ascendir.dialects.ascendc.api_op import Row
from ascendir.dialects.ascendc.vector.forms import overload, stem
from ascendir.dialects.ascendc.vector.parameters import Reduce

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


def _function(cxx_name: str, head: str, name: str = "") -> tuple[Row, ...]:
    """One row for each overload. No template argument changes what is modelled."""
    return tuple(
        overload(f"{name or stem(cxx_name)}_{suffix}", cxx_name, f"{head} {ending}", "_ _ _")
        for suffix, ending in _ENDINGS.items()
    )


def _pyasc_function(cxx_name: str, head: str) -> Row:
    """pyasc has one op for all overloads. `rest` is any tmp, any count, and `isReuseSource`."""
    return overload(stem(cxx_name), cxx_name, f"{head} rest:local|int*")


FUNCTIONS = (
    *(row for name in _UNARY.split() for row in _function(name, _ONE_SOURCE)),
    *_function("Power", _TWO_SOURCES),
    *_function("Power", "dst:local src0:local src1:scalar", "power_by_scalar"),
    *_function("Power", "dst:local src0:scalar src1:local", "power_of_scalar"),
    *_function("Xor", _TWO_SOURCES),
    *_function("Fmod", _TWO_SOURCES),
    *_function("GeGLU", _TWO_SOURCES, "geglu"),
    *_function("SwiGLU", f"{_TWO_SOURCES} scalar:scalar", "swiglu"),
    overload("swish", "Swish", f"{_ONE_SOURCE} count:int scalar:scalar", "_ _"),
    overload("axpy_tmp_count", "Axpy", f"{_ONE_SOURCE} scalar:scalar tmp:local count:int", "_ _ _"),
    overload("exp_tmp_count", "Exp", f"{_ONE_SOURCE} tmp:local count:int", "_ _ _"),
    *(
        overload(
            f"{stem(name)}{tmp}_count", name, f"{_ONE_SOURCE} {work} scalar:scalar count:int", "_ _"
        )
        for name in ("ClampMax", "ClampMin")
        for tmp, work in _WITH_AND_WITHOUT_TMP
    ),
    *(_pyasc_function(name, _ONE_SOURCE) for name in _UNARY.split()),
    *(_pyasc_function(name, _TWO_SOURCES) for name in ("Power", "Xor")),
)

PROGRESSIONS = tuple(
    overload(stem(name), name, "dst:local first:scalar step:scalar count:int")
    for name in ("ArithProgression", "Arange")
)

BROADCASTS = tuple(
    overload(
        f"{stem(name)}{tmp}", name, f"{_ONE_SOURCE} dstShape:int* srcShape:int* {work}", "_ _ _ _"
    )
    for name in ("Broadcast", "BroadCast")
    for tmp, work in _WITH_AND_WITHOUT_TMP
)

AXIS_REDUCTIONS = tuple(
    overload(
        f"{stem(name)}_axis{tmp}",
        name,
        f"{_ONE_SOURCE} {work} srcShape:int* srcInnerPad:int",
        "_ pattern isReuseSource=0",
        {"pattern": Reduce},
    )
    for name in ("ReduceSum", "ReduceMax", "ReduceMin")
    for tmp, work in _WITH_AND_WITHOUT_TMP
)

BYTE_SELECTIONS = tuple(
    overload(
        name,
        "Select",
        f"dst:local {sources} mask:local tmp:local info:select_with_bytes_mask_shape_info",
        "_ _ isReuseMask=1",
    )
    for name, sources in (
        ("select_by_bytes", "src0:local src1:scalar"),
        ("select_scalar_by_bytes", "src0:scalar src1:local"),
    )
)

ROWS = (*FUNCTIONS, *PROGRESSIONS, *BROADCASTS, *AXIS_REDUCTIONS, *BYTE_SELECTIONS)
