"""Finds the accesses of a register-level function that lack a `LocalMemBar`.

Each access has a bit. Whatever must follow some accesses carries their bits: a register's value,
the next access through the same variable, and each class of access after a barrier.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ascendir.dialects.aicore.functions import MemType
from ascendir.passes.rule_findings import missing_barrier_finding
from ascendir.sim.faults import Log
from ascendir.sim.results import Source

_BUCKET_BITS = 8
_CLASSES = [each for each in MemType if not each.endswith("ALL")]


class _Record(NamedTuple):
    low: int
    high: int
    number: int
    kind: MemType
    source: Source


class LocalOrder:
    def __init__(self, log: Log) -> None:
        self._log, self._count = log, 0
        self._issued = dict.fromkeys(_CLASSES, 0)
        self._waited_for = dict.fromkeys(_CLASSES, 0)
        self._through = defaultdict[int | None, int](int)
        self._records = defaultdict[int, list[_Record]](list)

    def barrier(self, source: MemType, target: MemType) -> None:
        for earlier in filter(source.covers, _CLASSES):
            for later in filter(target.covers, _CLASSES):
                self._waited_for[later] |= self._issued[earlier]

    def access(
        self,
        source: Source,
        kind: MemType,
        register: int | None,
        follows: int,
        runs: Sequence[Sequence[int]],
    ) -> int:
        """All scalar accesses have the `register` None. Returns its own bit with all before it."""
        follows |= self._waited_for[kind] | self._through[register]
        for low, high in runs:
            own = _Record(low, high, self._count, kind, source)
            for bucket in range(low >> _BUCKET_BITS, (high - 1 >> _BUCKET_BITS) + 1):
                kept = [each for each in self._records[bucket] if self._stays(each, own, follows)]
                self._records[bucket] = [*kept, own]
        follows |= 1 << self._count
        self._count += 1
        self._issued[kind] |= follows
        self._through[register] = follows
        return follows

    def _stays(self, earlier: _Record, later: _Record, follows: int) -> bool:
        """It reports a conflict too. What must follow the later one need not see the earlier."""
        if earlier.high <= later.low or later.high <= earlier.low or earlier.number == later.number:
            return True
        wrote, writes = earlier.kind.is_store, later.kind.is_store
        if follows >> earlier.number & 1:
            is_covered = later.low <= earlier.low and earlier.high <= later.high
            return not (is_covered and (writes or not wrote))
        if wrote or writes:
            common = f"bytes {max(earlier.low, later.low)}-{min(earlier.high, later.high) - 1}"
            first, second = ((a.source.name, a.source.position, a.kind) for a in (earlier, later))
            finding = missing_barrier_finding(first, second, common)
            self._log.findings.setdefault((finding.code, earlier.source, later.source), finding)
        return True
