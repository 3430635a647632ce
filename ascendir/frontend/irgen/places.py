"""Reading and writing what an lvalue names, and getting at its parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue

from ascendir.dialects.aicore import RequireOp
from ascendir.dialects.ascendc.emitasc import ReinterpretCastOp
from ascendir.dialects.ascendc.types import pointer_to
from ascendir.frontend.irgen.values import (
    Address,
    Array,
    Choice,
    Element,
    InitList,
    InMemory,
    OnStack,
    Origin,
    Place,
    Punned,
    Record,
    Scalar,
    Slot,
    Stored,
    Value,
    Word,
)
from ascendir.frontend.irgen.words import load_word, store_word
from ascendir.frontend.parse.ctypes import (
    BOOL,
    BYTE,
    LONG,
    ULONG,
    ApiType,
    ArrayType,
    ClassType,
    CType,
    Field,
    PointerType,
    ir_element,
    ir_type,
    is_number,
    numeric,
    scalars_in,
    size_of,
)
from ascendir.passes.diagnostics import Code, invalid_input

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_LONGEST_CHAIN = 16
_LOADED = Stored | InitList


class Places:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter, self._arithmetic = (
            translator,
            translator.emitter,
            translator.arithmetic,
        )
        self._loaded: dict[InMemory, Scalar] = {}

    def load(self, value: Value) -> Value:
        """An array becomes a pointer to its first element. An object stays what it is."""
        if isinstance(value, _LOADED) or isinstance(value.type, ClassType):
            return value
        if isinstance(value.type, ArrayType):
            kind = PointerType(value.type.element)
            if isinstance(value, InMemory) and not value.is_constant:
                kind = PointerType(kind.pointee, value.address_space)
                return Scalar(kind, self.address_in_memory(value).value, value.base.root)
            return Address(kind, value, Scalar(LONG, 0))
        match value:
            case Slot():
                if self._emitter.reads is not None:
                    self._emitter.reads.add(value)
                return value.value or self._unset(value.type)
            case Choice():
                return self.either(value, self.load)
            case Punned():
                return self._arithmetic.reinterpret(self.scalar(value.target), value.type)
            case Word():
                return load_word(self._t, value)
            case Element():
                return self._t.api.tensors.get_value(value.tensor, value.index)
            case InMemory() if value.address_space:
                with self._emitter.named("a scalar load"):
                    return self.load(self._in_local_memory(value))
            case InMemory() if value.is_constant and not isinstance(value.base.value, int):
                if value not in self._loaded:
                    with self._emitter.at_entry():
                        self._loaded[value] = self._load_scalar(value)
                return self._loaded[value]
            case InMemory() | OnStack():
                return self._load_scalar(value)
            case _:
                return value

    def _unset(self, kind: CType) -> Scalar:
        """A pointer counts as null."""
        return Scalar(kind, self._emitter.operand(None, kind) if is_number(kind) else 0)

    def scalar(self, value: Value) -> Scalar:
        loaded = self.load(value)
        if isinstance(loaded, Address) and isinstance(loaded.target, InMemory):
            return self.address_in_memory(self.pointee(loaded))
        if isinstance(loaded, Address) and loaded.index and not loaded.may_be_null:
            if table := self._t.variables.table_in_gm(loaded.target):
                return replace(self.scalar(self.moved(table, loaded.index)), type=loaded.type)
        if not isinstance(loaded, Scalar) or numeric(loaded.type) is None:
            raise self._emitter.unsupported(
                f"expected a number or a pointer to GM here, not a {loaded.type}"
            )
        return loaded

    def either(self, choice: Choice, action: Callable[[Place], Value]) -> Value:
        """Do something to whichever place it is."""
        return self._t.expressions.choose(
            choice.condition, lambda: action(choice.first), lambda: action(choice.second)
        )

    def _cell(self, place: InMemory | OnStack) -> tuple[SSAValue, SSAValue, CType]:
        """An array, an index into it, and the type of its elements."""
        emitter, kind = self._emitter, BYTE if place.type == BOOL else place.type
        if isinstance(place, OnStack):
            index = emitter.add(arith.IndexCastOp(emitter.operand(place.index), IndexType()))
            return place.array, index.result, kind
        pointer = self.pointer(
            Scalar(PointerType(kind), self.address_in_memory(place).value, place.base.root),
            is_signless=True,
        )
        return pointer, emitter.constant(0, IndexType()), kind

    def _in_local_memory(self, place: InMemory) -> Element:
        self._arithmetic.number(place.type)
        tensor = self._t.api.tensors.at(self.address_in_memory(place))
        return Element(place.type, tensor, Scalar(LONG, 0))

    def _load_scalar(self, place: InMemory | OnStack) -> Scalar:
        array, index, kind = self._cell(place)
        with self._emitter.named("a scalar load"):
            loaded = Scalar(kind, self._emitter.add(memref.LoadOp.get(array, [index])).res)
        origin = Origin(place, self.size(kind)) if isinstance(place, InMemory) else None
        return replace(self._arithmetic.convert(loaded, place.type), origin=origin)

    def pointer(self, scalar: Scalar, *, is_signless: bool = False) -> SSAValue:
        """A pointer to GM as the dialect has it. Its first use tells what its buffer holds."""
        if isinstance(scalar.type, PointerType) and scalar.type.address_space:
            raise self._emitter.unsupported(f"a pointer to GM is needed here, not a {scalar.type}")
        pointee = scalar.type.pointee if isinstance(scalar.type, PointerType) else BYTE
        self._t.parameters.note_use(scalar.root, pointee)
        element = ir_type(self._arithmetic.number(pointee)) if is_signless else ir_element(pointee)
        return self._emitter.add(
            ReinterpretCastOp.of(self._emitter.operand(scalar), pointer_to(element))
        ).result

    def address_in_memory(self, place: Place) -> Scalar:
        assert isinstance(place, InMemory)
        address = self._arithmetic.binary(
            "+", Scalar(ULONG, place.base.value), Scalar(LONG, place.offset)
        )
        return Scalar(PointerType(place.type, place.address_space), address.value, place.base.root)

    def store(self, place: Value, value: Stored) -> None:
        """The value has the place's type already."""
        match place:
            case Slot():
                self._emitter.write(place, value)
            case Choice():
                first, second = place.first, place.second
                self._emitter.branch(
                    place.condition,
                    lambda: self.store(first, value),
                    lambda: self.store(second, value),
                )
            case Punned() if isinstance(value, Scalar):
                self.store(place.target, self._arithmetic.reinterpret(value, place.target.type))
            case Word() if isinstance(value, Scalar):
                store_word(self._t, place, value)
            case Element() if isinstance(value, Scalar):
                self._t.api.tensors.set_value(place.tensor, place.index, value)
            case InMemory() if place.address_space:
                with self._emitter.named("a scalar store"):
                    self.store(self._in_local_memory(place), value)
            case InMemory(is_constant=False) | OnStack() if isinstance(value, Scalar):
                array, index, kind = self._cell(place)
                operand = self._emitter.operand(self._arithmetic.convert(value, kind))
                with self._emitter.named("a scalar store"):
                    self._emitter.add(memref.StoreOp.get(operand, array, [index]))
            case _:
                raise self._emitter.unsupported(f"a {value.type} cannot be written here")

    def address_of(self, value: Value) -> Value:
        if isinstance(value, InMemory):
            return self.address_in_memory(value)
        place = (
            value
            if isinstance(value, Place)
            else self._emitter.slot(
                value.type, "temporary", None if isinstance(value, InitList) else value
            )
        )
        return Address(PointerType(value.type), place)

    def pointee(self, pointer: Value, index: Scalar | None = None) -> Place:
        pointer = self.load(pointer)
        if isinstance(pointer, Address):
            if index is not None:
                pointer = self.moved(pointer, index)
            assert isinstance(pointer, Address)
            place = (
                pointer.target
                if pointer.index is None
                else self.element(pointer.target, pointer.index)
            )
            is_punned = (
                numeric(place.type)
                and numeric(pointer.type.pointee)
                and place.type != pointer.type.pointee
            )
            if is_punned:
                return Punned(pointer.type.pointee, place)
            return self.viewed_as(place, pointer.type.pointee)
        if not (isinstance(pointer, Scalar) and isinstance(pointer.type, PointerType)):
            raise self._emitter.unsupported(f"a {pointer.type} cannot be dereferenced")
        if pointer.is_constant and not pointer.type.address_space:
            problem = "a pointer that is null or was never set is dereferenced"
            hint, target = "point it at an object first", pointer.type.pointee
            # Under a condition or in a loop, no launch may get here before it is set.
            is_pipe = isinstance(target, ApiType) and target.name in ("TPipe", "__pipe")
            if pointer.value == 0 and (is_pipe or self._emitter.region is self._emitter.root):
                raise invalid_input(problem, self._emitter.position, hint)
            raise self._emitter.unsupported(problem, hint)
        return self.element(self._array_at(pointer), index or Scalar(LONG, 0))

    def _array_at(self, pointer: Scalar) -> InMemory:
        space = pointer.type.address_space if isinstance(pointer.type, PointerType) else 0
        return InMemory(ArrayType(self.pointee_type(pointer), None), pointer, address_space=space)

    def moved(self, pointer: Value, count: Scalar) -> Value:
        if isinstance(pointer, Address):
            if pointer.index is None and count.value != 0:
                raise self._emitter.unsupported(
                    "a pointer steps away from the object that it points to", "point into an array"
                )
            index = pointer.index and self._arithmetic.binary(
                "+", pointer.index, self._arithmetic.convert(count, LONG)
            )
            return replace(pointer, index=index)
        moved = self.address_in_memory(self.element(self._array_at(self.scalar(pointer)), count))
        return Scalar(pointer.type, moved.value, moved.root)

    def are_same(self, left: Value, right: Value) -> Scalar:
        """Of two pointers, at least one of which points to an object."""
        for pointer, other in ((left, right), (right, left)):
            if isinstance(pointer, Address) and isinstance(pointer.may_be_null, Scalar):
                if isinstance(other, Scalar) and other.value == 0:
                    return pointer.may_be_null
        if any(isinstance(each, Address) and each.may_be_null for each in (left, right)):
            problem = "testing a pointer that is null on some paths only is not modelled"
            raise self._emitter.unsupported(problem, "keep a bool beside it")
        if not (isinstance(left, Address) and isinstance(right, Address)):
            return Scalar(BOOL, 0)
        if left.index and right.index and left.target == right.target:
            return self._arithmetic.binary("==", left.index, right.index)
        return self._is_same_place(self.pointee(left), self.pointee(right))

    def _is_same_place(self, left: Place, right: Place) -> Scalar:
        if isinstance(left, Choice):
            return self.scalar(self.either(left, lambda each: self._is_same_place(each, right)))
        if isinstance(right, Choice):
            return self._is_same_place(right, left)
        if isinstance(left, Record) and isinstance(right, Record):
            return Scalar(BOOL, int(left.members is right.members))
        if isinstance(left, OnStack) and isinstance(right, OnStack) and left.array is right.array:
            return self._arithmetic.binary("==", left.index, right.index)
        if left.type != right.type or not all(
            isinstance(p, Slot | Array | OnStack) for p in (left, right)
        ):
            raise self._emitter.unsupported(
                "comparing these pointers is not modelled", "compare indices"
            )
        return Scalar(BOOL, int(left is right))

    def size(self, kind: CType) -> int:
        if (size := size_of(kind)) is None:
            raise self._emitter.unsupported(f"the size of a {kind} is not modelled")
        return size

    @staticmethod
    def pointee_type(pointer: Value) -> CType:
        return pointer.type.pointee if isinstance(pointer.type, PointerType) else BYTE

    def element(self, array: Place, index: Scalar) -> Place:
        arithmetic, kind = self._arithmetic, array.type
        index = arithmetic.convert(index, LONG)
        assert isinstance(kind, ArrayType)
        if isinstance(array, Choice):
            return Choice(
                array.condition, self.element(array.first, index), self.element(array.second, index)
            )
        if isinstance(array, InMemory):
            step = arithmetic.binary("*", index, Scalar(LONG, self.size(kind.element)))
            if isinstance(step.value, int):
                return replace(array, type=kind.element, offset=array.offset + step.value)
            base = arithmetic.binary("+", Scalar(ULONG, array.base.value), step)
            start = Scalar(ULONG, base.value, array.base.root)
            return replace(array, type=kind.element, base=start, is_constant=False)
        if isinstance(array, OnStack):
            step = arithmetic.binary("*", index, Scalar(LONG, scalars_in(kind.element)))
            return OnStack(kind.element, array.array, arithmetic.binary("+", array.index, step))
        if not isinstance(array, Array):
            raise self._emitter.unsupported(
                f"a {kind} that shares its bytes with another type is not modelled",
                "use shifts and masks",
            )
        if isinstance(index.value, int) and 0 <= index.value < len(array.elements):
            return array.elements[index.value]
        if not array.elements:
            raise self._emitter.unsupported(f"a {kind} has no elements", "give it a length")
        self._require_within(index, len(array.elements))
        if index.is_constant:
            return array.elements[-1]
        return self._chosen(array.elements, range(len(array.elements)), index)

    def _require_within(self, index: Scalar, length: int) -> None:
        emitter, hint = self._emitter, "keep the index within the array"
        value = emitter.add(arith.IndexCastOp(emitter.operand(index), IndexType())).result
        first, last = (emitter.constant(each, IndexType()) for each in (0, length - 1))
        for smaller, larger, number in ((value, last, "value"), (first, value, "limit")):
            problem = f"the index {{{number}}} is outside an array of {length} elements"
            emitter.add(RequireOp(smaller, larger, Code.OUT_OF_BOUNDS, problem, hint))

    def _chosen(self, elements: Sequence[Place], numbers: range, index: Scalar) -> Place:
        """Tests for equality tell the checker most. A long chain of them makes stores quadratic."""
        if len(numbers) == 1:
            return elements[numbers.start]
        cut = 1 if len(numbers) <= _LONGEST_CHAIN else len(numbers) // 2
        first, rest = numbers[:cut], numbers[cut:]
        second = self._chosen(elements, rest, index)
        symbol, number = ("==", first.start) if cut == 1 else ("<", rest.start)
        condition = self._arithmetic.binary(symbol, index, Scalar(LONG, number))
        return Choice(condition, self._chosen(elements, first, index), second)

    def viewed_as(self, place: Place, kind: CType) -> Place:
        """The same object, with names looked up in a base of its class, or in its class again."""
        if place.type == kind or not isinstance(kind, ClassType):
            return place
        if isinstance(place, Choice):
            sides = self.viewed_as(place.first, kind), self.viewed_as(place.second, kind)
            return Choice(place.condition, *sides)
        fields = kind.all_fields if isinstance(place, Slot) and numeric(place.type) else ()
        if fields and all(numeric(each.type) for each, _ in fields):
            if self.size(kind) <= self.size(place.type):
                return Record(kind, {f: Word(f.type, ((place, -at),)) for f, at in fields})
        return Record(kind, place.members) if isinstance(place, Record) else place

    def member(self, holder: Value, member: Field) -> Place:
        if isinstance(holder, Choice):
            return Choice(
                holder.condition,
                self.member(holder.first, member),
                self.member(holder.second, member),
            )
        if isinstance(holder, InMemory) and isinstance(holder.type, ClassType):
            if member.is_bit_field or member not in holder.type.offsets:
                raise self._emitter.unsupported(f"reading {member.name} from GM is not modelled")
            offset = holder.offset + holder.type.offsets[member]
            return replace(holder, type=member.type, offset=offset)
        if isinstance(holder, Record) and member in holder.members:
            place = holder.members[member]
            is_reference = isinstance(place, Slot) and place.type != member.type
            return self.pointee(place) if is_reference else place
        raise self._emitter.unsupported(f"a {holder.type} has no member {member.name} here")
