"""The discrete-event simulation that all cores of a run share: the time, GM, and the records.

Events wait in a heap, by time and then by the order in which they were scheduled.
"""

from collections import defaultdict
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf
from sys import maxsize

from ascendir.dialects.target import Chip, Space
from ascendir.passes.diagnostics import Finding
from ascendir.sim.checks.blanks import Blanks
from ascendir.sim.checks.race_detector import Clock, RaceDetector
from ascendir.sim.faults import Log
from ascendir.sim.hardware.buffers import Buffer
from ascendir.sim.hardware.cache import Lines
from ascendir.sim.hardware.global_memory import GlobalMemory
from ascendir.sim.hardware.hostile_schedule import Adversary
from ascendir.sim.launch.parameters import Launch, Schedule
from ascendir.sim.memory import Memory
from ascendir.sim.results import Arrow, Executed, Source, Span, Waited

MAX_TRACE = 20_000
BUFFER_BITS = 44
"""Buffer n lies in the middle of the addresses whose bits above these are n."""


def address_of_buffer(number: int) -> int:
    return (2 * number + 1) << (BUFFER_BITS - 1)


def offset_of(pointer: int) -> int:
    """From the start of its buffer."""
    return pointer % (1 << BUFFER_BITS) - (1 << BUFFER_BITS - 1)


class Machine:
    def __init__(self, chip: Chip, launch: Launch, buffers: dict[int, Buffer]) -> None:
        self.chip, self.costs, self.launch, self.buffers = chip, chip.costs, launch, buffers
        self.is_in_order = launch.schedule is Schedule.IN_ORDER
        self.adversary = Adversary(launch.seed) if launch.schedule is Schedule.HOSTILE else None
        self.log = Log()
        self.stops: list[Finding] = []
        """The faults after which no core issues anything."""
        self.race_detector = RaceDetector(chip, self.log)
        self.blanks = Blanks(self.log)
        self.has_blanks = any(each.memory.written is not None for each in buffers.values())
        self.instructions_left = launch.max_instructions or inf
        self.fair_share = self.instructions_left / launch.blocks
        """A core may issue this many, even if the others have used up all."""
        self.cut_off: Source | None = None
        """Where the first core has had to stop for that."""
        self.reached: defaultdict[Space, int] = defaultdict(int)
        """How far into each local memory any finished core has gone."""
        self.released: dict[tuple[Memory, int], Clock] = {}
        """What threads have handed over through each word of GM."""
        self.lines = Lines(chip.costs, self.log)
        self.now = 0.0
        self.gm = GlobalMemory(chip.costs)
        self.trace: list[Executed] = []
        self.waits: list[Waited] = []
        self.trace_room = MAX_TRACE if launch.schedule is Schedule.TIMED else 0
        """How many more it takes. Below 0, some were left out."""
        if launch.with_timeline:
            self.trace_room = maxsize
        self.stalls: defaultdict[tuple[Source, str], list[float]] = defaultdict(lambda: [0, 0])
        """The cycles and the number of runs of each wait."""
        self.spans: list[Span] = []
        self.arrows: list[Arrow] = []
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._serial = count()

    def at(self, time: float, action: Callable[[], None]) -> None:
        heappush(self._events, (time, next(self._serial), action))

    def has_come(self, time: float) -> bool:
        """Whether nothing is left to happen before this time."""
        return time <= self.now or time < (self._events[0][0] if self._events else inf)

    def begin(self) -> None:
        """Runs until the trace is full."""
        while self._events and self.trace_room >= 0:
            self.now, _, action = heappop(self._events)
            action()

    def run(self) -> None:
        events = self._events
        while events:
            self.now, _, action = heappop(events)
            action()
