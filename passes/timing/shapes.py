"""The operands of an access as the cycle model wants them, as far as a walk knows their scalars."""

from math import inf, prod
from typing import NamedTuple

from ascendir.dialects.aicore import element_bytes
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.analysis.alias.footprint import LARGEST_TILE, SymbolicView
from ascendir.passes.analysis.scalar.polynomial import Poly
from ascendir.passes.analysis.tree import Access
from ascendir.passes.timing.operands import Axes, blocks
from ascendir.passes.timing.valuation import Valuation, least_address

_ASSUMED_LENGTH = 2048
"""The elements of a tensor whose length the launch decides."""
_FAR = 1 << 16
"""A stride that the launch decides."""


class Shape(NamedTuple):
    space: Space
    element_bytes: int
    sizes: tuple[int, ...]
    size: int
    axes: Axes
    origin: int
    is_located: bool
    """Otherwise the origin lacks the offsets that are unknown."""
    is_sized: bool
    """Otherwise it has the largest sizes that the launch may give."""

    @property
    def stop(self) -> int:
        reach = sum((size - 1) * abs(stride) for size, stride in self.axes)
        return self.origin + (reach + self.element_bytes if self.size else 0)


def shapes_of(access: Access, values: Valuation) -> tuple[Shape, ...]:
    """One for each of its touches."""
    shapes = [_shape(touch.window, values) for touch in access.touches]
    tile = next((each for each in shapes if each.space is not Space.GM), None)
    if tile is None or access.pipe is Pipe.S:
        return tuple(shapes)
    # A view of GM is often bounded by nothing but its tile.
    return tuple(_within(s, tile) if s.space is Space.GM and not s.is_sized else s for s in shapes)


def _within(view: Shape, tile: Shape) -> Shape:
    if view.size <= tile.size:
        return view
    axes = ((tile.size, view.element_bytes),)
    return view._replace(size=tile.size, axes=axes, sizes=(tile.size,))


def _shape(window: SymbolicView, values: Valuation) -> Shape:
    known = [values.of(size) for size in window.sizes]
    sizes = tuple(
        _largest(size, length) if value is None else max(0, value)
        for value, size, length in zip(known, window.sizes, window.shape, strict=True)
    )
    item, address = element_bytes(window.type.element), values.of(window.address)
    steps = [values.of(stride) for stride in window.strides]
    strides = [item * (_FAR if step is None else step) for step in steps]
    offsets = [values.of(offset) for offset in window.offsets]
    is_located = address is not None and None not in offsets
    starts, axes = [offset or 0 for offset in offsets], tuple(zip(sizes, strides, strict=True))
    if box := window.type.fractal:
        counts = blocks(sizes[0], box.rows), box.rows, blocks(sizes[1], box.cols), box.cols
        strides = [strides[0], item * box.row_stride, strides[1], item * box.col_stride]
        starts = [starts[0] // box.rows, 0, starts[1] // box.cols, 0]
        axes = tuple(zip(counts, strides, strict=True))
    origin = least_address(window.address) if address is None else address
    origin += sum(start * stride for start, stride in zip(starts, strides, strict=True))
    space = window.type.space
    return Shape(space, item, sizes, prod(sizes), axes, origin, is_located, None not in known)


def _largest(size: Poly, length: Poly) -> int:
    whole = length.interval()[1]
    largest = min(size.interval()[1], whole if whole >= 0 else inf)
    return max(0, int(largest)) if largest <= LARGEST_TILE else _ASSUMED_LENGTH
