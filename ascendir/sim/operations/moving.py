"""Operations that give elements a new place."""

from collections.abc import Callable, Sequence

import numpy as np

from ascendir.sim.dtypes import DType, float_info, is_float
from ascendir.sim.operations.call import Array, Call, Meaning, OperandError, blind_move

_DEFINED = np.zeros((), np.bool_)


def _pad_value(call: Call, dtype: DType) -> Array:
    pad = call.options.get("pad", "zero")
    if pad == "zero":
        return np.zeros((), dtype)
    if not is_float(dtype):
        return np.array(np.iinfo(dtype).max if pad == "max" else np.iinfo(dtype).min, dtype)
    has_infinity = np.isinf(np.array(np.inf).astype(dtype))
    largest = np.inf if has_infinity else float(float_info(dtype).max)
    return np.array(largest if pad == "max" else -largest, dtype)


def _reshaped(source: Array, shape: tuple[int, ...]) -> Array:
    try:
        return source.reshape(shape)
    except ValueError:
        sides = ("x".join(map(str, side)) for side in (source.shape, shape))
        raise OperandError("it copies {} elements to {}".format(*sides)) from None


def _halves(call: Call, source: Array) -> Sequence[Array]:
    rows, cols = call.outs[0].shape
    if call.options["split"] == "rows":
        return source[:rows], source[rows : 2 * rows]
    return source[:, :cols], source[:, cols : 2 * cols]


def _copy(call: Call) -> Sequence[Array]:
    source, (shape, dtype), options = call.ins[0], call.outs[0], call.options
    if "relu" in options:
        source = np.maximum(source, np.zeros((), source.dtype))
    if source.dtype != dtype:
        # Only the way out of L0C converts, and it narrows. Every other route moves bits.
        source = source.view(dtype) if source.itemsize == dtype.itemsize else source.astype(dtype)
    if "split" in options:
        return _halves(call, source)
    if source.shape != shape:
        source = _reshaped(source, shape)
    return (source,) if len(call.outs) == 1 else (source, _pad_value(call, dtype))


def _spread_copy(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    if "split" in call.options:
        return _halves(call, undefined[0])
    return (_reshaped(undefined[0], call.outs[0].shape), _DEFINED)[: len(call.outs)]


def padded(source: Array, shape: tuple[int, ...], pad: Array) -> Array:
    """The source in the first corner of `shape`, cut off where it is larger."""
    result = np.full(shape, pad)
    corner = tuple(slice(min(sizes)) for sizes in zip(source.shape, shape, strict=True))
    result[corner] = source[corner]
    return result


def _fill_pad(call: Call) -> Sequence[Array]:
    shape, dtype = call.outs[0]
    return (padded(call.ins[0].view(dtype), shape, _pad_value(call, dtype)),)


def _spread_fill_pad(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (padded(undefined[0], call.outs[0].shape, _DEFINED),)


def _gather(call: Call) -> Sequence[Array]:
    table, indices = call.ins
    outside = indices[(indices < 0) | (indices >= table.size)]
    if outside.size:
        raise OperandError(f"index {outside[0]} is outside the table of {table.size} elements")
    return (table[indices].view(call.outs[0].dtype),)


def _spread_gather(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    table, indices = undefined
    return (table.take(call.ins[1], mode="clip") | indices,)


def _rearrangement(arrange: Callable[[Sequence[Array]], Array]) -> Meaning:
    """A blind move whose result keeps its bits, whatever the output's type."""

    def compute(call: Call) -> Sequence[Array]:
        return (arrange(call.ins).view(call.outs[0].dtype),)

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        return (arrange(undefined),)

    return Meaning(compute, spread)


def _transposed_blocks(call: Call, blocks: Sequence[Array]) -> Sequence[Array]:
    """In each repeat the inputs are the rows of a matrix, and the outputs share its transpose.

    Further inputs are the lists of their addresses.
    """
    columns = np.stack(blocks[: len(call.outs)], axis=2)
    return list(columns.reshape(len(columns), len(call.outs), -1).swapaxes(0, 1))


ROWS: dict[str, Meaning] = {
    "inspect": blind_move(lambda _call, _operands: ()),
    "prefetch": blind_move(lambda _call, _operands: ()),
    "transpose_blocks": blind_move(_transposed_blocks),
    "copy": Meaning(_copy, _spread_copy),
    "fill_pad": Meaning(_fill_pad, _spread_fill_pad),
    "gather": Meaning(_gather, _spread_gather),
    "concat": _rearrangement(lambda ins: np.concatenate(ins, axis=1)),
    "transpose_each": _rearrangement(lambda ins: ins[0].swapaxes(-1, -2)),
    "transpose": _rearrangement(lambda ins: ins[0].T),
}
