"""The cube's transfers that do more than copy: windows of an image, and scaled results."""

from collections.abc import Callable, Sequence

import numpy as np

from ascendir.sim.operations import moving
from ascendir.sim.operations.call import Array, Call, Meaning, OperandError
from ascendir.sim.operations.matrix import nibbles

_BLOCK_BYTES = 32
_NIBBLES = 2 * _BLOCK_BYTES
_LARGEST_HALF = 65504
_Load = Callable[[Call, Array, Array, tuple[int, ...]], Array]


def _pad_matrix(_: Call, source: Array, pad: Array, shape: tuple[int, ...]) -> Array:
    return moving.padded(source, shape, pad)


def _patches(call: Call, image: Array, pad: Array, shape: tuple[int, ...]) -> Array:
    """A row for each place of the filter. Columns go by block of channels, tap and channel."""
    first, _, first_col, first_row, height, width, *rest = map(int, call.ins[1:])
    left, right, top, _, stride_w, stride_h, taps_w, taps_h, dilation_w, dilation_h = rest
    span = width + left + right - (taps_w - 1) * dilation_w - 1
    if 0 in (image.size, stride_w, stride_h, taps_w, taps_h) or span < 0:
        raise OperandError("its filter has no place in its image")
    block = _BLOCK_BYTES // call.outs[0].dtype.itemsize
    down, across = np.divmod(first_row + np.arange(shape[0])[:, None], span // stride_w + 1)
    taps, channel = np.divmod(first_col + np.arange(shape[1]), block)
    plane, tap = np.divmod(taps, taps_w * taps_h)
    y = down * stride_h - top + tap // taps_w * dilation_h
    x = across * stride_w - left + tap % taps_w * dilation_w
    places = first + ((plane * height + y) * width + x) * block + channel
    is_inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    return np.where(is_inside, image[places % image.size], pad)


def _padding_load(load: _Load, pad_position: int) -> Meaning:
    def arranged(call: Call, source: Array, pad: Array) -> Sequence[Array]:
        shape = call.outs[0].shape
        if "transposed" in call.options:
            return (load(call, source, pad, shape[::-1]).T,)
        return (load(call, source, pad, shape),)

    def compute(call: Call) -> Sequence[Array]:
        return arranged(
            call, call.ins[0], call.ins[pad_position].reshape(1).view(call.outs[0].dtype)[0]
        )

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        return arranged(call, undefined[0], np.array(False))

    return Meaning(compute, spread)


def _transpose_nibbles(call: Call) -> Sequence[Array]:
    squares = nibbles(call.ins[0]).reshape(-1, _NIBBLES, _NIBBLES).swapaxes(1, 2)
    return ((squares[..., 1::2] << 4 | squares[..., ::2] & 15).reshape(call.outs[0].shape),)


def _spread_nibbles(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    squares = undefined[0].repeat(2, -1).reshape(-1, _NIBBLES, _NIBBLES).swapaxes(1, 2)
    return ((squares[..., 1::2] | squares[..., ::2]).reshape(call.outs[0].shape),)


def _joined(source: Array, cols: int) -> Array:
    """Several matrices come with their columns in groups of 16."""
    return source.reshape(*source.shape[:2], -1)[..., :cols] if source.ndim == 4 else source


def _scaled(call: Call, values: Array, words: Array) -> Array:
    """A word has a factor in bits 13 to 31, a shift in 32 to 35 that bit 36 turns on, an offset in
    37 to 45, and in bit 46 whether the result has a sign.
    """
    words, dtype = words.view(np.int64), call.outs[0].dtype
    if values.dtype == np.int32:
        shifted = np.clip(values >> (words >> 32 & 15) + 1, -(1 << 15), (1 << 15) - 1)
        values = np.where(words >> 36 & 1, shifted, values)
    if "relu" in call.options:
        values = np.maximum(values, 0)
    values = values.astype(np.float32) * (words & 0xFFFFE000).astype(np.uint32).view(np.float32)
    if dtype.itemsize > 1:
        return np.clip(values, -_LARGEST_HALF, _LARGEST_HALF).astype(dtype)
    whole = np.clip(np.nan_to_num(np.rint(values)), -256, 255).astype(np.int64)
    offsets, lowest = (words >> 37 & 0x1FF ^ 0x100) - 0x100, (words >> 46 & 1) * -128
    return np.clip(whole + offsets, lowest, lowest + 255).astype(dtype)


def _drain(call: Call) -> Sequence[Array]:
    values = _joined(call.ins[0], call.outs[0].shape[-1])
    if len(call.ins) == 1:
        return moving.ROWS["copy"].compute(call._replace(ins=[values]))
    return (_scaled(call, values, call.ins[1].reshape(-1)),)


def _spread_drain(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    reached = _joined(undefined[0], call.outs[0].shape[-1])
    return (reached | undefined[1] if undefined[1:] else reached,)


ROWS: dict[str, Meaning] = {
    "pad_matrix": _padding_load(_pad_matrix, 1),
    "image_to_columns": _padding_load(_patches, 2),
    "transpose_nibbles": Meaning(_transpose_nibbles, _spread_nibbles),
    "drain": Meaning(_drain, _spread_drain),
}
