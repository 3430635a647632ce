"""What a C++ tensor carries beside its memory: its position and its shape.

Neither is part of the dialect's tensor, so both are found along the value's use-def chain.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from ascendir.dialects.ascendc import ApiOp, TPosition
from ascendir.dialects.ascendc.types import BufferType
from ascendir.frontend.irgen.emitter import tensor_type
from ascendir.frontend.irgen.values import NOTHING, Handle, Record, Scalar, Slot, Value
from ascendir.frontend.parse.ctypes import INT, ApiType, ClassType, CType

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_VIEWS = ("subindex", "reinterpret_cast", "whole_buffer")


def _chain(value: SSAValue | None) -> Iterator[ApiOp]:
    """The op that made a tensor, and those that made the tensors of which it is a view."""
    while value is not None and isinstance(op := value.owner, ApiOp):
        yield op
        value = op.operands[0] if op.ROW.mnemonic.endswith(_VIEWS) else None


class TensorFacts:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self._shapes: dict[SSAValue, Value] = {}

    def method(self, this: Value, tensor: Handle, name: str, args: Sequence[Value]) -> Value | None:
        match name, args:
            case "SetShapeInfo", [shape]:
                copy = self._t.api.tensors.reinterpreted(tensor, tensor.type)
                kept = self._shapes[self._emitter.operand(copy)] = self._t.objects.blank(
                    shape.type, "shape"
                )
                self._t.objects.assign(kept, shape)
                self._t.places.store(this, copy)
                return NOTHING
            case "__shape", []:
                return self._shape(tensor)
            case "GetPosition", []:
                return Scalar(INT, int(self._position(tensor)))
            case "__place", [buffer, position, address, length]:
                self._t.places.store(
                    this, self._placed(tensor.type, buffer, position, address, length)
                )
                return NOTHING
            case _:
                return None

    def address(self, holder: Value, kind: CType) -> Value:
        """The member `address_`. That of a local tensor has parts that each point back to it."""
        if not isinstance(kind, ClassType):
            pointer = self._t.api.method(holder, "GetPhyAddr", (), ())
            assert pointer is not None
            return pointer
        whole, pointer = self._t.objects.blank(kind, "address"), self._t.places.address_of(holder)
        assert isinstance(whole, Record)
        for part in whole.members.values():
            for slot in part.members.values() if isinstance(part, Record) else ():
                self._t.objects.assign(slot, pointer)
        return whole

    def keep_shape(self, original: Handle, copy: Handle) -> None:
        """For a copy that stands for the same variable."""
        if copy.value is not None and (shape := self._known_shape(original)):
            self._shapes[copy.value] = shape

    def _known_shape(self, tensor: Handle) -> Value | None:
        for op in _chain(tensor.value):
            if op.result in self._shapes or not op.ROW.mnemonic.endswith("subindex"):
                return self._shapes.get(op.result)
        return None

    def _shape(self, tensor: Handle) -> Value:
        if (shape := self._known_shape(tensor)) is None:
            raise self._emitter.unsupported(
                "this tensor's shape is read, and no one call of SetShapeInfo has given it",
                "call SetShapeInfo just before, outside any branch or loop that this is not in",
            )
        return shape

    def _position(self, tensor: Handle) -> TPosition:
        op = next(reversed(list(_chain(tensor.value))), None)
        if tensor.value is None or (op and op.ROW.mnemonic == "local_tensor"):
            return TPosition.VECCALC
        if op and "pos" in op.attributes:
            return op.member("pos", TPosition)
        if op and op.operands and isinstance(source := op.operands[0].type, BufferType):
            first, last = source.positions[0], source.positions[-1]
            return first if last in (TPosition.GM, TPosition.CO2) else last
        raise self._emitter.unsupported(
            "this tensor's position is not followed through a branch or a loop", "name the position"
        )

    def _placed(
        self, kind: ApiType, buffer: Value, position: Value, address: Value, length: Value
    ) -> Handle:
        """Within a buffer, if the address names one, so that its queue still answers for it."""
        binder, places = self._t.api.binder, self._t.places
        operands = [binder.number(address), binder.number(length)]
        if isinstance(handle := buffer.value if isinstance(buffer, Slot) else buffer, Handle):
            if handle.value is not None:
                operands.insert(0, handle.value)
                op = self._emitter.call("local_tensor.within", operands, tensor_type(kind))
                return Handle(kind, op.results[0])
        where = places.scalar(position).value
        if not isinstance(where, int) or where not in list(TPosition) or not where:
            raise self._emitter.unsupported(
                "this address's position is not a constant in local memory", "set its logicPos"
            )
        op = self._emitter.call("placed_tensor", operands, tensor_type(kind), pos=where)
        return Handle(kind, op.results[0])
