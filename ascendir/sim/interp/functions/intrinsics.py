"""What intrinsics make of registers. A register is its bytes, and a mask has a bool for each."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ascendir.dialects.aicore.functions import MASK_BITS
from ascendir.dialects.ascendc.vector.parameters import CMPMODE, ReduceType
from ascendir.sim.dtypes import DType, is_float
from ascendir.sim.interp.functions.numbers import converted, lane_type, of_each
from ascendir.sim.operations.call import Array
from ascendir.sim.operations.encodings import is_packed

_LEAST_NORMAL: dict[DType, float] = {np.dtype("f2"): 2.0**-14, np.dtype("f4"): 2.0**-126}


class Signature(NamedTuple):
    name: str
    types: list[str]
    """That of the result's lanes, and if it differs that of the source's."""
    size: int
    """The bytes of the result."""

    @property
    def lane(self) -> DType:
        return lane_type(self.types[0])

    @property
    def source(self) -> DType:
        return lane_type(self.types[-1])


def active(mask: Array, lanes: int) -> Array:
    """A lane's lowest bit counts."""
    return mask[:: MASK_BITS // lanes]


def _mask_of(enabled: Array) -> Array:
    mask = np.zeros(MASK_BITS, np.bool_)
    active(mask, len(enabled))[:] = enabled
    return mask


def _lanes(value: Any, dtype: DType) -> Array:
    return value.view(dtype) if np.ndim(value) else np.array(value).astype(dtype)


def _zeroed(values: Array, mask: Array) -> Array:
    return np.where(active(mask, len(values)), values, np.zeros((), values.dtype))


def _at_start(values: Array, size: int) -> Array:
    result = np.zeros(size // values.itemsize, values.dtype)
    result[: len(values)] = values
    return result


def _flushed(values: Array) -> Array:
    """A subnormal number becomes a zero of its sign."""
    return np.where(np.abs(values) < _LEAST_NORMAL[values.dtype], values * 0, values)


def _elementwise(s: Signature, *operands: Any) -> Array:
    *sources, last = operands
    is_masked = np.ndim(last) > 0 and last.dtype == np.bool_
    count = s.size // s.lane.itemsize
    given = [_lanes(each, s.lane) for each in (sources if is_masked else operands)]
    name = s.name.removesuffix("_ftz")
    if name != s.name and s.lane in _LEAST_NORMAL:
        result = _flushed(of_each(name, list(map(_flushed, given)), count, s.lane))
    else:
        result = of_each(name, given, count, s.lane)
    result = result if result.ndim else np.broadcast_to(result, count)
    return _zeroed(result, last) if is_masked else result.copy()


def _select(s: Signature, mask: Array, first: Array, second: Array, *_: int) -> Array:
    word = np.dtype(f"u{s.lane.itemsize}")
    return np.where(active(mask, s.size // word.itemsize), first.view(word), second.view(word))


def _compare(s: Signature, left: Array, right: Any, order: int, mask: Array) -> Array:
    holds = getattr(operator, CMPMODE(order).name.lower())
    return _mask_of(holds(left.view(s.lane), _lanes(right, s.lane))) & mask


def _convert(
    s: Signature, source: Array, layout: int, saturates: int, mode: int, mask: Array
) -> Array:
    """The narrower side uses one of each two or four places, and `layout` says which."""
    values, result = source.view(s.source), np.zeros(s.size // s.lane.itemsize, s.lane)
    reads, writes = (2 if is_packed(name) else 1 for name in (s.types[-1], s.types[0]))
    count = min(len(values) * reads, len(result) * writes)
    read, written = len(values) * reads // count, len(result) * writes // count
    first = max(layout, 0) % read
    enabled = np.repeat(active(mask, len(values))[first::read], reads)
    made = converted(values[first::read], s.types[-1], s.types[0], mode, saturates)
    result[max(layout, 0) % written :: written] = np.where(enabled[::writes], made, 0)
    return result


def _exp_diff(s: Signature, left: Array, right: Array, layout: int, mask: Array) -> Array:
    step = s.lane.itemsize // s.source.itemsize
    a, b = (each.view(s.source)[layout % step :: step].astype(s.lane) for each in (left, right))
    return _zeroed(np.exp(a - b), mask)


def _sum_with_carry(s: Signature, left: Array, right: Array, carry: Array) -> tuple[Array, Array]:
    a, b = (each.view(f"u{s.lane.itemsize}") for each in (left, right))
    total = a + b + active(carry, len(a))
    return total, (total < a) | ((total == a) & (b != 0))


def _reduce(s: Signature, source: Array, kind: int, group: int, mask: Array) -> Array:
    """A sum goes by a binary tree. The extreme of a whole register is followed by its index."""
    values = source.view(s.source)
    shape, enabled = (-1, group // s.source.itemsize), active(mask, len(values))
    if kind == ReduceType.SUM:
        sums = _zeroed(values, mask).astype(s.lane).reshape(shape)
        while sums.shape[1] > 1:
            sums = sums[:, ::2] + sums[:, 1::2]
        return _at_start(sums[:, 0], s.size)
    limits = np.iinfo(s.lane) if not is_float(s.lane) else None
    ends = np.array((limits.min, limits.max) if limits else (-np.inf, np.inf), s.lane)
    rows = np.where(enabled, values, ends[int(kind == ReduceType.MIN)]).reshape(shape)
    places = rows.argmax(1) if kind == ReduceType.MAX else rows.argmin(1)
    result = _at_start(rows[np.arange(len(rows)), places], s.size)
    if len(rows) == 1:
        result.view(f"u{s.lane.itemsize}")[1] = places[0]
    return result


def _zip(s: Signature, even: Array, odd: Array) -> Array:
    return np.stack([even.view(s.lane), odd.view(s.lane)], 1).reshape(-1)


def _pack(s: Signature, source: Array, part: int) -> Array:
    low = source.view(s.lane)[:: s.source.itemsize // s.lane.itemsize]
    return np.roll(_at_start(low, s.size), part * len(low))


def _unpack(s: Signature, source: Array, part: int) -> Array:
    count = s.size // s.lane.itemsize
    return source.view(s.source)[part * count :][:count].astype(s.lane)


def _iota(s: Signature, start: float, descends: int) -> Array:
    steps = np.arange(s.size // s.lane.itemsize)
    return (start + (steps[::-1] if descends else steps)).astype(s.lane)


def _histogram(s: Signature, source: Array, half: int, accumulates: int, mask: Array) -> Array:
    counts = np.bincount(source[mask], minlength=256)
    return np.split(counts.cumsum() if accumulates else counts, 2)[half].astype(s.lane)


def _mask_of_bits(_: Signature, source: Array, first: int, size: int) -> Array:
    """More bits than a mask has are thinned out, and fewer are repeated."""
    bits = np.unpackbits(source[first : first + size], bitorder="little").view(np.bool_)
    return bits[np.arange(MASK_BITS) * len(bits) // MASK_BITS]


def _mask_reach(_: Signature, mask: Array, units: int) -> int:
    """Where a unit is a block, any of its bits enables it."""
    enabled = mask.reshape(min(units, MASK_BITS), -1)
    places = np.flatnonzero(enabled.any(1) if units == 8 else enabled[:, 0])
    return int(places[-1] + 1) * units // len(enabled) if places.size else 0


def _index_reach(s: Signature, index: Array, mask: Array, lanes: int) -> int:
    used = index.view(s.lane)[:lanes][active(mask, lanes)]
    return min(int(used.max()) + 1, 1 << 40) if used.size else 0


def _enabled(s: Signature, mask: Array) -> Array:
    return active(mask, MASK_BITS // s.lane.itemsize)


_Formula = Callable[..., Array | int]
_FORMULAS: dict[str, _Formula] = {
    "select": _select,
    "compare": _compare,
    "convert": _convert,
    "exp_diff": _exp_diff,
    "reduce": _reduce,
    "zip": _zip,
    "pack": _pack,
    "unpack": _unpack,
    "iota": _iota,
    "histogram": _histogram,
    "mask_of_bits": _mask_of_bits,
    "mask_reach": _mask_reach,
    "index_reach": _index_reach,
}
_SHORT: dict[str, Callable[[Signature, *tuple[Any, ...]], Any]] = {
    "mask_first": lambda _, *a: _mask_of(np.arange(int(a[1])) < int(a[0]) % (1 << 32)),
    "mask_every": lambda _, *a: _mask_of(np.arange(int(a[1])) % int(a[0]) == 0),
    "bits_of_mask": lambda s, *a: _at_start(
        np.packbits(active(a[0], 8 * a[1]), 0, "little"), s.size
    ),
    "add_with_carry": lambda s, *a: _zeroed(_sum_with_carry(s, a[0], a[1], a[2])[0], a[3]),
    "carry": lambda s, *a: _mask_of(_sum_with_carry(s, a[0], a[1], a[2])[1]) & a[3],
    "splat": lambda s, *a: np.full(s.size // s.lane.itemsize, a[0].view(s.lane)[-a[1]]),
    "unzip": lambda s, *a: a[0].view(s.lane)[a[1] :: 2].copy(),
    "interleave": lambda s, *a: np.split(_zip(s, a[0], a[1]), 2)[int(a[2])],
    "deinterleave": lambda s, *a: np.concatenate(a[:2]).view(s.lane)[a[2] :: 2].copy(),
    "permute": lambda s, *a: np.take(a[0].view(s.lane), a[1].view(s.source), mode="wrap"),
    "squeeze": lambda s, *a: _at_start(a[0].view(s.lane)[_enabled(s, a[1])], s.size),
    "active_bytes": lambda s, *a: int(_enabled(s, a[0]).sum()) * s.lane.itemsize,
    "active_before": lambda s, *a: (np.cumsum(m := _enabled(s, a[0])) - m).astype(s.lane),
}


def formula_of(name: str) -> _Formula:
    """It takes a `Signature` and the operands, and gives lanes of any type, or a number."""
    return _FORMULAS.get(name) or _SHORT.get(name) or _elementwise
