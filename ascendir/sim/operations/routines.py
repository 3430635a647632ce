"""The library's other routines: means and running sums, top-k, scales, dropout and moves."""

from collections.abc import Sequence

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning, blind_move
from ascendir.sim.operations.composite import composite
from ascendir.sim.operations.elementwise import spread_in_place
from ascendir.sim.operations.precision import widened


def _mean(axis: int) -> Meaning:
    def formula(call: Call) -> Sequence[Array]:
        return (call.ins[0].sum(axis, keepdims=True) / call.ins[0].shape[axis],)

    return composite(formula)


def _running_sum(call: Call) -> Sequence[Array]:
    sums = call.ins[0].cumsum(int(call.options["axis"]))
    return sums, sums[-1]


def _ranks(call: Call) -> Array:
    """Of equal values the first comes first, and NaN comes last."""
    values = widened(call.ins[0])
    order = np.argsort(-values if int(call.ins[1]) else values, 1, kind="stable")
    return order[:, : call.outs[0].shape[1]]


def _picked(call: Call, operands: Sequence[Array], numbers: Array) -> tuple[Array, Array]:
    values, ranks = operands[0], _ranks(call)
    indices = np.broadcast_to(operands[3] if call.options["indexed"] else numbers, values.shape)
    return np.take_along_axis(values, ranks, 1), np.take_along_axis(indices, ranks, 1)


def _top_k(call: Call) -> Sequence[Array]:
    """A row that is finished has the number of columns for each index."""
    values, indices = _picked(call, call.ins, np.arange(int(call.ins[0].shape[1])))
    if call.options["finishes"]:
        indices = np.where(call.ins[-1] != 0, call.ins[2], indices)
    return values, indices.astype(call.outs[1].dtype)


def _spread_top_k(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    is_unsure = undefined[0].any(1, keepdims=True)
    indices = _picked(call, undefined, np.array(False))[1] | is_unsure
    return np.asarray(is_unsure), indices | undefined[-1] if call.options["finishes"] else indices


def _quantize_in_halves(call: Call) -> Sequence[Array]:
    values, scale, offset = (each.astype(np.float16) for each in call.ins)
    whole = np.nan_to_num(np.rint(values * scale + offset))
    return (np.clip(whole, -128, 127).astype(call.outs[0].dtype),)


def _scale_columns(call: Call) -> Sequence[Array]:
    """A scale of 64 bits has a float in its lower half."""
    values, scale, cols = call.ins
    if scale.dtype == np.uint64:
        scale = scale.astype(np.uint32).view(np.float32)
    result = values.astype(np.float32)
    result[:, : int(cols)] *= scale
    return (result,)


def _shift_and_scale(call: Call) -> Sequence[Array]:
    working = np.float16 if call.outs[0].dtype == np.float16 else np.float32
    values, offset, scale = (each.astype(working) for each in call.ins)
    return ((values + offset) * scale,)


def _drop_out(call: Call) -> Sequence[Array]:
    (values, mask, kept), dtype = call.ins, call.outs[0].dtype
    if call.options["bits"]:
        bits = np.unpackbits(mask, 1, values.shape[1], bitorder="little")
        values = np.where(bits, widened(values), 0)
    else:
        values = widened(values) * mask
    return ((values * widened(np.asarray(1 / kept, dtype))).astype(dtype),)


def _spread_drop_out(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    values, mask, _ = undefined
    return (values | (mask.repeat(8, 1)[:, : values.shape[1]] if call.options["bits"] else mask),)


def _filled_columns(call: Call, matrix: Array, value: Array) -> Array:
    offsets = np.arange(int(matrix.shape[1])) - int(call.ins[2])
    return np.where((offsets >= 0) & (offsets < call.ins[3]), value.astype(matrix.dtype), matrix)


def _padded_columns(call: Call, matrix: Array, value: Array) -> Array:
    left, right = (np.full((len(matrix), int(n)), value, matrix.dtype) for n in call.ins[2:])
    return np.hstack([left, matrix, right])


def _permuted(call: Call, operands: Sequence[Array]) -> Sequence[Array]:
    lengths, order = [int(n) for n in call.ins[1:]], [int(n) for n in str(call.options["order"])]
    return (operands[0].reshape(lengths).transpose(order).reshape(-1),)


ROWS: dict[str, Meaning] = {
    "row_mean": _mean(1),
    "col_mean": _mean(0),
    "running_sum": composite(_running_sum),
    "top_k": Meaning(_top_k, _spread_top_k),
    "quantize_in_halves": Meaning(_quantize_in_halves, spread_in_place),
    "scale_columns": composite(_scale_columns),
    "shift_and_scale": composite(_shift_and_scale),
    "drop_out": Meaning(_drop_out, _spread_drop_out),
    "fill_columns": blind_move(lambda call, ins: (_filled_columns(call, *ins[:2]),)),
    "permute_axes": blind_move(_permuted),
    "pad_columns": blind_move(lambda call, ins: (_padded_columns(call, *ins[:2]),)),
}
