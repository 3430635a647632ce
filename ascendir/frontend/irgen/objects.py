"""Makes and copies objects, and converts values to the types that they are wanted in."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

from xdsl.dialects import memref

from ascendir.frontend.irgen.closures import copy_of
from ascendir.frontend.irgen.emitter import TRUE
from ascendir.frontend.irgen.words import as_words
from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.sema.aggregates import by_member, length_of, take
from ascendir.frontend.sema.constness import UNKNOWN, Qualities, qualities_of
from ascendir.frontend.sema.ctypes import (
    AUTO,
    BOOL,
    BYTE,
    LONG,
    VOID,
    ApiType,
    ArrayType,
    ClassType,
    CType,
    PointerType,
    ReferenceType,
    ir_type,
    numeric,
)
from ascendir.frontend.sema.declarations import CONSTRUCTOR, name_in
from ascendir.frontend.sema.layout import is_union
from ascendir.frontend.sema.overloads import is_pack
from ascendir.frontend.sema.own_copies import refuse_copy_constructor
from ascendir.frontend.sema.scopes import Field, Function, Overloads, Scope
from ascendir.frontend.sema.values import (
    NOTHING,
    Address,
    Array,
    Closure,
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
    Value,
)

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_LONGEST_IN_REGISTERS = 16
_LONGEST_OF_OBJECTS = 4096
_LONGEST_OF_NUMBERS = 1 << 32
_LONGEST_FILLED = 16_384
"""Filling or copying an array takes ops for each element."""


class Objects:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter, self._places = translator, translator.emitter, translator.places

    def blank(self, kind: CType, key: Hashable) -> Place:
        """Storage in which nothing has been constructed yet."""
        self._t.count_step()
        if isinstance(kind, ClassType):
            return self._blank_record(kind, key)
        if isinstance(kind, ReferenceType):
            return self._emitter.slot(PointerType(kind.target), key)
        if not isinstance(kind, ArrayType):
            return self._emitter.slot(kind, key)
        count, scalar = self._t.layout.scalars_in(kind), kind.element
        while isinstance(scalar, ArrayType):
            scalar = scalar.element
        if _LONGEST_IN_REGISTERS < count <= _LONGEST_OF_NUMBERS and (number := numeric(scalar)):
            with self._emitter.at_entry():
                array = memref.AllocaOp.get(
                    ir_type(BYTE if number == BOOL else number), shape=[count]
                )
                return OnStack(kind, self._emitter.add(array).memref, Scalar(LONG, 0))
        if max(count, kind.length or 0) > _LONGEST_OF_OBJECTS:
            raise self._emitter.unsupported(f"a {kind} is too long to follow")
        return Array(kind, [self.blank(kind.element, (key, n)) for n in range(kind.length or 0)])

    def _blank_record(self, kind: ClassType, key: Hashable) -> Record:
        members: dict[Field, Place] = {}
        for each in self._t.layout.fields(kind):
            if any(child.kind == "bitfield_clause" for child in each.node.children):
                raise self._emitter.unsupported(f"the bit-field {each.name} is not modelled")
            if each in members:
                raise self._emitter.unsupported(
                    f"{kind} inherits {each.name} twice, which is not modelled", "inherit it once"
                )
            if is_union(kind) and members:
                members[each] = Punned(each.type, next(iter(members.values())))
            else:
                members[each] = place = self.blank(each.type, (key, each.name))
                members |= place.members if not each.name and isinstance(place, Record) else {}
        return Record(kind, members)

    def variable(
        self, kind: CType, args: Sequence[Value] | None, key: Hashable, name: str
    ) -> Value:
        """`args` is None where there is no initializer."""
        only = args[0] if args and len(args) == 1 else None
        if isinstance(kind, ReferenceType) and only is not None:
            return self.bound(only, kind.target, key)
        if only is not None:
            kind = self._completed(kind, only)
            if only.type == kind and (claimed := self._t.lifetimes.claim(only)):
                return claimed
        place = self.blank(kind, key)
        self.construct(place, args, name)
        return place

    def temporary(
        self, kind: CType, args: Sequence[Value] | None, key: Hashable, name: str = ""
    ) -> Value:
        made = self.variable(kind, args, key, name)
        if not isinstance(kind, ReferenceType):
            self._t.lifetimes.add_temporary(made)
        return made

    def _completed(self, kind: CType, value: Value) -> CType:
        if isinstance(kind, ArrayType) and kind.length is None and isinstance(value, InitList):
            return ArrayType(kind.element, length_of(self._t, kind.element, value))
        if kind in (AUTO, PointerType(AUTO)):
            value = value.items[0] if isinstance(value, InitList) and value.items else value
            return (
                PointerType(value.type.element) if isinstance(value.type, ArrayType) else value.type
            )
        return kind

    def bound(self, value: Value, kind: CType, key: Hashable) -> Value:
        """What a reference names: the place itself, or a temporary if it has to be converted."""
        is_braced = isinstance(value, InitList) and len(value.items) == 1
        source = value.unread[0] if isinstance(value, InitList) and is_braced else value
        if isinstance(source, Place) and (kind == AUTO or self.is_a(source.type, kind)):
            return self._places.viewed_as(source, kind)
        return self.temporary(kind, [value], key)

    def refuse_lost_reference(self, declared: Qualities, value: Value) -> None:
        """Only an lvalue binds to `T&`, so a mere value is one whose place we did not keep."""
        if declared.reference == "&" and declared.is_const() is False and isinstance(value, Scalar):
            raise self._emitter.unsupported(
                "what this reference binds to is not followed",
                "choose it with an `if`, not with `?:`",
            )

    def is_a(self, actual: CType, kind: CType) -> bool:
        if isinstance(actual, ClassType) and isinstance(kind, ClassType):
            return self._t.templates.derives(actual, kind)
        if isinstance(actual, ApiType) and isinstance(kind, ApiType):
            return actual == kind or {actual.name, kind.name} <= {"TQue", "TQueBind"}
        return actual == kind

    def global_variable(
        self, node: Node, declarator: Node, initializer: Node | None, scope: Scope
    ) -> Value:
        names = self._t.names
        with self._emitter.at_entry(), self._t.deeper(node):
            kind = names.declared(declarator, names.type(node["type"], scope), scope)
            outer, self._emitter.reads = self._emitter.reads, set[Slot]()
            try:
                args = self._t.expressions.initializer(initializer, scope)
                made = self.variable(kind, args or [], declarator, name_in(declarator))
            finally:
                reads, self._emitter.reads = self._emitter.reads, outer
        # It is initialized when it is first used, and by then a variable may have changed.
        if any(self._t.constness.globals.get(id(s), UNKNOWN).is_const() is False for s in reads):
            problem = f"initializing {name_in(declarator)} from a variable is not modelled"
            raise self._emitter.unsupported(problem, "make that variable constexpr")
        known = self._t.constness.declared(node, declarator, qualities_of(args, 0))
        self._t.constness.globals.setdefault(id(made), known)
        return made

    def construct(self, place: Place, args: Sequence[Value] | None, name: str) -> None:
        kind, only = place.type, args[0] if args and len(args) == 1 else None
        if isinstance(kind, ClassType):
            assert isinstance(place, Record)
            return self.construct_as(place, kind, args)
        if isinstance(kind, ArrayType):
            return self._construct_array(place, kind, only if args else args, name)
        args = only.items if isinstance(only, InitList) else args
        if isinstance(kind, ApiType) and not (args and self.is_a(args[0].type, kind)):
            self._places.store(place, self._t.api.construct(kind, args or (), name))
        elif args is not None:
            self._places.store(place, self.converted(args[0] if args else Scalar(LONG, 0), kind))

    def _construct_array(
        self, place: Place, kind: ArrayType, given: Value | Sequence[Value] | None, name: str
    ) -> None:
        if given is None and isinstance(place, OnStack):
            return
        is_copy = isinstance(given, Place) and isinstance(given.type, ArrayType)
        if given and not (is_copy or isinstance(given, InitList)):
            raise self._emitter.unsupported(
                f"this way to initialize a {kind} is not modelled", "list its elements in braces"
            )
        items = list(given.items) if isinstance(given, InitList) else []
        for number in self._indices(kind):
            index = Scalar(LONG, number)
            if is_copy and isinstance(given, Place):
                args = [self._places.element(given, index)]
            else:
                args = None if given is None else take(self._t, kind.element, items)
            self.construct(self._places.element(place, index), args, f"{name}{number}")

    def _indices(self, kind: ArrayType) -> range:
        if self._t.layout.scalars_in(kind) > _LONGEST_FILLED:
            problem = f"a {kind} has more than {_LONGEST_FILLED:,} elements to fill or copy"
            raise self._emitter.unsupported(problem, "do it in a loop")
        return range(kind.length or 0)

    def construct_as(self, record: Record, kind: ClassType, args: Sequence[Value] | None) -> None:
        """Construct the part of an object that is of this class."""
        only = args[0] if args and len(args) == 1 else None
        if only is not None and self.is_a(only.type, kind):
            if not (only.type == kind and self._t.lifetimes.claim(only)):
                refuse_copy_constructor(self._t, kind)
            return self._copy(record, only, kind, is_new=True)
        items = only.unread if isinstance(only, InitList) else args
        if isinstance(only, InitList) and len(only.items) == 1 and not any(only.names):
            if self.is_a(only.items[0].type, kind):
                return self.construct_as(record, kind, only.items)
        constructors = self._t.templates.members(kind).names.get(CONSTRUCTOR)
        if isinstance(constructors, Overloads) and (
            items or any(f.body for f in constructors.functions if _needs_no_argument(f))
        ):
            self._t.calls.call(constructors, items or (), record)
            return
        braced = only if isinstance(only, InitList) else InitList(tuple(args or ()), ())
        given = {name: each.copy for name, each in by_member(self._t, kind, braced).items()}
        self.initialize_members(record, kind, given, zeroes=args is not None)

    def initialize_members(
        self,
        record: Record,
        kind: ClassType,
        given: Mapping[str, Callable[[], list[Value] | None]],
        *,
        zeroes: bool = False,
    ) -> None:
        """Each initializer is evaluated in its turn, since it may read the members before it."""
        scope, nothing = self._t.templates.members(kind), list[Value]() if zeroes else None
        for base in scope.bases:
            self.construct_as(record, base, given[base.name]() if base.name in given else nothing)
        with self._t.calls.as_member_of(record):
            for each in scope.fields:
                args = given[each.name]() if each.name in given else None
                if args is None and is_union(kind) and (given or each is not scope.fields[0]):
                    continue
                args = (
                    self._t.expressions.initializer(each.default, scope) if args is None else args
                )
                if isinstance(each.type, ReferenceType) and args:
                    args = [
                        self._places.address_of(self.bound(args[0], each.type.target, each.name))
                    ]
                self.construct(record.members[each], nothing if args is None else args, each.name)

    def _copy(self, target: Value, source: Value, kind: ClassType, *, is_new: bool = False) -> None:
        fields = self._t.layout.fields(kind)
        for each in fields[:1] if is_union(kind) else fields:
            if (
                isinstance(each.type, ReferenceType)
                and isinstance(source, Record)
                and isinstance(target, Record)
            ):
                self.assign(target.members[each], source.members[each])
                continue
            part = self._places.member(source, each)
            if (
                is_new
                and isinstance(part, InMemory)
                and part.is_constant
                and isinstance(target, Record)
            ):
                # An array of the tiling stays where the host put it.
                target.members[each] = part
            elif not isinstance(part, Slot) or part.value is not None:
                self.assign(self._places.member(target, each), part, is_new=is_new)

    def assign(self, place: Value, value: Value, *, is_new: bool = False) -> None:
        kind = place.type
        if isinstance(kind, ClassType):
            source = (
                value if self.is_a(value.type, kind) else self.temporary(kind, [value], "temporary")
            )
            self._copy(place, source, kind, is_new=is_new)
        elif isinstance(kind, ArrayType) and isinstance(place, Place) and isinstance(value, Place):
            for index in (Scalar(LONG, number) for number in self._indices(kind)):
                self.assign(self._places.element(place, index), self._places.element(value, index))
        else:
            self._places.store(place, self.converted(value, kind))

    def converted(self, value: Value, kind: CType) -> Stored:
        if isinstance(kind, ClassType) or (
            isinstance(value, InitList) and isinstance(kind, ApiType)
        ):
            made = self._places.load(self.temporary(kind, [value], "temporary"))
            assert isinstance(made, Record | Handle)
            return made
        if isinstance(value, InitList):
            return self.converted(value.items[0] if value.items else Scalar(LONG, 0), kind)
        value = self._places.load(value)
        if kind == VOID and isinstance(value, Closure):
            return copy_of(self._t, value)
        if (
            kind == VOID
            and isinstance(value, Stored)
            and not isinstance(value, Scalar | Handle | Address | Record)
        ):
            return value
        if kind == VOID:
            return NOTHING
        if isinstance(value, Address) and isinstance(kind, PointerType):
            if isinstance(value.target, Record) and numeric(kind.pointee):
                return Address(kind, as_words(self._t, value.target, kind.pointee), Scalar(LONG, 0))
            return Address(kind, value.target, value.index)
        if isinstance(value, Address) and kind == BOOL:
            return TRUE
        if isinstance(value, Handle) and self.is_a(value.type, kind):
            return self._t.api.groups.copied(value)
        if isinstance(value, Scalar | Address) and numeric(value.type) and numeric(kind):
            return self._t.arithmetic.convert(self._places.scalar(value), kind)
        if (
            isinstance(value, Stored)
            and not numeric(value.type)
            and isinstance(kind, PointerType)
            and value.type == VOID
        ):
            return value
        raise self._emitter.unsupported(f"a {value.type} cannot be converted to a {kind}")


def _needs_no_argument(function: Function) -> bool:
    return (
        not function.parameters or bool(function.default_of(0)) or is_pack(function.parameters[0])
    )
