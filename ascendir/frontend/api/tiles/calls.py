"""The calls of a source that includes PTO's library: tile ops, sync, and the launch's values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import UnitAttr, i64
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.ascendc import PipeName
from ascendir.dialects.pto.queue_setup import UNIT_FLAG
from ascendir.dialects.target import EVENT_IDS, Pipe
from ascendir.frontend.api.registers import operation_of
from ascendir.frontend.api.tiles.operands import Operands, is_a
from ascendir.frontend.api.tiles.tile_ops import TileOps
from ascendir.frontend.irgen.values import NOTHING, Scalar, Value
from ascendir.frontend.parse.ctypes import BYTE, INT, LONG, TemplateArgument, is_number

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_Call = Callable[[Sequence[TemplateArgument], Sequence[Value]], Value]
_LAUNCH_VALUES = {
    "get_block_idx": pto.GetBlockIdxOp,
    "get_block_num": pto.GetBlockNumOp,
    "get_subblockid": pto.GetSubblockIdxOp,
    "get_subblockdim": pto.GetSubblockNumOp,
}
_JOINED_CORES = ("aiv_only", "aic_only", "mix")
_THROUGH_GM = 4
"""The bit of a queue's direction that asks for it on a5. Earlier chips have no other way."""


class _Queue(NamedTuple):
    handle: SSAValue
    ring: Scalar


