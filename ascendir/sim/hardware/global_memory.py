"""What the cores share on their way to GM: L2, and the bandwidths of both."""

from collections import deque
from collections.abc import Sequence
from math import exp

import numpy as np

from ascendir.dialects.target.costs import Costs
from ascendir.passes.timing.operands import Cost, Traffic, runs_of
from ascendir.sim.memory import Memory, Region
from ascendir.sim.operations.call import Array

_LOAD_MEMORY = 2000
"""Over about so many cycles, the load of GM is averaged."""
_PROBED_ONCE = 64 << 10
"""Up to this size, one sector tells whether a transfer hits."""
_DIRTY_STEP = 1 << 18


class Channel:
    """It serves all cores. A short transfer takes turns with long ones, and does not await them."""

    __slots__ = ("_ends", "_free", "busy")

    def __init__(self) -> None:
        self._free = self.busy = 0.0
        self._ends = deque[float]()

    def serve(self, start: float, cycles: float, weight: float) -> float:
        ends = self._ends
        while ends and ends[0] <= start:
            ends.popleft()
        self.busy += cycles * weight
        self._free = (start if start > self._free else self._free) + cycles
        ends.append(self._free)
        return min(self._free, start + cycles * len(ends))


class L2:
    """A cache that replaces the oldest. A sector's stamp is how much had come in when it came."""

    def __init__(self, capacity: int, sector_bytes: int) -> None:
        self._capacity, self._sector = capacity, sector_bytes
        self._filled = float(capacity)
        self._stamps: dict[Memory, Array] = {}
        self._dirty: deque[list[float]] = deque()

    def _sectors(self, region: Region) -> Array:
        stamps, size = self._stamps.get(region.memory), self._sector
        if stamps is None or len(stamps) * size < region.high:
            grown = np.zeros(len(region.memory.data) // size + 2, np.float32)
            if stamps is not None:
                grown[: len(stamps)] = stamps
            stamps = self._stamps[region.memory] = grown
        if not region.is_dense:
            length, axes = runs_of(region.axes, region.element_bytes)
            if axes and all(stride % size == 0 for _, stride in axes):
                shape = *(n for n, _ in axes), (region.low % size + length - 1) // size + 1
                strides = *(4 * stride // size for _, stride in axes), 4
                return np.ndarray(shape, np.float32, stamps, region.low // size * 4, strides)
            if len(axes) == 1 and (pitch := axes[0][1] // size) > length // size + 1:
                # Rows that drift against the sectors are taken not to.
                shape = axes[0][0], length // size or 1
                return np.ndarray(shape, np.float32, stamps, region.low // size * 4, (4 * pitch, 4))
        return stamps[region.low // size : (region.high - 1) // size + 1]

    def touch(self, region: Region, size: float, writes: bool) -> float:
        """The share that was missing, and is now there. `size` is what all of it stands for."""
        if not region.size:
            return 0
        sectors, oldest = self._sectors(region), self._filled - self._capacity
        if region.size * region.element_bytes <= _PROBED_ONCE:
            if sectors.item(sectors.size // 2) > oldest:
                return 0
            missing = 1
            self._filled += size
            sectors.fill(self._filled)
        else:
            are_gone = sectors <= oldest
            missing = np.count_nonzero(are_gone) / sectors.size
            self._filled += size * missing
            sectors[are_gone] = self._filled
        if writes and self._dirty and self._filled < self._dirty[-1][0] + _DIRTY_STEP:
            self._dirty[-1][1] += size * missing
        elif writes:
            self._dirty.append([self._filled, size * missing])
        return missing

    def evicted(self) -> float:
        """The dirty bytes that have been replaced since the last call."""
        size, dirty = 0.0, self._dirty
        while dirty and dirty[0][0] <= self._filled - self._capacity:
            size += dirty.popleft()[1]
        return size


class GlobalMemory:
    def __init__(self, costs: Costs) -> None:
        self._costs = gm = costs.gm
        self._rate = costs.per_cycle(gm.bytes_per_second)
        self._l2_rate = costs.per_cycle(gm.l2_bytes_per_second)
        self._l2 = L2(gm.l2_bytes, gm.sector_bytes)
        self._behind_l2, self._of_one_line = Channel(), Channel()
        self._of_l2 = Channel(), Channel()
        """Loads and stores go their own ways."""
        self.bypassed: set[Memory] = set()
        """Those whose tensors have turned L2 off."""
        self._load = self._load_time = 0.0
        self._reading: dict[tuple[Memory, int], tuple[object, float]] = {}
        self._overtaken: set[object] = set()
        """The engines that another has joined at a line. Their next transfer pays for it."""

    @property
    def busy(self) -> float:
        """The cycles of the busiest channel."""
        return max(each.busy for each in (self._behind_l2, *self._of_l2))

    def transfer(
        self, start: float, cost: Cost, views: Sequence[Region], engine: object, weight: float
    ) -> tuple[float, float, float]:
        """The engine's own cycles, the latency, and when the shared channels are done with it.

        It stands for `weight` transfers, whose bytes all take room in L2.
        """
        gm, fetched, missed, loaded, done = self._costs, 0.0, 0.0, 0, start
        for traffic in cost.traffic:
            place, writes, size, whole, _ = traffic
            view = views[place] if place < len(views) else None
            if view is None or view.memory in self.bypassed:
                missing, fetched = 1, fetched + whole
                if view is not None:
                    done = max(done, self._past_l2(start, cost, traffic, view, engine, weight))
            else:
                missing = self._l2.touch(view, min(size, whole) * weight, writes)
                fetched += 0 if writes else whole * missing
                served = self._of_l2[writes].serve(start, size / self._l2_rate, weight)
                done = served if served > done else done
            if not writes:
                missed, loaded = missed + missing * size, loaded + size
        if fetched := fetched + self._l2.evicted() * gm.write_back / weight:
            cycles = fetched / self._rate
            served = self._behind_l2.serve(start, cycles, weight)
            done = served if served > done else done
            self._load = self._load_at(start) + cycles / _LOAD_MEMORY
        if not loaded:
            return cost.occupancy, cost.latency, done
        share, crowded = missed / loaded, gm.crowding * min(1, self._load) ** 2 * gm.miss_latency
        occupancy = cost.hit_occupancy + share * (cost.occupancy - cost.hit_occupancy)
        latency = cost.latency + share * crowded - (1 - share) * (gm.miss_latency - gm.hit_latency)
        return occupancy, latency, done

    def _load_at(self, time: float) -> float:
        elapsed, self._load_time = time - self._load_time, time
        return self._load * exp(-elapsed / _LOAD_MEMORY) if elapsed > 0 else self._load

    def _past_l2(
        self,
        start: float,
        cost: Cost,
        traffic: Traffic,
        view: Region,
        engine: object,
        weight: float,
    ) -> float:
        """Requests for one line take turns."""
        if len(self._reading) > 4096:
            self._reading = {k: each for k, each in self._reading.items() if each[1] > start}
        other, until = self._reading.get(key := (view.memory, view.low), (engine, start))
        done, meets = start, other is not engine and until > start
        if meets:
            self._overtaken.add(other)
        if meets or engine in self._overtaken:
            self._overtaken.discard(engine)
            cycles = traffic.requests * self._costs.same_line_cycles
            done = self._of_one_line.serve(start, cycles, weight)
        self._reading[key] = engine, max(done, start + cost.occupancy) + cost.latency
        return done
