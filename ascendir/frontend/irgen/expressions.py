"""Evaluates expressions: to constants where it can, and otherwise by emitting ops.

An lvalue evaluates to its place, which whoever needs the value loads. So of clang's implicit
conversions only those that change the type do anything.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation

from ascendir.dialects.aicore import RequireOp
from ascendir.frontend.errors import Unsupported
from ascendir.frontend.irgen.emitter import FALSE, TRUE
from ascendir.frontend.irgen.values import (
    NOTHING,
    Address,
    Choice,
    FunctionPointer,
    InitList,
    Place,
    Scalar,
    Stored,
    Text,
    Value,
)
from ascendir.frontend.parse.ctypes import (
    BOOL,
    INT,
    LONG,
    VOID,
    ApiType,
    ArrayType,
    ClassType,
    CType,
    IntType,
    OtherType,
    PointerType,
    ReferenceType,
    numeric,
)
from ascendir.frontend.parse.nodes import FUNCTIONS, Node
from ascendir.frontend.parse.syntax import CASTS, FOLDED
from ascendir.frontend.parse.tiling_keys import KEY_VARIABLE

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_WORDS = {"cxx_new_expr": "new", "cxx_delete_expr": "delete", "stmtexpr": "statement expression"}


class Expressions:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter, self._places = translator, translator.emitter, translator.places
        self._arithmetic = translator.arithmetic
        self._by_kind: dict[str, Callable[[Node], Value]] = {
            **dict.fromkeys(FOLDED, self._folded),
            **dict.fromkeys(CASTS, self._cast),
            **dict.fromkeys(("lambda_expr", "compound_literal_expr"), self._temporary),
            **dict.fromkeys(("cxx_null_ptr_literal_expr", "gnu_null_expr"), self._null),
            "string_literal": lambda node: Text(node.name.strip('"')),
            "paren_expr": lambda node: self.evaluate(node.operands[0]),
            "unexposed_expr": self._implicit,
            "decl_ref_expr": self._name,
            "member_ref_expr": self._member,
            "cxx_this_expr": lambda node: self._places.address_of(self._t.calls.this(node)),
            "binary_operator": self._binary,
            "compound_assignment_operator": self._assignment,
            "unary_operator": self._unary,
            "conditional_operator": self._conditional,
            "array_subscript_expr": self._subscript,
            "init_list_expr": self._initializer_list,
            "call_expr": lambda node: self._t.calls.expression(node),
        }

    def evaluate(self, node: Node) -> Value:
        self._t.count_step(node)
        if (evaluate := self._by_kind.get(node.kind)) is None:
            what = _WORDS.get(node.kind) or node.kind.replace("_", " ").removeprefix("cxx ")
            raise Unsupported(self._t.position_of(node), f"this {what} is not modelled")
        return evaluate(node)

    def value(self, node: Node) -> Value:
        return self._places.load(self.evaluate(node))

    def truth(self, node: Node) -> Scalar:
        return self._places.scalar(self._t.objects.converted(self.evaluate(node), BOOL))

    def folded(self, node: Node) -> Scalar | None:
        """What clang makes of an expression or a variable that has no side effects."""
        number = None if isinstance(node.type, PointerType) else numeric(node.type)
        if number is None or not isinstance(value := node.constant, int | float):
            return None
        return Scalar(node.type, number.wrap(int(value)) if isinstance(number, IntType) else value)

    def _folded(self, node: Node) -> Value:
        if (value := self.folded(node)) is None:
            raise self._t.not_compiled(node)
        return value

    @staticmethod
    def _null(_: Node) -> Value:
        return Scalar(PointerType(VOID), 0)

    def _temporary(self, node: Node) -> Value:
        return self._t.objects.temporary(node.type, node)

    def _implicit(self, node: Node) -> Value:
        if not node.operands and isinstance(node.type, PointerType):
            return Scalar(node.type, 0)
        if not node.operands and node.type == VOID:
            return NOTHING
        if len(node.operands) != 1 or isinstance(node.type, OtherType):
            return self._folded(node)
        if node.operands[0].kind not in self._by_kind and (value := self.folded(node)):
            return value
        return self._as(self.evaluate(node.operands[0]), node.type)

    def _as(self, value: Value, kind: CType) -> Value:
        if (
            value.type is kind
            or value.type == kind
            or isinstance(kind, ApiType | ArrayType | OtherType)
        ):
            return value
        if isinstance(kind, ClassType):
            return self._places.viewed_as(value, kind) if isinstance(value, Place) else value
        return NOTHING if kind == VOID else self._t.objects.converted(value, kind)

    def _cast(self, node: Node) -> Value:
        operand = node.operands[-1]
        value = self.evaluate(operand)
        # A cast to a value reads its operand first, and one to a reference does not.
        is_read = operand.kind in ("unexposed_expr", "init_list_expr")
        if isinstance(value, Place) and numeric(value.type) and numeric(node.type) and not is_read:
            pointer = self._t.objects.converted(
                self._places.address_of(value), PointerType(node.type)
            )
            return self._places.pointee(pointer)
        if isinstance(node.type, ApiType) and isinstance(value.type, ApiType):
            return self._t.api.reinterpreted(value, node.type)
        value = self._as(value, node.type)
        return self._places.load(value) if numeric(node.type) else value

    def _name(self, node: Node) -> Value:
        named = node.referenced
        if named is None or named.kind == "template_non_type_parameter":
            if not node.operands:
                raise self._t.not_compiled(node)
            return self.evaluate(node.operands[-1])  # The argument that took the parameter's place.
        if named.kind in FUNCTIONS:
            return FunctionPointer(named)
        if named.kind == "enum_constant_decl":
            return self._folded(node)
        return self._t.variables.value_of(named, node)

    def holder(self, access: Node) -> Value:
        """The object of a member access."""
        bases = (each for each in access.operands if access.starts_with(each))
        if (base := next(bases, None)) is None:
            return self._t.calls.this(access)
        holder = self.evaluate(base)
        return (
            self._places.pointee(holder)
            if isinstance(base.type, PointerType | ArrayType)
            else holder
        )

    def _member(self, node: Node) -> Value:
        member = node.referenced
        if member is None:
            raise self._t.not_compiled(node)
        if member.is_built_in and member.name == "address_":
            return self._t.api.tensors.facts.address(self.holder(node), member.type)
        if member.kind != "field_decl":
            return self._name(node)
        self._t.parameters.fields_read.add(member.name)
        return self._places.member(self.holder(node), self._t.objects.field(member))

    def choose(
        self, condition: Scalar, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        if condition.is_constant:
            return (then if condition.value else otherwise)()
        result = self._emitter.slot(VOID, "choice")

        def side(evaluate: Callable[[], Value]) -> None:
            value = self._places.load(evaluate())
            if not isinstance(value, Stored):
                raise self._emitter.unsupported(f"a {value.type} cannot be chosen by a condition")
            self._emitter.write(result, value)

        self._emitter.branch(condition, lambda: side(then), lambda: side(otherwise))
        return result.value or NOTHING

    def _conditional(self, node: Node) -> Value:
        test, then, otherwise = node.operands
        condition = self.truth(test)
        is_lvalue = all(map(_may_be_lvalue, (then, otherwise)))
        if condition.is_constant:
            value = self.evaluate(then if condition.value else otherwise)
            return value if is_lvalue or not numeric(node.type) else self._places.load(value)
        if is_lvalue:
            with self._emitter.draft() as draft:
                first, second = self.evaluate(then), self.evaluate(otherwise)
            checks = [op for op in draft.block.ops if isinstance(op, RequireOp)]
            is_plain = all(op in checks or _cannot_fail(op) for op in draft.block.ops)
            if (
                is_plain
                and not draft.after
                and isinstance(first, Place)
                and isinstance(second, Place)
            ):
                for op in checks:
                    draft.block.erase_op(op)
                self._emitter.adopt(draft)
                if checks:  # Only the index of the side that is taken has to be valid.
                    sides = (partial(self.evaluate, side) for side in (then, otherwise))
                    self._emitter.branch(condition, *sides)
                return Choice(condition, first, second)
            self._emitter.discard(draft)
        if isinstance(node.type, ClassType):
            return self._temporary(node)
        return self.choose(condition, lambda: self.evaluate(then), lambda: self.evaluate(otherwise))

    def _binary(self, node: Node) -> Value:
        symbol, (left, right) = node.operator, node.operands
        if symbol == "=":
            return self._assignment(node)
        if symbol == ",":
            self.evaluate(left)
            return self.evaluate(right)
        if symbol == "&&":
            return self.choose(self.truth(left), lambda: self.truth(right), lambda: FALSE)
        if symbol == "||":
            return self.choose(self.truth(left), lambda: TRUE, lambda: self.truth(right))
        for key, other in ((left, right), (right, left)) if symbol in ("==", "!=") else ():
            if key.bare.kind == "decl_ref_expr" and key.bare.name == KEY_VARIABLE:
                is_key = self._t.api.is_tiling_key(self._places.scalar(self.evaluate(other)))
                return is_key if symbol == "==" else self._arithmetic.negation(is_key)
        return self._operate(symbol, self.value(left), self.value(right))

    def _operate(self, symbol: str, left: Value, right: Value) -> Value:
        places = self._places
        pointers = [isinstance(each.type, PointerType) for each in (left, right)]
        if symbol in "+-" and pointers.count(True) == 1:
            pointer, count = (left, right) if pointers[0] else (right, left)
            steps = self._arithmetic.convert(places.scalar(count), LONG)
            return places.moved(pointer, steps if symbol == "+" else self._arithmetic.negate(steps))
        if symbol in ("==", "!=") and Address in (type(left), type(right)):
            same = places.are_same(left, right)
            return same if symbol == "==" else self._arithmetic.negation(same)
        if isinstance(left, Address) and isinstance(right, Address) and left.target == right.target:
            if left.index and right.index:
                return self._arithmetic.binary(symbol, left.index, right.index)
        result = self._arithmetic.binary(symbol, places.scalar(left), places.scalar(right))
        if symbol == "-" and all(pointers):
            size = Scalar(LONG, places.size(places.pointee_type(left)))
            return self._arithmetic.binary("/", self._arithmetic.convert(result, LONG), size)
        return result

    def _unary(self, node: Node) -> Value:
        symbol, inner = node.operator, node.operands[0].bare
        if symbol == "&" and inner.kind == "array_subscript_expr":
            # It stays a pointer into the array, which may go on to other elements.
            return self._operate("+", *map(self.value, inner.operands))
        operand = self.evaluate(node.operands[0])
        if symbol in ("&", "*") and isinstance(operand, FunctionPointer):
            return operand
        if symbol == "&":
            return self._places.address_of(operand)
        if symbol == "*":
            return self._places.pointee(operand)
        if symbol.endswith(("++", "--")):
            before = self._places.load(operand)
            self._t.objects.assign(operand, self._operate(symbol[-1], before, Scalar(INT, 1)))
            return before if symbol[0] == "x" else operand
        if symbol == "+":
            return self._places.load(operand)
        number = self._places.scalar(operand)
        if symbol == "!":
            return self._arithmetic.negation(number)
        if symbol == "-":
            return self._arithmetic.negate(number)
        return self._arithmetic.binary("^" if symbol == "~" else symbol, number, Scalar(INT, -1))

    def _assignment(self, node: Node) -> Value:
        value = self.value(node.operands[1])
        place = self.evaluate(node.operands[0])
        if node.operator != "=":
            value = self._operate(node.operator[:-1], self._places.load(place), value)
        self._t.objects.assign(place, value)
        return place

    def _subscript(self, node: Node) -> Value:
        holder, index = sorted(
            node.operands, key=lambda o: not isinstance(o.type, PointerType | ArrayType)
        )
        is_decayed = holder.kind == "unexposed_expr" and isinstance(holder.bare.type, ArrayType)
        array = self.evaluate(holder.bare) if is_decayed else self.value(holder)
        number = self._places.scalar(self.evaluate(index))
        if isinstance(array.type, ArrayType) and isinstance(array, Place):
            return self._places.element(array, number)
        return self._places.pointee(array, number)

    def _initializer_list(self, node: Node) -> Value:
        if node.type == VOID:
            return InitList(tuple(map(self.evaluate, node.operands)))
        if len(node.operands) == 1 and node.operands[0].type == node.type:
            return self.evaluate(node.operands[0])
        made = self._temporary(node)
        return made if isinstance(node.type, ArrayType) else self._places.load(made)


def _may_be_lvalue(node: Node) -> bool:
    """libclang does not tell an expression's value category."""
    match node.kind:
        case "paren_expr" | "unexposed_expr" if len(node.operands) == 1:
            return node.operands[0].type == node.type and _may_be_lvalue(node.operands[0])
        case "conditional_operator":
            return all(map(_may_be_lvalue, node.operands[1:]))
        case "unary_operator" | "binary_operator":
            is_unary = node.kind == "unary_operator"
            return node.operator in (("*", "++", "--") if is_unary else ("=", ","))
        case "call_expr":
            function = node.referenced
            return function is not None and isinstance(function.result_type, ReferenceType)
        case "decl_ref_expr":
            return getattr(node.referenced, "kind", "") != "enum_constant_decl"
        case kind:
            return kind not in FOLDED and not (
                kind in CASTS and node.operands[-1].kind == "unexposed_expr"
            )


def _cannot_fail(op: Operation) -> bool:
    """Whether it is arithmetic that may as well run on the path that does not need it."""
    if op.name.startswith(("arith.div", "arith.rem", "arith.sh")):
        right = op.operands[1].owner
        value = right.value if isinstance(right, arith.ConstantOp) else None
        return isinstance(value, IntegerAttr) and value.value.data > 0
    return op.name.startswith("arith.") and not op.name.startswith("arith.fpto")
