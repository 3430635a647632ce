"""The scalar unit's write-back cache. No hardware keeps it coherent with DMA or other cores.

A dirty line goes back whole. So any other write to a line that neither precedes its fill nor
follows its write-back can be lost, whichever came first in this run.
"""

from __future__ import annotations

from array import array
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Sequence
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


@dataclass(eq=False, slots=True)
class Line:
    memory: Memory
    start: int
    filled: Clock
    stored: Clock
    """What the core knew at the fill, and at the latest store."""
    data: bytearray = field(default_factory=bytearray)
    as_loaded: bytes = b""
    stores: dict[int, Source] = field(default_factory=dict[int, Source])
    """What wrote the element at each offset, if that has not been written back."""
    mask: int = 0
    is_held: bool = True
    transfers: dict[tuple[Source, int], _Write] = field(
        default_factory=dict[tuple[Source, int], _Write]
    )
    """Those into the line that did not precede its fill."""


class _WriteBacks:
    """Each writer's latest of each line of one memory. A line with one writer takes 8 bytes."""

    def __init__(self, line_bytes: int) -> None:
        self._line_bytes = line_bytes
        self._kinds: dict[tuple[Source, object, int], int] = {}
        self._listed: list[tuple[Source, object, int]] = []
        self._latest = array("Q")
        """The place of its kind in that list, counted from 1, and below that its number."""
        self._older: dict[int, dict[object, _Write]] = {}

    def starts(self, low: int, high: int) -> list[int]:
        size = self._line_bytes
        latest = enumerate(self._latest[low // size : (high - 1) // size + 1], low // size)
        return [line * size for line, each in latest if each]

    def at(self, start: int) -> list[_Write]:
        line = start // self._line_bytes
        if line >= len(self._latest) or not self._latest[line]:
            return []
        kind, number = divmod(self._latest[line], 1 << 32)
        source, writer, mask = self._listed[kind - 1]
        return [*self._older.get(start, {}).values(), _Write(source, writer, number, mask)]

    def add(self, start: int, store: _Write) -> None:
        if others := {each.writer: each for each in self.at(start) if each.writer != store.writer}:
            self._older[start] = others
        if (kind := (store.source, store.writer, store.mask)) not in self._kinds:
            self._listed.append(kind)
            self._kinds[kind] = len(self._listed)
        line = start // self._line_bytes
        self._latest.frombytes(bytes(8 * max(0, line + 1 - len(self._latest))))
        self._latest[line] = self._kinds[kind] << 32 | store.number


class Lines:
    """What all cores' caches hold, and have written back."""

    def __init__(self, costs: Costs, log: Log) -> None:
        self.size, self._log = costs.cache_line, log
        self.dirty: set[Memory] = set()
        """Those that a scalar store has gone to."""
        self.held: dict[Memory, dict[int, list[Line]]] = {}
        self._written_back = defaultdict[Memory, _WriteBacks](lambda: _WriteBacks(self.size))

    def fill(self, line: Line) -> None:
        self.held.setdefault(line.memory, {}).setdefault(line.start, []).append(line)
        for region in line.memory.regions_within(line.start, line.start + self.size):
            for execution, writes in region.accesses.values():
                is_known = line.filled.get(execution.track, 0) >= execution.number
                if writes and execution.track.pipe is not Pipe.S and not is_known:
                    self._add_transfer(line, execution, region)

    def _transfer(self, execution: Execution, region: Region, start: int) -> _Write:
        mask = region.bytes_within(start, start + self.size)
        return _Write(execution.instruction.source, execution.track, execution.number, mask)

    def _add_transfer(self, line: Line, execution: Execution, region: Region) -> None:
        if (write := self._transfer(execution, region, line.start)).mask:
            line.transfers[write.source, write.mask] = write

    def note_transfer(self, execution: Execution, region: Region, clock: Clock) -> None:
        held, past = self.held[region.memory], self._written_back[region.memory]
        for start in self._starts(region, held):
            for line in held[start]:
                self._add_transfer(line, execution, region)
        for start in past.starts(region.low, region.high):
            for store in past.at(start):
                if not store.precedes(clock):
                    self._judge(
                        store, self._transfer(execution, region, start), region.memory, start
                    )

    def _starts(self, region: Region, known: Collection[int]) -> list[int]:
        wanted = range(region.low - region.low % self.size, region.high, self.size)
        few, many = (wanted, known) if len(wanted) < len(known) else (known, wanted)
        return [start for start in few if start in many]

    def drop(self, line: Line, store: _Write | None) -> None:
        held = self.held[line.memory]
        held[line.start].remove(line)
        if not held[line.start]:
            del held[line.start]
        if store is None:
            return
        past = self._written_back[line.memory]
        for other in (*line.transfers.values(), *past.at(line.start)):
            is_overwritten = not other.mask & ~store.mask and other.precedes(line.stored)
            if not other.precedes(line.filled) and not is_overwritten:
                self._judge(store, other, line.memory, line.start)
        past.add(line.start, store)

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

    def warn_of_unflushed(self, region: Region, reader: Source, own: Line | None = None) -> None:
        held = self.held[region.memory] if region.memory in self.dirty else {}
        for line in (
            e for start in self._starts(region, held) for e in held[start] if e is not own
        ):
            for offset, store in line.stores.items():
                if region.holds(line.start + offset):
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
        self._lines = OrderedDict[tuple[Memory, int], Line]()

    def _line(self, region: Region) -> Line:
        return self.line(region.memory, region.low - region.low % self._all.size, region.high)

    def line(self, memory: Memory, start: int, end: int) -> Line:
        line = self._lines.get((memory, start))
        if line is None:
            if len(self._lines) == self._capacity:
                self._drop(next(iter(self._lines.values())))
            clock = self._scalar.clock
            line = self._lines[memory, start] = Line(memory, start, clock, clock)
            self._all.fill(line)
        if end > start + len(line.data):
            # A buffer that has grown since has more of this line.
            more = memory.data[start + len(line.data) : max(end, start + self._all.size)].tobytes()
            line.data += more
            line.as_loaded += more
        return line

    def is_fresh(self, line: Line) -> bool:
        """Whether no load from it would draw a warning."""
        memory, start = line.memory, line.start
        return not memory.is_tracked or (
            line.as_loaded == memory.data[start : start + len(line.data)].tobytes()
            and not any(each.stores for each in self._all.held[memory][start] if each is not line)
        )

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
        self.note_stores(line, [region.low - line.start], len(value), source)

    def note_stores(self, line: Line, offsets: Sequence[int], size: int, source: Source) -> None:
        bits, mask, stores = (1 << size) - 1, line.mask, line.stores
        for offset in offsets:
            stores[offset] = source
            mask |= bits << offset
        line.mask, line.stored = mask, self._scalar.clock
        self._all.dirty.add(line.memory)

    def flush(self, region: Region | None) -> None:
        """The line at the start of a region, or all."""
        if region is None:
            for line in list(self._lines.values()):
                self._drop(line)
            return
        start = region.origin - region.origin % self._all.size
        if line := self._lines.get((region.memory, start)):
            self._drop(line)

    def _drop(self, line: Line) -> None:
        del self._lines[line.memory, line.start]
        line.is_held = False
        if not line.stores:
            return self._all.drop(line, None)
        source = next(iter(line.stores.values()))
        self._all.drop(line, _Write(source, self, self._scalar.count(self), line.mask))
        line.memory.data.data[line.start : line.start + len(line.data)] = line.data
