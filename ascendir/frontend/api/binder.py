"""Matches a C++ call against the dialect's rows, and emits the op of the one that fits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects.ascendc import ConstructOp, Row, StructType
from ascendir.dialects.ascendc.emitasc import ReinterpretCastOp
from ascendir.dialects.ascendc.row import Slot as Operand
from ascendir.dialects.ascendc.types import pointer_to
from ascendir.frontend.api.declarations import STRUCTS
from ascendir.frontend.errors import refuse_other_enum
from ascendir.frontend.irgen.emitter import TENSORS
from ascendir.frontend.irgen.values import (
    NOTHING,
    Address,
    Handle,
    InitList,
    Scalar,
    Slot,
    Value,
)
from ascendir.frontend.parse.ctypes import (
    BOOL,
    BYTE,
    FLOAT,
    INT,
    LONG,
    UINT,
    ApiType,
    ArrayType,
    ClassType,
    CType,
    FloatType,
    IntType,
    PointerType,
    TemplateArgument,
    ir_element,
    is_number,
    numeric,
)
from ascendir.passes.diagnostics import invalid_input

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_STRUCT_KINDS = {each.name.removeprefix("ascendc."): each for each in STRUCTS.values()}
_OBJECT_KINDS = {
    "LocalTensor": ("local", "tensor"),
    "GlobalTensor": ("global", "tensor"),
    "TPipe": ("pipe",),
    "TQue": ("queue",),
    "TQueBind": ("queue",),
    "TBuf": ("tbuf",),
    "TBufPool": ("tbuf_pool",),
    "LocalMemAllocator": ("allocator",),
    "MatmulObject": ("matmul",),
    "KfcWorkspace": ("kfc_workspace",),
    "CubeResGroupHandle": ("cube_group",),
}
_RESULT_TYPES = {
    **dict.fromkeys(("HasIdleBuffer", "HasTensorInQue", "VacantInQue", "Wait"), BOOL),
    **dict.fromkeys(("ASCEND_IS_AIC", "ASCEND_IS_AIV"), BOOL),
    **dict.fromkeys(("GetLength", "GetCurAddr"), UINT),
}
"""Other integers are 64 bits wide."""
_FIELD_TYPES = {
    str(IntType(w, s)): IntType(w, s) for w in (1, 8, 16, 32, 64) for s in (True, False)
}
_DEDUCES_SCALAR = ("Duplicate", "Axpy")
"""Their scalar shares a template parameter with a tensor, so a compiler converts nothing."""
_DEDUCES_SCALAR_ON_A2 = ("Adds", "Muls", "Maxs", "Mins", "LeakyRelu")
_DEDUCES_NOTHING = ("AllocTensor", "Get", "GetWithOffset")
"""The vendor has no public form of them that returns a tensor without being told its type."""


class Binding(NamedTuple):
    row: Row
    given: dict[str, Value]
    """By the names of the row's operands and attributes."""


def _pairs(spelling: str, values: Sequence[object]) -> Iterator[tuple[str, object | None]]:
    for index, word in enumerate(spelling.split()):
        name, _, default = word.partition("=")
        yield name, values[index] if index < len(values) else int(default) if default else None


def _family(kind: ApiType) -> str:
    """The namespace of a tensor's element type, if that is a class. See `headers/common.h`."""
    element = kind.args[0] if kind.name in TENSORS else None
    owner = element.declaration.owner if isinstance(element, ClassType) else None
    return owner.name if owner else ""


def _computes(row: Row) -> bool:
    is_method = "." in row.mnemonic and not row.mnemonic.startswith("matmul")
    return not (is_method or row.mnemonic.startswith(("data_copy", "load_data", "tensor_at")))


