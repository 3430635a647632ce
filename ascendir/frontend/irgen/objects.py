"""Storage for objects, their plain copies, and conversions between types."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from xdsl.dialects import memref

from ascendir.frontend.irgen.emitter import TRUE
from ascendir.frontend.irgen.values import (
    NOTHING,
    Address,
    Array,
    FunctionPointer,
    Handle,
    InitList,
    InMemory,
    OnStack,
    Place,
    Punned,
    Record,
    Scalar,
    Slot,
    Stored,
    Text,
    Value,
)
from ascendir.frontend.irgen.words import as_words
from ascendir.frontend.parse.ctypes import (
    BOOL,
    BYTE,
    LONG,
    VOID,
    ApiType,
    ArrayType,
    ClassType,
    CType,
    Field,
    PointerType,
    ReferenceType,
    ir_type,
    is_number,
    numeric,
    scalars_in,
)
from ascendir.frontend.parse.nodes import Node

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_LONGEST_COORDINATE = 4
_LONGEST_IN_REGISTERS = 16
_LONGEST_TABLE = 256
"""Its constants may be ids or addresses, which the checker would lose in memory."""
_LONGEST_OF_OBJECTS = 4096
_LONGEST_OF_NUMBERS = 1 << 32
_LONGEST_FILLED = 16_384
"""Filling or copying an array takes ops for each element."""


class Objects:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter, self._places = translator, translator.emitter, translator.places
        self._fields: dict[Node, Field] = {}

    def field(self, declaration: Node) -> Field:
        if declaration not in self._fields:
            owner = declaration.owner and declaration.owner.type
            if not isinstance(owner, ClassType):
                raise self._emitter.unsupported(f"the member {declaration.name} is not modelled")
            self._t.unit.errors.check_class(owner)
            self._fields |= {each.node: each for each in owner.fields}
        return self._fields[declaration]

    def blank(self, kind: CType, key: Hashable, *, is_table: bool = False) -> Place:
        """Storage in which nothing has been constructed yet."""
        self._t.count_step()
        if isinstance(kind, ClassType):
            return self._blank_record(kind, key)
        if isinstance(kind, ReferenceType):
            return self._emitter.slot(PointerType(kind.target), key)
        if not isinstance(kind, ArrayType):
            return self._emitter.slot(kind, key)
        count, scalar = scalars_in(kind), kind.element
        while isinstance(scalar, ArrayType):
            scalar = scalar.element
        number = None if isinstance(scalar, PointerType) else numeric(scalar)
        longest = _LONGEST_TABLE if is_table else _LONGEST_IN_REGISTERS
        if longest < count <= _LONGEST_OF_NUMBERS and number:
            with self._emitter.at_entry():
                element = ir_type(BYTE if number == BOOL else number)
                array = self._emitter.add(memref.AllocaOp.get(element, shape=[count]))
                return OnStack(kind, array.memref, Scalar(LONG, 0))
        if max(count, kind.length or 0) > _LONGEST_OF_OBJECTS:
            raise self._emitter.unsupported(f"a {kind} is too long to follow")
        numbers = range(kind.length or 0)
        elements = [self.blank(kind.element, (key, n), is_table=is_table) for n in numbers]
        for each in elements:
            if isinstance(each, Slot):
                each.is_element = True
        return Array(kind, elements)

    def _blank_record(self, kind: ClassType, key: Hashable) -> Record:
        self._check(kind)
        members: dict[Field, Place] = {}
        for each, _ in kind.all_fields:
            if each.is_bit_field:
                raise self._emitter.unsupported(f"the bit-field {each.name} is not modelled")
            if each in members:
                raise self._emitter.unsupported(
                    f"{kind} inherits {each.name} twice, which is not modelled", "inherit it once"
                )
            if kind.is_union and members:
                first = next(iter(members.values()))
                members[each] = first if first.type == each.type else Punned(each.type, first)
            else:
                members[each] = place = self.blank(each.type, (key, each))
                members |= place.members if not each.name and isinstance(place, Record) else {}
        return Record(kind, members)

    def _check(self, kind: ClassType) -> None:
        self._t.unit.errors.check_class(kind)
        if kind.has_virtual_base:
            raise self._emitter.unsupported(f"the virtual base of {kind} is not modelled")
        for base in kind.bases:
            if not isinstance(base, ClassType):
                problem = f"deriving from {base} is not modelled"
                raise self._emitter.unsupported(problem, "make it a member")
            self._check(base)

    def temporary(self, kind: CType, initializer: Node) -> Place:
        place = self.blank(kind, initializer)
        self._t.construction.initialize(place, initializer, "")
        self._t.lifetimes.add_temporary(place)
        return place

    def bound(self, value: Value, kind: ReferenceType, key: Hashable) -> Value:
        """What a reference names: the place itself, or a temporary that holds the value."""
        if isinstance(value, FunctionPointer | Text):
            return value
        if isinstance(value, Place) and self.is_a(value.type, kind.target):
            return self._places.viewed_as(value, kind.target)
        if kind.writes and isinstance(value, Scalar) and not value.is_constant:
            raise self._emitter.unsupported(
                "what this reference binds to is not followed",
                "choose it with an `if`, not with `?:`",
            )
        place = self.blank(value.type if isinstance(value, Handle) else kind.target, key)
        self.assign(place, value)
        return place

    @staticmethod
    def is_a(actual: CType, kind: CType) -> bool:
        if isinstance(actual, ClassType):
            return actual.derives_from(kind)
        # clang has checked that one of the API's classes derives from the other.
        return actual == kind or (isinstance(actual, ApiType) and isinstance(kind, ApiType))

    def indices(self, kind: ArrayType) -> list[Scalar]:
        if scalars_in(kind) > _LONGEST_FILLED:
            problem = f"a {kind} has more than {_LONGEST_FILLED:,} elements to fill or copy"
            raise self._emitter.unsupported(problem, "do it in a loop")
        return [Scalar(LONG, number) for number in range(kind.length or 0)]

    def assign(self, place: Value, value: Value) -> None:
        """A class is copied member by member, whatever operators it has."""
        kind = place.type
        if isinstance(kind, ClassType):
            fields = [each for each, _ in kind.all_fields]
            for each in fields[:1] if kind.is_union else fields:
                self.copy_field(place, value, each)
        elif isinstance(kind, ArrayType) and isinstance(place, Place) and isinstance(value, Place):
            for index in self.indices(kind):
                self.copy_part(*(self._places.element(each, index) for each in (place, value)))
        else:
            self._places.store(place, self.converted(value, kind))

    def copy_field(self, target: Value, source: Value, field: Field) -> None:
        if isinstance(field.type, ReferenceType) and isinstance(target, Record):
            address = self._places.address_of(self._places.member(source, field))
            return self.assign(target.members[field], address)
        self.copy_part(*(self._places.member(each, field) for each in (target, source)))

    def copy_part(self, target: Value, source: Value) -> None:
        """Copying an object does not count as a read of what was never set in it."""
        if not isinstance(source, Slot) or source.value is not None:
            self.assign(target, source)
        elif isinstance(target, Slot) and is_number(target.type):
            self._emitter.write(target, None)

    def converted(self, value: Value, kind: CType) -> Stored:
        if isinstance(value, InitList) and len(value.items) < 2:
            return self.converted(value.items[0] if value.items else Scalar(LONG, 0), kind)
        if kind == VOID:
            return NOTHING
        value = self._places.load(value)
        if isinstance(value, Address) and isinstance(kind, PointerType):
            return value if value.type == kind else self._retyped(value, kind)
        if isinstance(value, Address) and kind == BOOL:
            return self._t.arithmetic.negation(self._places.are_same(value, Scalar(value.type, 0)))
        if isinstance(value, FunctionPointer) and value.may_be_null and kind == BOOL:
            problem = "testing a pointer to a function that is null on some paths is not modelled"
            raise self._emitter.unsupported(problem, "keep a bool beside it")
        if isinstance(value, FunctionPointer | Text) and kind == BOOL:
            return TRUE
        if isinstance(value, FunctionPointer | Text) and isinstance(kind, PointerType):
            return value
        if isinstance(value, Handle) and isinstance(kind, ApiType):
            return self._t.api.groups.copied(value)
        if isinstance(value, Scalar) and value.type == kind:
            return value
        if isinstance(value, Scalar | Address) and numeric(value.type) and numeric(kind):
            return self._t.arithmetic.convert(self._places.scalar(value), kind)
        raise self._emitter.unsupported(f"a {value.type} cannot be converted to a {kind}")

    def _retyped(self, pointer: Address, kind: PointerType) -> Address:
        """A pointer to numbers of another size sees the whole object as words."""
        target, size = pointer.target, self._places.size
        item = (
            target.type.element
            if pointer.index and isinstance(target.type, ArrayType)
            else target.type
        )
        if not numeric(kind.pointee) or (numeric(item) and size(item) == size(kind.pointee)):
            return replace(pointer, type=kind)
        start = self._t.arithmetic.binary(
            "*", pointer.index or Scalar(LONG, 0), Scalar(LONG, size(item))
        )
        if not isinstance(start.value, int) or start.value % size(kind.pointee):
            problem = f"this view of a {item} as words of {kind.pointee} is not modelled"
            raise self._emitter.unsupported(problem, "use shifts and masks")
        words = as_words(self._t, target, kind.pointee)
        return Address(
            kind, words, Scalar(LONG, start.value // size(kind.pointee)), pointer.may_be_null
        )

    @staticmethod
    def stays_with_host(value: Value) -> bool:
        """An array of the tiling stays where it is. Kernels change their copies of short ones."""
        is_short = scalars_in(value.type) <= _LONGEST_COORDINATE
        return isinstance(value, InMemory) and value.is_constant and not is_short
