"""A cube group's callback class as two functions: one sets an AIC up, one serves a message.

The first builds the callback and its Matmul object, runs `Init`, and returns what the second needs
of them. The second runs `Call`, and returns the members that it changes, for the next message.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import i64
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, SSAValue

from ascendir.dialects.ascendc.emitasc import ReinterpretCastOp
from ascendir.dialects.ascendc.types import pointer_to
from ascendir.dialects.location import callers_of, position_of, record_position
from ascendir.frontend.api.outlining import captured, outline
from ascendir.frontend.irgen.emitter import Draft
from ascendir.frontend.irgen.values import Handle, Record, Scalar, Slot, Value
from ascendir.frontend.parse.ctypes import BYTE, ApiType, ClassType, CType, PointerType, ir_element

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_BYTES = pointer_to(ir_element(BYTE))


class Callbacks(NamedTuple):
    functions: dict[str, FuncOp]
    """By the attribute that is to name each."""
    objects: list[SSAValue]
    """What they use of the kernel's own values."""


class CallbackClass:
    def __init__(
        self, translator: Translator, server: ClassType, group: ApiType, group_type: Attribute
    ) -> None:
        self._t, self._emitter = translator, translator.emitter
        self._server, self._group, self._group_type = server, group, group_type
        self._name = str(server.fields[-1].type).partition("<")[0].rpartition("::")[2]
        self._position = translator.emitter.position

    def translate(self, tiling: Scalar) -> Callbacks:
        emitter, objects = self._emitter, self._t.objects
        with emitter.draft(Block(arg_types=[_BYTES])) as init:
            server = objects.blank(self._server, "server")
            assert isinstance(server, Record)
            for field, part in server.members.items():
                self._t.construction.default(part, field.name, zeroes=False)
            address = Scalar(PointerType(BYTE), self._address(init.block.args[0]), tiling.root)
            self._invoke(server, "Init", [address])
            carried, call = self._settled(server)
            self._refuse_destructors(server)
            first_values = self._operands(carried)
            kept = [each for each in captured(call.block) if init.block.is_ancestor(each.owner)]
            emitter.add(ReturnOp(*kept, *first_values))
        if _changed(init) or any(slot.region is not init for slot in carried):
            raise emitter.unsupported(
                f"{self._name} changes a variable that lives outside it",
                "make the variable a member of the callback",
            )
        used = (*captured(init.block), *captured(call.block))
        outer = [each for each in dict.fromkeys(used) if each not in kept]
        functions = {
            "init": outline(init.block, outer, f"{self._name}_Init", self._position),
            "call": outline(call.block, outer + kept, f"{self._name}_Call", self._position),
        }
        for function in functions.values():
            self._trim_callers(function)
        return Callbacks(functions, outer)

    def _trim_callers(self, function: FuncOp) -> None:
        """The group's op stands for the call of the function, and knows those that led there."""
        outer = len(self._emitter.callers) + 1
        for op in function.walk():
            record_position(op, position_of(op) or self._position, callers_of(op)[outer:])

    def idle(self) -> Callbacks:
        """Stands in for one that cannot be translated, so that the group's rules are checked."""
        with self._emitter.draft(Block(arg_types=[_BYTES, self._group_type])) as call:
            self._emitter.add(ReturnOp())
        return Callbacks({"call": outline(call.block, (), self._name, self._position)}, [])

    def _settled(self, server: Value) -> tuple[list[Slot], Draft]:
        """Translate `Call` again until it is given all that an earlier message can have changed."""
        carried: list[Slot] = []
        while True:
            call = self._serve(server, carried)
            if not (missing := [slot for slot in _changed(call) if slot not in carried]):
                return carried, call
            self._emitter.discard(call)
            carried += missing

    def _serve(self, server: Value, carried: Sequence[Slot]) -> Draft:
        emitter, message_type = self._emitter, self._group.args[0]
        assert isinstance(message_type, CType)
        kinds = [emitter.type_of(slot.type) for slot in carried]
        with emitter.draft(Block(arg_types=[*kinds, _BYTES, self._group_type])) as call:
            *values, pointer, group = call.block.args
            for slot, value in zip(carried, values, strict=True):
                emitter.write(slot, emitter.stored(slot.type, value, slot.value))
            message = Scalar(PointerType(message_type), self._address(pointer))
            handle = emitter.slot(self._group, "group", given := Handle(self._group, group))
            self._invoke(server, "Call", [message, handle])
            if handle.value != given:
                raise emitter.unsupported(
                    f"{self._name}::Call assigns to its group's handle",
                    "only call its methods",
                )
            emitter.add(ReturnOp(*self._operands(carried)))
        return call

    def _invoke(self, server: Value, name: str, args: Sequence[Value]) -> None:
        method = next(each for each in self._server.methods if each.name == name)
        self._t.calls.run(self._t.calls.definition(method), args, server)

    def _refuse_destructors(self, *objects: Value) -> None:
        with self._emitter.draft() as end:
            self._t.lifetimes.destroy(objects[::-1])
        if end.block.first_op is not None:
            raise self._emitter.unsupported(
                f"what is done when {self._name} is destroyed is not modelled",
                "do it after CreateCubeResGroup, and declare the TPipe in the kernel",
            )

    def _operands(self, slots: Sequence[Slot]) -> list[SSAValue]:
        return [self._emitter.operand(slot.value, slot.type) for slot in slots]

    def _address(self, pointer: SSAValue) -> SSAValue:
        return self._emitter.add(ReinterpretCastOp.of(pointer, i64)).result


def _changed(draft: Draft) -> list[Slot]:
    return [slot for slot, value in draft.after.items() if value != slot.value]
