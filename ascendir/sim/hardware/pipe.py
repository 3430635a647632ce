"""One pipe of one core: a queue of jobs that start in order."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

from ascendir.sim.checks.race_detector import Clock, Execution, merged
from ascendir.sim.hardware.machine import Machine
from ascendir.sim.instruction import Instruction
from ascendir.sim.results import Arrow, Source, Span, Track, Waited


class Job(Protocol):
    @property
    def source(self) -> Source: ...

    def run(self, pipe: HardwarePipe) -> bool:
        """False if it cannot yet. It has then arranged for the pipe to be woken."""
        ...


@dataclass(eq=False, slots=True)
class Token:
    """What a set or a signal tells its wait."""

    time: float
    bound: float
    clock: Clock
    sender: Track


Issue = tuple[Job, float, float, Clock, float]
"""A job, with the scalar unit's time, bound, clock and weight as it was issued."""


@dataclass(eq=False, slots=True)
class Skipped:
    """The cycles, and the cycles of the bound, that a core would have spent on what it skipped."""

    pipes: Collection[HardwarePipe]
    time: float = 0
    bound: float = 0


class HardwarePipe:
    def __init__(
        self,
        machine: Machine,
        track: Track,
        depth: int,
        on_progress: Callable[[HardwarePipe], None],
        skipped: Skipped,
    ) -> None:
        self.machine, self.track, self.depth, self.skipped = machine, track, depth, skipped
        self.queue: deque[Issue] = deque()
        self.low_water = 0
        """The core is told of progress only while the queue is at most this long."""
        self.weight = 1.0
        """How many runs the current job stands for."""
        self.usage = defaultdict[Instruction, list[float]](lambda: [0, 0])
        """How long each has been in flight, and how often it ran."""
        self.free = self.bound_free = 0.0
        """When the next job can start."""
        self.done = self.bound_done = 0.0
        """When all instructions so far are complete."""
        self.occupied = 0.0
        """How long it could start no other op."""
        self.issued = 0.0
        """When the current job was issued."""
        self.number = 0
        self.clock: Clock = {}
        self._on_progress = on_progress
        self._told: Clock = self.clock
        self.idle_waits: list[tuple[Source, str, float, float]] = []

    def advance(self) -> None:
        queue = self.queue
        while queue:
            job, issued, bound, clock, self.weight = queue[0]
            self.issued = issued
            if issued > self.free:
                self.free = issued
            if bound > self.bound_free:
                self.bound_free = bound
            if clock is not self._told:
                self._told, self.clock = clock, merged(self.clock, clock)
            if not job.run(self):
                return
            queue.popleft()
            if len(queue) <= self.low_water:
                self._on_progress(self)

    def wake(self, time: float) -> None:
        machine = self.machine
        machine.at(time if time > machine.now else machine.now, self.advance)

    def may_act(self) -> bool:
        """Whether its time has come. If not, it is woken then."""
        if self.machine.has_come(self.free):
            return True
        self.wake(self.free)
        return False

    def is_past(self, execution: Execution) -> bool:
        """Whether nothing that this pipe does from now on can race with it or wait for it."""
        is_ordered = self.clock.get(execution.track, 0) >= execution.number or (
            execution.track is self.track and self.track.pipe in self.machine.chip.self_ordered
        )
        return is_ordered and self.free >= execution.end and self.bound_free >= execution.bound_end

    def count(self, event: object) -> int:
        """Add one of these events to the clock, for all that is ordered after this point."""
        number = self.clock.get(event, 0) + 1
        self.clock = {**self.clock, event: number}
        return number

    def token(self) -> Token:
        """It is sent once the instructions so far are complete."""
        time = self.free if self.free > self.done else self.done
        bound = self.bound_free if self.bound_free > self.bound_done else self.bound_done
        return Token(time, bound, {**self.clock, self.track: self.number}, self.track)

    def send(self) -> Token:
        self.free += self.machine.costs.sync
        return self.token()

    def receive(self, token: Token, source: Source, what: str, flag_id: int | None = None) -> None:
        machine = self.machine
        if machine.trace_room > 0:
            sender, sent = token.sender, token.clock.get(token.sender, 0)
            machine.waits.append(Waited(self.track, source, self.number, sender, sent, flag_id))
        self.hold(token.time + machine.costs.flag_latency, source, what)
        self.clock = merged(self.clock, token.clock)
        if machine.launch.with_timeline:
            machine.arrows.append(Arrow(token.sender, token.time, self.track, self.free))

    def hold(self, until: float, source: Source, what: str) -> None:
        start = self.free
        self.free = (until if until > start else start) + self.machine.costs.sync
        if until > start:
            self.idle_waits.append((source, what, until - start, self.weight))
            if len(self.idle_waits) > self.depth + 64:
                self.charge_waits()
        if self.machine.launch.with_timeline:
            self.machine.spans.append(Span(self.track, start, self.free, source, True))

    def charge_waits(self) -> None:
        """A wait costs something only once work turns out to lie behind it."""
        for source, what, cycles, weight in self.idle_waits:
            stall = self.machine.stalls[source, what]
            stall[0] += cycles * weight
            stall[1] += weight
        self.idle_waits.clear()


def wake_all(waiting: list[HardwarePipe], not_before: float = 0) -> None:
    """Empties the list."""
    while waiting:
        pipe = waiting.pop()
        pipe.wake(pipe.free if pipe.free > not_before else not_before)
