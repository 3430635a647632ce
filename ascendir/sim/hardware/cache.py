"""The scalar unit's write-back cache. No hardware keeps it coherent with DMA or other cores.

A dirty line goes back whole. So any other write to a line that neither precedes its fill nor
follows its write-back can be lost, whichever came first in this run.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ascendir.dialects.target import Pipe
from ascendir.dialects.target.costs import Costs
from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.checks.race_detector import Clock, Execution
from ascendir.sim.faults import Log, finding_at
from ascendir.sim.memory import Memory, Region
from ascendir.sim.results import Source

if TYPE_CHECKING:
    from ascendir.sim.hardware.pipe import HardwarePipe


class _Write(NamedTuple):
    """A transfer or a write-back. A clock with `number` under `writer` follows it."""

    source: Source
    writer: object
    number: int
    mask: int
    """A bit for each byte of the line that it gave a new value."""

    def precedes(self, clock: Clock) -> bool:
        return clock.get(self.writer, 0) >= self.number


@dataclass(eq=False)
class _Line:
    memory: Memory
    start: int
    filled: Clock
    stored: Clock
    """What the core knew at the fill, and at the latest store."""
    data: bytearray = field(default_factory=bytearray)
    as_loaded: bytes = b""
    stores: dict[int, Source] = field(default_factory=dict[int, Source])
    """What wrote each element that has not been written back."""
    mask: int = 0
    transfers: dict[tuple[Source, int], _Write] = field(
        default_factory=dict[tuple[Source, int], _Write]
    )
    """Those into the line that did not precede its fill."""


class Lines:
    """What all cores' caches hold, and have written back."""

    def __init__(self, costs: Costs, log: Log) -> None:
        self.size, self._log = costs.cache_line, log
        self.dirty: dict[Memory, dict[_Line, None]] = {}
        self.held: dict[Memory, dict[int, list[_Line]]] = {}
        self._written_back: dict[Memory, dict[int, dict[object, _Write]]] = {}

    def fill(self, line: _Line) -> None:
        self.held.setdefault(line.memory, {}).setdefault(line.start, []).append(line)
        for region in line.memory.regions_within(line.start, line.start + self.size):
            for execution, writes in region.accesses.values():
                is_known = line.filled.get(execution.track, 0) >= execution.number
                if writes and execution.track.pipe is not Pipe.S and not is_known:
                    self._add_transfer(line, execution, region)

    def _transfer(self, execution: Execution, region: Region, start: int) -> _Write:
        mask = region.bytes_within(start, start + self.size)
        return _Write(execution.instruction.source, execution.track, execution.number, mask)

    def _add_transfer(self, line: _Line, execution: Execution, region: Region) -> None:
        if (write := self._transfer(execution, region, line.start)).mask:
            line.transfers[write.source, write.mask] = write

    def note_transfer(self, execution: Execution, region: Region, clock: Clock) -> None:
        held, past = self.held[region.memory], self._written_back.get(region.memory, {})
        for start in self._starts(region, held):
            for line in held[start]:
                self._add_transfer(line, execution, region)
        for start in self._starts(region, past):
            for store in past[start].values():
                if not store.precedes(clock):
                    self._judge(
                        store, self._transfer(execution, region, start), region.memory, start
                    )

    def _starts(self, region: Region, known: Collection[int]) -> list[int]:
        wanted = range(region.low - region.low % self.size, region.high, self.size)
        few, many = (wanted, known) if len(wanted) < len(known) else (known, wanted)
        return [start for start in few if start in many]

    def drop(self, line: _Line, store: _Write | None) -> None:
        held = self.held[line.memory]
        held[line.start].remove(line)
        if not held[line.start]:
            del held[line.start]
        if store is None:
            return
        del self.dirty[line.memory][line]
        past = self._written_back.setdefault(line.memory, {}).setdefault(line.start, {})
        for other in (*line.transfers.values(), *past.values()):
            is_overwritten = not other.mask & ~store.mask and other.precedes(line.stored)
            if not other.precedes(line.filled) and not is_overwritten:
                self._judge(store, other, line.memory, line.start)
        past[store.writer] = store

    def _judge(self, store: _Write, other: _Write, memory: Memory, start: int) -> None:
        sources, log = frozenset((store.source, other.source)), self._log
        is_known_race = any((Code.RACE, sources, local) in log.findings for local in (True, False))
        if not other.mask or (is_known_race and not other.mask & ~store.mask):
            return
        line = f"the cache line at byte {start} of {memory.name}"
        if isinstance(other.writer, ScalarCache):
            code = Code.LOST_STORE
            problem = f"shares {line} with a store of another core, and one of the two can be lost"
            hint = f"give each core whole lines of {self.size} bytes, or copy the values out of UB"
        else:
            code = Code.STALE_CACHE
            problem = f"writes back all of {line}, which can undo what {other.source.name} writes"
            hint = "finish the copy before the line is cached, or flush the line before the copy"
        notes = [Note(f"{other.source.name} is here", other.source.position)] * (len(sources) > 1)
        finding = finding_at(code, store.source, problem, *notes, Note(hint))
        log.findings.setdefault((code, sources), finding)

    def warn_of_unflushed(self, region: Region, reader: Source, own: _Line | None = None) -> None:
        for line in self.dirty.get(region.memory, ()):
            if (
                line is own
                or line.start >= region.high
                or region.low >= line.start + len(line.data)
            ):
                continue
            for address, store in line.stores.items():
                if region.holds(address):
                    problem = f"is still in the scalar cache when {reader.name} reads GM"
                    notes = (
                        Note("it reads here", reader.position),
                        Note("clean the line in between"),
                    )
                    self._log.warn(Code.UNFLUSHED_STORE, store, problem, *notes)
                    break


