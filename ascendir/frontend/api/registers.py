"""The calls from which `headers/register_*.h` make those of register-level Ascend C."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects import arith
from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects.aicore import IntrinsicOp
from ascendir.frontend.irgen.emitter import Emitter
from ascendir.frontend.irgen.values import NOTHING, Array, Record, Scalar, Slot, Text, Value
from ascendir.frontend.parse.ctypes import (
    BOOL,
    BYTE,
    INT,
    UINT,
    VOID,
    ClassType,
    CType,
    IntType,
    PointerType,
    TemplateArgument,
    ir_element,
    numeric,
)

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_Explicit = Sequence[TemplateArgument]
_Args = Sequence[Value]

_REGISTER, _PAIR = IntType(2048, False), IntType(4096, False)


def operation_of(t: Translator, value: Value) -> str:
    name = t.places.load(value)
    assert isinstance(name, Text)
    return name.text


def lane_name(emitter: Emitter, kind: TemplateArgument) -> str:
    if kind in (VOID, BOOL):
        return "i1" if kind == BOOL else ""
    assert isinstance(kind, CType)
    if isinstance(kind, ClassType) and kind.declaration.is_built_in:
        return kind.name.removesuffix("_t")
    if numeric(kind) is None:
        raise emitter.unsupported(f"lanes of {kind} are not modelled", "use numbers")
    return str(ir_element(kind))


class Registers:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self._numbers: dict[Value, int] = {}
        self.by_name = {
            "__compute": partial(self._compute, is_lanewise=False),
            "__lanewise": partial(self._compute, is_lanewise=True),
            "__masked": self._masked,
            "__saturating_sub": self._saturating_sub,
            "__load": self._load,
            "__store": self._store,
            "__store_held": self._store_held,
            "__flush": self._flush,
            "__barrier": self._barrier,
        }

    def _parts(self, holder: Value) -> list[Value]:
        """The variables that hold it: two for a pair."""
        if isinstance(holder, Array):
            return [part for each in holder.elements for part in self._parts(each)]
        if not isinstance(holder.type, ClassType):
            return [holder]
        if isinstance(holder, Record):
            return self._parts(next(iter(holder.members.values())))
        return self._parts(self._t.places.member(holder, holder.type.all_fields[0][0]))

    def _emit(self, name: str, types: str, operands: list[SSAValue], kind: CType) -> SSAValue:
        op = self._emitter.add(IntrinsicOp(name, types, operands, self._emitter.type_of(kind)))
        op.lanewise = UnitAttr()
        return op.results[0]

    def _half(self, holder: Value) -> str:
        """Each register of a pair has one half of every lane."""
        assert isinstance(holder.type, ClassType)
        element = holder.type.declaration.template_arguments[0]
        assert isinstance(element, CType)
        return f"ui{4 * self._t.places.size(element)}"

    def _get(self, holder: Value) -> SSAValue:
        parts = [self._emitter.operand(self._t.places.scalar(each)) for each in self._parts(holder)]
        return self._emit("zip", self._half(holder), parts, _PAIR) if parts[1:] else parts[0]

    def _type(self, holder: Value) -> CType:
        first, *others = self._parts(holder)
        return _PAIR if others else first.type

    def _set(self, holder: Value, value: SSAValue) -> Value:
        parts = self._parts(holder)
        for number, part in enumerate(parts):
            which = self._emitter.operand(Scalar(INT, number))
            own = value
            if parts[1:]:
                own = self._emit("unzip", self._half(holder), [value, which], _REGISTER)
            self._t.places.store(part, Scalar(part.type, own))
        return NOTHING

    def _number(self, holder: Value) -> int:
        variable = self._parts(holder)[0]
        key = variable if isinstance(variable, Slot) else holder
        return self._numbers.setdefault(key, len(self._numbers))

    def _result(self, explicit: _Explicit, args: _Args) -> tuple[IntrinsicOp, str]:
        to, name, *rest = args
        types = " ".join(lane_name(self._emitter, each) for each in explicit[:2]).strip()
        operands, made = list(map(self._get, rest)), self._emitter.type_of(self._type(to))
        op = IntrinsicOp(operation_of(self._t, name), types, operands, made)
        return self._emitter.add(op), types.partition(" ")[0]

    def _compute(self, explicit: _Explicit, args: _Args, *, is_lanewise: bool) -> Value:
        op, _ = self._result(explicit, args)
        op.lanewise = UnitAttr() if is_lanewise else None
        return self._set(args[0], op.results[0])

    def _masked(self, explicit: _Explicit, args: _Args) -> Value:
        (op, lanes), to = self._result(explicit[1:], args), args[0]
        op.lanewise, value = UnitAttr(), op.results[0]
        if explicit[0]:
            operands = [op.operands[-1], value, self._get(to)]
            value = self._emit("select", lanes, operands, self._type(to))
        return self._set(to, value)

    def _saturating_sub(self, _: _Explicit, args: _Args) -> Value:
        """In the form that `saturating_decrement` knows."""
        value, amount = map(self._t.places.scalar, args)
        if isinstance(value.value, int) and isinstance(amount.value, int):
            return Scalar(UINT, max(0, value.value - amount.value))
        operands = self._emitter.operand(value), self._emitter.operand(amount)
        most = self._emitter.pure(arith.MaxUIOp, operands[0].type, operands)
        return self._t.arithmetic.binary("-", Scalar(UINT, most), amount)

    def _access(
        self, mnemonic: str, explicit: _Explicit, args: _Args, **options: int
    ) -> Sequence[SSAValue]:
        holder, form, address, *rest = args
        unit, size, alignment, index = (n if isinstance(n, int) else 0 for n in explicit[:4])
        element = BYTE if unit == 1 else IntType(8 * unit, False)
        pointer = Scalar(PointerType(element, 1), self._t.places.scalar(address).value)
        tensor = self._emitter.operand(self._t.api.tensors.at(pointer))
        is_load = mnemonic == "register_load"
        operands = [tensor, *map(self._get, rest if is_load else [holder, *rest])]
        attributes: dict[str, int | Attribute] = {
            "form": StringAttr(operation_of(self._t, form)),
            "bytes": size,
            "alignment": alignment,
            "register": self._number(holder),
            **({"index": index} if index else {}),
            **options,
        }
        made = self._emitter.type_of(self._type(holder)) if is_load else None
        return self._emitter.call(mnemonic, operands, made, **attributes).results

    def _load(self, explicit: _Explicit, args: _Args) -> Value:
        return self._set(args[0], *self._access("register_load", explicit, args))

    def _store(self, explicit: _Explicit, args: _Args) -> Value:
        self._access("register_store", explicit, args)
        return NOTHING

    def _store_held(self, explicit: _Explicit, args: _Args) -> Value:
        holder, address, count, held = args
        given = [holder, Text("store_counted"), address, count]
        self._access("register_store", [*explicit[:2], 1, 0], given, held=self._number(held))
        return NOTHING

    def _flush(self, _: _Explicit, args: _Args) -> Value:
        self._emitter.call("register_flush", [], held=self._number(args[0]))
        return NOTHING

    def _barrier(self, _: _Explicit, args: _Args) -> Value:
        source, target = (self._t.places.scalar(each).value for each in args)
        assert isinstance(source, int) and isinstance(target, int)
        self._emitter.call("local_mem_bar", [], source=source, target=target)
        return NOTHING
