"""The methods of tensors and allocators that no row describes as C++ calls them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i64

from ascendir.dialects.ascendc import Hardware, TPosition
from ascendir.frontend.api.tensor_facts import TensorFacts
from ascendir.frontend.irgen.emitter import tensor_type
from ascendir.frontend.irgen.values import NOTHING, Element, Handle, Scalar, Value
from ascendir.frontend.parse.ctypes import (
    BOOL,
    BYTE,
    LONG,
    ApiType,
    CType,
    PointerType,
    TemplateArgument,
    ir_type,
    is_number,
)
from ascendir.passes.diagnostics import invalid_input

if TYPE_CHECKING:
    from ascendir.frontend.api.binder import Binder
    from ascendir.frontend.translator import Translator

_POSITIONS = {
    number: TPosition[name]
    for number, name in enumerate(("VECCALC", "A1", "A2", "B2", "CO1", "C2PIPE2GM"), 1)
}
"""By the number of an address space."""


def _prefix(tensor: Handle) -> str:
    return "local_tensor" if tensor.type.name == "LocalTensor" else "global_tensor"


class Tensors:
    """A C++ tensor is a value, so a method that changes one changes a copy, and stores that."""

    def __init__(self, translator: Translator, binder: Binder) -> None:
        self._t, self._emitter, self._binder = translator, translator.emitter, binder
        self.facts = TensorFacts(translator)

    @staticmethod
    def element_type(kind: ApiType) -> CType:
        element = kind.args[0]
        assert isinstance(element, CType)
        return element

    def _stored_type(self, tensor: Handle) -> CType:
        element = self.element_type(tensor.type)
        return BYTE if element == BOOL else element

    def at(self, pointer: Scalar) -> Handle:
        """The tensor that starts where a pointer into local memory points."""
        assert isinstance(pointer.type, PointerType)
        if (position := _POSITIONS.get(pointer.type.address_space)) is None:
            raise self._emitter.unsupported("this address space is not modelled")
        kind = ApiType("LocalTensor", (pointer.type.pointee,))
        address = self._binder.number(pointer)
        op = self._emitter.call("tensor_at", [address], tensor_type(kind), pos=position)
        return Handle(kind, op.results[0])

    def get_value(self, tensor: Handle, index: Scalar) -> Scalar:
        kind, operands = (
            self._stored_type(tensor),
            [self._binder.handle(tensor), self._binder.number(index)],
        )
        op = self._emitter.call(
            f"{_prefix(tensor)}.get_value", operands, ir_type(self._t.arithmetic.number(kind))
        )
        return self._t.arithmetic.convert(
            Scalar(kind, op.results[0]), self.element_type(tensor.type)
        )

    def set_value(self, tensor: Handle, index: Scalar, value: Scalar) -> None:
        value = self._t.arithmetic.convert(value, self.element_type(tensor.type))
        operands = (
            self._binder.handle(tensor),
            self._binder.number(index),
            self._binder.number(value, self._stored_type(tensor)),
        )
        self._emitter.call(f"{_prefix(tensor)}.set_value", operands)

    def method(
        self, this: Value, name: str, explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Value | None:
        places, emitter, kind = self._t.places, self._emitter, this.type
        assert isinstance(kind, ApiType)
        loaded = places.load(this)
        tensor = loaded if isinstance(loaded, Handle) else Handle(kind, None)
        match name, args:
            case "operator()", [index]:
                return Element(self.element_type(kind), tensor, places.scalar(index))
            case "GetValue", [index]:
                return self.get_value(tensor, places.scalar(index))
            case "SetValue", [index, value]:
                self.set_value(tensor, places.scalar(index), places.scalar(value))
            case "ReinterpretCast", [] if explicit and isinstance(explicit[0], CType):
                return self.reinterpreted(tensor, ApiType(kind.name, tuple(explicit[:1])))
            case "SetGlobalBuffer", [pointer, *size] if kind.name == "GlobalTensor":
                made = emitter.operand(None, kind)
                address = self._buffer_address(places.scalar(pointer), self.element_type(kind))
                emitter.call(
                    "global_tensor.set_global_buffer",
                    [made, places.pointer(address), *map(self._binder.number, size)],
                )
                self.facts.keep_shape(tensor, Handle(kind, made))
                places.store(this, Handle(kind, made))
            case (("SetSize" | "__SetBound"), [size]) if kind.name == "LocalTensor":
                copy = self.reinterpreted(tensor, kind)
                mnemonic = f"local_tensor.set_{'size' if name == 'SetSize' else 'bound'}"
                emitter.call(mnemonic, [emitter.operand(copy), self._binder.number(size)])
                self.facts.keep_shape(tensor, copy)
                places.store(this, copy)
            case "GetPhyAddr", [] | [_] if kind.name == "LocalTensor":
                operands = [self._binder.handle(tensor), *map(self._binder.number, args)]
                return Scalar(
                    LONG, emitter.call("local_tensor.get_phy_addr", operands, i64).results[0]
                )
            case "SetL2CacheHint", _:
                operands = [self._binder.handle(tensor), *map(self._binder.number, args)]
                emitter.call("global_tensor.set_l2_cache_hint", operands)
            case _:
                return self.facts.method(this, tensor, name, args)
        return NOTHING

    def _buffer_address(self, pointer: Scalar, element: CType) -> Scalar:
        """The vendor's parameter is a pointer to the element type, and ours takes any."""
        given = self._t.places.pointee_type(pointer)
        is_typed = isinstance(pointer.type, PointerType) and is_number(given) and is_number(element)
        if is_typed and given != element:
            message = f"SetGlobalBuffer of a GlobalTensor<{element}> takes no pointer to {given}"
            hint = f"cast it to (__gm__ {element}*)"
            raise invalid_input(message, self._emitter.position, hint)
        return self._t.arithmetic.convert(pointer, PointerType(element))

    def reinterpreted(self, tensor: Value, kind: ApiType) -> Handle:
        op = self._emitter.call(
            "reinterpret_cast", [self._binder.handle(tensor)], tensor_type(kind)
        )
        return Handle(kind, op.results[0])

    def allocate(
        self, allocator: Value, explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Value | None:
        """`Alloc<[position,] T[, count]>([count])`."""
        kind = allocator.type
        assert isinstance(kind, ApiType)
        written = list(explicit)
        space = Hardware(kind.args[0]).space
        default = (
            TPosition.VECCALC
            if space is TPosition.VECCALC.space
            else next(each for each in TPosition if each.space is space)
        )
        position = written.pop(0) if written and isinstance(written[0], int) else default
        counts = [*args, *(Scalar(LONG, each) for each in written[1:] if isinstance(each, int))]
        if (
            len(counts) != 1
            or not written
            or not isinstance(written[0], CType)
            or not isinstance(position, int)
        ):
            return None
        made = ApiType("LocalTensor", (written[0],))
        operands = self._binder.handle(allocator), self._binder.number(counts[0])
        return Handle(
            made,
            self._emitter.call(
                "local_mem_allocator.alloc_dynamic", operands, tensor_type(made), pos=position
            ).results[0],
        )
