"""Turns each `aicore` op into a closure over the registers."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore.signal_rules import PAIRWISE
from ascendir.dialects.target import Chip, Pipe, Space
from ascendir.dialects.target import Core as CoreKind
from ascendir.passes.diagnostics import Code, FindingsError, Note
from ascendir.sim.dtypes import DType, dtype_of
from ascendir.sim.faults import Stop, finding_at
from ascendir.sim.hardware.core import Core, Registers
from ascendir.sim.hardware.machine import BUFFER_BITS, offset_of
from ascendir.sim.hardware.signals import Id
from ascendir.sim.hardware.watching import Question
from ascendir.sim.instruction import Instruction, Operands, check_overlap
from ascendir.sim.memory import Layout, Region, shared_layout
from ascendir.sim.operations import MEANINGS
from ascendir.sim.operations.variants import with_options
from ascendir.sim.results import Source

Step = Callable[[Registers], bool | None]
"""It returns True if the program has to pause."""


class RegisterFile:
    """Gives each value, and each literal, its place."""

    def __init__(self) -> None:
        self.initial: Registers = [None]
        self._places: dict[SSAValue | int, int] = {}

    def __getitem__(self, value: SSAValue | int) -> int:
        if value not in self._places:
            self._places[value] = len(self.initial)
            self.initial.append(value if isinstance(value, int) else None)
        return self._places[value]

    def spare(self) -> int:
        self.initial.append(None)
        return len(self.initial) - 1

    def all(self, values: Sequence[SSAValue | int]) -> list[int]:
        return [self[value] for value in values]


class Steps:
    has_bursts = True

    def __init__(
        self,
        registers: RegisterFile,
        chip: Chip,
        kind: CoreKind,
        *,
        with_data: bool,
        with_sync: bool,
    ) -> None:
        self._registers, self._chip, self._kind = registers, chip, kind
        self._with_data, self._with_sync = with_data, with_sync

    def view(self, op: aicore.ViewOp, source: Source) -> Step:
        users = [use.operation for use in op.result.uses]
        if users and all(_is_announcement(user) for user in users):
            return lambda r: None  # It stands for all of GM, and lies in no buffer.
        address, *rest = op.geometry
        read = itemgetter(*self._registers.all([address, *(n for part in rest for n in part)]))
        out, view_type = self._registers[op.result], op.result.type
        layout = layout_of(op, source)
        place = op.owner.data if op.owner else None, view_type.space

        def local(r: Registers) -> None:
            memory = r[0].memories.get(place)
            if memory is None:
                problem = (
                    f"uses {view_type.space.upper()}, which this {self._kind} core cannot reach"
                )
                raise Stop(Code.WRONG_CORE, source, problem)
            indices = read(r)
            r[out] = memory.regions.get((layout, indices)) or memory.region(layout, indices)

        def in_gm(r: Registers) -> None:
            pointer, *indices = read(r)
            buffer = r[0].machine.buffers.get(pointer >> BUFFER_BITS)
            if buffer is None:
                raise Stop(
                    Code.OUT_OF_BOUNDS, source, f"uses the address {pointer:#x}, in no buffer"
                )
            r[out] = buffer.region(layout, offset_of(pointer), indices)

        return in_gm if view_type.space is Space.GM else local

    def issue(self, op: Operation, source: Source) -> Step | None:
        """None for an op that does nothing in this run."""
        match op:
            case aicore.Instruction():
                return self._instruction(op, source)
            case aicore.LoadOp():
                return self._load(op, source)
            case aicore.StoreOp():
                return self._store(op, source)
            case aicore.FlagOp() if self._with_sync:
                pair = self._pipe(op.source.data, source), self._pipe(op.destination.data, source)
                act = Core.set_flag if isinstance(op, aicore.SetFlagOp) else Core.wait_flag
                flag = self._registers[op.id]
                return lambda r: act(r[0], source, pair, r[flag])
            case aicore.LockingOp() if self._with_sync:
                return self._lock(op, source)
            case aicore.BarrierOp() if self._with_sync:
                pipe = Pipe.ALL if op.pipe.data is Pipe.ALL else self._pipe(op.pipe.data, source)
                return lambda r: Core.barrier(r[0], source, pipe)
            case aicore.SignalOp():
                sender, signal = self._pipe(op.pipe.data, source), self._registers[op.id]
                mode = op.mode.value.data
                return lambda r: Core.signal(r[0], source, sender, r[signal], mode)
            case aicore.AwaitOp():
                held, counter = self._pipe(op.pipe.data, source), self._registers[op.id]
                is_pairwise = op.mode.value.data == PAIRWISE
                return lambda r: Core.await_signal(r[0], source, held, Id(r[counter], is_pairwise))
            case aicore.SyncAllOp() if op.one_counter:
                (word, count), kind = self._registers.all(op.operands), op.cores.data
                return lambda r: Core.join_counted(r[0], source, r[word], r[count], kind)
            case aicore.SyncAllOp():
                words, slot = self._registers.all(op.operands)
                return lambda r: Core.join_softly(r[0], source, _usable(r[words], source), r[slot])
            case aicore.PublishOp():
                pipe, word = self._pipe(op.pipe.data, source), self._registers[op.view]
                counts = op.counts is not None
                return lambda r: Core.publish(
                    r[0], source, pipe, _usable(r[word], source), counts=counts
                )
            case aicore.ClockOp():
                out = self._registers[op.result]
                return lambda r: r.__setitem__(out, Core.system_cycle(r[0]))
            case aicore.WatchOp():
                return self._watch(op, source)
            case aicore.ClaimOp():
                return self._claim(op, source)
            case aicore.CacheHintOp():
                pointer, mode = self._registers.all(op.operands)
                return lambda r: Core.hint(r[0], r[pointer], bypasses=not r[mode])
            case aicore.FlushCacheOp():
                line = self._registers[op.view] if op.view else None
                return lambda r: Core.flush(r[0], source, None if line is None else r[line])
            case aicore.FlagOp() | aicore.LockingOp() | aicore.BarrierOp() | aicore.FenceOp():
                return None
            case _:
                raise _refusal(
                    source, "is not modelled in the simulator", "remove it to run the rest"
                )

    def _pipe(self, pipe: Pipe, source: Source) -> Pipe:
        if not self._chip.has_pipe(self._kind, pipe):
            problem = f"needs the pipe {pipe}, which an {self._chip.name} {self._kind} core lacks"
            raise FindingsError(finding_at(Code.WRONG_CORE, source, problem))
        return pipe

    def _lock(self, op: aicore.LockingOp, source: Source) -> Step:
        pipe, lock_id = self._pipe(op.pipe.data, source), self._registers[op.id]
        if not isinstance(op, aicore.LockOp):
            return lambda r: Core.unlock(r[0], source, pipe, r[lock_id])
        waits = op.no_wait is None
        return lambda r: Core.lock(r[0], source, pipe, r[lock_id], waits=waits)

    def _instruction(self, op: aicore.Instruction, source: Source) -> Step | None:
        operation = op.operation.data
        if aicore.is_remote(op):
            raise _refusal(source, "talks to another device", "only one device is simulated")
        if op.moves_no_data:
            return None
        options = op.options
        with_data = (self._with_data or _serves_polling(op)) and operation != "stage"
        meaning = MEANINGS.get(operation) if with_data else None
        if with_data and (meaning is None or ("encoding" in options and operation != "copy")):
            problem = f"has effects but no arithmetic in the simulator ({operation})"
            raise _refusal(source, problem, "--no-data gives its time and races")
        pipe = self._pipe(op.pipe.data, source)
        meaning = meaning and with_options(meaning, options)
        ins, outs, scratch = map(self._registers.all, (op.ins, op.outs, op.scratch))
        is_view = [isinstance(value.type, aicore.ViewType) for value in op.operands]
        is_copy = operation == "copy" and is_view == [True, True] and len(ins) == len(outs)
        is_plain_copy = is_copy and meaning is not None and not options
        instruction = Instruction(
            source, pipe, operation, options, meaning, "atomic" in options, is_plain_copy
        )
        scalars = [
            (i, _dtype(value.type, source)) for i, value in enumerate(op.ins) if not is_view[i]
        ]
        alignments = {space: memory.alignment for space, memory in self._chip.memories.items()}
        unaligned = self._registers.all(
            [v for v in op.operands if isinstance(v.owner, aicore.ViewOp) and v.owner.unaligned]
        )
        has_sum = operation in ("matmul_hold", "matmul_store") and is_view[len(ins) - 1] is False

        checked = [
            (place, 1 if place in unaligned else alignments.get(value.type.space, 1))
            for place, value in zip(ins + outs + scratch, op.operands, strict=True)
            if isinstance(value.type, aicore.ViewType)
        ]
        get_ins, get_outs, get_scratch = map(_getter, (ins, outs, scratch))
        execute = Core.execute if self._with_sync else Core.execute_in_order
        may_overlap = "overlap" in options

        def step(r: Registers) -> bool:
            for place, alignment in checked:
                region: Region = r[place]
                if region.fault or (region.address % alignment and region.size):
                    _usable(region, source)
                    problem = f"uses a tile at {region.address} of {region.memory.name}"
                    raise Stop(
                        Code.MISALIGNED, source, problem, Note(f"align it to {alignment} bytes")
                    )
            given = get_ins(r)
            if scalars:
                given = list(given)
                for position, dtype in scalars:
                    given[position] = np.array(given[position], dtype)
            operands = Operands(given, get_outs(r), get_scratch(r))
            if has_sum:
                operands = Core.with_sum(r[0], operation, operands)
            if may_overlap:
                check_overlap(instruction, operands, r[0].machine.log)
            return execute(r[0], instruction, operands)

        return step

    def _load(self, op: aicore.LoadOp, source: Source) -> Step:
        instruction = Instruction(source, Pipe.S, "load", {}, None)
        view, out = self._registers.all([op.view, op.result])
        dtype = _dtype(op.result.type, source)

        def step(r: Registers) -> bool:
            def receive(value: bytes) -> None:
                r[out] = np.frombuffer(value, dtype).item()

            return Core.load(r[0], instruction, _element(r[view], dtype, source), receive)

        return step

    def _watch(self, op: aicore.WatchOp, source: Source) -> Step:
        view, value, partner, number, out = self._registers.all([*op.operands, op.result])
        until, wording = aicore.Until(op.until.data), op.wording
        takes = until is aicore.Until.NEWS or op.semaphore is not None

        def step(r: Registers) -> bool:
            region = _usable(r[view], source)
            question = Question(until, region, r[value], r[partner], r[number], wording, takes)
            return Core.watch(r[0], source, question, lambda seen: r.__setitem__(out, seen))

        return step

    def _claim(self, op: aicore.ClaimOp, source: Source) -> Step:
        key, number = self._registers.all(op.operands)
        code = Code(op.code.data) if op.code.data in list(Code) else Code.BAD_OPERAND

        def step(r: Registers) -> None:
            if (first := Core.claim(r[0], r[key])) is not r[0]:
                problem = op.problem.data.replace("{partner}", str(first.name))
                problem = problem.replace("{number}", str(r[number]))
                raise Stop(code, source, problem, Note(op.hint.data))

        return step

    def _store(self, op: aicore.StoreOp, source: Source) -> Step:
        instruction = Instruction(source, Pipe.S, "store", {}, None)
        view, value = self._registers.all([op.view, op.value])
        dtype = _dtype(op.value.type, source)

        def step(r: Registers) -> bool:
            region = _element(r[view], dtype, source)
            return Core.store(r[0], instruction, region, np.array(r[value], dtype).tobytes())

        return step


def layout_of(op: aicore.ViewOp, source: Source) -> Layout:
    kind, marks = op.result.type, (op.library is not None, op.handover is not None)
    return shared_layout(_dtype(kind.element, source), kind.fractal, *marks)


def _getter(places: Sequence[int]) -> Callable[[Registers], Sequence[Any]]:
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def _serves_polling(op: Operation) -> bool:
    """What a call moves on its way to a polled word decides who waits, even without data."""
    call = op.parent_op()
    while call is not None and not isinstance(call, aicore.SealedOp):
        call = call.parent_op()
    return call is not None and any(isinstance(each, aicore.PublishOp) for each in call.walk())


def _is_announcement(op: Operation) -> bool:
    return isinstance(op, aicore.Instruction) and op.is_announcement


def _usable(region: Region, source: Source) -> Region:
    if region.fault:
        raise Stop(Code.OUT_OF_BOUNDS, source, region.fault)
    return region


def _element(region: Region, dtype: np.dtype[Any], source: Source) -> Region:
    if _usable(region, source).size * region.layout.dtype.itemsize != dtype.itemsize:
        raise Stop(Code.BAD_OPERAND, source, f"needs a view of one {dtype} element")
    return region


def _dtype(element: Attribute, source: Source) -> DType:
    try:
        return dtype_of(element)
    except ValueError:
        hint = "use an integer of 1, 8, 16, 32 or 64 bits, or a float"
        raise _refusal(source, f"has a number of type {element}", hint) from None


def _refusal(source: Source, problem: str, hint: str) -> FindingsError:
    return FindingsError(finding_at(Code.UNSUPPORTED, source, problem, Note(hint)))