class ScalarCache:
    def __init__(self, scalar: HardwarePipe) -> None:
        machine = scalar.machine
        self._scalar, self._all, self._log = scalar, machine.lines, machine.log
        self._capacity = machine.costs.cache_lines
        self._lines: dict[tuple[Memory, int], _Line] = {}

    def _line(self, region: Region) -> _Line:
        memory, start = region.memory, region.low - region.low % self._all.size
        line = self._lines.get((memory, start))
        if line is None:
            if len(self._lines) == self._capacity:
                self._drop(next(iter(self._lines.values())))
            clock = self._scalar.clock
            line = self._lines[memory, start] = _Line(memory, start, clock, clock)
            self._all.fill(line)
        if region.high > start + len(line.data):
            # A buffer that has grown since has more of this line.
            end = max(region.high, start + self._all.size)
            more = memory.data[start + len(line.data) : end].tobytes()
            line.data += more
            line.as_loaded += more
        return line

    def load(self, region: Region, source: Source) -> bytes:
        line = self._line(region)
        part = slice(region.low - line.start, region.high - line.start)
        if region.memory.is_tracked:
            if line.as_loaded[part] != region.memory.data[region.low : region.high].tobytes():
                self._log.warn(
                    Code.STALE_CACHE,
                    source,
                    f"reads a cached line of {region.memory.name} that has since been written",
                    Note("invalidate the line before reading it"),
                )
            self._all.warn_of_unflushed(region, source, own=line)
        return bytes(line.data[part])

    def store(self, region: Region, value: bytes, source: Source) -> None:
        line = self._line(region)
        line.data[region.low - line.start : region.high - line.start] = value
        region.mark(None)
        line.stores[region.low], line.stored = source, self._scalar.clock
        line.mask |= ((1 << len(value)) - 1) << (region.low - line.start)
        self._all.dirty.setdefault(region.memory, {})[line] = None

    def flush(self, region: Region | None) -> None:
        """The line at the start of a region, or all."""
        if region is None:
            for line in list(self._lines.values()):
                self._drop(line)
            return
        start = region.origin - region.origin % self._all.size
        if line := self._lines.get((region.memory, start)):
            self._drop(line)

    def _drop(self, line: _Line) -> None:
        del self._lines[line.memory, line.start]
        if not line.stores:
            return self._all.drop(line, None)
        source = next(iter(line.stores.values()))
        self._all.drop(line, _Write(source, self, self._scalar.count(self), line.mask))
        line.memory.data[line.start : line.start + len(line.data)] = memoryview(line.data)
