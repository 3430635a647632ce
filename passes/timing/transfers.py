"""The cycles of a copy, and of the loads and stores within the library's product."""

from collections.abc import Sequence
from math import prod

from ascendir.dialects.target import Space
from ascendir.dialects.target.costs import Costs, GlobalMemory
from ascendir.passes.timing.operands import Cost, Operand, Traffic, blocks, runs_of

_MOST_ROWS_SAMPLED = 16


def traffic_of(
    operand: Operand,
    place: int,
    gm: GlobalMemory,
    *,
    writes: bool,
    times: float = 1,
    longest_row: int | None = None,
) -> Traffic:
    """It is moved `times` times, in rows of at most `longest_row` bytes."""
    length, axes = runs_of(operand.axes, operand.element_bytes)
    rows, (count, pitch) = prod(size for size, _ in axes), axes[0] if axes else (1, 0)
    starts = [operand.origin + n * pitch for n in range(min(count, _MOST_ROWS_SAMPLED))]
    needed = blocks(length, gm.line_bytes)
    spanned = (blocks(start % gm.line_bytes + length, gm.line_bytes) for start in starts)
    straddling = sum(spanned) / len(starts) - needed
    pieces = max(needed + straddling, blocks(length, longest_row or length))
    fetched = max(length, gm.sector_bytes) + gm.row_bytes + straddling * gm.straddle_bytes
    requests, whole = round(times * rows * pieces), round(min(1, times) * rows * fetched)
    return Traffic(place, writes, round(times * rows * length), whole, requests)


def engine_cycles(traffic: Traffic, rate: float, latency: float, gm: GlobalMemory) -> float:
    """An engine keeps only so many requests in flight, so short rows pay for the latency."""
    waiting = traffic.requests * latency / gm.requests_in_flight
    return max(traffic.size / rate, waiting, gm.least_cycles)


def rate_of(source: Operand, dest: Operand, costs: Costs) -> float:
    rate = costs.bytes_per_cycle.get((source.space, dest.space), costs.other_bytes_per_cycle)
    is_boxed = [len(each.axes) > len(each.sizes) for each in (source, dest)]
    converts = Space.GM in (source.space, dest.space) and is_boxed[0] != is_boxed[1]
    return min(rate, costs.converting_bytes_per_cycle) if converts else rate


def transfer_cost(read: Sequence[Operand], outs: Sequence[Operand], costs: Costs) -> Cost:
    source, dest, gm = (read or outs)[0], (outs or read)[0], costs.gm
    rate = rate_of(source, dest, costs)
    if Space.GM not in (source.space, dest.space):
        return Cost(dest.size * dest.element_bytes / rate, costs.on_chip_latency)
    if source.space is not Space.GM or not read:
        return moving_cost(traffic_of(dest, len(read), gm, writes=True), rate, gm)
    return moving_cost(traffic_of(source, 0, gm, writes=False), rate, gm)


def moving_cost(traffic: Traffic, rate: float, gm: GlobalMemory) -> Cost:
    """A store ends in L2, so it is always a hit."""
    hit = engine_cycles(traffic, rate, gm.hit_latency, gm)
    occupancy = hit if traffic.writes else engine_cycles(traffic, rate, gm.miss_latency, gm)
    whole_lines = traffic._replace(requests=blocks(traffic.size, gm.line_bytes))
    ideal = engine_cycles(whole_lines, rate, gm.miss_latency, gm._replace(least_cycles=0))
    latency = gm.store_latency if traffic.writes else gm.miss_latency
    return Cost(occupancy, latency, (traffic,), hit, overhead=max(0, occupancy - ideal))
