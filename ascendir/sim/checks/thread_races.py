"""Finds races between the threads of one function, among the accesses between two barriers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ascendir.dialects.aicore.functions import WARP
from ascendir.passes.diagnostics import Code, Note, Severity
from ascendir.sim.checks.race_detector import BY_A_FENCE, doubted
from ascendir.sim.faults import Log, finding_at
from ascendir.sim.memory import Memory
from ascendir.sim.operations.call import Array
from ascendir.sim.results import Source


class ThreadAccess(NamedTuple):
    """One run of a load or a store, by all the threads that take part."""

    source: Source
    addresses: Array
    threads: Array
    size: int
    stored: Array | None
    """None for a load."""
    is_atomic: bool


class _Cells(NamedTuple):
    """Accesses that are cut into cells of one size."""

    cell: Array
    thread: Array
    access: Array
    value: Array

    def at(self, places: Array) -> "_Cells":
        return _Cells(*(each[places] for each in self))


def _cells(accesses: Sequence[tuple[int, ThreadAccess]], unit: int) -> _Cells:
    parts: list[tuple[Array, ...]] = []
    for number, each in accesses:
        cells = ((each.addresses // unit)[:, None] + np.arange(each.size // unit)).reshape(-1)
        values = cells if each.stored is None else each.stored.view(f"u{unit}").astype(np.int64)
        threads = np.repeat(each.threads, each.size // unit)
        parts.append((cells, threads, np.full(len(cells), number), values))
    return _Cells(*map(np.concatenate, zip(*parts, strict=True)))


class ThreadRaces:
    def __init__(self, log: Log) -> None:
        self._log, self.has_fence = log, False
        self._accesses = defaultdict[Memory, list[ThreadAccess]](list)

    def add(self, memory: Memory, access: ThreadAccess) -> None:
        if memory.is_tracked:
            self._accesses[memory].append(access)

    def barrier(self) -> None:
        for memory, accesses in self._accesses.items():
            if any(each.stored is not None for each in accesses):
                self._search(memory, accesses)
        self._accesses.clear()

    def _search(self, memory: Memory, accesses: list[ThreadAccess]) -> None:
        unit, numbered = min(each.size for each in accesses), list(enumerate(accesses))
        is_atomic = np.array([each.is_atomic for each in accesses])
        writes = _cells([each for each in numbered if each[1].stored is not None], unit)
        writes = writes.at(np.lexsort((writes.thread, writes.cell)))
        # If any two clash, then one does with the first or the last thread that writes the cell.
        same = np.flatnonzero(writes.cell[1:] == writes.cell[:-1])
        low, high = (np.searchsorted(writes.cell, writes.cell[same], s) for s in ("left", "right"))
        first, second = writes.at(np.r_[low, same]), writes.at(np.r_[same + 1, high - 1])
        atomics = is_atomic[first.access].astype(int) + is_atomic[second.access]
        # It does no harm if several threads store the same value.
        clash = (atomics == 1) | ((atomics == 0) & (first.value != second.value))
        pairs = [(first.at(clash), second.at(clash))]
        if loads := [each for each in numbered if each[1].stored is None]:
            reads = _cells(loads, unit)
            low, high = (np.searchsorted(writes.cell, reads.cell, s) for s in ("left", "right"))
            written = low < high
            pairs += [(writes.at(n[written]), reads.at(written)) for n in (low, high - 1)]
        for first, second in pairs:
            for is_of_one_warp in (False, True):
                shares_warp = first.thread // WARP == second.thread // WARP
                found = np.flatnonzero(
                    (first.thread != second.thread) & (shares_warp == is_of_one_warp)
                )
                keys = first.access[found] * len(accesses) + second.access[found]
                for place in found[np.unique(keys, return_index=True)[1]]:
                    self._report(memory, accesses, first.at(place), second.at(place), unit)

    def _report(
        self, memory: Memory, accesses: list[ThreadAccess], first: _Cells, second: _Cells, unit: int
    ) -> None:
        first, second = (second, first) if first.access > second.access else (first, second)
        earlier, later = accesses[int(first.access)], accesses[int(second.access)]
        key = Code.RACE, frozenset((earlier.source, later.source)), "threads"
        known = self._log.findings.get(key)
        if known and known.severity is Severity.ERROR:
            return
        verbs = ["reads" if each.stored is None else "writes" for each in (earlier, later)]
        problem = (
            f"{verbs[1]} byte {int(second.cell) * unit} of {memory.name} in thread "
            f"{second.thread}, which thread {first.thread} {verbs[0]}, and no barrier parts them"
        )
        hint = "put asc_syncthreads() between them, or use an atomic"
        notes = (
            Note(f"thread {first.thread} {verbs[0]} it here", earlier.source.position),
            Note(hint),
        )
        finding = finding_at(Code.RACE, later.source, problem, *notes)
        doubt = ""
        if "reads" in verbs and (earlier.is_atomic or later.is_atomic):
            doubt = "it is right only if either value will do"
        elif first.thread // WARP == second.thread // WARP and earlier is not later:
            doubt = "the two are of one warp, so it is right only as long as they run in step"
        elif self.has_fence:
            doubt = BY_A_FENCE
        finding = doubted(finding, doubt) if doubt else finding
        self._log.findings[key] = known if known and doubt else finding
