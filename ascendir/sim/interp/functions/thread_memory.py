"""The loads, stores and atomics of threads."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ascendir.dialects.target import Space
from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.checks.race_detector import merged
from ascendir.sim.checks.thread_races import ThreadAccess, ThreadRaces
from ascendir.sim.dtypes import DType
from ascendir.sim.faults import Stop
from ascendir.sim.hardware.core import Core
from ascendir.sim.hardware.machine import BUFFER_BITS, address_of_buffer
from ascendir.sim.interp.functions.activation import Activation, Site
from ascendir.sim.memory import Memory
from ascendir.sim.operations.call import Array

_COMBINATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "max": np.maximum,
    "min": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_REPLACEMENTS: dict[str, Callable[[Any, *tuple[Any, ...]], Any]] = {
    "exch": lambda _, *new: new[0],
    "inc": lambda old, *limit: 0 if old >= limit[0] else old + 1,
    "dec": lambda old, *limit: limit[0] if old == 0 or old > limit[0] else old - 1,
    "cas": lambda old, *given: given[1] if old == given[0] else old,
}
_ATOMICS = _COMBINATIONS | _REPLACEMENTS


def _words(data: Array, dtype: DType) -> Array:
    return data[: len(data) - len(data) % dtype.itemsize].view(dtype)


class ThreadMemory:
    """Each method takes the numbers of the threads that act, and an address for each."""

    def __init__(self, core: Core, activation: Activation, count: int) -> None:
        self._core, self._activation, self._machine = core, activation, activation.machine
        self.races = ThreadRaces(self._machine.log)
        self._stacks = np.zeros((count, 0), np.uint8)
        self._fences = self._fences_met = 0

    def fence(self) -> None:
        self._fences += 1
        self.races.has_fence = self._activation.has_fence = True

    def _stack(self, addresses: Array, dtype: DType) -> Array:
        """Each thread starts with a copy of the core's."""
        have, whole = self._stacks.shape[1], self._core.memories[None, Space.STACK].data
        if (end := (int(addresses.max()) // 64 + 1) * 64) > have:
            more = np.broadcast_to(whole[have:end], (len(self._stacks), end - have))
            self._stacks = np.concatenate([self._stacks, more], axis=1)
        return self._stacks.view(dtype)

    def _parts(
        self, site: Site, space: Space, addresses: Array, threads: Array, size: int
    ) -> Iterator[tuple[Memory, Array, Array | slice]]:
        """Each memory with the addresses in it, and which of the threads have those."""
        if (odd := addresses % size).any():
            problem = (
                f"uses an address that is no multiple of {size} in thread {threads[odd.argmax()]}"
            )
            raise Stop(Code.MISALIGNED, site.source, problem, Note("align the pointer to its type"))
        if space is not Space.GM:
            # The requirement before the access has kept it within its tensor.
            yield self._core.memories[None, space], addresses, slice(None)
            return
        self._activation.gm_bytes += addresses.size * size
        numbers = addresses >> BUFFER_BITS
        is_one = numbers.min() == numbers.max()
        for number in [int(numbers[0])] if is_one else np.unique(numbers).tolist():
            which = slice(None) if is_one else numbers == number
            offsets, buffer = (
                addresses[which] - address_of_buffer(number),
                self._machine.buffers.get(number),
            )
            if buffer is None:
                problem = f"uses the address {addresses[which][0]:#x}, in no buffer"
                raise Stop(Code.OUT_OF_BOUNDS, site.source, problem)
            for place in (offsets.argmax(), offsets.argmin()):
                if fault := buffer.fault_at(int(offsets[place]), size):
                    raise Stop(
                        Code.OUT_OF_BOUNDS,
                        site.source,
                        f"in thread {threads[which][place]} {fault}",
                    )
            yield buffer.memory, offsets + buffer.start, which

    def _note(
        self,
        site: Site,
        memory: Memory,
        addresses: Array,
        threads: Array,
        size: int,
        stored: Array | None,
    ) -> None:
        is_atomic = site.instruction.is_atomic
        self.races.add(
            memory, ThreadAccess(site.source, addresses, threads, size, stored, is_atomic)
        )
        if memory.is_tracked:
            self._activation.touch(site, memory, np.stack([addresses, addresses + size], 1))
        if memory.undefined is None:
            return
        marks = _words(memory.undefined, np.dtype(f"u{size}"))
        if (
            (stored is None or is_atomic)
            and memory.space is Space.UB
            and marks[addresses // size].any()
        ):
            problem = "reads an element of UB that holds no defined value"
            self._machine.log.warn(Code.UNDEFINED_DATA, site.source, problem)
        if stored is not None:
            marks[addresses // size] = 0

    def load(
        self, site: Site, space: Space, addresses: Array, threads: Array, dtype: DType
    ) -> Array:
        size = dtype.itemsize
        if space is Space.STACK:
            return self._stack(addresses, dtype)[threads, addresses // size]
        values = np.empty(len(threads), dtype)
        for memory, own, which in self._parts(site, space, addresses, threads, size):
            values[which] = _words(memory.data, dtype)[own // size]
            self._note(site, memory, own, threads[which], size, None)
        return values

    def store(
        self, site: Site, space: Space, addresses: Array, threads: Array, values: Array
    ) -> None:
        size = values.itemsize
        if space is Space.STACK:
            self._stack(addresses, values.dtype)[threads, addresses // size] = values
            return
        for memory, own, which in self._parts(site, space, addresses, threads, size):
            _words(memory.data, values.dtype)[own // size] = values[which]
            self._note(site, memory, own, threads[which], size, values[which])

    def update(
        self, site: Site, space: Space, addresses: Array, threads: Array, operands: list[Array]
    ) -> Array:
        """The threads take their turns in order. Each gets the value that it found."""
        combine, found = _ATOMICS[site.instruction.operation], np.empty_like(operands[0])
        if self._fences > self._fences_met:
            # After a fence, an atomic may hand all earlier accesses over to another thread.
            self._fences_met = self._fences
            self.races.barrier()
        for memory, own, which in self._parts(site, space, addresses, threads, found.itemsize):
            words, before = _words(memory.data, found.dtype), list[Any]()
            given = (each[which] for each in operands)
            for place, *values in zip((own // found.itemsize).tolist(), *given, strict=True):
                before.append(old := words[place])
                words[place] = combine(old, *values)
            found[which] = before
            self._note(site, memory, own, threads[which], found.itemsize, found[which])
            if memory.space is Space.GM:
                self._hand_over(memory, own)
        return found

    def _hand_over(self, memory: Memory, addresses: Array) -> None:
        """Between blocks: an atomic after a fence releases, and any on that word acquires."""
        pipe, released = self._activation.pipe, self._machine.released
        for address in np.unique(addresses).tolist() if self._fences or released else ():
            if clock := released.get((memory, address)):
                pipe.clock = merged(pipe.clock, clock)
            if self._fences:
                released[memory, address] = {**pipe.clock, pipe.track: pipe.number + 1}
