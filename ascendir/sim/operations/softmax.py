"""The softmax family. A matrix of three axes is in the NZ format: columns of 16, row by row.

A row's statistics come from its first `cols` elements. The rest go through the same arithmetic,
except in the NZ format, where they stay as they are.
"""

from collections.abc import Sequence

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning
from ascendir.sim.operations.composite import composite, row_sums


def _by_rows(stored: Array) -> Array:
    return stored.swapaxes(0, 1).reshape(stored.shape[1], -1) if stored.ndim == 3 else stored


def _like(stored: Array, result: Array, cols: Array) -> Array:
    if stored.ndim != 3:
        return result
    result = np.where(np.arange(int(result.shape[1])) < cols, result, _by_rows(stored))
    return result.reshape(len(result), len(stored), -1).swapaxes(0, 1)


def _step(call: Call) -> tuple[Array, Array, Array, Array, Array]:
    """Powers, their sum, the maximum, the factor for earlier powers, and this matrix's maximum."""
    stored, cols, *earlier = call.ins
    rows = _by_rows(stored)
    own = rows[:, : int(cols)].max(1, keepdims=True)
    highest = np.maximum(own, earlier[1][:, :1]) if earlier else own
    powers = np.exp(rows - highest)
    if not earlier:
        return powers, row_sums(powers, cols), highest, own, own
    factor = np.exp(earlier[1][:, :1] - highest)
    return powers, row_sums(powers, cols) + factor * earlier[0][:, :1], highest, factor, own


def _undivided(call: Call) -> Sequence[Array]:
    powers, *statistics = _step(call)
    return _like(call.ins[0], powers, call.ins[1]), *statistics


def _softmax(call: Call) -> Sequence[Array]:
    powers, total, highest, *_ = _step(call)
    return _like(call.ins[0], powers / total, call.ins[1]), total, highest


def _log10_softmax(call: Call) -> Sequence[Array]:
    shares, *statistics = _softmax(call)
    return np.log10(shares), *statistics


def _flash(call: Call) -> Sequence[Array]:
    powers, total, highest, factor, _ = _step(call)
    return powers / total, total, highest, factor * call.ins[2][:, :1] / total


def _shifted(call: Call) -> Sequence[Array]:
    """Each eighth of a row is moved by its mean, in proportion to `alpha`, to spare f16's range.

    The means are those of the first eight repeats, with the later ones folded onto them.
    """
    rows, cols, alpha, *earlier = call.ins
    gain, part = alpha / (1 - alpha) if alpha != 1 else alpha, int(cols) // 8
    rest = np.pad(rows[:, 512 : int(cols)], [(0, 0), (0, -int(cols) % 64)])
    sums = rows[:, :512].reshape(-1, 8, 64).sum(2)
    means = (sums + rest.reshape(len(rows), rest.shape[1] // 64, 8, 8).sum((1, 3))) / part
    mean = own_mean = means.mean(1, keepdims=True)
    moves = ((own_mean - means) * gain).repeat(part, 1)
    rows = rows - np.pad(moves, [(0, 0), (0, rows.shape[1] - 8 * part)])
    before: list[Array] = []
    if earlier:
        count, (last_mean, last_sum, last_max) = int(earlier[0]), (a[:, :1] for a in earlier[1:])
        mean = (last_mean * (count - 1) + own_mean) / count
        before = [last_sum, last_max + (last_mean - mean) * gain]
    moved = rows + (own_mean - mean) * gain
    powers, total, highest, factor, _ = _step(call._replace(ins=[moved, cols, *before]))
    return powers, mean, total, highest, factor


def _given(call: Call) -> Sequence[Array]:
    rows, total, highest = call.ins
    return (np.exp(rows - highest[:, :1]) / total[:, :1],)


def _gradient_front(call: Call) -> Sequence[Array]:
    gradient, shares, cols = call.ins
    return (row_sums(gradient * shares, cols),)


def _gradient(call: Call) -> Sequence[Array]:
    return ((call.ins[0] - _gradient_front(call)[0]) * call.ins[1],)


def _matches(call: Call) -> Array:
    maxima, bits = call.ins[:2]
    unsigned = np.dtype(f"u{maxima.itemsize}")
    return np.ascontiguousarray(maxima).view(unsigned) == bits.astype(unsigned)


def _has_bits(call: Call) -> Sequence[Array]:
    return (np.asarray(_matches(call).any(), call.outs[0].dtype),)


def _spread_has_bits(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (np.asarray(undefined[0].any()),)


def _fill_rows(call: Call) -> Sequence[Array]:
    return (np.where(_matches(call), call.ins[2].astype(call.outs[0].dtype), call.ins[3]),)


def _spread_fill_rows(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (undefined[0] | (undefined[3] & ~_matches(call)),)


ROWS: dict[str, Meaning] = {
    "softmax": composite(_softmax),
    "log10_softmax": composite(_log10_softmax),
    "softmax_given": composite(_given),
    "softmax_flash": composite(_flash),
    "softmax_undivided": composite(_undivided),
    "softmax_shifted": composite(_shifted),
    "softmax_grad": composite(_gradient),
    "softmax_grad_front": composite(_gradient_front),
    "has_bits": Meaning(_has_bits, _spread_has_bits),
    "fill_rows_with_bits": Meaning(_fill_rows, _spread_fill_rows),
}
