"""Which accesses of one execution are ordered: the rules of `happens_before.py`, read forwards."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.happens_before import sets_and_waits
from ascendir.passes.analysis.paths.graph import FlagStep

Clock = Mapping[tuple[Hashable, Pipe], int]
"""For each pipe of each core, the time before which all its ops are complete."""


class Ordering:
    def __init__(self, core: Hashable = None) -> None:
        self._core = core
        self._known = defaultdict[Pipe, Clock](dict)
        self._sent: dict[Hashable, Clock] = {}

    def complete_before(self, source: Pipe, pipe: Pipe) -> int:
        """An op that is now issued to `pipe` follows those of `source` before this time."""
        return max(self._known[each].get((self._core, source), 0) for each in (pipe, Pipe.S))

    def known_to(self, pipe: Pipe) -> Clock:
        return joined(self._known[pipe], self._known[Pipe.S])

    def send(self, pipe: Pipe, time: int) -> Clock:
        return {**self.known_to(pipe), (self._core, pipe): time}

    def signal(self, pipe: Pipe, time: int) -> Clock:
        """To another core, for which the scalar unit's accesses are over once it has issued."""
        return {**self.send(pipe, time), (self._core, Pipe.S): time}

    def receive(self, pipe: Pipe, news: Clock) -> None:
        self._known[pipe] = joined(self._known[pipe], news)

    def flag(self, step: FlagStep, time: int) -> None:
        for name, is_set in sets_and_waits(step):
            if is_set:
                self._sent[name] = self.send(name.source, time)
            else:
                self.receive(name.destination, self._sent.get(name, {}))

    def barrier(self, pipe: Pipe, time: int) -> None:
        if pipe is not Pipe.ALL:
            return self.receive(pipe, {(self._core, pipe): time})
        for each in Pipe:
            if each is not Pipe.SERVER:
                self.receive(Pipe.S, {**self._known[each], (self._core, each): time})


def joined(clock: Clock, news: Clock) -> Clock:
    later = {key: time for key, time in news.items() if time > clock.get(key, 0)}
    return {**clock, **later} if later else clock
