"""Plays the recordings of a launch's cores against each other, with vector clocks.

Counters make the order the same under every schedule, so each core simply runs until it has to
wait. The simulator is not used, and so stays an independent test of each witness.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Until, element_bytes
from ascendir.dialects.aicore.signal_rules import MAX_SIGNAL_COUNT, PAIRWISE
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.analysis.cores.channels import (
    SLOT_BYTES,
    Channels,
    CounterId,
    FlagId,
    Meeting,
    barrier_meeting,
    flag_meeting,
)
from ascendir.passes.analysis.cores.semaphores import EMPTY, WordId, state_of
from ascendir.passes.analysis.cores.sharing import Hazard, Touch
from ascendir.passes.analysis.cores.team import Role
from ascendir.passes.analysis.scalar.polynomial import Poly
from ascendir.passes.analysis.tree import Access, Barrier, CrossCoreOp
from ascendir.passes.verify.cores.recording import Event, Met, Touched
from ascendir.passes.verify.witness.memory import Extent
from ascendir.passes.verify.witness.ordering import Clock, Ordering, joined
from ascendir.passes.verify.witness.trace import Trace
from ascendir.passes.verify.witness.unknowns import BUFFER_BITS

_KEPT = 64
"""How many runs of one access are remembered at each end."""

Pair = tuple[Hazard, Touch, Touch]


class Tick(NamedTuple):
    """A set or a wait that has happened."""

    time: int
    statement: CrossCoreOp
    clock: Clock


@dataclass(eq=False)
class Core:
    role: Role
    block: int
    trace: Trace
    events: deque[Event]
    sets: list[Tick] = field(default_factory=list[Tick])
    waits: defaultdict[CounterId, list[Tick]] = field(default_factory=lambda: defaultdict(list))
    has_arrived: bool = False
    """At the barrier that is its next event."""

    def __post_init__(self) -> None:
        self.ordering = Ordering(self)

    @property
    def has_returned(self) -> bool:
        return self.trace.is_finished and not self.events


class Run(NamedTuple):
    """One run of an access."""

    core: Core
    touch: Touch
    time: int
    extent: Extent
    clock: Clock

    def is_before(self, clock: Clock) -> bool:
        return clock.get((self.core, self.touch.access.pipe), 0) > self.time


class Collision(NamedTuple):
    first: Run
    second: Run
    has_read_before: bool
    """The reader follows an earlier run of the write, so it is this one that comes too soon."""


class Hang(NamedTuple):
    core: Core
    statement: CrossCoreOp
    counter: CounterId
    laggard: Core | None
    """None if no core ever sets it."""
    waits: int
    sets: int
    """The laggard's. Both count all that the core would do."""


class Surplus(NamedTuple):
    sender: Core
    statement: CrossCoreOp
    counter: CounterId
    receiver: Core
    sets: int
    waits: int


