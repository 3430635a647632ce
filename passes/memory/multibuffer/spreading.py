"""Lays out one memory for overlap: it asks the packer for more room wherever that pays.

A tile that goes from pipe to pipe is asked for over its whole loop, so that no other tile of the
loop shares its bytes, and with several slots if the loop refills it. Those remove false
dependences between iterations, as modulo variable expansion does in software pipelining.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendir.dialects.target.costs import BANK_PERIOD, REPEAT_BYTES
from ascendir.passes.analysis.paths.graph import Site
from ascendir.passes.analysis.tree import Loop
from ascendir.passes.memory.allocate.packing import Arena, Buffer, pack
from ascendir.passes.memory.multibuffer.units import Unit, span_of
from ascendir.passes.timing.estimate import Estimate

SLOTS = (1, 2, 4)
"""The most slots per tile that a layout may have. Each divides the next, for a short period."""
_FILLINGS = (1, 0.9, 0.75, 0.5, 0)
"""The shares of a memory that are handed out, each tried if the one before fragments too much."""
_LEAST_COLLISION = 4
"""The cycles that two sources in the same banks must cost before bytes go into parting them."""


class Place(NamedTuple):
    address: int
    slots: int = 1
    stride: int = 0


class _Room(NamedTuple):
    """What a unit is given."""

    first: int
    last: int
    slots: int = 1
    is_shifted: bool = False
    """Whether it has the slack to start in any bank group."""


def spread(
    units: Sequence[Unit], arena: Arena, most_slots: int, estimate: Estimate
) -> dict[Unit, Place] | None:
    """None if they do not fit even without room to spare."""
    phases = _phases(units, estimate)
    ranked = sorted(units, key=lambda unit: -_worth(unit, estimate) / len(unit.bytes))
    free = sum(map(len, arena.gaps()))
    for filling in _FILLINGS:
        ledger = _Ledger(units, arena)
        if ledger.peak > free:
            return None
        for unit, wish in _wishes(ranked, phases, most_slots):
            ledger.grant(unit, wish, filling * free)
        if (addresses := pack([ledger.buffer(unit) for unit in units], arena)) is not None:
            return {
                unit: ledger.place(unit, address, phases.get(unit, 0))
                for unit, address in zip(units, addresses, strict=True)
            }
    return None


def _worth(unit: Unit, estimate: Estimate) -> float:
    """The cycles for which its first and its last op hold it, which overlap could hide."""
    ends = {unit.touches[0].site, unit.touches[-1].site} & estimate.runs.keys()
    return sum(estimate.runs[site] * sum(estimate.prices[site][:2]) for site in ends)


def _wishes(
    ranked: Sequence[Unit], phases: Mapping[Unit, int], most_slots: int
) -> Iterator[tuple[Unit, _Room]]:
    """In the order of what they buy. Each adds to what its unit has."""
    shared = [unit for unit in ranked if len(unit.pipes) > 1 and unit.loops]
    useful_slots = {loop: _useful_slots(loop) for loop in {u.refilled_by for u in shared} if loop}

    def slots(count: int) -> Iterator[tuple[Unit, _Room]]:
        for unit in shared if count <= most_slots else ():
            if loop := unit.refilled_by:
                yield unit, _Room(*span_of(loop), min(count, useful_slots[loop]))

    yield from ((unit, _Room(*span_of(unit.loops[-1]))) for unit in shared)
    yield from slots(2)
    yield from ((unit, _Room(*unit.live, is_shifted=True)) for unit in ranked if unit in phases)
    yield from ((unit, _Room(*span_of(unit.loops[0]))) for unit in shared)
    yield from slots(most_slots) if most_slots > 2 else ()


def _useful_slots(loop: Loop) -> int:
    """An iteration with an inner loop is long enough to hide a refill, and periods multiply."""
    holds_loop = any(isinstance(each, Loop) for each in loop.body.walk())
    return int(min(loop.max_trip_count, 2 if holds_loop else SLOTS[-1]))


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
        first, last, slots, is_shifted = self._rooms[unit]
        slack = BANK_PERIOD - self._arena.alignment if is_shifted else 0
        return Buffer(slots * self._stride(unit) + slack, first, last)

    def grant(self, unit: Unit, wish: _Room, limit: float) -> None:
        had = self._rooms[unit]
        first, last, slots = (
            min(had.first, wish.first),
            max(had.last, wish.last),
            max(had.slots, wish.slots),
        )
        if (room := _Room(first, last, slots, had.is_shifted or wish.is_shifted)) == had:
            return
        self._add(self.buffer(unit), -1)
        self._rooms[unit] = room
        if max(self._given[first : last + 1]) + self.buffer(unit).size > limit:
            self._rooms[unit] = had
        self._add(self.buffer(unit), 1)

    def place(self, unit: Unit, address: int, phase: int) -> Place:
        room = self._rooms[unit]
        shift = (phase - address) % BANK_PERIOD if room.is_shifted else 0
        return Place(address + shift, room.slots, self._stride(unit))


def _phases(units: Sequence[Unit], estimate: Estimate) -> dict[Unit, int]:
    """Addresses modulo the bank period at which the sources of the costliest ops do not collide."""
    sources: dict[Site, list[tuple[Unit, int]]] = {}
    for unit in units:
        for touch in unit.touches:
            price = estimate.prices.get(touch.site)
            if price and price.collision >= _LEAST_COLLISION and not touch.use.writes:
                offset = touch.runs[0][0] - unit.bytes.start
                sources.setdefault(touch.site, []).append((unit, offset))
    phases: dict[Unit, int] = {}
    for site in sorted(sources, key=lambda s: -estimate.runs[s] * estimate.prices[s].collision):
        if len(sources[site]) == 2:
            (known, at), (other, offset) = sorted(sources[site], key=lambda s: s[0] not in phases)
            start = phases.setdefault(known, 0) + at + REPEAT_BYTES - offset
            phases.setdefault(other, start % BANK_PERIOD // 32 * 32)
    return phases
