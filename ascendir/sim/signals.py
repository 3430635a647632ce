"""Signals between cores: who hears a signal, and whom else they must hear from first."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.faults import Stop
from ascendir.sim.flags import Mailbox
from ascendir.sim.history import merged
from ascendir.sim.lane import Lane, Token
from ascendir.sim.results import CoreName, Source
from ascendir.sim.watching import Board

CUBE, VECTORS = "cube", ("vector0", "vector1")
_IDS, _MAX_COUNT = 16, 15


class Meeting(NamedTuple):
    """Once every sender has signalled, every receiver's counter goes up."""

    senders: tuple[CoreName, ...]
    receivers: tuple[CoreName, ...]
    counter: int | str


class Exchange:
    def __init__(self, blocks: int, cores: Sequence[str]) -> None:
        """`cores` are those that run in each block."""
        self._blocks, self._cores = blocks, cores
        self.board = Board()
        self._mailboxes: dict[tuple[CoreName, Hashable], Mailbox] = {}
        self._arrivals: defaultdict[Meeting, dict[CoreName, deque[Token]]] = defaultdict(dict)

    def mailbox(self, core: CoreName, counter: int | str) -> Mailbox:
        if (core, counter) not in self._mailboxes:
            name = f"signal {counter}" if isinstance(counter, int) else counter
            self._mailboxes[core, counter] = Mailbox(name)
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
        limit = 2 * _IDS if mode == 4 and name == CUBE else _IDS
        if not 0 <= signal < limit:
            raise Stop(Code.FLAG_ID, source, f"names id {signal}", Note(f"use 0 to {limit - 1}"))
        if mode == 0:
            cores = self._of_kind(CUBE if name == CUBE else "vector")
            return Meeting(cores, cores, signal)
        if mode == 1:
            return Meeting(vectors, vectors, signal)
        if mode == 4 and name == CUBE:
            return Meeting((sender,), (CoreName(block, VECTORS[signal // _IDS]),), signal % _IDS)
        if mode == 4:
            return Meeting((sender,), (CoreName(block, CUBE),), signal + _IDS * VECTORS.index(name))
        if name == CUBE:
            return Meeting((sender,), vectors, signal)
        return Meeting(vectors, (CoreName(block, CUBE),), signal)

    def arrive(self, meeting: Meeting, token: Token, source: Source) -> None:
        arrivals, sender = self._arrivals[meeting], token.sender.owner
        arrivals.setdefault(sender, deque()).append(token)
        if not all(arrivals.get(each) for each in meeting.senders) or sender not in meeting.senders:
            return
        tokens = [arrivals[each].popleft() for each in meeting.senders]
        last = max(tokens, key=lambda each: each.time)
        joint = last._replace(
            bound=max(each.bound for each in tokens),
            clock=reduce(merged, (each.clock for each in tokens)),
        )
        for receiver in meeting.receivers:
            mailbox = self.mailbox(receiver, meeting.counter)
            if len(mailbox.tokens) >= _MAX_COUNT:
                problem = f"counts {mailbox.name} past {_MAX_COUNT}"
                raise Stop(Code.FLAG_REUSE, source, problem, Note("have the receiver answer"))
            mailbox.deliver(joint)


@dataclass(eq=False, slots=True)
class Signal:
    source: Source
    exchange: Exchange
    meeting: Meeting

    def run(self, lane: Lane) -> bool:
        if not lane.may_act():
            return False
        self.exchange.arrive(self.meeting, lane.send(), self.source)
        return True