class Binder:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter, self._places = translator, translator.emitter, translator.places

    def call(
        self, rows: Sequence[Row], explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Value | None:
        binding = next(filter(None, (self._bind(row, explicit, args) for row in rows)), None)
        element = next((each for each in explicit if isinstance(each, CType)), None)
        if binding and element is None:
            self._refuse_other_scalar(binding)
        return self._emit(binding, element) if binding else None

    def _refuse_other_scalar(self, binding: Binding) -> None:
        """Two integers may only seem to differ, since the API's results are all 64 bits wide."""
        row, given = binding
        is_like_a5 = self._t.unit.chip.is_like_a5
        if row.cxx_name not in _DEDUCES_SCALAR + (() if is_like_a5 else _DEDUCES_SCALAR_ON_A2):
            return
        wanted = self._element(given)
        for kind in (given[slot.name].type for slot in row.slots if slot.kinds == ("scalar",)):
            if wanted and kind != wanted and FloatType in (type(kind), type(wanted)):
                message = f"{row.cxx_name} takes a scalar of its tensor's type {wanted}, not {kind}"
                raise invalid_input(message, self._emitter.position, f"cast it to {wanted}")

    def _bind(
        self, row: Row, explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Binding | None:
        slots = {slot.name: slot for slot in row.slots}
        call = " ".join(slots) if row.call is None else row.call
        unread = explicit[len(row.template.split()) :]
        if len(args) > len(call.split()) or not all(isinstance(each, CType) for each in unread):
            return None
        given: dict[str, Value] = {}
        for name, value in (*_pairs(row.template, explicit), *_pairs(call, args)):
            slot = slots.get(name)
            if name in ("_", "dtype") or (value is None and slot is not None and slot.count == "?"):
                continue
            if isinstance(value, int):
                value = Scalar(LONG, int(value))
            if not isinstance(value, Value):
                return None
            if not (self._fits(slot, value) if slot else numeric(value.type)):
                return None
            given[name] = value
        return Binding(row, given) if row.enums.keys() <= given.keys() else None

    def _fits(self, slot: Operand, value: Value) -> bool:
        kind = value.type
        if slot.count == "*":
            return self._lists_fit(slot, value)
        if isinstance(value, InitList):
            structs = (_STRUCT_KINDS[each] for each in slot.kinds if each in _STRUCT_KINDS)
            return any(len(value.items) <= len(each.FIELDS) for each in structs)
        if isinstance(kind, PointerType) and {"pointer", "any"} & {*slot.kinds}:
            return True
        kind = kind.pointee if isinstance(kind, PointerType) and not numeric(kind.pointee) else kind
        if isinstance(kind, ClassType):
            return any(
                each in _STRUCT_KINDS and _STRUCT_KINDS[each].CXX_NAME == kind.name
                for each in slot.kinds
            )
        if isinstance(kind, ApiType):
            return not {*_OBJECT_KINDS.get(kind.name, ())}.isdisjoint(slot.kinds)
        return is_number(kind) and not {"int", "scalar", "float"}.isdisjoint(slot.kinds)

    @staticmethod
    def _lists_fit(slot: Operand, value: Value) -> bool:
        """A list of tensors is none of numbers."""
        match value, value.type:
            case InitList(), _:
                items = [each.type for each in value.items]
            case _, ArrayType() as array:
                items = [array.element]
            case _, PointerType() as pointer:
                items = [pointer.pointee]
            case _:
                return False
        takes_numbers = {*slot.kinds} <= {"int", "scalar"}
        return "any" in slot.kinds or all(isinstance(e, ApiType) != takes_numbers for e in items)

    def _emit(self, binding: Binding, explicit: CType | None) -> Value:
        row, given = binding
        element = self._element(given)
        for kind in (each.type for each in given.values()) if _computes(row) else ():
            if isinstance(kind, ApiType) and _family(kind) == "__encoded":
                problem = f"{row.cxx_name.lstrip('_')} is not modelled on a {kind}"
                raise self._emitter.unsupported(problem, "convert its elements in registers")
        operands = [
            self._operand(slot, each, element)
            for slot in row.slots
            if slot.name in given
            for each in (self._items(given[slot.name]) if slot.count == "*" else [given[slot.name]])
        ]
        options: dict[str, int | Attribute] = {
            name: self._constant(name, value, row)
            for name, value in given.items()
            if name != "result" and all(slot.name != name for slot in row.slots)
        }
        if explicit is not None and "dtype" in row.template.split():
            options["dtype"] = ir_element(explicit)
        kind = self._result_type(row, explicit or element, element)
        if kind is None:
            self._emitter.call(row.mnemonic, operands, None, **options)
            return NOTHING
        is_pointer = isinstance(kind, PointerType)
        made = pointer_to(ir_element(BYTE)) if is_pointer else self._emitter.type_of(kind)
        value = self._emitter.call(row.mnemonic, operands, made, **options).results[0]
        if is_pointer:
            value = self._emitter.add(ReinterpretCastOp.of(value, i64)).result
        result = self._emitter.stored(kind, value)
        if "result" in given:
            self._t.objects.assign(given["result"], result)
        return result

    def _result_type(self, row: Row, written: CType | None, element: CType | None) -> CType | None:
        if not row.result:
            return None
        if row.result == "int":
            return _RESULT_TYPES.get(row.cxx_name, LONG)
        if row.result.startswith("pointer"):
            return PointerType(element or BYTE)
        if written is None:
            problem, hint = f"{row.cxx_name} needs its element type", f"write {row.cxx_name}<T>"
            if row.cxx_name in _DEDUCES_NOTHING:
                raise invalid_input(problem, self._emitter.position, hint)
            raise self._emitter.unsupported(problem, hint)
        return (
            written
            if row.result == "scalar"
            else ApiType(f"{row.result.title()}Tensor", (written,))
        )

    @staticmethod
    def _element(given: dict[str, Value]) -> CType | None:
        """The type that the call's scalars are converted to."""
        for name in ("src", "src0", "src1", "dst", "tensor"):
            kind = given[name].type if name in given else None
            if (
                isinstance(kind, ApiType)
                and kind.name in TENSORS
                and isinstance(kind.args[0], CType)
            ):
                return kind.args[0]
        return None

    def _constant(self, name: str, value: Value, row: Row) -> int:
        number = self._places.scalar(value).value
        if not isinstance(number, int):
            raise self._emitter.unsupported(
                f"the {name} of {row.cxx_name} is not a constant",
                "branch on it, and pass a constant on each side",
            )
        if not -(1 << 31) <= number < 1 << 32:
            problem = f"the {name} of {row.cxx_name} is {number}, which does not fit 32 bits"
            raise invalid_input(problem, self._emitter.position, "pass a smaller constant")
        if name in row.enums:
            refuse_other_enum(self._emitter.position, value.type, row.enums[name].__name__)
        if name in row.enums and number not in list(row.enums[name]):
            raise self._emitter.unsupported(
                f"the {name} {number} of {row.cxx_name} is not modelled"
            )
        return number

    def _items(self, value: Value) -> Sequence[Value]:
        if isinstance(value, InitList):
            return value.items
        pointer = self._places.load(value)
        if not (
            isinstance(pointer, Address)
            and isinstance(pointer.target.type, ArrayType)
            and pointer.index == Scalar(LONG, 0)
        ):
            raise self._emitter.unsupported(
                "the call needs a whole array here", "pass the array itself"
            )
        return [
            self._places.element(pointer.target, Scalar(LONG, n))
            for n in range(pointer.target.type.length or 0)
        ]

    def _operand(self, slot: Operand, value: Value, element: CType | None) -> SSAValue:
        if isinstance(value.type, PointerType):
            if {"pointer", "any"} & {*slot.kinds}:
                return self._places.pointer(self._places.scalar(value))
            value = self._places.pointee(value)
        if isinstance(value.type, ApiType):
            return self.handle(value)
        if struct := next(
            (_STRUCT_KINDS[each] for each in slot.kinds if each in _STRUCT_KINDS), None
        ):
            return self._struct(struct, value, element)
        if "float" in slot.kinds:
            return self.number(value, FLOAT)
        return self.number(value, element if "scalar" in slot.kinds and element else LONG)

    def number(self, value: Value, kind: CType = LONG) -> SSAValue:
        """Integers are widened, because the IR's have no sign to tell how."""
        return self._emitter.operand(self._t.arithmetic.convert(self._places.scalar(value), kind))

    def handle(self, value: Value) -> SSAValue:
        loaded = self._places.load(value)
        assert isinstance(value.type, ApiType)
        if _family(value.type) == "__unmodelled":
            raise self._emitter.unsupported(f"tensors of {value.type.args[0]} are not modelled")
        if isinstance(loaded, Handle) and loaded.value is not None:
            return loaded.value
        # The call may give the tensor its memory, so the variable has to keep this value.
        made = self._emitter.operand(None, value.type)
        if isinstance(value, Slot):
            self._emitter.write(value, Handle(value.type, made))
        return made

    def _struct(self, struct: type[StructType], value: Value, element: CType | None) -> SSAValue:
        if isinstance(value, InitList):
            fields = self._braced(struct, value.items, element)
            is_generic = any(each.type in ("T", "LocalTensor") for each in struct.FIELDS.values())
            types = [element] if is_generic and element else []
        else:
            assert isinstance(value.type, ClassType)
            named = {each.name: each for each in value.type.offsets}
            names = dict.fromkeys(name.partition("[")[0] for name in struct.FIELDS)
            fields = self._flat([self._places.member(value, named[name]) for name in names])
            types = [t for t in value.type.declaration.template_arguments if isinstance(t, CType)]
        operands = [
            self.handle(each)
            if isinstance(each.type, ApiType)
            else self.number(each, each.type if isinstance(each.type, FloatType) else LONG)
            for each in fields
        ]
        made = struct(*map(ir_element, types))
        return self._emitter.add(ConstructOp(made, operands)).result

    def _flat(self, parts: Sequence[Value]) -> list[Value]:
        lists = (self._items(p) if isinstance(p.type, ArrayType) else [p] for p in parts)
        return [each for listed in lists for each in listed]

    def _braced(
        self, struct: type[StructType], items: Sequence[Value], element: CType | None
    ) -> list[Value]:
        """The fields that the struct's constructor makes of these arguments."""
        items = self._flat(items)
        given = dict(
            zip(struct.OTHER_CONSTRUCTORS.get(len(items)) or struct.FIELDS, items, strict=False)
        )
        fields: list[Value] = []
        for name, field in struct.FIELDS.items():
            written = field.type_on(self._t.unit.chip.is_like_a5)
            if written == "LocalTensor":
                fields.append(given.get(name) or Handle(ApiType(written, (element,)), None))
            else:
                kind = element or LONG if written == "T" else _FIELD_TYPES.get(written, INT)
                value = given.get(name) or Scalar(LONG, field.default)
                fields.append(self._t.objects.converted(value, kind))
        return fields
