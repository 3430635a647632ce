"""The cube's matrix product."""

from collections.abc import Sequence

import numpy as np

from ascendir.sim.dtypes import is_float
from ascendir.sim.operations.call import Array, Call, Meaning, OperandError
from ascendir.sim.operations.precision import widened

_GROUP = 32
"""The elements along the depth that share an exponent."""
_HF32_DROPS = 12
"""Of a float's 23 bits of fraction."""


def _integer_product(left: Array, right: Array) -> Array:
    # BLAS is far faster than numpy's integer loop, and a double holds these sums exactly.
    exact = np.float64 if max(left.itemsize, right.itemsize) <= 2 else np.int64
    return (left.astype(exact) @ right.astype(exact)).astype(np.int64)


def nibbles(packed: Array) -> Array:
    """Each byte of the last axis becomes two signed numbers, its lower half first."""
    return np.stack((packed << 4 >> 4, packed >> 4), -1).reshape(*packed.shape[:-1], -1)


def _as_hf32(values: Array, ties_to_even: bool) -> Array:
    bits = values.view(np.uint32)
    below_half = (1 << _HF32_DROPS - 1) - 1
    rounded = bits + below_half + (bits >> _HF32_DROPS & int(ties_to_even))
    kept: Array = rounded >> _HF32_DROPS << _HF32_DROPS
    return np.where(np.isnan(values), values, kept.view(np.float32))


def _matmul(call: Call) -> Sequence[Array]:
    *accumulator, left, right = call.ins
    if "nibbles" in call.options:
        left, right = nibbles(left), nibbles(right.T).T
    if ties := call.options.get("hf32"):
        left, right = (_as_hf32(each, ties == "even") for each in (left, right))
    if is_float(left.dtype):
        product = widened(left) @ widened(right)
    else:
        product = _integer_product(left, right)
    if accumulator:
        product += accumulator[0]
    return (product.astype(call.outs[0].dtype, copy=False),)


def _spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    *accumulator, left, right = undefined
    reached = np.logical_or(left.any(1, keepdims=True), right.any(0, keepdims=True))
    return (reached | accumulator[0] if accumulator else reached,)


def _scaled(values: Array, exponents: Array) -> Array:
    """Along the second axis. An exponent is biased by 127, and 255 stands for NaN."""
    if exponents.itemsize != 1:
        raise OperandError(f"an exponent has one byte, and these have {exponents.itemsize}")
    codes = exponents.view(np.uint8).repeat(_GROUP, 1)[:, : values.shape[1]].astype(np.int32)
    return np.where(codes == 255, np.nan, np.ldexp(values.astype(np.float64), codes - 127))


def _scaled_matmul(call: Call) -> Sequence[Array]:
    *accumulator, of_left, of_right, left, right = call.ins
    factors = _scaled(left, of_left), _scaled(right.T, of_right.T).T
    return _matmul(call._replace(ins=[*accumulator, *factors]))


def _spread_scaled(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    *accumulator, of_left, of_right, left, right = undefined
    return _spread(call, [*accumulator, np.hstack((left, of_left)), np.vstack((right, of_right))])


ROWS: dict[str, Meaning] = {
    "matmul": Meaning(_matmul, _spread),
    "matmul_mx": Meaning(_scaled_matmul, _spread_scaled),
}
