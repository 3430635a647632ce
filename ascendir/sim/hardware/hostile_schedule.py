"""The hostile schedule, a form of schedule fuzzing: the cycle model with random durations.

Any durations give a legal schedule, since only sync orders the pipes. A pipe keeps its mood for a
few ops, so that it falls several iterations behind or runs several ahead.
"""

from random import Random
from typing import NamedTuple

from ascendir.sim.results import Track

_MOODS = (1, 1, 40, 2000)
_TYPICAL_CYCLES = 100


class Pace(NamedTuple):
    delay: float
    latency: float
    reads_early: bool
    """Whether it reads as it starts. Otherwise it reads just before it writes."""


class Adversary:
    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._moods: dict[Track, int] = {}

    def pace(self, track: Track) -> Pace:
        chance = self._random.random
        if track not in self._moods or chance() < 0.25:
            self._moods[track] = self._random.choice(_MOODS)
        scale = self._moods[track] * _TYPICAL_CYCLES
        delay = scale * chance() if chance() < 0.4 else 0
        return Pace(delay, scale * chance() ** 3, chance() < 0.5)