class Replay:
    def __init__(self, channels: Channels, cores: Sequence[Core], pairs: Collection[Pair]) -> None:
        self._team, self.cores = channels.team, cores
        self._follows_semaphores = channels.semaphores is not None
        self._words: dict[int, tuple[WordId, Clock]] = {}
        self._rivals = defaultdict[Touch, list[tuple[Pair, Touch]]](list)
        for pair in pairs:
            for own, other in dict.fromkeys([(pair[1], pair[2]), (pair[2], pair[1])]):
                self._rivals[own].append((pair, other))
        self._touches = defaultdict[tuple[Role, Access], list[Touch]](list)
        for touch in self._rivals:
            self._touches[touch.role, touch.access].append(touch)
        self._runs = defaultdict[Touch, defaultdict[Core, list[Run]]](lambda: defaultdict(list))
        self._fired = defaultdict[tuple[Meeting, Core], list[Tick]](list)
        self._completed = Counter[tuple[Meeting, int]]()
        self._raised = defaultdict[tuple[Core, CounterId], list[Clock]](list)
        self._planned = Counter[tuple[Meeting | CounterId, Core]]()
        self._members = defaultdict[Meeting, set[Core]](set)
        for core in cores:
            self._plan(core)
        self.collisions: dict[Pair, Collision] = {}
        self.overflows: dict[CrossCoreOp, Surplus] = {}
        while sum(map(self._advance, cores)):
            pass

    def _channel(self, core: Core, met: Met) -> tuple[Meeting | None, CounterId | None]:
        """What it sets, and what it waits for."""
        match op := met.statement.op:
            case aicore.SignalOp():
                return flag_meeting(self._team, core.role.name, met.id, op.mode.value.data), None
            case aicore.AwaitOp():
                return None, FlagId(met.id, op.mode.value.data == PAIRWISE)
            case aicore.SyncAllOp():
                place = None if met.address is None else Poly.of(met.address % (1 << BUFFER_BITS))
                meeting = barrier_meeting(self._team, op, place)
                return (
                    (meeting, meeting.counter)
                    if core.role.name in meeting.senders
                    else (None, None)
                )
            case _:
                return None, state_of(met.statement) if met.statement.waits else None

    def _plan(self, core: Core) -> None:
        for met in (each for _, each in core.events if isinstance(each, Met)):
            meeting, counter = self._channel(core, met)
            self._planned.update((each, core) for each in (meeting, counter) if each)
            op, window = met.statement.op, met.statement.window
            if meeting and window and isinstance(op, aicore.SyncAllOp) and not op.one_counter:
                senders = [each for each in self.cores if each.role.name in meeting.senders]
                count = met.length * element_bytes(window.type.element) // SLOT_BYTES
                self._members[meeting].update(senders[:count])

    def _around(self, core: Core, meeting: Meeting, names: Collection[str]) -> list[Core]:
        return [
            each
            for each in self.cores
            if each.role.name in names and (meeting.spans_blocks or each.block == core.block)
        ]

    def _senders(self, core: Core, meeting: Meeting) -> list[Core]:
        members = self._members.get(meeting)
        return [
            e for e in self._around(core, meeting, meeting.senders) if not members or e in members
        ]

    def _advance(self, core: Core) -> bool:
        count, had_arrived = len(core.events), core.has_arrived
        while core.events:
            time, what = core.events[0]
            if isinstance(what, Met):
                if not self._meet(core, time, what):
                    break
            elif isinstance(what, Touched):
                self._touch(core, time, what)
            elif isinstance(what, Barrier):
                core.ordering.barrier(what.pipe, time)
            else:
                core.ordering.flag(what, time)
            core.events.popleft()
        return (count, had_arrived) != (len(core.events), core.has_arrived)

    def _is_unfollowed(self, met: Met) -> bool:
        op = met.statement.op
        if isinstance(op, aicore.SyncAllOp) and op.one_counter:
            kind = barrier_meeting(self._team, op, None).senders
            return met.slot not in (0, sum(each.role.name in kind for each in self.cores))
        if state_of(met.statement):
            return not self._follows_semaphores
        return isinstance(op, aicore.WatchOp) and op.until.data != Until.ANY

    def _meet(self, core: Core, time: int, met: Met) -> bool:
        if self._is_unfollowed(met):
            return False
        if state := state_of(met.statement):
            return self._use_semaphore(core, time, met, state)
        (meeting, counter), statement = self._channel(core, met), met.statement
        if meeting and not core.has_arrived:
            core.sets.append(Tick(time, statement, core.ordering.signal(statement.pipe, time)))
            self._fired[meeting, core].append(core.sets[-1])
            self._deliver(core, meeting)
        core.has_arrived = meeting is not None and counter is not None
        if counter:
            waits, raised = core.waits[counter], self._raised[core, counter]
            if len(waits) == len(raised):
                return False
            core.ordering.receive(statement.pipe, clock := raised[len(waits)])
            waits.append(Tick(time, statement, clock))
        core.has_arrived = False
        return True

    def _use_semaphore(self, core: Core, time: int, met: Met, state: WordId) -> bool:
        word = (met.address or 0) % (1 << BUFFER_BITS)
        present, clock = self._words.get(word, (EMPTY, {}))
        if met.statement.signals:
            self._words[word] = state, core.ordering.signal(Pipe.S, time)
        elif present == state:
            core.ordering.receive(Pipe.S, clock)
        return met.statement.signals or present == state

    def _deliver(self, core: Core, meeting: Meeting) -> None:
        senders, key = self._senders(core, meeting), (meeting, -meeting.spans_blocks or core.block)
        number = self._completed[key]
        if any(len(self._fired[meeting, each]) <= number for each in senders):
            return
        self._completed[key] += 1
        clock = reduce(joined, (self._fired[meeting, each][number].clock for each in senders))
        for receiver in self._around(core, meeting, meeting.receivers):
            (raised := self._raised[receiver, meeting.counter]).append(clock)
            waits = receiver.waits[meeting.counter]
            ended = sum(clock.get((receiver, w.statement.pipe), 0) > w.time for w in waits)
            if isinstance(meeting.counter, FlagId) and len(raised) - ended > MAX_SIGNAL_COUNT:
                statement = core.sets[-1].statement
                surplus = Surplus(core, statement, meeting.counter, receiver, len(raised), ended)
                self.overflows.setdefault(statement, surplus)

    def _touch(self, core: Core, time: int, touched: Touched) -> None:
        for touch in self._touches[core.role, touched.access]:
            if (extent := touched.extents[touch.number]) is None:
                continue
            if extent.space is Space.GM:
                start = extent.low >> BUFFER_BITS << BUFFER_BITS
                extent = extent._replace(low=extent.low - start, high=extent.high - start)
            run = Run(core, touch, time, extent, core.ordering.known_to(touched.access.pipe))
            for pair, other in self._rivals[touch]:
                if pair not in self.collisions and (found := self._collision(pair[0], run, other)):
                    self.collisions[pair] = found
            (runs := self._runs[touch][core]).append(run)
            if len(runs) > 2 * _KEPT:
                del runs[_KEPT]

    def _collision(self, hazard: Hazard, run: Run, other: Touch) -> Collision | None:
        own = self._reach(hazard, run)
        for core, runs in self._runs[other].items():
            if core is run.core or (own.space is not Space.GM and core.block != run.core.block):
                continue
            for each in reversed(runs):
                if each.is_before(run.clock):
                    break
                if own.meets(self._reach(hazard, each)):
                    writer, reader = (each, run) if other.writes else (run, each)
                    earlier = self._runs[writer.touch][writer.core]
                    is_refill = not reader.touch.writes and any(
                        e.is_before(reader.clock) and e.extent.meets(reader.extent) for e in earlier
                    )
                    return Collision(each, run, is_refill)
        return None

    def _reach(self, hazard: Hazard, run: Run) -> Extent:
        if hazard is not Hazard.LINE or not run.touch.is_cached:
            return run.extent
        size = self._team.chip.costs.cache_line
        low = run.extent.low - run.extent.low % size
        return Extent(Space.GM, low, low + size, size, ())

    def _feeding(self, core: Core, counter: CounterId) -> list[Meeting]:
        meetings = {m: None for m, _ in self._planned if isinstance(m, Meeting)}
        return [m for m in meetings if m.counter == counter and core.role.name in m.receivers]

    def hangs(self) -> list[Hang]:
        """Those whose laggard has returned come first. None is given unless the hang is sure."""
        found: list[Hang] = []
        for core in (each for each in self.cores if not each.has_returned):
            met = core.events[0].what if core.events else None
            if not isinstance(met, Met) or self._is_unfollowed(met):
                return []
            counter = self._channel(core, met)[1]
            assert counter is not None
            meetings = self._feeding(core, counter)
            least = [
                min(
                    self._senders(core, m),
                    key=lambda e, m=m: (len(self._fired[m, e]), bool(e.events)),
                )
                for m in meetings
            ]
            sets = sum(self._planned[pair] for pair in zip(meetings, least, strict=True))
            laggard = least[0] if least else None
            found.append(
                Hang(core, met.statement, counter, laggard, self._planned[counter, core], sets)
            )
        starved = [each for each in found if each.waits > each.sets]
        is_held = all(each.statement.pipe is Pipe.S for each in found)
        is_whole = all(each.trace.is_finished for each in self.cores)
        if not (is_held or (starved and is_whole)):
            return []
        return sorted(
            found,
            key=lambda each: (bool(each.laggard and each.laggard.events), each not in starved),
        )

    def leaks(self) -> Iterator[Surplus]:
        """Once all cores have returned."""
        is_over = all(each.has_returned for each in self.cores)
        for (meeting, sender), ticks in list(self._fired.items()) if is_over else ():
            for receiver in self._around(sender, meeting, meeting.receivers):
                counter, waits = meeting.counter, len(receiver.waits[meeting.counter])
                sets = max(len(ticks), len(self._raised[receiver, counter]))
                if ticks and isinstance(counter, FlagId) and sets > waits:
                    yield Surplus(sender, ticks[-1].statement, counter, receiver, sets, waits)


def watched_by(pairs: Collection[Pair]) -> Mapping[Role, set[Access]]:
    watched = defaultdict[Role, set[Access]](set)
    for touch in (each for pair in pairs for each in pair[1:]):
        watched[touch.role].add(touch.access)
    return watched
