"""Scalar accesses that follow each other, with nothing issued in between.

The scalar unit's clock says the same for all of them. So they act on memory at once, and then meet
the race detector and the cycle model as one instruction for each op.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Protocol

from ascendir.dialects.target import Space
from ascendir.passes.timing.operands import Cost
from ascendir.sim.checks.race_detector import Execution
from ascendir.sim.hardware.accesses import take_time
from ascendir.sim.hardware.cache import Line, ScalarCache
from ascendir.sim.hardware.machine import BUFFER_BITS, address_of_buffer
from ascendir.sim.hardware.pipe import HardwarePipe
from ascendir.sim.instruction import Instruction, Operands
from ascendir.sim.memory import Layout, Memory, Region

Place = tuple[str | None, Space]
"""A local memory and its owner, where None stands for the core itself."""

_PAGE = 1024
"""A run in local memory ends at a multiple of this, so that the same few regions recur."""


@dataclass(frozen=True, eq=False)
class Site:
    """A scalar load or store of the program."""

    instruction: Instruction
    layout: Layout
    place: Place
    writes: bool


@dataclass(eq=False, slots=True)
class Window:
    """The addresses that one site may use without a further check, and where their bytes are."""

    low: int = 0
    high: int = -1
    base: int = 0
    data: bytearray | memoryview = field(default_factory=bytearray)
    undefined: memoryview | None = None
    line: Line | None = None
    touched: list[int] = field(default_factory=list[int])
    noted: int = 0
    """How many of those the cache has been told of."""


class Watcher(Protocol):
    """It may want sync before an access."""

    def allows(self, memory: Memory, low: int, high: int, *, writes: bool) -> bool: ...
    def note(self, regions: Sequence[Region], *, writes: bool) -> None: ...


class Burst:
    def __init__(
        self, scalar: HardwarePipe, cache: ScalarCache, memories: dict[Place, Memory]
    ) -> None:
        self._scalar, self._cache, self._memories = scalar, cache, memories
        self._machine = scalar.machine
        self.is_open = False
        self.windows = defaultdict[Site, Window](Window)
        self.stores_under_way = 0
        self.watcher: Watcher | None = None

    def move(self, site: Site, address: int) -> bool:
        """Puts the site's window over the address. False if the access needs a job of its own."""
        if self.stores_under_way:
            return False
        window = self.windows[site]
        if site.place[1] is Space.GM:
            return self._move_in_gm(site, window, address)
        memory, low = self._memories.get(site.place), address - address % _PAGE
        if memory is None or not 0 <= address <= len(memory.data) - site.layout.dtype.itemsize:
            return False
        high = min(low + _PAGE, len(memory.data))
        if self.watcher and not self.watcher.allows(memory, low, high, writes=site.writes):
            return False
        window.low, window.high = low, high - site.layout.dtype.itemsize
        window.data = memory.data.data
        window.undefined = None if memory.undefined is None else memory.undefined.data
        return True

    def _move_in_gm(self, site: Site, window: Window, pointer: int) -> bool:
        machine, number, size = self._machine, pointer >> BUFFER_BITS, self._machine.lines.size
        if (buffer := machine.buffers.get(number)) is None:
            return False
        memory, base = buffer.memory, address_of_buffer(number) - buffer.start
        start = pointer - base - (pointer - base) % size
        if not buffer.start <= start <= buffer.end - size:
            return False
        if not site.writes and memory.written is not None:
            if not memory.written[start : start + size].all():
                return False
        if self.watcher and not self.watcher.allows(
            memory, start, start + size, writes=site.writes
        ):
            return False
        if machine.is_in_order:
            window.base, window.data = base, memory.data.data
        else:
            self._note_stores()
            line = self._cache.line(memory, start, start + size)
            for other in self.windows.values():
                if other is window or (other.line and not other.line.is_held):
                    other.high, other.line = -1, None
            if not site.writes and not self._cache.is_fresh(line):
                return False
            window.base, window.data, window.line = base + start, line.data, line
        window.low, window.high = base + start, base + start + size - site.layout.dtype.itemsize
        return True

    def _note_stores(self) -> None:
        for site, window in self.windows.items():
            if site.writes and window.line and window.noted < len(window.touched):
                offsets = [each - window.base for each in window.touched[window.noted :]]
                size, window.noted = site.layout.dtype.itemsize, len(window.touched)
                self._cache.note_stores(window.line, offsets, size, site.instruction.source)

    def close(self, serial: int) -> int:
        """Gives the number of its accesses."""
        self.is_open, count = False, 0
        if self.windows:
            self._note_stores()
            windows, self.windows = self.windows, defaultdict[Site, Window](Window)
            for site, window in windows.items():
                if window.touched:
                    self._account(site, window.touched, serial)
                    count += len(window.touched)
        return count

    def _account(self, site: Site, addresses: list[int], serial: int) -> None:
        machine, scalar, regions = self._machine, self._scalar, list(self._regions(site, addresses))
        operands = Operands([], regions, []) if site.writes else Operands([*regions], [], [])
        machine.blanks.note(site.instruction, operands)
        for region in operands.outs:
            region.mark(None)
        if self.watcher:
            self.watcher.note(regions, writes=site.writes)
        if not machine.is_in_order:
            execution = Execution(
                site.instruction, scalar.track, scalar.number + 1, serial, scalar.clock
            )
            dependences = machine.race_detector.inspect(execution, operands, scalar.clock)
            machine.race_detector.record(execution, operands)
            cost = Cost(len(addresses) * (machine.costs.issue + machine.costs.scalar_access), 0)
            scalar.issued = scalar.free
            take_time(scalar, execution, cost, (), dependences, runs=len(addresses))

    def _regions(self, site: Site, addresses: list[int]) -> Iterator[Region]:
        size, is_gm = site.layout.dtype.itemsize, site.place[1] is Space.GM
        span = 1 << BUFFER_BITS if is_gm else _PAGE
        for number, part in groupby(sorted(set(addresses)), span.__rfloordiv__):
            for first, step, count in _progressions(list(part), size):
                indices = [-1, step // size, 0, count]
                if is_gm:
                    offset = first - address_of_buffer(number)
                    yield self._machine.buffers[number].region(site.layout, offset, indices)
                else:
                    yield self._memories[site.place].region(site.layout, (first, *indices))


def _progressions(numbers: list[int], size: int) -> Iterator[tuple[int, int, int]]:
    """The first, the step and the count of each, for ascending multiples of `size`."""
    at, count = 0, len(numbers)
    if numbers[-1] - numbers[0] == (count - 1) * size:
        yield numbers[0], size, count
        return
    while at < count:
        end, step = at + 1, numbers[at + 1] - numbers[at] if at + 1 < count else size
        while end < count and numbers[end] - numbers[end - 1] == step:
            end += 1
        yield numbers[at], step, end - at
        at = end
