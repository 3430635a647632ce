"""Transfers that write more than they read."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning, OperandError, blind_move
from ascendir.sim.operations.moving import padded


def _in_blocks(source: Array, shape: tuple[int, ...]) -> Array:
    """The last axis becomes two, and is filled up with zeros."""
    zero = np.zeros((), source.dtype)
    return padded(source, (*shape[:-2], prod(shape[-2:])), zero).reshape(shape)


def _split_rows(call: Call) -> Sequence[Array]:
    shape, dtype = call.outs[0]
    return (_in_blocks(call.ins[0].view(dtype), shape),)


def _spread_split_rows(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (_in_blocks(undefined[0], call.outs[0].shape),)


def _surrounded(call: Call, rows: Array, value: Array) -> Array:
    """Rows of bytes after `left` elements of filler: `value` if it is used, else a row's first."""
    _, left, uses_value, _ = call.ins
    width, shape = int(call.options["element_bytes"]), call.outs[0].shape
    rows = rows.reshape(*shape[:-1], -1)  # In compact mode, several become one.
    filler = value[:width] if uses_value or rows.shape[-1] < width else rows[..., :width]
    result = np.array(np.broadcast_to(np.tile(filler, shape[-1] // width), shape))
    start = int(left) * width
    result[..., start : start + rows.shape[-1]] = rows
    return result


def _pad_rows(call: Call) -> Sequence[Array]:
    return (_surrounded(call, call.ins[0], call.ins[3].reshape(1).view(call.outs[0].dtype)),)


def _spread_pad_rows(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (_surrounded(call, undefined[0], np.zeros(call.ins[3].itemsize, np.bool_)),)


def _padded_axes(call: Call, source: Array, value: Array) -> Array:
    pairs = zip(call.ins[2:], source.shape, call.outs[0].shape, strict=True)
    widths = [(int(left), whole - own - int(left)) for left, own, whole in pairs]
    if call.options.get("nearest"):
        return np.pad(source, widths, "edge")
    return np.pad(source, widths, constant_values=value)


def _broadcast(call: Call, operands: Sequence[Array]) -> Sequence[Array]:
    result, source = np.reshape([int(each) for each in call.ins[1:]], (2, -1))
    if not np.all((source == result) | (source == 1)):
        raise OperandError(f"cannot broadcast {source.tolist()} to {result.tolist()}")
    return (np.broadcast_to(operands[0].reshape(source), tuple(result)).reshape(-1),)


def _repeated(call: Call, operands: Sequence[Array]) -> Sequence[Array]:
    return (np.resize(operands[0], call.outs[0].shape),)


ROWS: dict[str, Meaning] = {
    "split_rows": Meaning(_split_rows, _spread_split_rows),
    "pad_rows": Meaning(_pad_rows, _spread_pad_rows),
    "pad_axes": blind_move(lambda call, ins: (_padded_axes(call, ins[0], ins[1]),)),
    "broadcast_axes": blind_move(_broadcast),
    "repeat": blind_move(_repeated),
}
