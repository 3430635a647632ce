"""Lays out one memory for overlap: it asks the packer for more room wherever that pays.

A tile that goes from pipe to pipe is asked for over its whole loop, so that no other tile of the
loop shares its bytes, and with several slots if the loop refills it. Those remove false
dependences between iterations, as modulo variable expansion does in software pipelining.
A small tile may get a slot for every iteration, which is scalar expansion.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendir.dialects.target import Pipe
from ascendir.dialects.target.costs import BANK_PERIOD, REPEAT_BYTES
from ascendir.passes.analysis.paths.graph import Site
from ascendir.passes.memory.allocate.packing import Arena, Buffer, pack
from ascendir.passes.memory.multibuffer.rotations import Rotation, slots_of, wraps
from ascendir.passes.memory.multibuffer.units import Unit, span_of
from ascendir.passes.timing.estimate import Estimate

DEPTHS = (1, 2, 4, 8, 16)
"""For each kind of layout, the most slots through which a tile rotates."""
_SHORT_OP_BYTES = 8 * REPEAT_BYTES
_FILLINGS = (1, 0.9, 0.75, 0.5, 0)
"""The shares of a memory that are handed out, each tried if the one before fragments too much."""
_LEAST_COLLISION = 4
"""The cycles that two sources in the same banks must cost before bytes go into parting them."""


class Place(NamedTuple):
    address: int
    rotation: Rotation = ()
    stride: int = 0

    @property
    def slots(self) -> int:
        return slots_of(self.rotation)


class _Room(NamedTuple):
    """What a unit is given."""

    first: int
    last: int
    rotation: Rotation = ()
    is_shifted: bool = False
    """Whether it has the slack to start in any bank group."""


def spread(
    units: Sequence[Unit], arena: Arena, depth: int, estimate: Estimate
) -> dict[Unit, Place] | None:
    """None if they do not fit even without room to spare."""
    phases = _phases(units, estimate)
    ranked = sorted(units, key=lambda unit: -_worth(unit, estimate) / len(unit.bytes))
    free = sum(map(len, arena.gaps()))
    for filling in _FILLINGS:
        ledger = _Ledger(units, arena)
        if ledger.peak > free:
            return None
        for unit, wish in _wishes(ranked, phases, depth):
            ledger.grant(unit, wish, filling * free)
        if (addresses := pack([ledger.buffer(unit) for unit in units], arena)) is not None:
            return {
                unit: ledger.place(unit, address, phases.get(unit, 0))
                for unit, address in zip(units, addresses, strict=True)
            }
    return None


def _worth(unit: Unit, estimate: Estimate) -> float:
    """The cycles for which its first and its last op hold it, which overlap could hide."""
    ends = {unit.touches[0].site, unit.touches[-1].site}
    return sum(estimate.work.get(site, 0) for site in ends)


def _wishes(
    ranked: Sequence[Unit], phases: Mapping[Unit, int], depth: int
) -> Iterator[tuple[Unit, _Room]]:
    """In the order of what they buy. Each adds to what its unit has."""
    shared = [unit for unit in ranked if len(unit.pipes) > 1 and unit.loops]

    def slots(units: Sequence[Unit], count: int) -> Iterator[tuple[Unit, _Room]]:
        for unit in units if count <= depth else ():
            if rotation := [each for each in unit.rotations if slots_of(each) <= count][-1]:
                yield unit, _Room(*span_of(rotation[0].loop), rotation)

    yield from ((unit, _Room(*span_of(unit.loops[-1]))) for unit in shared)
    yield from slots(shared, 2)
    yield from ((unit, _Room(*unit.live, is_shifted=True)) for unit in ranked if unit in phases)
    yield from ((unit, _Room(*span_of(unit.loops[0]))) for unit in shared)
    for power in range(2, depth.bit_length()):
        yield from slots(shared, 1 << power)
    for unit in shared if depth > 2 else ():
        # Deep rotations compete for ids, and this one takes none.
        if (whole := unit.rotations[-1]) and not wraps(whole):
            yield unit, _Room(*span_of(whole[0].loop), whole)
    if depth == DEPTHS[-1]:
        # A short vector op is mostly latency, which it waits out for the readers of its result.
        short = [u for u in ranked if u.pipes == {Pipe.V} and len(u.bytes) <= _SHORT_OP_BYTES]
        yield from slots(short, 2)


class _Ledger:
    """How many bytes are given out at each position of the kernel."""

    def __init__(self, units: Sequence[Unit], arena: Arena) -> None:
        self._arena = arena
        self._rooms = {unit: _Room(*unit.live) for unit in units}
        ends = (span_of(unit.loops[0]) if unit.loops else unit.live for unit in units)
        self._given = [0] * (1 + max(*(last for _, last in ends), *(u.live[1] for u in units)))
        for unit in units:
            self._add(self.buffer(unit), 1)
        self.peak = max(self._given)

    def _add(self, buffer: Buffer, sign: int) -> None:
        span = slice(buffer.first, buffer.last + 1)
        self._given[span] = [given + sign * buffer.size for given in self._given[span]]

    def _stride(self, unit: Unit) -> int:
        size = self._arena.aligned(len(unit.bytes))
        return size + -size % BANK_PERIOD if self._rooms[unit].is_shifted else size

    def buffer(self, unit: Unit) -> Buffer:
        first, last, rotation, is_shifted = self._rooms[unit]
        slack = BANK_PERIOD - self._arena.alignment if is_shifted else 0
        return Buffer(slots_of(rotation) * self._stride(unit) + slack, first, last)

    def grant(self, unit: Unit, wish: _Room, limit: float) -> None:
        had = self._rooms[unit]
        first, last = min(had.first, wish.first), max(had.last, wish.last)
        rotation = max(had.rotation, wish.rotation, key=slots_of)
        if (room := _Room(first, last, rotation, had.is_shifted or wish.is_shifted)) == had:
            return
        self._add(self.buffer(unit), -1)
        self._rooms[unit] = room
        if max(self._given[first : last + 1]) + self.buffer(unit).size > limit:
            self._rooms[unit] = had
        self._add(self.buffer(unit), 1)

    def place(self, unit: Unit, address: int, phase: int) -> Place:
        room = self._rooms[unit]
        shift = (phase - address) % BANK_PERIOD if room.is_shifted else 0
        return Place(address + shift, room.rotation, self._stride(unit))


def _phases(units: Sequence[Unit], estimate: Estimate) -> dict[Unit, int]:
    """Addresses modulo the bank period at which the sources of the costliest ops do not collide."""
    sources: dict[Site, list[tuple[Unit, int]]] = {}
    for unit in units:
        for touch in unit.touches:
            if estimate.collisions.get(touch.site, 0) >= _LEAST_COLLISION and not touch.use.writes:
                offset = touch.runs[0][0] - unit.bytes.start
                sources.setdefault(touch.site, []).append((unit, offset))
    phases: dict[Unit, int] = {}
    for site in sorted(sources, key=lambda s: -estimate.work[s]):
        if len(sources[site]) == 2:
            (known, at), (other, offset) = sorted(sources[site], key=lambda s: s[0] not in phases)
            start = phases.setdefault(known, 0) + at + REPEAT_BYTES - offset
            phases.setdefault(other, start % BANK_PERIOD // 32 * 32)
    return phases
