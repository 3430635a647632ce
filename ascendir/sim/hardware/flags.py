"""The jobs that order the pipes of one core."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ascendir.sim.checks.race_detector import merged
from ascendir.sim.hardware.pipe import HardwarePipe, Token, wake_all
from ascendir.sim.results import Source


@dataclass(eq=False)
class Mailbox:
    """A flag, or a counter between cores. The n-th wait pairs with the n-th token."""

    name: str
    flag_id: int | None = None
    tokens: deque[Token] = field(default_factory=deque[Token])
    waiting: list[HardwarePipe] = field(default_factory=list[HardwarePipe])
    unmatched: int = 0
    """Of a flag: the sets less the waits that were issued."""
    last_set: Source | None = None
    delivered: int = 0
    """Of a counter: how often it went up."""

    def deliver(self, token: Token) -> None:
        self.tokens.append(token)
        if self.waiting:
            wake_all(self.waiting, token.time)


@dataclass(eq=False, slots=True)
class Set:
    source: Source
    flag: Mailbox

    def run(self, pipe: HardwarePipe) -> bool:
        self.flag.deliver(pipe.send())
        return True


@dataclass(eq=False, slots=True)
class Wait:
    source: Source
    flag: Mailbox
    why_held: Callable[[], tuple[str, bool]] | None = None
    """For a wait between cores: the reason, and whether it is the root of a hang."""

    def awaited(self) -> str | None:
        """None if it is stuck only through another job of its core."""
        if self.why_held:
            return self.why_held()[0]
        return f"the flag {self.flag.name}, which is not set" if self.flag.unmatched < 0 else None

    def run(self, pipe: HardwarePipe) -> bool:
        if not self.flag.tokens:
            self.flag.waiting.append(pipe)
            return False
        token = self.flag.tokens.popleft()
        pipe.receive(token, self.source, self.flag.name, self.flag.flag_id)
        if self.why_held:
            # The bound frees the sync within a core, but not a core from its partners.
            pipe.bound_free = max(pipe.bound_free, token.bound)
            if self.flag.delivered:
                taken = self.flag.delivered - len(self.flag.tokens)
                pipe.clock = {**pipe.clock, self.flag: taken}
        return True


@dataclass(eq=False, slots=True)
class BarrierJob:
    source: Source

    def run(self, pipe: HardwarePipe) -> bool:
        pipe.hold(pipe.done, self.source, f"barrier {pipe.track.pipe}")
        pipe.clock = pipe.token().clock
        return True


@dataclass(eq=False, slots=True)
class Drain:
    """Holds the scalar unit until every pipe is complete."""

    source: Source
    pipes: Sequence[HardwarePipe]
    is_barrier: bool
    """Otherwise it is the end of the kernel."""
    is_blocked: bool = False

    def run(self, pipe: HardwarePipe) -> bool:
        self.is_blocked = any(other.queue for other in self.pipes if other is not pipe)
        if self.is_blocked:
            return False
        tokens = [other.token() for other in self.pipes]
        drained, costs = max(token.time for token in tokens), pipe.machine.costs
        if self.is_barrier:
            pipe.hold(drained + costs.barrier_all - costs.sync, self.source, "barrier ALL")
        pipe.free = max(pipe.free, drained)
        for token in tokens:
            pipe.clock = merged(pipe.clock, token.clock)
        return True
