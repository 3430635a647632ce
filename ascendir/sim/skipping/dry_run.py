"""Runs a core's scalar program alone, and notes what it would issue."""

from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ascendir.dialects import aicore
from ascendir.dialects.aicore.functions import is_register_level
from ascendir.dialects.target import Space
from ascendir.dialects.target.units import STACK_BYTES
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.hardware.core import Registers
from ascendir.sim.hardware.machine import BUFFER_BITS, Machine, offset_of
from ascendir.sim.interp.blocks import Piece
from ascendir.sim.interp.program import Compiler
from ascendir.sim.interp.steps import RegisterFile, Step, layout_of
from ascendir.sim.memory import Layout, Memory, Region
from ascendir.sim.results import Source
from ascendir.sim.skipping.footprints import Footprints, Unskippable

_WITHIN_A_CORE = (
    *(aicore.FlagOp, aicore.LockingOp, aicore.BarrierOp, aicore.FenceOp),
    *(aicore.CacheHintOp, aicore.FlushCacheOp),
)
_RECENT_VIEWS = 8
_MOST_PENDING = 1 << 20


class DryCore:
    """It stands in the first register, for a `Core`."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.iterations = machine, 0
        self.issued: list[object] = []
        """All that can decide a finding, but for addresses in GM."""
        self.work = self.accesses = 0
        """How many entries have been taken off that list, and how many were scalar accesses."""
        self.recent = deque[tuple[int, ...]](maxlen=_RECENT_VIEWS)
        """The latest views of written buffers."""
        self.stack = Memory("", Space.STACK, np.zeros(STACK_BYTES, np.uint8))

    def hold_ids(self, source: Source, pair: object, ids: set[int]) -> None:
        self.issued.append((pair, frozenset(ids)))

    def take(self, start: int) -> int:
        """The signature of what it has issued since the list had this length."""
        signature = hash(tuple(self.issued[start:]))
        self.work += len(self.issued) - start
        del self.issued[start:]
        if self.accesses > 1000 + self.work // 4:
            raise Unskippable  # The scalar unit is most of this run, so the rest saves little.
        return signature


class DrySteps:
    has_bursts = False

    def __init__(self, registers: RegisterFile, machine: Machine, footprints: Footprints) -> None:
        self._registers, self._buffers, self._footprints = registers, machine.buffers, footprints
        self._numbers = count()
        self._pending: list[tuple[Operation, Layout, int, array[int]]] = []

    def view(self, op: aicore.ViewOp, source: Source) -> Step:
        address, *rest = op.geometry
        places = self._registers.all([address, *(n for part in rest for n in part)])
        read, out, rank = itemgetter(*places), self._registers[op.result], len(places) // 4
        written = {number for number, each in self._buffers.items() if each.memory.is_tracked}

        def local(r: Registers) -> None:
            r[out] = indices = read(r)
            r[0].issued.append(indices)

        def in_gm(r: Registers) -> None:
            core: DryCore = r[0]
            r[out] = indices = read(r)
            core.issued.append(indices[-rank:])
            if indices[0] >> BUFFER_BITS in written:
                if indices in core.recent:
                    # Work in place: how far back it lies decides whether the two can race.
                    return core.issued.append(core.recent.index(indices))
                core.recent.appendleft(indices)
            views.extend(indices)
            if len(views) > _MOST_PENDING:
                self.flush()

        if op.result.type.space is not Space.GM:
            return local
        self._pending.append((op, layout_of(op, source), len(places), views := array("q")))
        return in_gm

    def flush(self) -> None:
        for op, layout, width, views in self._pending:
            if views:
                self._footprints.add(op, layout, np.array(views).reshape(-1, width))
                del views[:]

    def issue(self, op: Operation, source: Source) -> Step:
        match op:
            case aicore.Instruction():
                return self.noting([])
            case aicore.LoadOp() | aicore.StoreOp():
                return self._access(op, source)
            case _ if isinstance(op, _WITHIN_A_CORE):
                return self.noting(
                    [e for e in op.operands if not isinstance(e.type, aicore.ViewType)]
                )
            case _:
                raise Unskippable

    def noting(self, values: Sequence[Any]) -> Step:
        read = itemgetter(*self._registers.all([next(self._numbers), *values]))
        return lambda r: r[0].issued.append(read(r))

    def _access(self, op: aicore.LoadOp | aicore.StoreOp, source: Source) -> Step:
        """Only the stack and inputs can steer a kernel that runs without data."""
        if not isinstance(view_op := op.view.owner, aicore.ViewOp):
            raise Unskippable
        layout, space, note = layout_of(view_op, source), view_op.result.type.space, self.noting([])
        value = op.value if isinstance(op, aicore.StoreOp) else op.result
        view, register = self._registers.all([op.view, value])
        dtype = dtype_of(value.type)

        def element(core: DryCore, address: int, *indices: int) -> Region:
            if space is Space.STACK:
                region = core.stack.region(layout, (address, *indices))
            elif (
                buffer := self._buffers.get(address >> BUFFER_BITS)
            ) and not buffer.memory.is_tracked:
                region = buffer.region(layout, offset_of(address), [*indices])
            else:
                raise Unskippable  # The scalar cache has rules of its own.
            if region.fault or region.size * region.element_bytes != dtype.itemsize:
                raise Unskippable
            return region

        def step(r: Registers) -> None:
            core: DryCore = r[0]
            core.accesses += 1
            note(r)
            region = element(core, *r[view]) if space in (Space.STACK, Space.GM) else None
            if isinstance(op, aicore.LoadOp):
                data = region.read().tobytes() if region else bytes(dtype.itemsize)
                r[register] = np.frombuffer(data, dtype).item()
            elif region:
                core.issued.append(data := np.array(r[register], dtype).tobytes())
                region.write(np.frombuffer(data, layout.dtype))

        return step


class DryCompiler(Compiler):
    def pieces(self, op: Operation) -> Iterable[Piece]:
        if isinstance(op, aicore.ThreadsOp):
            raise Unskippable
        if isinstance(op, aicore.SealedOp) and is_register_level(op):
            assert isinstance(self._steps, DrySteps)
            return [Piece(self._steps.noting(list(_captured(op))))]
        return super().pieces(op)


def _captured(op: Operation) -> Iterator[Any]:
    operands = dict.fromkeys(each for inner in op.walk() for each in inner.operands)
    return (each for each in operands if not op.is_ancestor(each.owner))
