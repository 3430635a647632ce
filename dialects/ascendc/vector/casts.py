"""The rows of calls that compute and convert in one instruction, or convert with a scale."""

from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.ascendc.vector.forms import MIXED_SETS_MASK, Overlap, all_forms
from ascendir.dialects.ascendc.vector.limits import limited, only_before_a5

_TWO_SOURCES = "dst:local src0:local src1:local"
_BINARY = "repeatParams:binary_repeat_params"
_BY_REPEAT = [Overlap("dst", name, Sharing.BY_REPEAT) for name in ("src", "src0", "src1")]
_RELU_CASTS = "i8,f16,f16 f16,f32,f32 i8,i16,i16"
_HALVES = "isVecDeq=1 halfBlock=1"

FUSED = tuple(
    row
    for name, types in (
        ("AddReluCast", _RELU_CASTS),
        ("SubReluCast", _RELU_CASTS),
        ("MulCast", "i8,f16,f16 ui8,f16,f16"),
    )
    for row in limited(
        all_forms(name, _TWO_SOURCES, _BINARY, MIXED_SETS_MASK),
        only_before_a5(types, "dst src0 src1"),
        overlap=_BY_REPEAT,
    )
)

SCALED = limited(
    (
        row
        for name in ("CastDeq", "CastDequant")
        for form in [(name, "dst:local src:local", "repeatParams:unary_repeat_params")]
        for row in (
            all_forms(*form, f"_ _ {_HALVES}")[0],
            *all_forms(*form, f"{MIXED_SETS_MASK} {_HALVES}")[1:],
        )
    ),
    only_before_a5("i8,i16 ui8,i16 f16,i32", "dst src"),
    overlap=_BY_REPEAT,
)

SCALED_SUMS = limited(
    all_forms("AddDeqRelu", _TWO_SOURCES, _BINARY, MIXED_SETS_MASK),
    only_before_a5("f16,i32,i32", "dst src0 src1"),
)

ROWS = (*FUSED, *SCALED, *SCALED_SUMS)