class TileCalls:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter, self._operands = (
            translator,
            translator.emitter,
            Operands(translator),
        )
        self._ops, self._queues = TileOps(translator, self._operands), list[_Queue]()
        makers: dict[str, Callable[..., Operation]] = {
            "set_flag": partial(self._flag, pto.SetFlagOp, pto.SetFlagDynOp),
            "wait_flag": partial(self._flag, pto.WaitFlagOp, pto.WaitFlagDynOp),
            "pipe_barrier": self._barrier,
            "ffts_cross_core_sync": self._message,
            "__signal": self._signal,
            "wait_flag_dev": self._wait_for_signal,
            "set_intra_block": partial(self._on_pipe, pto.SetIntraBlockOp),
            "wait_intra_block": partial(self._on_pipe, pto.WaitIntraBlockOp),
            "get_buf": partial(self._buffer_id, pto.GetBufDynOp),
            "rls_buf": partial(self._buffer_id, pto.ReleaseBufDynOp),
            "__sync_all": self._sync_all,
        }
        self.by_name: dict[str, _Call] = {
            "__tile_op": self._ops.call,
            "__open_queue": self._open_queue,
            "__queue_op": self._queue_op,
            **{name: partial(self._launch_value, op) for name, op in _LAUNCH_VALUES.items()},
            **{name: partial(self._add, name, make) for name, make in makers.items()},
        }

    def method(self, this: Value, name: str, args: Sequence[Value]) -> Value | None:
        if not is_a(this, "Tile"):
            return None
        with self._emitter.named(name):
            return (self._ops.get_value if name == "GetValue" else self._ops.set_value)(this, *args)

    def _add(
        self, name: str, make: Callable[..., Operation], _: object, args: Sequence[Value]
    ) -> Value:
        with self._emitter.named(name):
            self._emitter.add(make(*args))
        return NOTHING

    def _launch_value(self, op: type[Operation], *_: object) -> Value:
        return Scalar(LONG, self._emitter.pure(op, i64, ()))

    def _pipe(self, value: Value) -> Pipe:
        return PipeName(self._operands.constant(value, "the pipe")).pipe

    def _id(self, value: Value) -> int | SSAValue:
        number = self._t.places.scalar(value).value
        return number if isinstance(number, int) and number >= 0 else self._operands.index(value)

    def _flag(
        self, literal: type[pto.FlagOp], computed: type[pto.DynFlagOp], *args: Value
    ) -> Operation:
        pipes = self._pipe(args[0]), self._pipe(args[1])
        number = self._t.places.scalar(args[2]).value
        if isinstance(number, int) and 0 <= number < EVENT_IDS:
            return literal(*pipes, number)
        return computed(*pipes, self._operands.index(args[2]))

    def _barrier(self, pipe: Value) -> Operation:
        return pto.BarrierOp(self._pipe(pipe))

    def _wait_for_signal(self, flag: Value) -> Operation:
        return pto.SyncWaitOp(Pipe.MTE2, self._id(flag))

    def _message(self, pipe: Value, message: Value) -> Operation:
        """Bits 4 and 5 hold the mode, and those from 8 on the flag's id."""
        bits = self._operands.constant(message, "the message")
        return self._signal(pipe, Scalar(INT, bits >> 4 & 3), Scalar(INT, bits >> 8 & 15))

    def _signal(self, pipe: Value, mode: Value, flag: Value) -> Operation:
        number = self._operands.constant(mode, "the mode")
        return pto.SyncSetOp(self._pipe(pipe), self._id(flag), ffts_mode=number)

    def _on_pipe(self, op: type[pto.CrossCoreFlagOp], pipe: Value, flag: Value) -> Operation:
        return op(self._pipe(pipe), self._id(flag))

    def _buffer_id(
        self, op: type[pto.GetBufDynOp | pto.ReleaseBufDynOp], *args: Value
    ) -> Operation:
        mode = self._operands.constant(args[2], "the mode")
        return op(self._pipe(args[0]), self._operands.index(args[1]), mode)

    def _sync_all(self, cores: Value, *soft: Value) -> Operation:
        kind = _JOINED_CORES[self._operands.constant(cores, "the kind of core")]
        if not soft:
            return pto.SyncAllOp(kind)
        workspace = self._operands.view(self._operands.tensor(soft[0]))
        return pto.SyncAllOp(kind, workspace, self._t.api.binder.number(soft[1], INT))

    def _open_queue(self, _: Sequence[TemplateArgument], args: Sequence[Value]) -> Value:
        numbers = (self._operands.constant(each, "") for each in args[:7])
        flag, way, size, slots, local_slots, is_whole, has_unit_flag = numbers
        ring, direction = self._t.places.scalar(args[7]), way & ~_THROUGH_GM
        vector, cube = (self._t.api.binder.number(each, INT) for each in args[8:])
        buffers = [(vector,), (cube,), (vector, cube)][direction - 1]
        op: pto.InitializeQueueHandleOp
        if way & _THROUGH_GM or not self._t.unit.chip.cores_share_local_memory:
            make = partial(pto.InitializeL2G2LPipeOp, self._operands.pointer(ring, BYTE))
            make = partial(make, local_slot_num=local_slots)
        else:
            make = partial(pto.InitializeL2LPipeOp)
        op = make(
            *buffers,
            dir_mask=direction,
            slot_size=size,
            slot_num=slots,
            flag_base=flag,
            nosplit=bool(is_whole),
        )
        op.attributes |= {UNIT_FLAG: UnitAttr()} if has_unit_flag else {}
        with self._emitter.named("TPipe"):
            self._queues.append(_Queue(self._emitter.add(op).result, ring))
        return Scalar(INT, len(self._queues) - 1)

    def _queue_op(self, _: Sequence[TemplateArgument], args: Sequence[Value]) -> Value:
        operands, name = self._operands, operation_of(self._t, args[0])
        queue = self._queues[operands.constant(args[1], "which queue this is")]
        split, entries = operands.constant(args[2], "the split"), args[3:4]
        subblock = next((self._t.api.binder.number(e) for e in args[4:] if is_number(e.type)), None)
        handle = self._entry(entries[0], is_filled=name == "TPUSH") if entries else None
        if handle is None or name == "TFREE":
            self._emitter.add(pto.FreeOp(queue.handle, entry=handle, split=split))
        elif name == "TPUSH":
            self._emitter.add(
                pto.PushOp(handle, queue.handle, split=split, aiv_subblockid=subblock)
            )
        else:
            take = (
                partial(pto.PopOp, aiv_subblockid=subblock) if name == "TPOP" else pto.AllocSlotOp
            )
            self._emitter.add(take(handle, queue.handle, split=split))
            operands.point_at(entries[0], handle, None if is_a(entries[0], "Tile") else queue.ring)
        return NOTHING

    def _entry(self, entry: Value, *, is_filled: bool) -> SSAValue:
        if is_a(entry, "Tile"):
            return self._operands.tile(entry, address=None if is_filled else Scalar(LONG, 0))
        return self._operands.slot_view(entry)
