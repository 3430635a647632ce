"""The scalar unit's data cache. No hardware keeps it coherent with DMA or with other cores."""

from dataclasses import dataclass, field

from ascendir.dialects.target.costs import Costs
from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.faults import Log
from ascendir.sim.memory import Memory, Region
from ascendir.sim.results import Source


@dataclass(eq=False)
class _Line:
    memory: Memory
    start: int
    data: bytearray
    as_loaded: bytes
    stores: dict[int, Source] = field(default_factory=dict[int, Source])
    """What wrote each byte that has not been written back."""


DirtyLines = dict[Memory, dict[_Line, None]]
"""Those of all cores."""


class ScalarCache:
    def __init__(self, costs: Costs, dirty: DirtyLines, log: Log) -> None:
        self._costs, self._dirty, self._log = costs, dirty, log
        self._lines: dict[tuple[Memory, int], _Line] = {}

    def _line(self, region: Region) -> _Line:
        memory, start = region.memory, region.low - region.low % self._costs.cache_line
        line = self._lines.get((memory, start))
        if line is None:
            if len(self._lines) == self._costs.cache_lines:
                self._drop(next(iter(self._lines.values())))
            line = self._lines[memory, start] = _Line(memory, start, bytearray(), b"")
        if region.high > start + len(line.data):
            # A buffer that has grown since has more of this line.
            end = max(region.high, start + self._costs.cache_line)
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
            warn_of_unflushed(self._dirty, region, source, self._log, own=line)
        return bytes(line.data[part])

    def store(self, region: Region, value: bytes, source: Source) -> None:
        line = self._line(region)
        line.data[region.low - line.start : region.high - line.start] = value
        line.stores[region.low] = source
        self._dirty.setdefault(region.memory, {})[line] = None

    def flush(self, region: Region | None) -> None:
        """The line at the start of a region, or all."""
        if region is None:
            for line in list(self._lines.values()):
                self._drop(line)
            return
        start = region.origin - region.origin % self._costs.cache_line
        if line := self._lines.get((region.memory, start)):
            self._drop(line)

    def _drop(self, line: _Line) -> None:
        del self._lines[line.memory, line.start]
        if not line.stores:
            return
        del self._dirty[line.memory][line]
        in_memory = line.memory.data[line.start : line.start + len(line.data)]
        changed = zip(in_memory.tobytes(), line.as_loaded, line.data, strict=True)
        if any(now != before and now != ours for now, before, ours in changed):
            self._log.warn(
                Code.STALE_CACHE,
                next(iter(line.stores.values())),
                f"has its cache line written back over newer bytes of {line.memory.name}, from "
                f"byte {line.start} on",
                Note(f"keep each {self._costs.cache_line}-byte line to one writer between flushes"),
            )
        in_memory[:] = memoryview(line.data)


def warn_of_unflushed(
    dirty: DirtyLines, region: Region, reader: Source, log: Log, own: _Line | None = None
) -> None:
    for line in dirty.get(region.memory, ()):
        if (
            line is not own
            and line.start < region.high
            and region.low < line.start + len(line.data)
        ):
            for address, store in line.stores.items():
                if region.holds(address):
                    problem = f"is still in the scalar cache when {reader.name} reads GM"
                    notes = (
                        Note("it reads here", reader.position),
                        Note("clean the line in between"),
                    )
                    log.warn(Code.UNFLUSHED_STORE, store, problem, *notes)
                    break
