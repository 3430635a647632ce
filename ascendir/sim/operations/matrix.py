"""The cube's matrix product."""

from collections.abc import Sequence

import numpy as np

from ascendir.sim.dtypes import is_float
from ascendir.sim.operations.call import Array, Call, Meaning
from ascendir.sim.operations.precision import widened


def _integer_product(left: Array, right: Array) -> Array:
    # BLAS is far faster than numpy's integer loop, and a double holds these sums exactly.
    exact = np.float64 if max(left.itemsize, right.itemsize) <= 2 else np.int64
    return (left.astype(exact) @ right.astype(exact)).astype(np.int64)


def _matmul(call: Call) -> Sequence[Array]:
    *accumulator, left, right = call.ins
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


ROWS: dict[str, Meaning] = {"matmul": Meaning(_matmul, _spread)}
