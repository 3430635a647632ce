"""The memories behind a launch's buffer arguments."""

from math import prod

import numpy as np

from ascendir.dialects.target import Space
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.launch.buffer_uses import Survey
from ascendir.sim.launch.parameters import Allocation, Launch, Parameter, Role, Share, is_array
from ascendir.sim.memory import Layout, Memory, Region
from ascendir.sim.operations.call import Array


class Buffer:
    """One argument. Those that overlap have one memory."""

    def __init__(self, parameter: Parameter, memory: Memory, start: int, given: object) -> None:
        self._parameter, self.memory, self.start = parameter, memory, start
        self._array: Array | None = given if isinstance(given, np.ndarray) else None
        self._is_part = self._array is not None and self._array.nbytes < len(memory.data)

    @property
    def end(self) -> int:
        """Of the bytes that it has so far in its memory."""
        return (
            self.start + self._array.nbytes
            if self._is_part and self._array is not None
            else len(self.memory.data)
        )

    def region(self, layout: Layout, offset: int, indices: list[int]) -> Region:
        place = self.start + offset, *indices
        region = self.memory.region(layout, place)
        if self._is_part and self._array is not None and region.size:
            low, high, size = (
                region.low - self.start,
                region.high - self.start,
                self._array.nbytes,
            )
            if low < 0 or high > size:
                region = Region(self.memory, layout, place)
                name = self._parameter.name
                region.fault = f"touches bytes {low} to {high - 1} of %{name}, which has {size}"
        return region

    def fault_at(self, offset: int, size: int) -> str | None:
        """Of an access to one element. A buffer that may grow then has it."""
        memory, end = self.memory, offset + size
        memory.reach(self.start + end, (), size)
        limit = self.end - self.start
        if 0 <= offset and end <= limit:
            return None
        has = "cannot grow so far" if memory.fill else f"has {memory.size or limit}"
        return f"touches bytes {offset} to {end - 1} of %{self._parameter.name}, which {has}"

    def contents(self) -> Array:
        memory, array, dtype = self.memory, self._array, dtype_of(self._parameter.type)
        if memory.size is not None:
            return memory.data[: memory.size]
        if array is not None:
            data = memory.data[self.start : self.start + array.nbytes]
            if array.dtype == dtype:
                return data.view(dtype).reshape(array.shape)
            return data[: len(data) - len(data) % dtype.itemsize].view(dtype)
        count = min(-(-memory.extent // dtype.itemsize), len(memory.data) // dtype.itemsize)
        elements = memory.data[: count * dtype.itemsize].view(dtype)
        fits = memory.shape and prod(memory.shape) == elements.size
        return elements.reshape(memory.shape) if fits else elements


def make_buffers(parameters: list[Parameter], launch: Launch, usage: Survey) -> dict[str, Buffer]:
    shares = {p.name: launch.shares.get(p.name, Share(p.name, 0)) for p in parameters}
    groups: dict[str, list[Parameter]] = {}
    for parameter in parameters:
        groups.setdefault(shares[parameter.name].owner, []).append(parameter)
    buffers: dict[str, Buffer] = {}
    for owner, group in groups.items():
        starts = {each.name: shares[each.name].start for each in group}
        memory = _memory(next(p for p in group if p.name == owner), starts, launch, usage)
        for each in group:
            buffers[each.name] = Buffer(each, memory, starts[each.name], launch.buffers[each.name])
    return {each.name: buffers[each.name] for each in parameters}


def _memory(owner: Parameter, starts: dict[str, int], launch: Launch, usage: Survey) -> Memory:
    is_written, given = owner.name in usage.written, launch.buffers[owner.name]
    name = " = ".join(f"%{each}" for each in starts)
    if any(starts.values()):
        name = f"the buffer of {' and '.join(f'%{each}' for each in starts)}"
    memory = Memory(name, Space.GM, np.zeros(0, np.uint8), is_tracked=is_written)
    has_values = launch.with_data or owner.name in usage.scalar_read
    if isinstance(given, Allocation):
        _allocate(memory, given, launch)
    elif callable(given):
        memory.fill = given if has_values else lambda count: np.zeros(count, dtype_of(owner.type))
    elif len(starts) == 1 and not is_written:
        memory.data = _bytes(given)
    else:
        arrays = [(start, launch.buffers[each]) for each, start in starts.items()]
        parts = [(start, _bytes(array)) for start, array in arrays if is_array(array)]
        memory.data = np.zeros(max(start + len(part) for start, part in parts), np.uint8)
        for start, part in parts if has_values else ():
            memory.data[start : start + len(part)] = part
    return memory


def _allocate(memory: Memory, given: Allocation, launch: Launch) -> None:
    """Zeros take no memory until they are touched, so a run without data can be of any size."""
    memory.size, memory.data = given.size, np.zeros(given.padded, np.uint8)
    start = given.size if given.role is Role.INPUT else 0
    if given.contents is not None:
        memory.data[: given.size] = _bytes(given.contents)
    if given.role is not Role.INPUT:
        memory.written = np.zeros(given.padded, np.uint8)
    if launch.garbage:
        memory.data[start:] = launch.garbage
    if launch.with_data:
        memory.undefined = np.zeros(given.padded, np.uint8)
        memory.undefined[start:] = 0xFF


def _bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
