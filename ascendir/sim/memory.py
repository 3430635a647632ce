"""Byte-addressed memories, and the regions of them that views name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from math import prod
from operator import mul
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np

from ascendir.dialects.aicore import Fractal
from ascendir.dialects.target import Space
from ascendir.dialects.target.costs import BANK_PERIOD
from ascendir.sim.launch.parameters import Fill
from ascendir.sim.operations.call import Array
from ascendir.sim.results import Source

if TYPE_CHECKING:
    from ascendir.sim.checks.race_detector import Access

MAX_GROWN_BYTES = 1 << 32
_FEW_REGIONS = 512


@dataclass(frozen=True, eq=False)
class Layout:
    """What is the same for all runs of one view op."""

    dtype: np.dtype[Any]
    fractal: Fractal | None
    is_library: bool
    is_handover: bool


shared_layout = cache(Layout)
"""One object for equal layouts, which is quick to hash."""


class _Form:
    """What regions have in common that differ only in where they start."""

    def __init__(
        self, layout: Layout, strides: tuple[int, ...], sizes: tuple[int, ...], row: int, col: int
    ) -> None:
        """It starts at `row` and `col` of a fractal."""
        item, fractal, shape = layout.dtype.itemsize, layout.fractal, sizes
        self.size = prod(sizes)
        self.crop: tuple[slice, slice] | None = None
        if fractal is not None:
            rows, cols = row + sizes[0], col + sizes[1]
            shape = -(-rows // fractal.rows), fractal.rows, -(-cols // fractal.cols), fractal.cols
            if row or col or rows % fractal.rows or cols % fractal.cols:
                self.crop = slice(row, rows), slice(col, cols)
            strides = strides[0], fractal.row_stride, strides[1], fractal.col_stride
        self.shape, self.strides = shape, tuple(stride * item for stride in strides)
        self.axes = tuple(zip(self.shape, self.strides, strict=True))
        spans = [(n - 1) * step for n, step in self.axes]
        self.low = sum(span for span in spans if span < 0)
        self.high = sum(span for span in spans if span > 0) + item
        self.is_dense = self.high - self.low == prod(shape) * item and 0 not in strides


_form_of = lru_cache(maxsize=4096)(_Form)
_Key = tuple[Layout, tuple[int, ...]]


class Memory:
    def __init__(self, name: str, space: Space, data: Array, *, is_tracked: bool = True) -> None:
        self.name, self.space, self.data = name, space, data
        self.is_tracked = is_tracked
        """False if nothing writes it, so that no access to it can race."""
        self.undefined: Array | None = None
        """Not zero for each byte that is undefined. None while no byte does."""
        self.fill: Fill | None = None
        """Set for a buffer that grows with the views of it."""
        self.size: int | None = None
        """Of a tensor that a framework has padded."""
        self.written: Array | None = None
        """For a buffer that starts blank: not zero for each byte that has been written since."""
        self.undefined_store: Source | None = None
        """The first that stored undefined elements to such a buffer."""
        self.reached = 0
        """The end of the last byte that the author's own instructions have named."""
        self.extent = 0
        self.shape: tuple[int, ...] = ()
        """The bytes and the shape of its largest view."""
        self.is_settled: Callable[[Region], bool] | None = None
        """Whether no later op can depend on a region's accesses. Unset, all regions are kept."""
        self._most_regions = _FEW_REGIONS
        self.regions: dict[_Key, Region] = {}
        self._buckets = defaultdict[int, defaultdict[int, list[Region]]](lambda: defaultdict(list))

    def region(self, layout: Layout, indices: tuple[int, ...]) -> Region:
        """`indices` are a view's address, shape, strides, offsets and sizes."""
        region = self.regions.get((layout, indices))
        if region is None:
            if self.is_settled and len(self.regions) >= self._most_regions:
                self._forget(self.is_settled)
            region = Region(self, layout, indices)
            if region.high > self.reached and not layout.is_library and region.fault is None:
                self.reached = region.high
            if self.is_tracked and region.fault is None:
                self.regions[layout, indices] = region
                if region.size:
                    self._introduce(region)
        return region

    def _forget(self, is_settled: Callable[[Region], bool]) -> None:
        """Keeps a loop that streams through a buffer from leaving a record of each iteration."""
        needed = [region for region in self.regions.values() if not is_settled(region)]
        if len(needed) < len(self.regions) // 2:
            # A settled region lives on only if a register or a queued op still holds it.
            alive = WeakValueDictionary[_Key, Region](self.regions)
            self.release()
            self.regions.update(alive.items())
            for region in self.regions.values():
                if region.size:
                    self._introduce(region)
        self._most_regions = max(_FEW_REGIONS, 2 * len(self.regions))

    def release(self) -> None:
        """Ends the cycles with its regions, so that it is freed without a collection."""
        self._buckets.clear()
        while self.regions:
            self.regions.popitem()[1].neighbours.clear()

    def _introduce(self, region: Region) -> None:
        """Find its neighbours once, so that an access only has to look at those."""
        for other in self._near(region.low, region.high):
            if other.low < region.high and region.low < other.high:
                if (region.is_dense and other.is_dense) or np.shares_memory(
                    region.array, other.array
                ):
                    region.neighbours.append(other)
                    other.neighbours.append(region)
        region.neighbours.append(region)
        level = (region.high - region.low).bit_length()
        self._buckets[level][region.low >> level].append(region)

    def regions_within(self, low: int, high: int) -> list[Region]:
        return [each for each in self._near(low, high) if each.low < high and low < each.high]

    def _near(self, low: int, high: int) -> list[Region]:
        """Regions are filed by their length, in buckets that are longer than they are."""
        near: list[Region] = []
        for level, buckets in self._buckets.items():
            wanted = range((low >> level) - 1, (high >> level) + 1)
            for number in wanted if len(wanted) < len(buckets) else buckets:
                if number in buckets and number in wanted:
                    near += buckets[number]
        return near

    def reach(self, end: int, shape: tuple[int, ...], itemsize: int) -> None:
        """Grow, if it may, to hold a tensor that ends at this byte."""
        if self.fill is None or not self.extent < end <= MAX_GROWN_BYTES:
            return
        self.extent, self.shape = end, shape
        if end > len(self.data):
            grown = self.fill(-(-max(end, 2 * len(self.data)) // itemsize))
            while grown.nbytes < end:
                grown = self.fill(2 * len(grown))
            grown = np.require(grown, requirements=["C", "W"]).reshape(-1).view(np.uint8)
            if self.is_tracked and len(self.data):
                grown[: len(self.data)] = self.data
            self.data = grown
            if self.undefined is not None:
                self.undefined = np.pad(self.undefined, (0, len(grown) - len(self.undefined)))
            for region in self.regions.values():
                region.bind()


def _copy_fractals(dest: Array, source: Array) -> None:
    """A fractal's rows are too short for numpy's inner loop, so each moves as one element."""
    if dest.dtype == source.dtype and dest.strides[-1] == source.strides[-1] == dest.itemsize:
        row = np.dtype((np.void, dest.shape[-1] * dest.itemsize))
        dest, source = dest.view(row), source.view(row)
    dest[...] = source


class Region:
    """A view with all its numbers known."""

    __slots__ = (
        "__weakref__",
        "_form",
        "accesses",
        "address",
        "array",
        "fault",
        "high",
        "is_defined",
        "is_dense",
        "kind",
        "layout",
        "low",
        "memory",
        "neighbours",
        "origin",
        "size",
        "sizes",
    )

    def __init__(self, memory: Memory, layout: Layout, indices: tuple[int, ...]) -> None:
        rank, address, fractal = len(indices) >> 2, indices[0], layout.fractal
        shape, strides = indices[1 : 1 + rank], indices[1 + rank : 1 + 2 * rank]
        offsets, sizes = indices[-2 * rank : -rank], indices[-rank:]
        self.memory, self.layout, self.address, self.sizes = memory, layout, address, sizes
        self.neighbours: list[Region] = []
        self.accesses: dict[object, Access] = {}
        self.is_defined = False
        """True only if it is known to be defined."""
        self.fault: str | None = None
        if min(sizes) <= 0:
            self.sizes = tuple(max(0, size) for size in sizes)
            if prod(filter(None, self.sizes)) > MAX_GROWN_BYTES:
                self.sizes = (0,) * rank  # numpy refuses a vast shape, even of an empty array.
            self.array: Array = np.empty(self.sizes, layout.dtype)
            self.size = self.low = self.high = self.origin = 0
            self.kind: object = self.sizes
            """Views of one kind cost the same."""
            self.is_dense = self.is_defined = True
            return
        if fractal is None:
            form, steps = _form_of(layout, strides, sizes, 0, 0), offsets
        else:
            (top, row), (left, col) = map(divmod, offsets, (fractal.rows, fractal.cols))
            form, steps = _form_of(layout, strides, sizes, row, col), (top, 0, left, 0)
        self.origin = origin = address + sum(map(mul, steps, form.strides))
        self._form, self.size, self.is_dense = form, form.size, form.is_dense
        self.low, self.high = origin + form.low, origin + form.high
        self.kind = form, origin % BANK_PERIOD if memory.space is Space.GM else origin
        if memory.fill is not None:
            item = layout.dtype.itemsize
            if min(shape) > 0:
                whole = sum(map(mul, shape, strides)) - sum(strides) + 1
                memory.reach(address + whole * item, shape, item)
            else:
                memory.reach(self.high, (), item)
        if max(shape) >= 0 or self.low < 0 or self.high > len(memory.data):
            self.fault = self._find_fault(shape, offsets)
        if self.fault is None:
            self.array = np.ndarray(form.shape, layout.dtype, memory.data, origin, form.strides)

    @property
    def space(self) -> Space:
        return self.memory.space

    @property
    def element_bytes(self) -> int:
        return self.layout.dtype.itemsize

    @property
    def axes(self) -> tuple[tuple[int, int], ...]:
        return self._form.axes if self.size else ()

    def _find_fault(self, shape: Sequence[int], offsets: Sequence[int]) -> str | None:
        memory = self.memory
        for axis, (length, offset, size) in enumerate(zip(shape, offsets, self.sizes, strict=True)):
            if length >= 0 and not 0 <= offset <= length - size:
                return (
                    f"touches indices {offset} to {offset + size - 1} along axis {axis} of a "
                    f"{'x'.join(map(str, shape))} tensor in {memory.name}"
                )
        if self.low < 0 or self.high > len(memory.data):
            size = len(memory.data) if memory.size is None else memory.size
            limit = f"has {size}" if memory.fill is None else "cannot grow so far"
            return f"touches bytes {self.low} to {self.high - 1} of {memory.name}, which {limit}"
        return None

    def bind(self) -> None:
        if self.size:
            self.array = self._over(self.memory.data, self.layout.dtype)

    def _over(self, data: Array, dtype: np.dtype[Any]) -> Array:
        return np.ndarray(self._form.shape, dtype, data, self.origin, self._form.strides)

    def _logical(self, array: Array) -> Array:
        if self.layout.fractal is None or not self.size:
            return array
        matrix = np.empty((array.shape[0] * array.shape[1], array[0, 0].size), array.dtype)
        _copy_fractals(matrix.reshape(array.shape), array)
        return matrix if self._form.crop is None else matrix[self._form.crop]

    def _assign(self, array: Array, values: Array) -> None:
        if self.layout.fractal is None:
            array[...] = values
            return
        if self._form.crop is not None:
            matrix = array.reshape(array.shape[0] * array.shape[1], -1).copy()
            matrix[self._form.crop] = values
            values = matrix
        elif values.shape != self.sizes:
            values = np.broadcast_to(values, self.sizes)
        _copy_fractals(array, values.reshape(array.shape))

    def holds(self, address: int) -> bool:
        return bool(np.shares_memory(self.array, self.memory.data[address : address + 1]))

    def bytes_within(self, low: int, high: int) -> int:
        """A bit for each of these bytes that it touches."""
        touched = range(max(low, self.low), min(high, self.high))
        if self.is_dense:
            return ((1 << len(touched)) - 1) << (touched.start - low)
        return sum(1 << (address - low) for address in touched if self.holds(address))

    def read(self) -> Array:
        """Its elements in their logical shape. This may be a window on the memory, or a copy."""
        return self.array if self.layout.fractal is None else self._logical(self.array)

    def write(self, values: Array) -> None:
        if self.layout.fractal is None and self.size:
            self.array[...] = values
        elif self.size:
            self._assign(self.array, values)

    def _marks(self, undefined: Array) -> Array:
        return self._over(undefined, np.dtype(f"u{self.layout.dtype.itemsize}"))

    def written_mask(self, written: Array) -> Array:
        return self._logical(self._marks(written)) != 0

    def note_written(self, written: Array) -> None:
        marks = self._marks(written)
        self._assign(marks, np.array(np.iinfo(marks.dtype).max, marks.dtype))

    def undefined_mask(self) -> Array | None:
        """Which elements are undefined, or None if none is."""
        undefined = self.memory.undefined
        if self.is_defined or undefined is None:
            return None
        mask = self._logical(self._marks(undefined)) != 0
        self.is_defined = not mask.any()
        return None if self.is_defined else mask

    def mark(self, undefined_mask: Array | None) -> None:
        """Say which elements are undefined after a write."""
        memory = self.memory
        if not self.size or (
            undefined_mask is None and (self.is_defined or memory.undefined is None)
        ):
            return
        if memory.undefined is None:
            memory.undefined = np.zeros(len(memory.data), np.uint8)
        marks = self._marks(memory.undefined)
        ones = np.array(np.iinfo(marks.dtype).max, marks.dtype)
        self._assign(
            marks, np.asarray(ones * (False if undefined_mask is None else undefined_mask))
        )
        if undefined_mask is not None:
            for neighbour in self.neighbours:
                neighbour.is_defined = False
        self.is_defined = undefined_mask is None
