"""Initializes an object in its place. No destructor runs, so one that does work is refused."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from ascendir.frontend.parse.ctypes import (
    ULONG,
    ArrayType,
    ClassType,
    CType,
    Field,
    PointerType,
    ReferenceType,
    numeric,
)
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.syntax import (
    COPIES,
    constructors_of,
    is_aggregate,
    is_construction,
    is_plain_declaration,
    own_copy,
    unwrapped,
)
from ascendir.host.interp.classes import (
    base_offset,
    element_of_list,
    is_list,
    is_polymorphic,
    is_trivially_copied,
    size,
    subobjects,
)
from ascendir.host.interp.overloads import constructor_for
from ascendir.host.interp.values import Braces, NotModelled, Place, Scalar, Value

if TYPE_CHECKING:
    from ascendir.host.interp.state import State

_Initializers = Mapping[Field | CType, Callable[[Place], object]]
"""By the field or the base that each is for."""
_NOTHROW, _SPOT = "nothrow_t", "__Spot"
"""The types of the placement arguments that our headers offer."""


class Construction:
    def __init__(self, state: State) -> None:
        self._s, self._memory = state, state.memory
        self._offsets: dict[tuple[CType, Node], int] = {}
        self._is_trivial: dict[tuple[CType, str], bool] = {}
        self._polymorphic_parts: dict[ClassType, list[int]] = {}
        """Of each class that has been checked, the offsets."""
        self._dynamic_types: dict[tuple[ClassType, int], int] = {}
        """The number that a subobject at this offset in this class holds for a table pointer."""

    def check(self, kind: ClassType) -> list[int]:
        if kind not in self._polymorphic_parts:
            self._s.program.check_class(kind)
            if kind.has_virtual_base or any(each.is_bit_field for each in kind.fields):
                raise NotModelled(
                    f"{kind} has a virtual base or a bit-field, which is not modelled"
                )
            for each in (m.definition for m in kind.methods if m.kind == "destructor"):
                if each and each.body and not all(map(_only_frees, each.body.operands)):
                    raise NotModelled(f"the destructor of {kind} is not modelled", each.position)
            parts = (offset for each, offset in subobjects(kind) if is_polymorphic(each))
            self._polymorphic_parts[kind] = list(dict.fromkeys(parts))
        return self._polymorphic_parts[kind]

    def whole_object(self, part: Place) -> Place:
        number = self._memory.load(ULONG, part.address)
        if not 0 < number <= len(self._dynamic_types):
            raise NotModelled(f"the class of this {part.type} is not known")
        kind, offset = list(self._dynamic_types)[int(number) - 1]
        return Place(kind, part.address - offset)

    def member(self, holder: Place, member: Node) -> Place:
        if (offset := self._offsets.get((holder.type, member))) is None:
            offsets = holder.type.offsets if isinstance(holder.type, ClassType) else {}
            offset = next((at for each, at in offsets.items() if each.node is member), None)
            if offset is None:
                raise self._s.program.not_compiled(member)
            self._offsets[holder.type, member] = offset
        return Place(member.type, holder.address + offset)

    def initialize(self, place: Place, node: Node | None) -> None:
        s, kind = self._s, place.type
        if node is None:
            return self.default(place, zeroes=False)
        core = unwrapped(node)
        if isinstance(kind, ReferenceType) or numeric(kind) and core.kind != "init_list_expr":
            return self.from_value(place, s.expressions.evaluate(node))
        if core.kind == "init_list_expr":
            return self.from_value(place, s.expressions.braces(core))
        if is_construction(core):
            return self._construct(place, core)
        if core.kind == "lambda_expr":
            return s.calls.capture(place, core)
        if core.kind == "conditional_operator":
            test, then, otherwise = core.operands
            return self.initialize(place, then if s.expressions.truth(test) else otherwise)
        is_call = core.kind == "call_expr" and core.type is kind
        value = s.calls.expression(core, place) if is_call else s.expressions.evaluate(node)
        if not isinstance(value, Place) or value.address != place.address:
            self.from_value(place, value)

    def bound(self, kind: CType, value: Value) -> Place:
        """What a reference to this type names."""
        if isinstance(value, Braces) and [each.type for each in value.items] == [kind]:
            value = value.items[0]
        if isinstance(value, Place):
            is_array = isinstance(kind, ArrayType) and isinstance(value.type, ArrayType)
            offset = 0 if is_array or value.type == kind else base_offset(value.type, kind)
            if offset is not None:
                return Place(kind, value.address + offset)
        self.from_value(place := self._s.new(kind), value)
        return place

    def from_value(self, place: Place, value: Value) -> None:
        s, kind = self._s, place.type
        if isinstance(kind, ReferenceType):
            self._memory.store(kind, place.address, self.bound(kind.target, value).address)
        elif isinstance(value, Braces):
            self._from_braces(place, value)
        elif not isinstance(kind, ClassType | ArrayType):
            number = s.scalar(s.expressions.converted(value, kind)).number
            self._memory.store(kind, place.address, number)
        elif isinstance(value, Place) and isinstance(kind, ArrayType):
            self._memory.fill(place.address, 0, size(kind))
            self._memory.copy(place.address, value.address, min(size(kind), size(value.type)))
        elif isinstance(value, Place) and value.is_temporary and value.type is kind:
            self._memory.copy(place.address, value.address, size(kind))
        elif isinstance(value, Place) and base_offset(value.type, kind) is not None:
            self.copy(place, self.bound(kind, value), "copy constructor")
        else:
            self._by_constructor(place, value)

    def _by_constructor(self, place: Place, value: Value) -> None:
        if not isinstance(place.type, ClassType):
            raise NotModelled(f"this initializer of a {place.type} is not modelled")
        constructor, values = constructor_for(place.type, value)
        self._s.calls.run(constructor, self._s.calls.arguments(constructor, values), place)

    def _from_braces(self, place: Place, braces: Braces) -> None:
        kind, items = place.type, braces.items
        if len(items) == 1 and not braces.names and base_offset(items[0].type, kind) is not None:
            self.from_value(place, items[0])
        elif is_list(kind):
            array = self._s.new(ArrayType(element_of_list(kind), len(items)))
            self._take_parts(deque(items), array)
            self._memory.copy(place.address, self.list_of(array, kind).address, size(kind))
        elif not items:
            self.default(place, zeroes=True)
        elif braces.names and isinstance(kind, ClassType):
            given = dict(zip(braces.names, items, strict=True))
            named = (each for each in kind.fields if each.name in given)
            self.members(
                place,
                {f: partial(self.from_value, value=given[f.name]) for f in named},
                zeroes=True,
            )
        elif is_aggregate(kind):
            self._take_parts(deque(items), place)
        elif isinstance(kind, ClassType):
            self._by_constructor(place, braces)
        else:
            self.from_value(place, items[0])

    def list_of(self, array: Place, kind: CType) -> Place:
        assert isinstance(array.type, ArrayType)
        place = self._s.new(kind)
        self._memory.store(ULONG, place.address, array.address)
        self._memory.store(ULONG, place.address + size(ULONG), array.type.length or 0)
        return place._replace(is_temporary=True)

    def _take_parts(self, items: deque[Value], place: Place) -> None:
        """Initializes an aggregate from the front of `items`. An inner one may omit its braces."""

        def take(field: Field | None, part: Place) -> None:
            if not items:
                return self._omitted(place, field, part, zeroes=True)
            first = items[0]
            is_text = isinstance(first.type, ArrayType) and isinstance(part.type, ArrayType)
            is_text = is_text and numeric(getattr(part.type, "element", part.type)) == getattr(
                first.type, "element", None
            )
            is_whole = isinstance(first, Braces) or base_offset(first.type, part.type) is not None
            if is_aggregate(part.type) and not (is_whole or is_text):
                return self._take_parts(items, part)
            self.from_value(part, items.popleft())

        if isinstance(kind := place.type, ClassType):
            fields = {f: partial(take, f) for f in kind.fields[: 1 if kind.is_union else None]}
            self.members(
                place, dict.fromkeys(kind.bases, partial(take, None)) | fields, zeroes=True
            )
        else:
            for element in _elements(place):
                take(None, element)

    def _construct(self, place: Place, node: Node) -> None:
        s, constructor = self._s, node.referenced
        assert constructor is not None
        if isinstance(place.type, ArrayType):
            for element in _elements(place):
                self._construct(element, node)
        elif constructor.special in COPIES and constructor.is_defaulted:
            source = self.bound(place.type, s.expressions.evaluate(node.arguments[0]))
            self.copy(place, source, constructor.special)
        elif constructor.is_defaulted:
            self.members(place, {}, zeroes=not is_plain_declaration(node))
        elif constructor.is_inherited:
            self._inherited(place, constructor, node)
        else:
            s.calls.run(constructor, s.calls.arguments(constructor, node.arguments), place)

    def _inherited(self, place: Place, constructor: Node, node: Node) -> None:
        assert isinstance(place.type, ClassType)
        types = [each.type for each in constructor.parameters]
        for base, _ in subobjects(place.type):
            for each in constructors_of(base):
                fits = [p.type for p in each.parameters] == types and not each.is_inherited
                if fits and base in place.type.bases:
                    args = self._s.calls.arguments(each, node.arguments)
                    run = partial(self._s.calls.run, each, args)
                    return self.members(place, {base: run}, zeroes=False)
        raise NotModelled(f"this inherited constructor of {place.type} is not modelled")

    def written_members(self, constructor: Node, this: Place) -> None:
        """What a constructor does before its body."""
        kind, given = this.type, dict[Field | CType, Callable[[Place], None]]()
        assert isinstance(kind, ClassType)
        field = None
        for child in constructor.children:
            if child.kind == "member_ref":
                field = next((each for each in kind.fields if each.node is child.referenced), None)
            elif child.is_expression and (field or child.type is kind or child.type in kind.bases):
                given[field or child.type], field = partial(self.initialize, node=child), None
        given[kind](this) if kind in given else self.members(this, given, zeroes=False)

    def members(self, place: Place, given: _Initializers, *, zeroes: bool) -> None:
        kind = place.type
        assert isinstance(kind, ClassType)
        for base, offset in kind.bases.items():
            part = Place(base, place.address + offset)
            given[base](part) if base in given else self.default(part, zeroes=zeroes)
        self._set_dynamic_type(kind, place.address)
        chosen = [each for each in kind.fields if each in given or each.node.initializer]
        for field in (chosen or kind.fields)[:1] if kind.is_union else kind.fields:
            part = Place(field.type, place.address + field.offset)
            if field in given:
                given[field](part)
            else:
                self._omitted(place, field, part, zeroes=zeroes)

    def _set_dynamic_type(self, kind: ClassType, address: int) -> None:
        for offset in self.check(kind):
            number = self._dynamic_types.setdefault((kind, offset), len(self._dynamic_types) + 1)
            self._memory.store(ULONG, address + offset, number)

    def _omitted(self, holder: Place, field: Field | None, part: Place, *, zeroes: bool) -> None:
        if field is None or field.node.initializer is None:
            return self.default(part, zeroes=zeroes)
        frame = self._s.frame
        outer, frame.this = frame.this, holder
        self.initialize(part, field.node.initializer)
        frame.this = outer

    def default(self, place: Place, *, zeroes: bool) -> None:
        kind = inner = place.type
        while isinstance(inner, ArrayType):
            inner = inner.element
        if not isinstance(inner, ClassType):
            self._memory.fill(place.address, 0, size(kind) if zeroes else 0)
        elif not isinstance(kind, ClassType):
            for element in _elements(place):
                self.default(element, zeroes=zeroes)
        elif own := [
            c
            for c in constructors_of(kind)
            if c.special == "default constructor" and not c.is_defaulted
        ]:
            self._s.calls.run(own[0], self._s.calls.arguments(own[0], ()), place)
        else:
            self.members(place, {}, zeroes=zeroes)

    def copy(self, target: Place, source: Place, special: str) -> None:
        """As the constructor or the assignment of this sort does it."""
        kind = target.type
        if (kind, special) not in self._is_trivial:
            self._is_trivial[kind, special] = is_trivially_copied(kind, special)
        if self._is_trivial[kind, special]:
            is_empty = isinstance(kind, ClassType) and not kind.all_fields
            self._memory.copy(target.address, source.address, 0 if is_empty else size(kind))
        elif not isinstance(kind, ClassType):
            for pair in zip(_elements(target), _elements(source), strict=True):
                self.copy(*pair, special)
        elif own := own_copy(kind, special):
            self._s.calls.run(own, [source], target)
        else:
            for part, offset in (*kind.bases.items(), *((f.type, f.offset) for f in kind.fields)):
                self.copy(
                    Place(part, target.address + offset),
                    Place(part, source.address + offset),
                    special,
                )
            if special in COPIES:
                self._set_dynamic_type(kind, target.address)

    def new(self, node: Node) -> Value:
        s, operands = self._s, list(node.operands)
        assert isinstance(node.type, PointerType)
        kind, placement = (
            node.type.pointee,
            getattr(operands[0].type, "name", "") if operands else "",
        )
        spot = s.expressions.evaluate(operands.pop(0)) if placement in (_NOTHROW, _SPOT) else None
        if operands and _follows_bracket(operands[0]):
            kind = ArrayType(kind, int(s.expressions.number(operands.pop(0)).number))
        if placement == _SPOT and isinstance(spot, Place):
            place = Place(kind, int(self._memory.load(ULONG, spot.address)))
        else:
            place = Place(kind, self._memory.allocate(size(kind)))
        if (
            operands
            and not operands[0].operands
            and not is_construction(operands[0])
            and operands[0].kind == "unexposed_expr"
        ):
            self.default(place, zeroes=True)
        else:
            self.initialize(place, next(iter(operands), None))
        return Scalar(node.type, place.address)


def _elements(array: Place) -> list[Place]:
    assert isinstance(array.type, ArrayType)
    element, step = array.type.element, size(array.type.element)
    return [Place(element, array.address + n * step) for n in range(array.type.length or 0)]


def _follows_bracket(node: Node) -> bool:
    """libclang does not tell the length in `new T[n]` from the value in `new T(n)`."""
    at = node.position
    return at.line > 0 and node.tree.text(at._replace(col=1), at).rstrip().endswith("[")


def _only_frees(statement: Node) -> bool:
    """It may also clear its own members."""
    for each in statement.walk():
        if each.kind in ("call_expr", "compound_assignment_operator"):
            return False
        is_operator = each.kind in ("unary_operator", "binary_operator")
        if is_operator and (each.operator == "=" or each.operator.endswith(("++", "--"))):
            target = each.operands[0].bare
            is_own = all(holder.bare.kind == "cxx_this_expr" for holder in target.operands)
            member = target.referenced if target.kind == "member_ref_expr" and is_own else None
            if not member or member.kind != "field_decl" or isinstance(member.type, ReferenceType):
                return False
    return True
