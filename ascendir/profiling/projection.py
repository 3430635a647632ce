"""From the replay of a changed graph to the cycles of a whole run on a shared GM."""

from dataclasses import replace

from ascendir.dialects.target import CHIPS
from ascendir.profiling.replay import Replay
from ascendir.sim.results import Executed, Timing

_LEAST_CROWDING = 0.01


def is_load(each: Executed) -> bool:
    return any(not traffic.writes for traffic in each.cost.traffic)


def misses_l2(each: Executed) -> bool:
    return is_load(each) and each.end - each.free >= each.cost.latency - 1e-6


class Projection:
    def __init__(self, run: Replay, timing: Timing) -> None:
        trace = run.graph.trace
        self.chip = CHIPS[timing.target]
        self.scale = (timing.cycles - timing.launch) / run.cycles
        """From the traced part to the whole."""
        self._timing = timing
        self._misses = [node for node in run.graph.order if misses_l2(trace[node])]
        self._known: dict[tuple[Replay, float], float] = {}

    def cycles(self, replay: Replay, bandwidth: float | None = None) -> float:
        """`bandwidth` is that bound after the change, if the change has moved it."""
        key = replay, self._timing.bounds.bandwidth if bandwidth is None else bandwidth
        if key not in self._known:
            launch = self._timing.launch
            self._known[key] = launch + self._crowded(replay, key[1] - launch)
        return self._known[key]

    def _crowded(self, replay: Replay, traffic: float) -> float:
        """The same bytes in less time load GM more, and each miss then takes longer."""
        timing, gm, graph = self._timing, self.chip.costs.gm, replay.graph
        cycles = replay.cycles * self.scale
        before = ((timing.bounds.bandwidth - timing.launch) / (timing.cycles - timing.launch)) ** 2

        def crowding(time: float) -> float:
            return (traffic / max(time, traffic, 1)) ** 2 - before

        if not self._misses or abs(tried := crowding(cycles)) < _LEAST_CROWDING:
            return max(cycles, traffic)
        latency = list(graph.latency)
        for node in self._misses:
            if latency[node]:
                each = graph.trace[node]
                own = each.end - each.free
                crowded = own + tried * gm.crowding * gm.miss_latency
                latency[node] *= max(each.cost.latency, crowded) / own
        other = Replay(replace(graph, latency=latency)).cycles * self.scale
        # The time is about linear in the latency, and the answer lies between the two replays.
        low, high = sorted((cycles, other))
        for _ in range(16):
            middle = (low + high) / 2
            is_short = middle < cycles + (other - cycles) * crowding(middle) / tried
            low, high = (middle, high) if is_short else (low, middle)
        return max(high, traffic)
