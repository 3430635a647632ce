"""The cycles of a vector instruction: its repeats, each at its op's rate or as UB's banks allow."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ascendir.dialects.target.costs import BANK_PERIOD, REPEAT_BYTES, Banks, Costs, VectorCost
from ascendir.passes.timing.operands import Axes, Cost, Operand, blocks, runs_of

_BLOCK_BYTES = 32
_ONE_CYCLE = VectorCost(1, 1)
_PERIOD = BANK_PERIOD // _BLOCK_BYTES
"""After so many repeats, any whole stride has come round to the same banks."""


class _Stream(NamedTuple):
    origin: int
    axes: Axes


class _Repeats(NamedTuple):
    """Each row of elements is cut into repeats of its own."""

    rows: int
    row: int
    lanes: int

    @property
    def total(self) -> int:
        return self.rows * blocks(self.row, self.lanes)

    def samples(self, repeat: int) -> range:
        """One element of each block."""
        row, part = divmod(repeat, blocks(self.row, self.lanes))
        first, step = row * self.row + part * self.lanes, self.lanes * _BLOCK_BYTES // REPEAT_BYTES
        return range(first, min(first + self.lanes, (row + 1) * self.row), step)


def vector_cost(
    operation: str, read: Sequence[Operand], outs: Sequence[Operand], costs: Costs
) -> Cost:
    widest = max((*outs, *read), key=lambda each: each.size * each.element_bytes)
    # Only what runs in step with the widest operand competes with it for the banks.
    sources, results = (
        [each for each in side if each.size == widest.size and len(each.axes) == len(each.sizes)]
        for side in (read, outs)
    )
    repeats = _repeats([*sources, *results], widest)
    op = costs.vector_ops.get(operation, _ONE_CYCLE)
    rate = op.narrow if widest.element_bytes <= 2 else op.wide
    if costs.banks.ports > 1:
        rate = max(rate, blocks(len({e.origin for e in sources}) + len(results), costs.banks.ports))
    streams = _streams(sources, results, costs.banks)
    cycles = _cycles(*streams, repeats, rate, costs.banks)
    more = op.per_result * outs[0].size
    latency = op.latency or costs.vector_latency
    return Cost(cycles + more, latency, conflicts=cycles - rate * repeats.total)


def _repeats(operands: Sequence[Operand], widest: Operand) -> _Repeats:
    row, lanes = widest.size, REPEAT_BYTES // widest.element_bytes
    for each in operands:
        *_, before, last = 1, *each.sizes
        if runs_of(each.axes, each.element_bytes)[0] < each.size * each.element_bytes:
            # A repeat takes up to eight blocks, wherever its strides put them.
            has_blocks = last * each.element_bytes <= _BLOCK_BYTES and before * last <= lanes
            row = min(row, before * last if has_blocks else last)
    return _Repeats(widest.size // row, row, lanes)


def _streams(
    sources: Sequence[Operand], results: Sequence[Operand], banks: Banks
) -> tuple[tuple[_Stream, ...], tuple[_Stream, ...]]:
    """Moved to the first rows of their banks, so that few are distinct."""
    layer, origins = banks.bytes_per_layer, sorted({e.origin for e in (*sources, *results)})

    def stream(each: Operand) -> _Stream:
        start = each.origin - each.origin % layer if layer else 0
        row = origins.index(each.origin) * 2 * BANK_PERIOD
        return _Stream(start + row + each.origin % BANK_PERIOD, each.axes)

    return tuple(dict.fromkeys(map(stream, sources))), tuple(map(stream, results))


def _blocks_of(stream: _Stream, elements: range) -> set[int]:
    found: set[int] = set()
    for index in elements:
        address = stream.origin
        for size, stride in reversed(stream.axes):
            index, position = divmod(index, size)
            address += position * stride
        found.add(address // _BLOCK_BYTES)
    return found


@lru_cache(maxsize=4096)
def _cycles(
    sources: tuple[_Stream, ...],
    results: tuple[_Stream, ...],
    repeats: _Repeats,
    rate: float,
    banks: Banks,
) -> float:
    """The first repeats are followed block by block, and the last period stands for the rest."""
    layer = banks.bytes_per_layer

    def touched(streams: Sequence[_Stream], repeat: int) -> list[tuple[int, int]]:
        """The group and the bank of each block."""
        return [
            (block % banks.groups, each.origin // layer if layer else block % _PERIOD)
            for each in streams
            for block in _blocks_of(each, repeats.samples(repeat))
        ]

    cycles: list[float] = []
    for repeat in range(min(repeats.total, banks.write_lag + _PERIOD)):
        reads, writes = touched(sources, repeat), touched(results, repeat)
        queues = Counter(reads if banks.ports > 1 else (group for group, _ in reads))
        longest = max((*queues.values(), *Counter(group for group, _ in writes).values(), rate))
        if banks.ports > 1:
            sharing = Counter(group for group, _ in reads + writes).values()
            longest = max(longest, blocks(max(sharing, default=0), banks.ports))
        elif repeat >= banks.write_lag:
            landing = touched(results, repeat - banks.write_lag)
            longest = max(longest, 1 + (not set(landing).isdisjoint(reads)))
        cycles.append(longest)
    return sum(cycles) + (repeats.total - len(cycles)) * sum(cycles[-_PERIOD:]) / _PERIOD
