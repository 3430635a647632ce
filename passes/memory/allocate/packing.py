"""Dynamic storage allocation: addresses within one memory, sharing bytes only as far as it must.

It tries first fit without sharing, then a linear scan that reuses the bytes that were idle longest,
then first fit by decreasing size among the buffers that are live together.
"""

from bisect import insort
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from itertools import accumulate
from typing import NamedTuple


class Buffer(NamedTuple):
    """A size in bytes, needed from step `first` to step `last`, both included."""

    size: int
    first: int
    last: int

    def is_live_with(self, other: "Buffer") -> bool:
        return self.first <= other.last and other.first <= self.last


class Arena(NamedTuple):
    capacity: int
    alignment: int
    taken: Sequence[range] = ()

    def aligned(self, size: int) -> int:
        return -(-size // self.alignment) * self.alignment

    def gaps(self, also_taken: Iterable[range] = ()) -> list[range]:
        """The free stretches, lowest first. Each starts on the alignment."""
        gaps: list[range] = []
        start = 0
        for used in sorted([*self.taken, *also_taken], key=lambda used: used.start):
            if used:
                gaps.append(range(start, min(used.start, self.capacity)))
                start = max(start, self.aligned(used.stop))
        return [gap for gap in (*gaps, range(start, self.capacity)) if gap]


def pack(buffers: Sequence[Buffer], arena: Arena) -> list[int] | None:
    """An address for each buffer, or None if no way to fit them was found.

    Shared bytes cost a wait, so each attempt shares more than the one before.
    """
    if not buffers:
        return []
    by_size = sorted(range(len(buffers)), key=lambda index: -buffers[index].size)
    return (
        _apart(buffers, arena, range(len(buffers)))
        or _apart(buffers, arena, by_size)
        or _longest_idle(buffers, arena)
        or _tightest(buffers, arena, by_size)
    )


def peak(buffers: Sequence[Buffer]) -> tuple[int, int]:
    """The most bytes that are live at once, and the first step at which they are."""
    events = sorted(
        event
        for buffer in buffers
        for event in ((buffer.first, buffer.size), (buffer.last + 1, -buffer.size))
    )
    totals = accumulate(change for _, change in events)
    return max(zip(totals, (step for step, _ in events), strict=True), key=lambda pair: pair[0])


def _apart(buffers: Sequence[Buffer], arena: Arena, order: Iterable[int]) -> list[int] | None:
    """Every buffer has bytes of its own."""
    gaps = arena.gaps()
    addresses = [0] * len(buffers)
    for index in order:
        size = buffers[index].size
        position = next((at for at, gap in enumerate(gaps) if len(gap) >= size), None)
        if position is None:
            return None
        addresses[index] = gaps[position].start
        gaps[position] = gaps[position][arena.aligned(size) :]
    return addresses


class _Idle(NamedTuple):
    start: int
    stop: int
    since: int
    """The last step that used these bytes; -1 if none has."""


def _longest_idle(buffers: Sequence[Buffer], arena: Arena) -> list[int] | None:
    """In program order, each buffer takes fresh bytes, or else those unused for longest."""
    idle = [_Idle(gap.start, gap.stop, -1) for gap in arena.gaps()]
    live: list[tuple[int, int, int]] = []
    addresses = [0] * len(buffers)
    for index in sorted(range(len(buffers)), key=lambda index: buffers[index].first):
        buffer = buffers[index]
        while live and live[0][0] < buffer.first:
            last, start, stop = heappop(live)
            insort(idle, _Idle(start, stop, last))
        size = arena.aligned(buffer.size)
        run = min(_runs(idle, size), default=None)
        if run is None:
            return None
        _, first, final = run
        start, tail = idle[first].start, idle[final]
        stop = start + size
        idle[first : final + 1] = [tail._replace(start=stop)] if stop < tail.stop else []
        heappush(live, (buffer.last, start, stop))
        addresses[index] = start
    return addresses


def _runs(idle: Sequence[_Idle], size: int) -> Iterable[tuple[int, int, int]]:
    """Adjacent pieces that hold `size` bytes: their latest use, the first piece and the final."""
    for first, piece in enumerate(idle):
        final, since = first, piece.since
        while idle[final].stop - piece.start < size:
            if final + 1 == len(idle) or idle[final + 1].start != idle[final].stop:
                break
            final += 1
            since = max(since, idle[final].since)
        else:
            yield since, first, final


def _tightest(buffers: Sequence[Buffer], arena: Arena, order: Sequence[int]) -> list[int] | None:
    """Each buffer takes the lowest bytes that are free for all its life."""
    addresses: dict[int, int] = {}
    for index in order:
        buffer = buffers[index]
        rivals = (
            range(address, address + buffers[other].size)
            for other, address in addresses.items()
            if buffer.is_live_with(buffers[other])
        )
        gap = next((gap for gap in arena.gaps(rivals) if len(gap) >= buffer.size), None)
        if gap is None:
            return None
        addresses[index] = gap.start
    return [addresses[index] for index in range(len(buffers))]
