"""What intrinsics compute of each element, for lanes and for threads alike."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute

from ascendir.dialects.ascendc.vector.parameters import RoundMode
from ascendir.sim.dtypes import DType, dtype_of
from ascendir.sim.operations import MEANINGS
from ascendir.sim.operations.call import Array, Call, OperandError, Output
from ascendir.sim.operations.elementwise import elementwise
from ascendir.sim.operations.encodings import ENCODINGS, decode, encode

_TYPES: dict[str, Attribute] = {
    **{str(each): each for each in (builtin.f16, builtin.bf16, builtin.f32, builtin.f64)},
    **{
        str(each): each
        for width in (1, 8, 16, 32, 64)
        for sign in (builtin.Signedness.SIGNLESS, builtin.Signedness.UNSIGNED)
        for each in [builtin.IntegerType(width, sign)]
    },
    "float8_e4m3": builtin.f8E4M3FN,
    "float8_e5m2": builtin.f8E5M2,
}
_ROUND_MODES = {"even": "rint", "zero": "trunc", "unknown": "none"}


@cache
def lane_type(name: str) -> DType:
    if name not in _TYPES and name not in ENCODINGS:
        raise OperandError(f"it has no numbers of type {name}")
    return dtype_of(_TYPES[name]) if name in _TYPES else np.dtype(np.uint8)


def _mul_high(a: Array, b: Array) -> Array:
    """Python's integers have room for the whole product."""
    wide = np.dtype(object if a.itemsize == 8 else f"{a.dtype.kind}8")
    return np.asarray(a.astype(wide) * b.astype(wide) >> 8 * a.itemsize).astype(a.dtype)


def _round_away(x: Array) -> Array:
    return np.trunc(x + np.copysign(np.nextafter(x.dtype.type(0.5), 0), x))


def _fma(a: Array, b: Array, c: Array) -> Array:
    return a.astype(np.float64) * b + c


def _ldexp(x: Array, exponent: Array) -> Array:
    return np.ldexp(x, exponent.astype(np.int32))


def _reverse_bits(values: Array) -> Array:
    bits = np.unpackbits(values.reshape(-1, 1).view(np.uint8), axis=1)
    return np.packbits(bits[:, ::-1].copy(), axis=1).view(values.dtype).reshape(values.shape)


_FORMULAS: dict[str, Callable[..., Array]] = {
    **{name: getattr(np, name) for name in "exp2 expm1 log1p cbrt hypot copysign".split()},
    **{name: getattr(np, name) for name in ("fmax", "fmin", "nextafter")},
    "exp10": partial(np.power, 10),
    "atan2": np.arctan2,
    "bessel_i0": np.i0,
    "round_away": _round_away,
    "fma": _fma,
    "ldexp": _ldexp,
    "mul_high": _mul_high,
    "reverse_bits": _reverse_bits,
}
_OF_EACH = {**MEANINGS, **{name: elementwise(each) for name, each in _FORMULAS.items()}}


def of_each(name: str, operands: Sequence[Array], count: int, dtype: DType) -> Array:
    """The result may be of rank 0, if all operands are."""
    if name not in _OF_EACH:
        raise OperandError(f"there is no intrinsic '{name}'")
    return _OF_EACH[name].compute(Call(operands, [Output((count,), dtype)], {}))[0]


def converted(values: Array, source: str, target: str, mode: int, saturates: int) -> Array:
    """`mode` is a `RoundMode`."""
    name = RoundMode(mode).name.removeprefix("CAST_").lower()
    name = _ROUND_MODES.get(name, name)
    values = decode(source, values) if source in ENCODINGS else values
    if target in ENCODINGS:
        return encode(target, values, name, saturates=bool(saturates))
    name = "rint" if name == "none" and source == target else name
    options = {"round": name, "saturate": "on" if saturates else "off"}
    call = Call([values.reshape(-1)], [Output((values.size,), lane_type(target))], options)
    return MEANINGS["convert"].compute(call)[0].reshape(values.shape)
