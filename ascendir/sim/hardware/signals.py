"""Signals between cores: who hears a signal, and whom else they must hear from first."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from ascendir.dialects.aicore.signal_rules import (
    ALL_OF_A_KIND,
    BOTH_VECTORS,
    MAX_SIGNAL_COUNT,
    PAIRWISE,
    SIGNAL_IDS,
    highest_id,
)
from ascendir.dialects.target import Core
from ascendir.passes.diagnostics import Code, Note, times
from ascendir.sim.checks.race_detector import Clock, merged
from ascendir.sim.faults import Log, Stop, finding_at
from ascendir.sim.hardware.flags import Mailbox
from ascendir.sim.hardware.pipe import HardwarePipe, Token
from ascendir.sim.hardware.soft_barrier import Counters
from ascendir.sim.hardware.watching import Board
from ascendir.sim.memory import Memory
from ascendir.sim.results import CoreName, Source

CUBE, VECTORS = "cube", ("vector0", "vector1")


class Id(NamedTuple):
    """Mode 4 has counters of its own."""

    number: int
    is_pairwise: bool

    def __str__(self) -> str:
        return f"signal {self.number}{' of mode 4' if self.is_pairwise else ''}"


class Meeting(NamedTuple):
    """Once every sender has signalled, every receiver's counter goes up."""

    senders: tuple[CoreName, ...]
    receivers: tuple[CoreName, ...]
    counter: Id | str


class Exchange:
    def __init__(self, blocks: int, cores: Sequence[str], log: Log) -> None:
        """`cores` are those that run in each block."""
        self._blocks, self._cores, self._log = blocks, cores, log
        self.board = Board()
        self.soft_barriers = defaultdict[tuple[Memory, int], Counters](Counters)
        self._mailboxes: dict[tuple[CoreName, Hashable], Mailbox] = {}
        self._arrivals: defaultdict[Meeting, dict[CoreName, deque[Token]]] = defaultdict(dict)
        self._sets = Counter[tuple[Meeting, CoreName]]()
        self.returned: set[CoreName] = set()

    def mailbox(self, core: CoreName, counter: Id | str) -> Mailbox:
        if (core, counter) not in self._mailboxes:
            self._mailboxes[core, counter] = Mailbox(str(counter))
        return self._mailboxes[core, counter]

    def _of_kind(self, kind: str) -> tuple[CoreName, ...]:
        names = [name for name in self._cores if kind == "all" or name.startswith(kind)]
        return tuple(CoreName(block, name) for block in range(self._blocks) for name in names)

    def meeting_of_all(self, kind: str) -> Meeting:
        cores = self._of_kind(kind)
        return Meeting(cores, cores, "all cores" if kind == "all" else f"all {kind} cores")

    def meeting(self, sender: CoreName, signal: int, mode: int, source: Source) -> Meeting:
        block, name = sender
        vectors = tuple(CoreName(block, each) for each in VECTORS if each in self._cores)
        limit = highest_id(Core.CUBE if name == CUBE else Core.VECTOR, mode)
        if not 0 <= signal <= limit:
            raise Stop(Code.FLAG_ID, source, f"names id {signal}", Note(f"use 0 to {limit}"))
        if mode == PAIRWISE and name == CUBE:
            which, number = divmod(signal, SIGNAL_IDS)
            return Meeting((sender,), (CoreName(block, VECTORS[which]),), Id(number, True))
        if mode == PAIRWISE:
            counter = Id(signal + SIGNAL_IDS * VECTORS.index(name), True)
            return Meeting((sender,), (CoreName(block, CUBE),), counter)
        counter = Id(signal, False)
        if mode == ALL_OF_A_KIND:
            cores = self._of_kind(CUBE if name == CUBE else "vector")
            return Meeting(cores, cores, counter)
        if mode == BOTH_VECTORS:
            return Meeting(vectors, vectors, counter)
        if name == CUBE:
            return Meeting((sender,), vectors, counter)
        return Meeting(vectors, (CoreName(block, CUBE),), counter)

    def arrive(self, meeting: Meeting, token: Token, source: Source) -> None:
        arrivals, sender = self._arrivals[meeting], token.sender.owner
        arrivals.setdefault(sender, deque()).append(token)
        self._sets[meeting, sender] += 1
        if not all(arrivals.get(each) for each in meeting.senders) or sender not in meeting.senders:
            return
        tokens = [arrivals[each].popleft() for each in meeting.senders]
        last = max(tokens, key=lambda each: each.time)
        joint = replace(
            last,
            bound=max(each.bound for each in tokens),
            clock=reduce(merged, (each.clock for each in tokens)),
        )
        for receiver in meeting.receivers:
            mailbox = self.mailbox(receiver, meeting.counter)
            if isinstance(meeting.counter, Id):
                mailbox.delivered, mailbox.last_set = mailbox.delivered + 1, source
                # Only the waits that the senders know of are sure to have counted down.
                if mailbox.delivered - joint.clock.get(mailbox, 0) > MAX_SIGNAL_COUNT:
                    problem = f"can count {mailbox.name} of {receiver} past {MAX_SIGNAL_COUNT}"
                    hint = Note("have the receiver answer, and wait for that before sending more")
                    self._log.add(source, finding_at(Code.FLAG_REUSE, source, problem, hint))
            mailbox.deliver(joint)

    def why_held(self, core: CoreName, counter: Id | str) -> tuple[str, bool]:
        """How often it waits and its slowest sender has set, and whether that is the root cause."""
        meetings = [m for m in self._arrivals if m.counter == counter and core in m.receivers]
        if not meetings:
            is_over = self.returned.issuperset(set(self._of_kind("all")) - {core})
            return f"{counter}, which no core {'sets' if is_over else 'has set'} for it", is_over
        slowest = [
            min((self._sets[m, each], each not in self.returned, each) for each in m.senders)
            for m in meetings
        ]
        sets, (_, is_running, sender) = sum(each[0] for each in slowest), slowest[0]
        verb = "set it" if isinstance(counter, Id) else "come there"
        done = f"{verb} {times(sets)}" if sets else f"never {verb}"
        state = "" if is_running else "returned, and has "
        return f"{counter} {times(sets + 1)}, but {sender} has {state}{done}", not is_running

    def warn_of_leaks(self) -> None:
        """Call it once all cores have ended. A count that is left lets a later wait through."""
        for (core, _), mailbox in self._mailboxes.items():
            if mailbox.tokens and mailbox.last_set:
                problem = (
                    f"leaves {mailbox.name} of {core} at {len(mailbox.tokens)} when the kernel ends"
                )
                hint = Note("pair each set with a wait")
                self._log.warn(Code.FLAG_LEAK, mailbox.last_set, problem, hint)


@dataclass(eq=False, slots=True)
class Signal:
    source: Source
    exchange: Exchange
    meeting: Meeting
    issued: Clock
    """What the scalar unit had done by then."""

    def run(self, pipe: HardwarePipe) -> bool:
        if not pipe.may_act():
            return False
        token = pipe.send()
        token.clock = merged(token.clock, self.issued)
        self.exchange.arrive(self.meeting, token, self.source)
        return True
