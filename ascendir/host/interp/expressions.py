"""Evaluates expressions. An lvalue evaluates to its place, and whoever needs the value loads it."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ascendir.frontend.parse.ctypes import (
    BOOL,
    INT,
    LONG,
    VOID,
    ArrayType,
    ClassType,
    CType,
    IntType,
    OtherType,
    PointerType,
    numeric,
)
from ascendir.frontend.parse.nodes import FUNCTIONS, Node
from ascendir.frontend.parse.syntax import CASTS, FOLDED, designators_of
from ascendir.host.interp.arithmetic import COMPARISONS, binary, cast
from ascendir.host.interp.classes import base_offset, is_list, is_plain_closure, size
from ascendir.host.interp.values import NOTHING, Braces, NotModelled, Place, Scalar, Thrown, Value

if TYPE_CHECKING:
    from ascendir.host.interp.state import State

_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')


class Expressions:
    def __init__(self, state: State) -> None:
        self._s = state
        self._constants: dict[Node, Value] = {}
        self._by_kind: dict[str, Callable[[Node], Value]] = {
            **dict.fromkeys(FOLDED, self._folded),
            **dict.fromkeys(CASTS, self._cast),
            **dict.fromkeys(("lambda_expr", "compound_literal_expr"), self._temporary),
            **dict.fromkeys(("cxx_null_ptr_literal_expr", "gnu_null_expr"), _null),
            "string_literal": self._string,
            "paren_expr": lambda node: self.evaluate(node.operands[0]),
            "unexposed_expr": self._implicit,
            "decl_ref_expr": self._name,
            "member_ref_expr": self._member,
            "cxx_this_expr": lambda node: Scalar(node.type, self.this(node).address),
            "binary_operator": self._binary,
            "compound_assignment_operator": self._assignment,
            "unary_operator": self._unary,
            "conditional_operator": self._conditional,
            "array_subscript_expr": self._subscript,
            "init_list_expr": self._list,
            "call_expr": lambda node: state.calls.expression(node),
            "cxx_new_expr": lambda node: state.construction.new(node),
            "cxx_delete_expr": lambda node: NOTHING,
            "cxx_throw_expr": _throw,
        }

    def evaluate(self, node: Node) -> Value:
        self._s.count_step()
        if (evaluate := self._by_kind.get(node.kind)) is None:
            raise NotModelled(
                f"this {node.kind.replace('_', ' ').removeprefix('cxx ')} is not modelled"
            )
        return evaluate(node)

    def number(self, node: Node) -> Scalar:
        value = self.evaluate(node)
        if isinstance(value, Place) and isinstance(value.type, ArrayType):
            return Scalar(PointerType(value.type.element), value.address)
        return self._s.scalar(value)

    def truth(self, node: Node) -> bool:
        return self.number(node).number != 0

    def this(self, user: Node) -> Place:
        if self._s.frame.this is None:
            raise self._s.program.not_compiled(user)
        return self._s.frame.this

    def _folded(self, node: Node) -> Value:
        if node not in self._constants:
            if numeric(node.type) is None or not isinstance(node.constant, int | float):
                raise self._s.program.not_compiled(node)
            self._constants[node] = Scalar(node.type, cast(node.constant, node.type))
        return self._constants[node]

    def _string(self, node: Node) -> Value:
        if node not in self._constants:
            escaped = "".join(_QUOTED.findall(node.name)).encode(errors="surrogateescape")
            data = codecs.decode(escaped, "unicode_escape").encode("latin-1", "replace")
            self._constants[node] = Place(node.type, self._s.memory.holding(data + b"\0"))
        return self._constants[node]

    def _temporary(self, node: Node) -> Value:
        self._s.construction.initialize(place := self._s.new(node.type), node)
        return place._replace(is_temporary=True)

    def braces(self, node: Node) -> Braces:
        names = [[each.name for each in designators_of(item)] for item in node.operands]
        if not any(names):
            return Braces(tuple(map(self._item, node.operands)))
        if any(len(each) != 1 for each in names):
            raise NotModelled("these designators are not modelled")
        items = (self._item(each.operands[-1]) for each in node.operands)
        return Braces(tuple(items), tuple(each[0] for each in names))

    def _item(self, node: Node) -> Value:
        """Inner braces may show the type of the array behind a list, and not their target's."""
        return self.braces(node) if node.kind == "init_list_expr" else self.evaluate(node)

    def _list(self, node: Node) -> Value:
        if node.type == VOID:
            return self.braces(node)
        if len(node.operands) == 1 and node.operands[0].type == node.type:
            return self.evaluate(node.operands[0])
        made = self._temporary(node)
        return self._s.scalar(made) if numeric(node.type) else made

    def _implicit(self, node: Node) -> Value:
        operands, kind = node.operands, node.type
        if not operands and (kind == VOID or isinstance(kind, PointerType)):
            return Scalar(kind, 0)
        if len(operands) != 1:
            return self._folded(node)
        value = self.evaluate(operands[0])
        if isinstance(value, Place) and isinstance(value.type, ArrayType) and is_list(kind):
            return self._s.construction.list_of(value, kind)
        return self.converted(value, kind)

    def converted(self, value: Value, kind: CType) -> Value:
        """As by a conversion that calls nothing."""
        given = value.type
        if given is kind or given == kind or isinstance(kind, ArrayType | OtherType):
            return value
        if kind == VOID:
            return NOTHING
        if isinstance(value, Braces):
            self._s.construction.from_value(place := self._s.new(kind), value)
            return place._replace(is_temporary=True)
        if isinstance(value, Place) and isinstance(given, ArrayType):
            value = Scalar(given := PointerType(given.element), value.address)
        if is_plain_closure(given) and isinstance(kind, PointerType):
            return self._s.calls.without_closure(given)
        if isinstance(kind, ClassType):
            if isinstance(value, Place) and isinstance(given, ClassType):
                return Place(kind, value.address + _distance(given, kind))
            raise NotModelled(f"converting a {given} to a {kind} is not modelled here")
        number = self._s.scalar(value).number
        if number and isinstance(given, PointerType) and isinstance(kind, PointerType):
            return Scalar(kind, number + _distance(given.pointee, kind.pointee))
        return Scalar(kind, cast(number, kind))

    def _cast(self, node: Node) -> Value:
        operand = node.operands[-1]
        value = self.evaluate(operand)
        # A cast to a value reads its operand first, and one to a reference does not.
        is_read = operand.kind in ("unexposed_expr", "init_list_expr")
        if isinstance(value, Place) and node.type != VOID and not is_read:
            if not (isinstance(value.type, ClassType) and isinstance(node.type, ClassType)):
                return Place(node.type, value.address)
        value = self.converted(value, node.type)
        return self._s.scalar(value) if numeric(node.type) else value

    def _name(self, node: Node) -> Value:
        named = node.referenced
        if (place := named and self._s.frame.variables.get(named)) is not None:
            return place
        if named is None or named.kind == "template_non_type_parameter":
            if not node.operands:
                raise self._s.program.not_compiled(node)
            return self.evaluate(node.operands[-1])  # The argument that took the parameter's place.
        if named.kind in FUNCTIONS:
            return self._s.calls.pointer_to(named)
        if named.kind == "enum_constant_decl":
            return self._folded(node)
        return self._s.variables.static(named)

    def holder(self, access: Node) -> Place:
        """The object of a member access."""
        base = next((each for each in access.operands if access.starts_with(each)), None)
        if base is None:
            return self.this(access)
        holder = self.evaluate(base)
        if isinstance(holder.type, PointerType):
            return self._pointee(self._s.scalar(holder))
        if not isinstance(holder, Place):
            raise self._s.program.not_compiled(access)
        kind = holder.type
        return Place(kind.element if isinstance(kind, ArrayType) else kind, holder.address)

    def _member(self, node: Node) -> Value:
        member = node.referenced
        if member is None or member.kind != "field_decl":
            return self._name(node)
        return self._s.referent(self._s.construction.member(self.holder(node), member))

    def _pointee(self, pointer: Scalar) -> Place:
        if not isinstance(pointer.type, PointerType):
            raise NotModelled(f"a {pointer.type} is not modelled as a pointer")
        return Place(pointer.type.pointee, int(pointer.number))

    def _conditional(self, node: Node) -> Value:
        test, then, otherwise = node.operands
        return self.evaluate(then if self.truth(test) else otherwise)

    def _binary(self, node: Node) -> Value:
        symbol, (left, right) = node.operator, node.operands
        if symbol == "=":
            return self._assignment(node)
        if symbol == ",":
            self.evaluate(left)
            return self.evaluate(right)
        if symbol == "&&":
            return Scalar(BOOL, int(self.truth(left) and self.truth(right)))
        if symbol == "||":
            return Scalar(BOOL, int(self.truth(left) or self.truth(right)))
        first, second = self.number(left), self.number(right)
        if symbol in COMPARISONS and isinstance(first.type, IntType):
            self._s.note_comparison(int(first.number), int(second.number))
        return _operate(symbol, first, second)

    def _unary(self, node: Node) -> Value:
        symbol, operand = node.operator, node.operands[0]
        if symbol == "&":
            value = self.evaluate(operand)
            return Scalar(node.type, value.address) if isinstance(value, Place) else value
        if symbol.endswith(("++", "--")):
            before = self._s.scalar(place := self.evaluate(operand))
            self._store(place, _operate(symbol[-1], before, Scalar(INT, 1)))
            return before if symbol[0] == "x" else place
        number = self.number(operand)
        if symbol == "*":
            return number if isinstance(node.type, OtherType) else self._pointee(number)
        if symbol == "!":
            return Scalar(BOOL, int(not number.number))
        if symbol == "~":
            return Scalar(node.type, cast(~int(number.number), node.type))
        return Scalar(node.type, cast(-number.number, node.type)) if symbol == "-" else number

    def _assignment(self, node: Node) -> Value:
        value = self.number(node.operands[1])
        place = self.evaluate(node.operands[0])
        if node.operator != "=":
            value = _operate(node.operator[:-1], self._s.scalar(place), value)
        self._store(place, value)
        return place

    def _store(self, place: Value, value: Scalar) -> None:
        if not isinstance(place, Place):
            raise NotModelled("this assignment is not modelled")
        number = value.number if value.type is place.type else cast(value.number, place.type)
        self._s.memory.store(place.type, place.address, number)

    def _subscript(self, node: Node) -> Value:
        return self._pointee(_operate("+", *map(self.number, node.operands)))


def _null(_: Node) -> Value:
    return Scalar(PointerType(VOID), 0)


def _throw(_: Node) -> Value:
    raise Thrown("throws an exception")


def _distance(given: CType, wanted: CType) -> int:
    """From an object to its base, or back."""
    up = base_offset(given, wanted)
    return up if up is not None else -(base_offset(wanted, given) or 0)


def _operate(symbol: str, left: Scalar, right: Scalar) -> Scalar:
    if symbol == "+" and isinstance(right.type, PointerType):
        left, right = right, left
    if symbol not in ("+", "-") or not isinstance(left.type, PointerType):
        return binary(symbol, left, right)
    step = size(left.type.pointee)
    if isinstance(right.type, PointerType):
        return Scalar(LONG, int(left.number - right.number) // step)
    offset = LONG.wrap(int(right.number)) * step
    return Scalar(left.type, cast(left.number + (offset if symbol == "+" else -offset), left.type))
