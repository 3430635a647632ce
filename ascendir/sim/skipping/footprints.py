"""Whether all views of GM in a launch lie in their buffers, and those of written ones apart."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import inf

import numpy as np
from xdsl.ir import Operation

from ascendir.sim.hardware.buffers import Buffer
from ascendir.sim.hardware.machine import BUFFER_BITS, address_of_buffer
from ascendir.sim.memory import Layout, Memory
from ascendir.sim.operations.call import Array

_MOST_RUNS = 8_000_000
_NOTABLE_SHARE = 0.03


class Unskippable(Exception):
    """An iteration that repeats another could still draw a finding of its own."""


@dataclass
class _Span:
    """Where all the views of one op lie, and how many bytes they have together."""

    low: float = inf
    high: float = -inf
    size: int = 0


class Footprints:
    def __init__(self, buffers: Mapping[int, Buffer]) -> None:
        self._buffers, self._count = buffers, 0
        self._runs = defaultdict[Memory, list[tuple[Array, Array]]](list)
        self._spans = defaultdict[Memory, dict[Operation, _Span]](dict)

    def add(self, op: Operation, layout: Layout, views: Array) -> None:
        """Each row is a view's address, shape, strides, offsets and sizes."""
        views = views[views[:, -(views.shape[1] // 4) :].min(axis=1) > 0]
        numbers = views[:, 0] >> BUFFER_BITS
        for number in np.unique(numbers).tolist():
            if (buffer := self._buffers.get(number)) is None:
                raise Unskippable
            part = views[numbers == number]
            origins, strides, sizes = _placed(layout, part)
            origins -= address_of_buffer(number)
            spans, item = (sizes - 1) * strides, layout.dtype.itemsize
            low = int((origins + np.minimum(spans, 0).sum(axis=1)).min())
            high = int((origins + np.maximum(spans, 0).sum(axis=1)).max()) + item
            if buffer.fault_at(low, high - low):
                raise Unskippable
            span = self._spans[buffer.memory].setdefault(op, _Span())
            span.low, span.high = (
                min(span.low, buffer.start + low),
                max(span.high, buffer.start + high),
            )
            span.size += int(sizes.prod(axis=1).sum()) * item
            if buffer.memory.is_tracked:
                runs = self._runs_of(origins + buffer.start, strides, sizes, item)
                self._runs[buffer.memory].append(runs)

    def _runs_of(
        self, starts: Array, strides: Array, sizes: Array, item: int
    ) -> tuple[Array, Array]:
        lengths, views = np.full(len(starts), item), np.arange(len(starts))
        for axis in reversed(range(strides.shape[1])):
            stride, size = strides[views, axis], sizes[views, axis]
            is_dense = stride == lengths
            copies = np.where(is_dense | (stride == 0), 1, size)
            if self._count + copies.sum() > _MOST_RUNS:
                raise Unskippable
            lengths, views = (
                e.repeat(copies) for e in (lengths * np.where(is_dense, size, 1), views)
            )
            position = np.arange(len(views)) - (copies.cumsum() - copies).repeat(copies)
            starts = starts.repeat(copies) + position * stride.repeat(copies)
        self._count += len(starts)
        return starts, starts + lengths

    def sharing(self) -> Iterator[tuple[Operation, Operation]]:
        """The pairs of ops of which one may find much of its data in L2, thanks to the other."""
        for spans in self._spans.values():
            least = _NOTABLE_SHARE * sum(each.size for each in spans.values())
            notable = (each for each in spans.items() if each[1].size > least)
            for (first, a), (second, b) in combinations(notable, 2):
                if a.low < b.high and b.low < a.high:
                    yield first, second

    def require_apart(self) -> None:
        for parts in self._runs.values():
            starts, ends = (np.sort(np.concatenate(side)) for side in zip(*parts, strict=True))
            if (starts[1:] < ends[:-1]).any():
                raise Unskippable


def _placed(layout: Layout, views: Array) -> tuple[Array, Array, Array]:
    """Their origins, and the stride in bytes and the size of each axis."""
    shape, strides, offsets, sizes = np.split(views[:, 1:], 4, axis=1)
    if ((shape >= 0) & ((offsets < 0) | (offsets + sizes > shape))).any():
        raise Unskippable
    if fractal := layout.fractal:
        sides, inner = (fractal.rows, fractal.cols), (fractal.row_stride, fractal.col_stride)
        offsets, within = np.divmod(offsets, sides)
        sizes, zeros = -(-(within + sizes) // sides), np.zeros_like(offsets)
        strides, offsets, sizes = (
            np.hstack([outer, zeros + each])
            for outer, each in ((strides, inner), (offsets, 0), (sizes, sides))
        )
    strides = strides * layout.dtype.itemsize
    return views[:, 0] + (offsets * strides).sum(axis=1), strides, sizes
