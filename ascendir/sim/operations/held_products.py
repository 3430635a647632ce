"""A product of the Matmul library in two steps, between which the library holds the sum."""

from collections.abc import Sequence

import numpy as np

from ascendir.sim.dtypes import is_float
from ascendir.sim.operations import fractals, matrix
from ascendir.sim.operations.call import Array, Call, Meaning, OperandError, Output

_MATMUL, _QUANTIZE = matrix.ROWS["matmul"], fractals.ROWS["drain"]
_ROUNDINGS: tuple[dict[str, str | int], ...] = ({}, {"hf32": "even"}, {"hf32": "zero"})


def _unpacked(pairs: Array, axis: str | int | None) -> Array:
    """Of two 4-bit integers, the first is in the low bits."""
    if axis is None:
        return pairs
    if pairs.dtype == np.bool_:
        return pairs.repeat(2, int(axis))
    both = np.stack((pairs << 4 >> 4, pairs >> 4), int(axis) + 1)
    return both.reshape(len(pairs), -1) if axis else both.reshape(-1, pairs.shape[1])


def _product(call: Call, ins: Sequence[Array]) -> Call:
    """After the bias, if any, and the factors comes an index into `_ROUNDINGS`."""
    *bias, left, right, _ = ins
    left = _unpacked(left, call.options.get("pairs_of_a"))
    right = _unpacked(right, call.options.get("pairs_of_b"))
    dtype = np.dtype(np.float32 if is_float(left.dtype) else np.int32)
    result = Output((left.shape[0], right.shape[1]), dtype)
    return Call([*bias, left, right], [result], _ROUNDINGS[int(call.ins[-1])])


def _hold(call: Call) -> Sequence[Array]:
    return _MATMUL.compute(_product(call, call.ins))


def _spread_held(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return _MATMUL.spread(call, _product(call, undefined).ins)


def _padded(values: Array, shape: Sequence[int]) -> Array:
    """Some formats store whole blocks."""
    if len(values) > shape[0] or values.shape[1] > shape[1]:
        raise OperandError("the shape has changed since the product")
    return np.pad(values, ((0, shape[0] - len(values)), (0, shape[1] - values.shape[1])))


def _store(call: Call) -> Sequence[Array]:
    (total, *words), (shape, dtype) = call.ins, call.outs[0]
    if words:
        (total,) = _QUANTIZE.compute(Call(call.ins, [Output(total.shape, dtype)], {}))
    return (_padded(total.astype(dtype), shape),)


def _spread_stored(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    reached = np.broadcast_to(undefined[0] | undefined[-1], call.ins[0].shape)
    return (_padded(reached, call.outs[0].shape),)


ROWS: dict[str, Meaning] = {
    "matmul_hold": Meaning(_hold, _spread_held),
    "matmul_store": Meaning(_store, _spread_stored),
}
