"""Where each lane of a load or a store lies in memory, for each form."""

from typing import Any, NamedTuple

import numpy as np

from ascendir.sim.interp.functions.intrinsics import active
from ascendir.sim.operations.call import Array

BLOCK_BYTES, _BLOCKS = 32, 8


class Form(NamedTuple):
    name: str
    unit: int
    """The bytes of an element in memory."""
    size: int
    """Those of a whole register there."""
    index_bytes: int

    @property
    def lanes(self) -> int:
        return self.size // self.unit

    def places(self, operands: list[Any]) -> tuple[Array, Array]:
        """For each element, its distance in bytes from the address, and whether it is moved."""
        steps = np.arange(self.lanes) * self.unit
        if self.name == "store_counted":
            return steps, np.arange(self.lanes) < operands[-1] % (1 << 32)
        mask = operands[-1]
        enabled = active(mask, self.lanes) if self.lanes <= len(mask) else np.repeat(mask, 2)
        if self.name in ("gather", "scatter"):
            index = operands[-2].view(f"u{self.index_bytes}")[: self.lanes]
            return index.astype(np.int64) * self.unit, enabled
        if self.name == "store":
            return steps, enabled
        block, within = np.divmod(steps, BLOCK_BYTES)
        if self.name == "gather_blocks":
            starts = operands[-2].view(np.uint32)[:_BLOCKS].astype(np.int64)
            return starts[block] + within, active(mask, _BLOCKS)[block]
        if self.name == "load_blocks":
            enabled = mask.reshape(_BLOCKS, -1).any(1)[block]
        return block * operands[-2] * BLOCK_BYTES + within, enabled

    def spread(self, read: Array, size: int) -> Array:
        """From the bytes of all its elements to those of a register."""
        elements = read.view(f"u{self.unit}")
        if self.name == "broadcast":
            return np.tile(read, size // self.size)
        if self.name == "load_repeat":
            return np.repeat(elements, size // self.size).view(np.uint8)
        if self.name == "load":
            return read if len(read) == size else np.pad(read, (0, size - len(read)))
        return elements.astype(f"u{size // self.lanes}").view(np.uint8)

    def packed(self, register: Array) -> Array:
        """The bytes of each element in a row. Of a wider lane it keeps the low ones."""
        return register.reshape(self.lanes, -1)[:, : self.unit]
