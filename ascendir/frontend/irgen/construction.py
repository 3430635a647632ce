"""Initializes an object in its place, as C++17 does: no temporary is made and then copied.

libclang shows only the initializers that are written. The rest follow from the language: default
member initializers, default constructors, and copies member by member.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ascendir.frontend.irgen.aggregates import initialize_aggregate
from ascendir.frontend.irgen.closures import capture
from ascendir.frontend.irgen.values import InMemory, OnStack, Place, Record, Scalar, Slot, Value
from ascendir.frontend.parse.ctypes import (
    BYTE,
    LONG,
    ApiType,
    ArrayType,
    ClassType,
    CType,
    Field,
    ReferenceType,
    numeric,
)
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.syntax import (
    COPIES,
    constructors_of,
    is_construction,
    is_plain_declaration,
    own_copy,
    unwrapped,
)

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

Initializers = Mapping[Field | CType, Callable[[Place], None]]
"""By the field or the base that each is for."""


class Construction:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter, self._places = translator, translator.emitter, translator.places
        self._objects = translator.objects

    def initialize(self, place: Place, node: Node | None, name: str) -> None:
        """`name` is for the IR's values."""
        t, kind = self._t, place.type
        if node is None:
            return self.default(place, name, zeroes=False)
        core = unwrapped(node)
        if core.kind == "init_list_expr":
            return initialize_aggregate(t, place, core, name)
        if is_construction(core):
            return self._construct(place, core, name)
        if not isinstance(kind, ClassType):
            if isinstance(kind, ArrayType) and not isinstance(core.type, ArrayType):
                raise t.not_compiled(core)
            source = core.operands[0] if _is_array_copy(core) else node
            return self._objects.assign(place, t.expressions.evaluate(source))
        assert isinstance(place, Record)
        if core.kind == "lambda_expr":
            return capture(t, place, core)
        if core.kind == "call_expr" and t.calls.returns_value(core) and core.type is kind:
            t.calls.expression(core, result=place)
        elif core.kind == "conditional_operator":
            test, *sides = core.operands
            then, otherwise = (partial(self.initialize, place, side, name) for side in sides)
            self._emitter.branch(t.expressions.truth(test), then, otherwise)
        else:
            self.from_value(place, t.expressions.evaluate(node))

    def from_value(self, place: Place, value: Value) -> None:
        """For an initializer that comes without the call of a constructor, as in nested braces."""
        if isinstance(place.type, ClassType) and not self._objects.is_a(value.type, place.type):
            problem = f"converting a {value.type} to a {place.type} within braces is not modelled"
            raise self._emitter.unsupported(problem, f"write {place.type}(...)")
        self.copy(place, value, "copy constructor")

    def _construct(self, place: Place, node: Node, name: str) -> None:
        t, kind, constructor = self._t, place.type, node.referenced
        assert constructor is not None
        if isinstance(kind, ArrayType):
            for index in self._objects.indices(kind):
                self._construct(self._places.element(place, index), node, f"{name}{index.value}")
        elif constructor.special in COPIES and constructor.is_defaulted:
            self.copy(place, t.expressions.evaluate(node.arguments[0]), constructor.special)
        elif isinstance(kind, ApiType):
            args = t.calls.api_arguments(constructor, node.arguments)
            self._places.store(place, t.api.construct(kind, args, name))
        elif constructor.is_defaulted:
            self._members(place, kind, {}, zeroes=not is_plain_declaration(node))
        else:
            self.run(constructor, place, node.arguments)

    def run(self, constructor: Node, place: Place, arguments: Sequence[Node | None]) -> None:
        """None stands for a default argument."""
        kind = constructor.owner and constructor.owner.type
        assert isinstance(kind, ClassType)
        if not constructor.is_inherited:
            args = self._t.calls.arguments(constructor, arguments)
            self._t.calls.inline(constructor, args, self._places.viewed_as(place, kind))
            return
        types = [each.type for each in constructor.parameters]
        for base in (each for each in kind.bases if isinstance(each, ClassType)):
            for each in constructors_of(base):
                if [parameter.type for parameter in each.parameters] == types:
                    inherited = partial(self.run, each, arguments=arguments)
                    return self._members(place, kind, {base: inherited}, zeroes=False)
        raise self._emitter.unsupported(f"this inherited constructor of {kind} is not modelled")

    def written_members(self, constructor: Node, this: Place) -> None:
        """What a constructor does before its body."""
        kind, given = this.type, dict[Field | CType, Callable[[Place], None]]()
        assert isinstance(kind, ClassType)
        field = None
        for child in constructor.children:
            if child.kind == "member_ref" and child.referenced:
                field = self._objects.field(child.referenced)
            elif child.is_expression and (field or child.type is kind or child.type in kind.bases):
                name = field.name if field else ""
                given[field or child.type] = partial(self.member, field, child, name)
                field = None
        if kind in given:
            given[kind](this)
        else:
            self._members(this, kind, given, zeroes=False)

    def member(self, field: Field | None, node: Node, name: str, place: Place) -> None:
        with self._t.lifetimes.full_expression():
            if field is not None and isinstance(field.type, ReferenceType):
                node = node.operands[0] if node.kind == "init_list_expr" else node
                target = self._objects.bound(self._t.expressions.evaluate(node), field.type, node)
                self._objects.assign(place, self._places.address_of(target))
            else:
                self.initialize(place, node, name)

    def members(self, place: Place, given: Initializers) -> None:
        """Of an aggregate."""
        self._members(place, place.type, given, zeroes=True)

    def _members(self, place: Place, kind: CType, given: Initializers, *, zeroes: bool) -> None:
        """Each initializer is evaluated in its turn, since it may read the members before it."""
        assert isinstance(kind, ClassType) and isinstance(place, Record)
        for base in kind.bases:
            part = self._places.viewed_as(place, base)
            given[base](part) if base in given else self.default(part, "", zeroes=zeroes)
        chosen = [f for f in kind.fields if f in given or _holds_given(f, given)]
        defaulted = [f for f in kind.fields if f.node.initializer] if kind.is_union else []
        for field in (chosen or defaulted or kind.fields)[:1] if kind.is_union else kind.fields:
            part = place.members[field]
            if field in given:
                given[field](part)
            elif _holds_given(field, given):
                self._members(part, field.type, given, zeroes=zeroes)
            elif (default := field.node.initializer) is not None:
                with self._t.calls.as_member_of(place):
                    self.member(field, default, field.name, part)
            else:
                self.default(part, field.name, zeroes=zeroes)

    def default(self, place: Place, name: str, *, zeroes: bool) -> None:
        kind = place.type
        if isinstance(kind, ArrayType):
            for index in (
                self._objects.indices(kind) if zeroes or not isinstance(place, OnStack) else ()
            ):
                element = self._places.element(place, index)
                self.default(element, f"{name}{index.value}", zeroes=zeroes)
        elif isinstance(kind, ApiType):
            self._places.store(place, self._t.api.construct(kind, (), name))
        elif isinstance(kind, ClassType):
            own = next(
                (c for c in constructors_of(kind) if c.special == "default constructor"), None
            )
            if own is not None and not own.is_defaulted:
                self.run(own, place, [None] * len(own.parameters))
            elif own is None and kind.declaration.has_constructor_template:
                problem = f"which constructor of {kind} runs here cannot be told"
                raise self._emitter.unsupported(problem, "initialize it in so many words")
            else:
                self._members(place, kind, {}, zeroes=zeroes)
        elif zeroes:
            self.zero(place)

    def zero(self, place: Place) -> None:
        if numeric(place.type):
            self._objects.assign(place, Scalar(LONG, 0))
        elif isinstance(place.type, ArrayType):
            for index in self._objects.indices(place.type):
                self.zero(self._places.element(place, index))
        elif isinstance(place, Record):
            for field, _ in place.type.all_fields[: 1 if place.type.is_union else None]:
                self.zero(place.members[field])

    def copy(self, target: Value, source: Value, special: str) -> None:
        """As the compiler's own constructor or assignment of this sort does it."""
        kind, objects = target.type, self._objects
        if isinstance(kind, ArrayType) and isinstance(target, Place) and isinstance(source, Place):
            for index in objects.indices(kind):
                parts = (self._places.element(each, index) for each in (target, source))
                self.copy(*parts, special=special)
        elif not isinstance(kind, ClassType) or kind.is_union:
            objects.copy_part(target, source)
        elif (own := own_copy(kind, special)) is not None:
            self._t.calls.inline(own, [source], target)
        else:
            assert isinstance(target, Place)
            for base in kind.bases:
                self.copy(self._places.viewed_as(target, base), source, special)
            for field in kind.fields:
                self._copy_field(target, source, field, special)
            if isinstance(target, InMemory) and isinstance(source, InMemory):
                self._copy_padding(target, source, kind)

    def _copy_padding(self, target: InMemory, source: InMemory, kind: ClassType) -> None:
        """Compilers copy a plain struct as bytes, and a host may compare all of them."""
        if target.address_space or source.address_space or kind.bases or not kind.fields:
            return
        holes = set(range(self._places.size(kind)))
        for field in kind.fields:
            start = kind.offsets[field]
            holes -= set(range(start, start + self._places.size(field.type)))
        for hole in sorted(holes):
            ends = (replace(e, type=BYTE, offset=e.offset + hole) for e in (target, source))
            self._objects.copy_part(*ends)

    def _copy_field(self, target: Value, source: Value, field: Field, special: str) -> None:
        if isinstance(field.type, ClassType | ArrayType):
            part = self._places.member(source, field)
            is_new = "constructor" in special and isinstance(target, Record)
            if is_new and isinstance(target, Record) and self._objects.stays_with_host(part):
                assert not isinstance(part, Slot)
                target.members[field] = part
            else:
                self.copy(self._places.member(target, field), part, special)
        else:
            self._objects.copy_field(target, source, field)


def _holds_given(field: Field, given: Initializers) -> bool:
    """Whether it is an anonymous struct or union, and a member of that has an initializer."""
    is_anonymous = not field.name and isinstance(field.type, ClassType)
    return (
        is_anonymous
        and isinstance(field.type, ClassType)
        and not given.keys().isdisjoint(field.type.offsets)
    )


def _is_array_copy(node: Node) -> bool:
    """As a structured binding makes one."""
    return (
        node.kind == "unexposed_expr"
        and isinstance(node.type, ArrayType)
        and len(node.operands) > 1
    )
