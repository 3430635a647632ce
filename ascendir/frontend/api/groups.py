"""Cube groups: their creation, their callbacks and their messages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntAttr, StringAttr, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects.ascendc import OPS, ApiOp
from ascendir.dialects.ascendc.groups import CubeGroupType, KfcWorkspaceType
from ascendir.frontend.api.group_callbacks import CallbackClass, Callbacks
from ascendir.frontend.irgen.emitter import TRUE
from ascendir.frontend.irgen.values import Handle, Scalar, Value
from ascendir.frontend.parse.ctypes import (
    BYTE,
    ApiType,
    ClassType,
    CType,
    IntType,
    PointerType,
    TemplateArgument,
)
from ascendir.passes.diagnostics import FindingsError

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_HANDLE = "CubeResGroupHandle"
_WORKSPACE = ApiType("KfcWorkspace")
_OFFSET = IntType(16, False)
_GIVE_OFFSETS = {
    "PostMessage": "post_message",
    "PostFakeMsg": "post_fake_msg",
    "FreeMessage": "free_message",
}


class CubeGroups:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self._callbacks: dict[Attribute, FuncOp] = {}

    def _message_type(self, kind: ApiType) -> ClassType:
        if len(kind.args) != 1 or not isinstance(kind.args[0], ClassType):
            raise self._emitter.unsupported(
                f"a {kind} has no struct for its messages",
                "name one that begins with a CubeGroupMsgHead",
            )
        return kind.args[0]

    def type_of(self, kind: ApiType) -> CubeGroupType:
        made = CubeGroupType(self._message_type(kind).size)
        self._emitter.group_types[kind] = made
        return made

    def construct(self, kind: ApiType, args: Sequence[Value]) -> Operation | None:
        """The numbers are not narrowed to uint8_t, so that one that does not fit is reported."""
        emitter = self._emitter
        if kind == _WORKSPACE:
            if len(args) != 1:
                return None
            return emitter.call("kfc_workspace", [self._bytes(args[0])], KfcWorkspaceType())
        if not args:
            return emitter.call("cube_group.empty", [], self.type_of(kind))
        if len(args) != 5:
            return None
        operands = [self._bytes(args[0]), *map(self._t.api.binder.number, args[1:])]
        return emitter.call("cube_group", operands, self.type_of(kind))

    def copied(self, handle: Handle) -> Handle:
        """Calls change a group's handle in place, so a copy has to be a value of its own."""
        if handle.type.name not in (_HANDLE, _WORKSPACE.name) or handle.value is None:
            return handle
        copy = arith.SelectOp(self._emitter.operand(TRUE), handle.value, handle.value)
        return Handle(handle.type, self._emitter.add(copy).result)

    def _bytes(self, pointer: Value) -> SSAValue:
        t = self._t
        return t.places.pointer(t.arithmetic.convert(t.places.scalar(pointer), PointerType(BYTE)))

    def function(
        self, name: str, explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Value | None:
        if name != "__create_group":
            return None
        t, emitter = self._t, self._emitter
        server, kind = explicit[0], ApiType(_HANDLE, (explicit[1],))
        assert isinstance(server, ClassType)
        desc, *shape, tiling = args
        operands = [
            t.api.binder.handle(desc),
            *map(t.api.binder.number, shape),
            self._bytes(tiling),
        ]
        source = CallbackClass(t, server, kind, self.type_of(kind))
        place = emitter.position, emitter.callers, emitter.statements
        try:
            callbacks = source.translate(t.places.scalar(tiling))
        except FindingsError:
            emitter.position, emitter.callers, emitter.statements = place
            self._create(kind, operands, source.idle())
            raise
        return self._create(kind, operands, callbacks)

    def _create(self, kind: ApiType, operands: list[SSAValue], callbacks: Callbacks) -> Handle:
        operands = operands + callbacks.objects
        op = self._emitter.call("create_cube_res_group", operands, self.type_of(kind))
        for key, function in callbacks.functions.items():
            op.attributes[key] = number = IntAttr(len(self._callbacks))
            self._callbacks[number] = function
        return Handle(kind, op.results[0])

    def add_callbacks(self, user: FuncOp, functions: dict[str, FuncOp]) -> None:
        """Name and add those that a finished function uses. Till now its ops held their numbers."""
        for op in user.walk() if self._callbacks else ():
            for key in op.ROW.callbacks if isinstance(op, ApiOp) else ():
                if key not in op.attributes:
                    continue
                function = self._callbacks[op.attributes[key]]
                if functions.get(name := function.sym_name.data) is not function:
                    while name in functions:
                        name += "_"
                    function.sym_name, functions[name] = StringAttr(name), function
                    self.add_callbacks(function, functions)
                op.attributes[key] = SymbolRefAttr(name)

    def method(
        self, this: Value, name: str, explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Value | None:
        """Gives results their C++ types. The other methods are as their rows describe them."""
        kind = this.type
        if not isinstance(kind, ApiType) or kind.name != _HANDLE:
            return None
        message = self._message_type(kind)
        if name == "AllocMessage":
            return self._call("alloc_message", explicit, [this, *args], PointerType(message))
        if name == "PostMessage":
            if len(args) != 2 or not self._t.objects.is_a(args[1].type, message):
                raise self._emitter.unsupported(
                    f"PostMessage takes a message's place and a {message}", "pass both"
                )
            self._write(self._t.places.pointee(args[0]), args[1])
        if name in _GIVE_OFFSETS:
            return self._call(_GIVE_OFFSETS[name], explicit, [this, *args], _OFFSET)
        return None

    def _call(
        self, name: str, explicit: Sequence[TemplateArgument], args: Sequence[Value], kind: CType
    ) -> Value | None:
        result = self._t.api.binder.call([OPS[f"cube_group.{name}"].ROW], explicit, args)
        return self._t.arithmetic.convert(result, kind) if isinstance(result, Scalar) else None

    def _write(self, place: Value, message: Value) -> None:
        """An AIC that reaches PostMessage writes nothing."""
        t = self._t
        is_aiv = t.api.binder.call([OPS["ascend_is_aiv"].ROW], (), ())
        assert isinstance(is_aiv, Scalar)
        self._emitter.branch(is_aiv, lambda: t.objects.assign(place, message), lambda: None)
