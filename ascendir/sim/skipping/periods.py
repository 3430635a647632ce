"""Chooses what to run of a sequence of iterations, or of waves of blocks, that repeats itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_LONGEST_PERIOD = 64
_SETTLING_WORK = 250
"""After about so many ops and views, a core's pipes are in a steady state."""


class Skip(NamedTuple):
    """Those from `start` to `end` stand for themselves and for all up to `resume`."""

    start: int
    end: int
    resume: int

    @property
    def weight(self) -> float:
        return (self.resume - self.start) / (self.end - self.start)


def choose(signatures: Sequence[int], work: float) -> Skip | None:
    """Whole periods are run before the sample and after the gap. `work` is the mean of one."""
    count, middle, best, most = len(signatures), len(signatures) // 2, None, 0
    numbers = np.array(signatures)
    for period in range(1, min(_LONGEST_PERIOD, count // 4) + 1 if work else 0):
        if signatures[middle] != signatures[middle + period]:
            continue
        breaks = np.flatnonzero(numbers[period:] != numbers[:-period])
        first = int(breaks[breaks < middle].max(initial=-1)) + 1
        last = int(breaks[breaks > middle].min(initial=count - period)) + period
        margin = period * int(-(-_SETTLING_WORK // (period * work)))
        sample = margin if margin == period else 2 * margin
        gap = (last - first - 2 * margin - sample) // period * period
        if gap >= sample and gap > most:
            start, most = first + margin, gap
            best = Skip(start, start + sample, start + sample + gap)
        if not len(breaks):
            break
    return best
