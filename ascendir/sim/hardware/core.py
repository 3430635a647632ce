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
from ascendir.sim.hardware.bursts import Burst
from ascendir.sim.hardware.cache import ScalarCache
from ascendir.sim.hardware.flags import BarrierJob, Drain, Mailbox, Set, Wait
from ascendir.sim.hardware.locks import Locks
from ascendir.sim.hardware.machine import BUFFER_BITS, Machine
from ascendir.sim.hardware.pipe import HardwarePipe, Job, Skipped
from ascendir.sim.hardware.signals import Exchange, Id, Meeting, Signal
from ascendir.sim.hardware.soft_barrier import CountedJoin, SoftJoin
from ascendir.sim.hardware.watching import Partner, Publish, Question, Watch
from ascendir.sim.instruction import Instruction, Operands, Sum, Term, commit, compute
from ascendir.sim.memory import Memory, Region
from ascendir.sim.results import CoreName, Source, Track

_Pair = tuple[Pipe, Pipe]
Registers = list[Any]
"""The values of one running program. The first is its core."""

_CYCLES_PER_TICK = 36
"""The system counter runs at 50 MHz, and a core is taken to run at 1.8 GHz."""
_JOBS_BEFORE_BURSTS, _HOSTILE_JOBS_BEFORE_BURSTS = 64, 4096
"""So many scalar accesses of a core have a job each, which a hostile schedule can delay."""
_BATCH = 128
"""A deeper queue is refilled by this many, unless a pipe runs dry. That saves switches."""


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
        self.arithmetic = 0.0
        """The cycles of scalar arithmetic that the scalar unit's time does not yet include."""
        self.weight = 1.0
        """How many runs each op stands for that it issues now."""
        self._instructions = 0
        self._exchange = exchange
        self.pipes: dict[Pipe, HardwarePipe] = {}
        self.skipped = Skipped(self.pipes.values())
        self._scalar = self._add_pipe(Pipe.S, 1)
        self._cache = ScalarCache(self._scalar)
        self.burst = Burst(self._scalar, self._cache, memories)
        self._jobs_left = _HOSTILE_JOBS_BEFORE_BURSTS if machine.adversary else _JOBS_BEFORE_BURSTS
        self._flags: dict[tuple[_Pair, int], Mailbox] = {}
        # A pair's pool has given out the ids of its raised symbolic flags, and those on hold.
        self._raised_ids = defaultdict[tuple[Pipe, Pipe], set[int]](set)
        self._held_ids = defaultdict[tuple[Pipe, Pipe], set[int]](set)
        self._locks = Locks()
        self._sums: dict[int, Sum] = {}
        self._held_by: HardwarePipe | None = None
        self._program: Iterator[None] = iter(())

    def start(self, program: Iterator[None], time: float, bound: float) -> None:
        self._program, self._scalar.free, self._scalar.bound_free = program, time, bound
        self._scalar.done, self._scalar.bound_done = time, bound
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
            self.catch_up()
            self.machine.stops.append(stop.finding)

    def _notice_progress(self, pipe: HardwarePipe) -> None:
        scalar, held = self._scalar, self._held_by
        if held is pipe:
            self._held_by, pipe.low_water, scalar.free = None, 0, max(scalar.free, pipe.free)
            self.machine.at(max(scalar.free, self.machine.now), self._resume)
        elif held is not None and held is not scalar:
            held.low_water = held.depth - 1
        elif scalar.queue and not pipe.queue:
            job = scalar.queue[0][0]
            if isinstance(job, Drain) and job.is_blocked:
                job.is_blocked = False
                scalar.wake(pipe.free)

    def _add_pipe(self, name: Pipe, depth: int) -> HardwarePipe:
        track = Track(*self.name, name)
        pipe = HardwarePipe(self.machine, track, depth, self._notice_progress, self.skipped)
        return self.pipes.setdefault(name, pipe)

    def _pipe(self, name: Pipe) -> HardwarePipe:
        if self.machine.is_in_order:
            return self._scalar
        costs = self.machine.costs
        return self._add_pipe(name, costs.queue_depths.get(name, costs.other_queue_depth))

    def catch_up(self) -> None:
        """Accounts for all that the scalar unit has done by itself since the last issue."""
        scalar = self._scalar
        scalar.free += self.arithmetic
        scalar.bound_free += self.arithmetic
        self.arithmetic = 0
        if self.burst.is_open:
            scalar.weight = self.weight
            accesses = self.burst.close(self.next_serial)
            self._instructions += accesses
            self.machine.instructions_left -= accesses

    def weigh(self, weight: float) -> None:
        self.catch_up()
        self.weight = weight

    def _issue(self, name: Pipe, job: Job) -> bool:
        if self.arithmetic or self.burst.is_open:
            self.catch_up()
        pipe, scalar = self.pipes.get(name) or self._pipe(name), self._scalar
        queue = pipe.queue
        queue.append((job, scalar.free, scalar.bound_free, scalar.clock, self.weight))
        if pipe is scalar:
            pipe.advance()
        elif len(queue) == 1:
            pipe.wake(scalar.free if scalar.free > pipe.free else pipe.free)
        if len(queue) < pipe.depth:
            return False
        are_busy = all(each.queue for each in self.pipes.values() if each is not scalar)
        self._held_by = pipe
        pipe.low_water = pipe.depth - (_BATCH if are_busy and pipe.depth > _BATCH else 1)
        return True

    def execute(
        self, instruction: Instruction, operands: Operands, effect: Callable[[], None] | None = None
    ) -> bool:
        if self.burst.is_open:
            self.catch_up()
        job = InstructionJob(instruction, operands, self._instructions + 1, effect)
        return self.submit(instruction, job)

    def execute_in_order(self, instruction: Instruction, operands: Operands) -> bool:
        """Under that schedule it needs no job, unless a limit or a blank buffer is to be heeded."""
        machine = self.machine
        if machine.has_blanks or machine.launch.max_instructions or self.burst.is_open:
            return self.execute(instruction, operands)
        commit(instruction, operands, compute(instruction, operands, is_kept=False), machine.log)
        return False

    @property
    def next_serial(self) -> int:
        return self._instructions + 1

    def submit(self, instruction: Instruction, job: Job) -> bool:
        scalar, machine = self._scalar, self.machine
        self._instructions += 1
        machine.instructions_left -= 1
        if machine.instructions_left < 0 and self._instructions > machine.fair_share:
            machine.cut_off = machine.cut_off or instruction.source
            # It issues no more, but what it has stored still goes back to GM.
            self._cache.flush(None)
            return True
        if scalar.idle_waits:
            scalar.charge_waits()
        scalar.free += machine.costs.issue
        scalar.bound_free += machine.costs.issue
        return self._issue(instruction.pipe, job)

    def with_sum(self, operation: str, operands: Operands) -> Operands:
        """The last input names a sum. For `matmul_hold`, the one before says whether it adds."""
        *ins, last = operands.ins
        assert isinstance(last, np.ndarray)
        held = self._sums.get(number := int(last), Sum(()))
        if operation == "matmul_store":
            return Operands([held, *ins], operands.outs, operands.scratch)
        *ins, adds = ins
        self._sums[number] = Sum((*(held.terms if adds else ()), term := Term()))
        return Operands(ins, operands.outs, operands.scratch, term)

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

        return self._access(instruction, Operands([region], [], []), effect)

    def store(self, instruction: Instruction, region: Region, value: bytes) -> bool:
        def effect() -> None:
            self.burst.stores_under_way -= 1
            if self._is_cached(region):
                return self._cache.store(region, value, instruction.source)
            region.write(np.frombuffer(value, region.layout.dtype))
            region.mark(None)

        self.burst.stores_under_way += 1
        return self._access(instruction, Operands([], [region], []), effect)

    def _access(
        self, instruction: Instruction, operands: Operands, effect: Callable[[], None]
    ) -> bool:
        """Once it has run, the scalar unit's time has come, so those right after it need no job."""
        pauses = self.execute(instruction, operands, effect)
        self._jobs_left -= 1
        self.burst.is_open = self._jobs_left <= 0
        return pauses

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

    def _new_flag(self, source: Source, pair: _Pair, flag_id: int) -> Mailbox:
        if flag_id not in range(EVENT_IDS) and flag_id < FIRST_BORROWED_ID:
            raise Stop(
                Code.FLAG_ID, source, f"names id {flag_id}", Note(f"use 0 to {EVENT_IDS - 1}")
            )
        flag = Mailbox(describe_flag(*pair, flag_id), flag_id)
        return self._flags.setdefault((pair, flag_id), flag)

    def hold_ids(self, source: Source, pair: _Pair, ids: set[int]) -> None:
        self._held_ids[pair] = ids
        self._check_pool(source, pair)

    def _check_pool(self, source: Source, pair: _Pair) -> None:
        if len(self._raised_ids[pair] | self._held_ids[pair]) > EVENT_IDS:
            raise Stop.of(exhausted_pool_finding(pair, *source))

    def set_flag(self, source: Source, pair: _Pair, flag_id: int) -> bool:
        flag = self._flags.get((pair, flag_id)) or self._new_flag(source, pair, flag_id)
        if flag.unmatched > 0 and flag.last_set:
            before = Note("it was set here", flag.last_set.position)
            raise Stop(Code.FLAG_REUSE, source, f"sets the flag {flag.name} while it is up", before)
        flag.unmatched, flag.last_set = flag.unmatched + 1, source
        if flag_id >= FIRST_POOLED_ID:
            self._raised_ids[pair].add(flag_id)
            self._check_pool(source, pair)
        return self._issue(pair[0], Set(source, flag))

    def wait_flag(self, source: Source, pair: _Pair, flag_id: int) -> bool:
        flag = self._flags.get((pair, flag_id)) or self._new_flag(source, pair, flag_id)
        flag.unmatched -= 1
        if flag_id >= FIRST_POOLED_ID:
            self._raised_ids[pair].discard(flag_id)
        return self._issue(pair[1], Wait(source, flag))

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
        self.catch_up()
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
        self.catch_up()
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
            self.catch_up()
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
