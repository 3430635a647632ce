"""The handle of a tile or a tensor view: the makings of an `aicore.view`."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from ascendir.dialects.aicore import Geometry, Index, ViewType, element_bytes
from ascendir.passes.lowering.builder import Handle
from ascendir.passes.lowering.scalars import Scalars

Indices = tuple[Index, ...]


class Window(NamedTuple):
    """The part of a tensor, `extent` large at `offsets`, of which `sizes` hold data."""

    type: ViewType
    address: Index
    shape: Indices
    strides: Indices
    offsets: Indices
    extent: Indices
    sizes: Indices
    is_handover: bool = False

    @staticmethod
    def whole(view_type: ViewType, address: Index, shape: Indices, strides: Indices) -> "Window":
        return Window(view_type, address, shape, strides, (0,) * len(shape), shape, shape)

    @staticmethod
    def of(handle: Handle) -> "Window":
        view_type, is_handover = cast(tuple[ViewType, bool], handle.kind)
        parts = handle.parts
        rank = len(parts) // 5
        shape, strides, offsets, extent, sizes = (
            parts[start : start + rank] for start in range(1, len(parts), rank)
        )
        return Window(view_type, parts[0], shape, strides, offsets, extent, sizes, is_handover)

    @property
    def handle(self) -> Handle:
        parts = (self.address, *self.shape, *self.strides, *self.offsets, *self.extent, *self.sizes)
        return Handle((self.type, self.is_handover), parts)

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.address, self.shape, self.strides, self.offsets, self.sizes)

    @property
    def element_bytes(self) -> int:
        return element_bytes(self.type.element)

    def sized(self, *sizes: Index) -> "Window":
        return self if sizes == self.sizes else self._replace(sizes=sizes)

    def full(self) -> "Window":
        return self.sized(*self.extent)

    def part(self, scalars: Scalars, offsets: Sequence[Index], sizes: Sequence[Index]) -> "Window":
        moved = tuple(scalars.add(*pair) for pair in zip(self.offsets, offsets, strict=True))
        return self._replace(offsets=moved, extent=tuple(sizes), sizes=tuple(sizes))

    def start(self, scalars: Scalars) -> Index:
        """The byte address of the first element."""
        fractal = self.type.fractal
        terms: list[tuple[Index, Index]] = []
        for axis, (offset, stride) in enumerate(zip(self.offsets, self.strides, strict=True)):
            if fractal is None:
                terms.append((offset, stride))
            else:
                step, inner = (
                    (fractal.cols, fractal.col_stride)
                    if axis
                    else (fractal.rows, fractal.row_stride)
                )
                terms += [(scalars.div(offset, step), stride), (scalars.rem(offset, step), inner)]
        address = self.address
        for count, stride in terms:
            if count != 0:
                step_bytes = scalars.mul(stride, self.element_bytes)
                address = scalars.add(address, scalars.mul(count, step_bytes))
        return address

    def span(self, scalars: Scalars) -> Index:
        """The number of elements from the first of the extent to its last."""
        count: Index = 1
        if self.type.fractal:
            return scalars.mul(*self.extent)
        for length, stride in zip(self.extent, self.strides, strict=True):
            count = scalars.add(count, scalars.mul(scalars.sub(length, 1), stride))
        return count


def dense_strides(scalars: Scalars, shape: Sequence[Index]) -> Indices:
    strides: list[Index] = [1]
    for length in reversed(shape[1:]):
        strides.insert(0, scalars.mul(length, strides[0]))
    return tuple(strides)
