"""One core. Its scalar unit runs the program and puts each op into its pipe's queue."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ascendir.dialects.aicore import FIRST_BORROWED_ID, FIRST_POOLED_ID, describe_flag
from ascendir.dialects.target import EVENT_IDS, Pipe, Space
from ascendir.passes.diagnostics import Code, Finding, Note
from ascendir.passes.rule_findings import exhausted_pool_finding
from ascendir.sim.checks.deadlock import BlockedPipe
from ascendir.sim.checks.race_detector import Announcement
from ascendir.sim.faults import Stop
from ascendir.sim.hardware.accesses import Errand, InstructionJob
from ascendir.sim.hardware.cache import ScalarCache
from ascendir.sim.hardware.flags import BarrierJob, Drain, Mailbox, Set, Wait
from ascendir.sim.hardware.locks import Locks
from ascendir.sim.hardware.machine import BUFFER_BITS, Machine
from ascendir.sim.hardware.pipe import HardwarePipe, Issue, Job
from ascendir.sim.hardware.signals import Exchange, Id, Meeting, Signal
from ascendir.sim.hardware.soft_barrier import CountedJoin, SoftJoin
from ascendir.sim.hardware.watching import Partner, Publish, Question, Watch
from ascendir.sim.instruction import Instruction, Operands, Sum, Term
from ascendir.sim.memory import Memory, Region
from ascendir.sim.results import CoreName, Source, Track

Registers = list[Any]
"""The values of one running program. The first is its core."""

_CYCLES_PER_TICK = 36
"""The system counter runs at 50 MHz, and a core is taken to run at 1.8 GHz."""


class Core:
    """Each method that issues an op says whether the program has to pause after it."""

    def __init__(
        self,
        machine: Machine,
        exchange: Exchange,
        name: CoreName,
        memories: dict[tuple[str | None, Space], Memory],
    ) -> None:
        """`memories` are those in reach, by their owner. None stands for this core."""
        self.machine, self.name, self.memories = machine, name, memories
        self.is_finished = False
        self.iterations = 0
        """Of all loops so far."""
        self._instructions = 0
        self._exchange = exchange
        self._scalar = HardwarePipe(machine, Track(*name, Pipe.S), 1, self._notice_progress)
        self._cache = ScalarCache(self._scalar)
        self.pipes = {Pipe.S: self._scalar}
        self._flags: dict[tuple[Pipe, Pipe, int], Mailbox] = {}
        # A pair's pool has given out the ids of its raised symbolic flags, and those on hold.
        self._raised_ids = defaultdict[tuple[Pipe, Pipe], set[int]](set)
        self._held_ids = defaultdict[tuple[Pipe, Pipe], set[int]](set)
        self._locks = Locks()
        self._sums: dict[int, Sum] = {}
        self._held_by: HardwarePipe | None = None
        self._program: Iterator[None] = iter(())

    def start(self, program: Iterator[None], time: float, bound: float) -> None:
        self._program, self._scalar.free, self._scalar.bound_free = program, time, bound
        self.machine.at(time, self._resume)

    def blocked_pipes(self) -> Iterator[BlockedPipe]:
        for pipe in self.pipes.values():
            if pipe.queue:
                job = pipe.queue[0][0]
                waits = isinstance(job, Wait | Watch | SoftJoin | CountedJoin)
                knows_cause = isinstance(job, Watch) and job.cause() is not None
                knows_cause |= bool(isinstance(job, Wait) and job.why_held and job.why_held()[1])
                yield BlockedPipe(
                    pipe.track, job.source, job.awaited() if waits else None, knows_cause
                )

    def _resume(self) -> None:
        try:
            if not self.machine.stops:
                next(self._program, None)
        except Stop as stop:
            # What was issued before still runs, and may have a fault of its own.
            self.machine.stops.append(stop.finding)

    def _notice_progress(self, pipe: HardwarePipe) -> None:
        scalar = self._scalar
        if pipe is self._held_by and len(pipe.queue) < pipe.depth:
            self._held_by, scalar.free = None, max(scalar.free, pipe.free)
            self.machine.at(max(scalar.free, self.machine.now), self._resume)
        elif scalar.queue and not pipe.queue:
            job = scalar.queue[0][0]
            if isinstance(job, Drain) and job.is_blocked:
                job.is_blocked = False
                scalar.wake(pipe.free)

    def _pipe(self, name: Pipe) -> HardwarePipe:
        if self.machine.is_in_order:
            return self._scalar
        if name not in self.pipes:
            costs = self.machine.costs
            depth = costs.queue_depths.get(name, costs.other_queue_depth)
            self.pipes[name] = HardwarePipe(
                self.machine, Track(*self.name, name), depth, self._notice_progress
            )
        return self.pipes[name]

    def _issue(self, name: Pipe, job: Job) -> bool:
        pipe, scalar = self._pipe(name), self._scalar
        pipe.queue.append((job, Issue(scalar.free, scalar.bound_free, scalar.clock)))
        if pipe is scalar:
            pipe.advance()
        elif len(pipe.queue) == 1:
            pipe.wake(max(scalar.free, pipe.free))
        if len(pipe.queue) < pipe.depth:
            return False
        self._held_by = pipe
        return True

    def execute(
        self, instruction: Instruction, operands: Operands, effect: Callable[[], None] | None = None
    ) -> bool:
        job = InstructionJob(instruction, operands, self.next_serial, effect)
        return self.submit(instruction, job)

    @property
    def next_serial(self) -> int:
        return self._instructions + 1

    def submit(self, instruction: Instruction, job: Job) -> bool:
        scalar = self._scalar
        self._instructions += 1
        self.machine.instructions_left -= 1
        if self.machine.instructions_left < 0 and self._instructions > self.machine.fair_share:
            self.machine.cut_off = self.machine.cut_off or instruction.source
            # It issues no more, but what it has stored still goes back to GM.
            self._cache.flush(None)
            return True
        scalar.charge_waits()
        scalar.free += self.machine.costs.issue
        scalar.bound_free += self.machine.costs.issue
        return self._issue(instruction.pipe, job)

    def with_sum(self, operation: str, operands: Operands) -> Operands:
        """The last input names a sum. For `matmul_hold`, the one before says whether it adds."""
        *ins, last = operands.ins
        assert isinstance(last, np.ndarray)
        held = self._sums.get(number := int(last), Sum(()))
        if operation == "matmul_store":
            return operands._replace(ins=[held, *ins])
        *ins, adds = ins
        self._sums[number] = Sum((*(held.terms if adds else ()), term := Term()))
        return operands._replace(ins=ins, term=term)

    def load(
        self, instruction: Instruction, region: Region, receive: Callable[[bytes], None]
    ) -> bool:
        def effect() -> None:
            if self._is_cached(region):
                return receive(self._cache.load(region, instruction.source))
            if self.machine.launch.with_data and region.undefined_mask() is not None:
                problem = f"reads an element of {region.memory.name} that holds no defined value"
                self.machine.log.warn(Code.UNDEFINED_DATA, instruction.source, problem)
            receive(region.read().tobytes())

        return self.execute(instruction, Operands([region], [], []), effect)

    def store(self, instruction: Instruction, region: Region, value: bytes) -> bool:
        def effect() -> None:
            if self._is_cached(region):
                return self._cache.store(region, value, instruction.source)
            region.write(np.frombuffer(value, region.layout.dtype))
            region.mark(None)

        return self.execute(instruction, Operands([], [region], []), effect)

    def _is_cached(self, region: Region) -> bool:
        """The library's own words of GM go past the cache."""
        is_gm = region.memory.space is Space.GM
        return is_gm and not region.layout.is_library and not self.machine.is_in_order

    def hint(self, pointer: int, *, bypasses: bool) -> None:
        """It holds for the whole buffer, where a device keeps it in each pointer."""
        if buffer := self.machine.buffers.get(pointer >> BUFFER_BITS):
            bypassed = self.machine.gm.bypassed
            (bypassed.add if bypasses else bypassed.discard)(buffer.memory)

    def flush(self, source: Source, region: Region | None) -> bool:
        return self._issue(Pipe.S, Errand(source, lambda: self._cache.flush(region)))

    def _flag(self, source: Source, sender: Pipe, receiver: Pipe, flag_id: int) -> Mailbox:
        flag = self._flags.get((sender, receiver, flag_id))
        if flag is None:
            if flag_id not in range(EVENT_IDS) and flag_id < FIRST_BORROWED_ID:
                raise Stop(
                    Code.FLAG_ID, source, f"names id {flag_id}", Note(f"use 0 to {EVENT_IDS - 1}")
                )
            flag = Mailbox(describe_flag(sender, receiver, flag_id))
            self._flags[sender, receiver, flag_id] = flag
        return flag

    def hold_ids(self, source: Source, pair: tuple[Pipe, Pipe], ids: set[int]) -> None:
        self._held_ids[pair] = ids
        self._check_pool(source, pair)

    def _check_pool(self, source: Source, pair: tuple[Pipe, Pipe]) -> None:
        if len(self._raised_ids[pair] | self._held_ids[pair]) > EVENT_IDS:
            raise Stop.of(exhausted_pool_finding(pair, *source))

    def set_flag(self, source: Source, sender: Pipe, receiver: Pipe, flag_id: int) -> bool:
        flag = self._flag(source, sender, receiver, flag_id)
        if flag.unmatched > 0 and flag.last_set:
            before = Note("it was set here", flag.last_set.position)
            raise Stop(Code.FLAG_REUSE, source, f"sets the flag {flag.name} while it is up", before)
        flag.unmatched, flag.last_set = flag.unmatched + 1, source
        if flag_id >= FIRST_POOLED_ID:
            self._raised_ids[sender, receiver].add(flag_id)
            self._check_pool(source, (sender, receiver))
        return self._issue(sender, Set(source, flag))

    def wait_flag(self, source: Source, sender: Pipe, receiver: Pipe, flag_id: int) -> bool:
        flag = self._flag(source, sender, receiver, flag_id)
        flag.unmatched -= 1
        if flag_id >= FIRST_POOLED_ID:
            self._raised_ids[sender, receiver].discard(flag_id)
        return self._issue(receiver, Wait(source, flag))

    def lock(self, source: Source, pipe: Pipe, lock_id: int, *, waits: bool) -> bool:
        return self._issue(pipe, self._locks.acquire(source, pipe, lock_id, waits=waits))

    def unlock(self, source: Source, pipe: Pipe, lock_id: int) -> bool:
        return self._issue(pipe, self._locks.release(source, pipe, lock_id))

    def barrier(self, source: Source, pipe: Pipe) -> bool:
        if pipe is Pipe.ALL:
            own = [each for name, each in self.pipes.items() if name is not Pipe.SERVER]
            return self._issue(Pipe.S, Drain(source, own, is_barrier=True))
        return self._issue(pipe, BarrierJob(source))

    def signal(self, source: Source, pipe: Pipe, signal: int, mode: int) -> bool:
        meeting = self._exchange.meeting(self.name, signal, mode, source)
        return self._issue(pipe, self._signal(source, pipe, meeting))

    def _signal(self, source: Source, pipe: Pipe, meeting: Meeting) -> Signal:
        issued: dict[object, int] = {self._scalar.track: self._scalar.number}
        if pipe is not Pipe.S:
            issued[Announcement(self.name, pipe, source)] = self.next_serial
        return Signal(source, self._exchange, meeting, issued)

    def await_signal(self, source: Source, pipe: Pipe, counter: Id | str) -> bool:
        mailbox = self._exchange.mailbox(self.name, counter)
        why_held = partial(self._exchange.why_held, self.name, counter)
        return self._issue(pipe, Wait(source, mailbox, why_held))

    def publish(self, source: Source, pipe: Pipe, region: Region, *, counts: bool) -> bool:
        return self._issue(pipe, Publish(source, self._exchange.board, region, counts))

    def system_cycle(self) -> int:
        """Reading it takes time, so that a loop that waits for a later one ends."""
        self._scalar.free += self.machine.costs.scalar_access
        return int(self._scalar.free / _CYCLES_PER_TICK)

    def watch(self, source: Source, question: Question, receive: Callable[[int], None]) -> bool:
        def answer(value: int) -> None:
            self._cache.flush(question.region)
            receive(value)

        return self._issue(Pipe.S, Watch(source, self._exchange.board, question, answer))

    def claim(self, key: int) -> Partner:
        """The first core to claim this key."""
        return self._exchange.board.claims.setdefault(key, self)

    def join(self, source: Source, kind: str) -> Iterator[None]:
        meeting = self._exchange.meeting_of_all(kind)
        if self.name in meeting.senders:
            # What the core has done so far is part of what the others wait for.
            self._scalar.bound_free = max(pipe.token().bound for pipe in self.pipes.values())
            if self._issue(Pipe.S, self._signal(source, Pipe.S, meeting)):
                yield
            if self.await_signal(source, Pipe.S, meeting.counter):
                yield

    def join_softly(self, source: Source, region: Region, slot: int) -> bool:
        counters = self._exchange.soft_barriers[region.memory, region.low]
        return self._issue(Pipe.S, SoftJoin(source, counters, region, slot))

    def join_counted(self, source: Source, region: Region, count: int, kind: str) -> bool:
        counters = self._exchange.soft_barriers[region.memory, region.low]
        count = count or len(self._exchange.meeting_of_all(kind).senders)
        return self._issue(Pipe.S, CountedJoin(source, counters, count))

    def finish(self, source: Source) -> Iterator[None]:
        if self._issue(Pipe.S, Drain(source, list(self.pipes.values()), is_barrier=False)):
            yield
        if self.flush(source, None):
            yield
        self.is_finished = True
        self._exchange.returned.add(self.name)
        for (_, space), memory in self.memories.items():
            self.machine.reached[space] = max(self.machine.reached[space], memory.reached)
        for taker, finding in self._locks.leaks().items():
            self.machine.log.add(taker, finding)
        for flag in self._flags.values():
            if flag.unmatched > 0 and (setter := flag.last_set):
                message = f"the flag {flag.name} that is set here is still up when the kernel ends"
                finding = Finding(Code.FLAG_LEAK, message, setter.position, (Note("wait for it"),))
                self.machine.log.add(setter, finding)
