"""Evaluates expressions: to constants where it can, and otherwise by emitting ops."""

from __future__ import annotations

from collections.abc import Callable, Sized
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation

from ascendir.frontend.irgen.arithmetic import common
from ascendir.frontend.irgen.closures import make_closure
from ascendir.frontend.irgen.emitter import FALSE, TRUE
from ascendir.frontend.irgen.literals import character_literal, number_literal
from ascendir.frontend.parse.syntax import Node, has_word
from ascendir.frontend.sema.constness import Arguments, Qualities
from ascendir.frontend.sema.ctypes import (
    BOOL,
    INT,
    LONG,
    ULONG,
    VOID,
    ApiType,
    ArrayType,
    ClassType,
    CType,
    EnumType,
    PointerType,
    ReferenceType,
    numeric,
    referent,
)
from ascendir.frontend.sema.errors import Unsupported
from ascendir.frontend.sema.names import NAMES
from ascendir.frontend.sema.own_copies import refuse_inner_assignment
from ascendir.frontend.sema.scopes import Field, Overloads, Scope
from ascendir.frontend.sema.values import (
    NOTHING,
    Address,
    Array,
    Choice,
    InitList,
    Place,
    Punned,
    Record,
    Scalar,
    Slot,
    Stored,
    Text,
    Value,
)

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_SPELT = {
    "and": "&&",
    "or": "||",
    "not": "!",
    "bitand": "&",
    "bitor": "|",
    "xor": "^",
    "compl": "~",
    "not_eq": "!=",
}


class Expressions:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter, self._places = translator, translator.emitter, translator.places
        self._arithmetic, self._constness = translator.arithmetic, translator.constness
        self._operators = translator.operators
        self._by_kind: dict[str, Callable[[Node, Scope], Value]] = {
            **dict.fromkeys(NAMES, self._name),
            **dict.fromkeys(
                ("string_literal", "concatenated_string"),
                lambda node, _: Text(node.text.strip('"')),
            ),
            "number_literal": lambda node, _: number_literal(node),
            "char_literal": lambda node, _: character_literal(node),
            "true": lambda _, __: TRUE,
            "false": lambda _, __: FALSE,
            "null": lambda _, __: Scalar(PointerType(VOID), 0),
            "this": self._this,
            "parenthesized_expression": lambda node, scope: self.evaluate(node.children[0], scope),
            "comma_expression": self._comma,
            "binary_expression": self._binary,
            "unary_expression": self._unary,
            "update_expression": self._update,
            "assignment_expression": self._assignment,
            "conditional_expression": self._conditional,
            "pointer_expression": self._pointer,
            "subscript_expression": self._subscript,
            "field_expression": self._field,
            "cast_expression": lambda node, scope: self.written_cast(
                node, node["type"], node["value"], scope
            ),
            "sizeof_expression": self._sizeof,
            "alignof_expression": lambda node, scope: Scalar(
                ULONG, self._t.layout.alignment(self._t.names.type(node["type"], scope))
            ),
            "initializer_list": self._initializer_list,
            "compound_literal_expression": self._compound_literal,
            "lambda_expression": partial(make_closure, translator),
            "call_expression": lambda node, scope: self._t.calls.expression(node, scope),
        }

    def evaluate(self, node: Node, scope: Scope) -> Value:
        self._t.count_step(node)
        if (evaluate := self._by_kind.get(node.kind)) is None:
            raise Unsupported(node.position, f"this {node.kind.replace('_', ' ')} is not modelled")
        self._constness.noted.pop(node, None)
        return evaluate(node, scope)

    def value(self, node: Node, scope: Scope) -> Value:
        return self._places.load(self.evaluate(node, scope))

    def truth(self, node: Node, scope: Scope) -> Scalar:
        return self._places.scalar(self._t.objects.converted(self.evaluate(node, scope), BOOL))

    def constant(self, node: Node, scope: Scope) -> int:
        value = self.value(node, scope)
        if not (isinstance(value, Scalar) and isinstance(value.value, int)):
            raise Unsupported(node.position, f"'{node.text}' is not a constant")
        return value.value

    def unevaluated(self, node: Node, scope: Scope) -> Value:
        """Only its type can be relied on."""
        outer, self._places.is_unevaluated = self._places.is_unevaluated, True
        try:
            with self._emitter.draft() as draft, self._t.lifetimes.full_expression():
                value = self.evaluate(node, scope)
        finally:
            self._places.is_unevaluated = outer
        self._emitter.discard(draft)
        return value

    def type_of(self, node: Node, scope: Scope) -> CType:
        return self.unevaluated(node, scope).type

    def arguments(self, nodes: list[Node], scope: Scope) -> Arguments:
        values = Arguments()
        for node in nodes:
            pack = (
                self.evaluate(node["pattern"], scope)
                if node.kind == "parameter_pack_expansion"
                else None
            )
            values += pack.items if isinstance(pack, InitList) else [self.evaluate(node, scope)]
            values.qualities += [self._constness.of(node)] * (len(values) - len(values.qualities))
        return values

    def initializer(self, node: Node | None, scope: Scope) -> list[Value] | None:
        if node is None:
            return None
        if node.kind == "parameter_list":
            return self.arguments(node.as_expressions(), scope)
        return self.arguments(node.children if node.kind == "argument_list" else [node], scope)

    def _name(self, node: Node, scope: Scope) -> Value:
        entity = self._t.names.resolve(node, scope)
        constness = self._constness
        if isinstance(entity, Field):
            constness.noted[node] = constness.of_member(entity, constness.of_this(scope))
            return self._places.member(self._t.calls.this(node), entity)
        if isinstance(entity, Value):
            constness.noted[node] = constness.of_name(node.text, entity, scope)
            return entity
        raise Unsupported(node.position, f"'{node.text}' is not a value")

    def _this(self, node: Node, scope: Scope) -> Value:
        consts = self._constness.of_this(scope).consts
        self._constness.noted[node] = Qualities((False, *consts), is_temporary=True)
        return self._places.address_of(self._t.calls.this(node))

    def _comma(self, node: Node, scope: Scope) -> Value:
        operands = [(node[side], self.evaluate(node[side], scope)) for side in ("left", "right")]
        if self._operators.is_declared(",", scope, *(value for _, value in operands)):
            return self._operators.call(node, ",", scope, *operands)
        return operands[1][1]

    def choose(
        self,
        condition: Scalar,
        then: Callable[[], Value],
        otherwise: Callable[[], Value],
        kind: CType | None = None,
    ) -> Value:
        if condition.is_constant:
            value = (then if condition.value else otherwise)()
            return value if kind is None else self._t.objects.converted(value, kind)
        result = self._emitter.slot(kind or VOID, "choice")

        def side(evaluate: Callable[[], Value]) -> None:
            value = self._places.load(evaluate())
            value = value if kind is None else self._t.objects.converted(value, kind)
            if not isinstance(value, Stored):
                raise self._emitter.unsupported(f"a {value.type} cannot be chosen by a condition")
            self._emitter.write(result, value)

        self._emitter.branch(condition, lambda: side(then), lambda: side(otherwise))
        return result.value or NOTHING

    def _conditional(self, node: Node, scope: Scope) -> Value:
        condition = self.truth(node["condition"], scope)
        sides = node["consequence"], node["alternative"]
        if condition.is_constant:
            return self._settled_conditional(
                sides[not condition.value], sides[bool(condition.value)], scope
            )
        with self._emitter.draft() as draft:
            first, second = (self.evaluate(each, scope) for each in sides)
        is_plain = not draft.after and all(map(_cannot_fail, draft.block.ops))
        if (
            is_plain
            and isinstance(first, Place)
            and isinstance(second, Place)
            and first.type == second.type
        ):
            self._emitter.adopt(draft)
            return Choice(condition, first, second)
        self._emitter.discard(draft)
        kind = _common_type(first.type, second.type)
        return self.choose(
            condition,
            lambda: self.evaluate(sides[0], scope),
            lambda: self.evaluate(sides[1], scope),
            kind,
        )

    def _settled_conditional(self, taken: Node, other: Node, scope: Scope) -> Value:
        """The other side still has a say in the type, unless it is a recursion that ends here."""
        value = self.evaluate(taken, scope)
        if numeric(value.type) is None or self._t.calls.is_recursive(other):
            return value
        kind = _common_type(value.type, self.type_of(other, scope))
        return value if kind in (None, value.type) else self._t.objects.converted(value, kind)

    def _binary(self, node: Node, scope: Scope) -> Value:
        symbol = _SPELT.get(node.operator, node.operator)
        if symbol in ("&&", "||"):
            left, right = self.truth(node["left"], scope), lambda: self.truth(node["right"], scope)
            return (
                self.choose(left, right, lambda: FALSE)
                if symbol == "&&"
                else self.choose(left, lambda: TRUE, right)
            )
        first = self._places.load(source := self.evaluate(node["left"], scope))
        second = self.evaluate(node["right"], scope)
        if self._operators.is_overloaded(symbol, scope, source, second):
            return self._operators.call(
                node, symbol, scope, (node["left"], source), (node["right"], second)
            )
        return self._operate(symbol, first, self._places.load(second))

    def _operate(self, symbol: str, left: Value, right: Value) -> Value:
        places, pointers = (
            self._places,
            [isinstance(each.type, PointerType) for each in (left, right)],
        )
        if symbol in "+-" and pointers.count(True) == 1:
            pointer, count = (left, right) if pointers[0] else (right, left)
            steps = self._arithmetic.convert(places.scalar(count), LONG)
            return places.moved(pointer, steps if symbol == "+" else self._arithmetic.negate(steps))
        if symbol in ("==", "!=") and Address in (type(left), type(right)):
            same = places.are_same(left, right)
            return same if symbol == "==" else self._arithmetic.negation(same)
        result = self._arithmetic.binary(symbol, places.scalar(left), places.scalar(right))
        if symbol == "-" and all(pointers):
            size = Scalar(LONG, self._t.layout.size(places.pointee_type(left)))
            return self._arithmetic.binary("/", self._arithmetic.convert(result, LONG), size)
        return result

    def _unary(self, node: Node, scope: Scope) -> Value:
        symbol = _SPELT.get(node.operator, node.operator)
        value = self.evaluate(node["argument"], scope)
        if self._operators.is_overloaded(symbol, scope, value):
            return self._operators.call(node, symbol, scope, (node["argument"], value))
        if symbol == "!":
            truth = self._places.scalar(self._t.objects.converted(value, BOOL))
            return self._arithmetic.negation(truth)
        operand = self._places.scalar(value)
        if symbol == "-":
            return self._arithmetic.negate(operand)
        return self._arithmetic.binary(
            "^" if symbol == "~" else "*", operand, Scalar(INT, -1 if symbol == "~" else 1)
        )

    def _update(self, node: Node, scope: Scope) -> Value:
        place = self.evaluate(node["argument"], scope)
        is_prefix = node["operator"].tokens[0] is node.tokens[0]
        if isinstance(place.type, ClassType | EnumType):
            marker = [] if is_prefix else [(None, Scalar(INT, 0))]
            return self._operators.call(
                node, node.operator, scope, (node["argument"], place), *marker
            )
        before = self._places.load(place)
        self._t.objects.assign(place, self._operate(node.operator[0], before, Scalar(INT, 1)))
        return place if is_prefix else before

    def _assignment(self, node: Node, scope: Scope, cast: CType | None = None) -> Value:
        value = self._places.load(source := self.evaluate(node["right"], scope))
        place, symbol = self.evaluate(node["left"], scope), node.operator
        place = self.cast(place, cast) if cast else place
        if self._operators.assigns(symbol, scope, place, source):
            return self._operators.call(
                node, symbol, scope, (node["left"], place), (node["right"], source)
            )
        if symbol != "=":
            value = self._operate(symbol[:-1], self._places.load(place), value)
        refuse_inner_assignment(self._t, place.type)
        self._t.objects.assign(place, value)
        return place

    def _pointer(self, node: Node, scope: Scope) -> Value:
        operand = self.evaluate(node["argument"], scope)
        if self._operators.is_declared(node.operator, scope, operand):
            return self._operators.call(node, node.operator, scope, (node["argument"], operand))
        return (
            self._places.address_of(operand)
            if node.operator == "&"
            else self._places.pointee(operand)
        )

    def _subscript(self, node: Node, scope: Scope) -> Value:
        holder = self.evaluate(node["argument"], scope)
        if len(node["indices"].children) != 1:
            raise Unsupported(node.position, "a subscript takes one index", "write it as a[i]")
        index = self.evaluate(written := node["indices"].children[0], scope)
        if not isinstance(holder.type, ClassType):
            index = self._places.load(index)
        if isinstance(holder.type, ClassType | ApiType):
            return self._operators.call(
                node, "[]", scope, (node["argument"], holder), (written, index)
            )
        if isinstance(holder.type, ArrayType) and isinstance(holder, Place):
            return self._places.element(holder, self._places.scalar(index))
        return self._places.pointee(holder, self._places.scalar(index))

    def holder(self, node: Node, scope: Scope) -> tuple[Value, CType]:
        """The object of a member access, and the class in which the member is looked up."""
        holder = self.evaluate(node["argument"], scope)
        if node.operator != "->":
            return holder, holder.type
        pointer = self._places.load(holder)
        kind = scope.enclosing_class if node["argument"].kind == "this" else None
        return self._places.pointee(pointer), kind or self._places.pointee_type(pointer)

    def _field(self, node: Node, scope: Scope) -> Value:
        holder, kind = self.holder(node, scope)
        member = self._t.names.resolve(
            node["field"], scope, self._t.names.scope_of(kind, node["argument"])
        )
        if isinstance(member, Field):
            known = self._constness.of_member(member, self._constness.of_holder(node))
            self._constness.noted[node] = known
            return self._places.member(holder, member)
        if isinstance(member, Overloads) or not isinstance(member, Value):
            raise Unsupported(node.position, f"'{node['field'].text}' is no data member of {kind}")
        return member

    def written_cast(self, node: Node, written: Node, operand: Node, scope: Scope) -> Value:
        kind = self._t.names.type(written, scope)
        if node.kind == "cast_expression" and operand.kind == "assignment_expression":
            # The parser takes `(T &)a = b` for a cast of the whole assignment.
            return self._assignment(operand, scope, kind)
        value = self.evaluate(operand, scope)
        is_converted = has_word(written, "const") and not node.text.startswith("reinterpret_cast")
        if is_converted and numeric(target := referent(kind)) and target != value.type:
            kind = kind if isinstance(target, PointerType) else target
        value = self.cast(value, kind)
        if written.kind == "type_descriptor":
            self._constness.noted[node] = self._constness.made(written, written.field("declarator"))
        return value

    def cast(self, value: Value, kind: CType) -> Value:
        if not isinstance(kind, ReferenceType):
            return NOTHING if kind == VOID else self._t.objects.converted(value, kind)
        if not isinstance(value, Place):
            return value
        if numeric(value.type) and value.type != kind.target:
            return Punned(kind.target, value)
        return self._places.viewed_as(value, kind.target)

    def _sizeof(self, node: Node, scope: Scope) -> Value:
        operand = node.field("type") or node["value"]
        while operand.kind == "parenthesized_expression":
            operand = operand.children[0]
        if "..." in node.words:
            pack = self._t.names.resolve(operand, scope)
            items = pack.items if isinstance(pack, InitList) else pack
            if not isinstance(items, Sized):
                problem = f"'{operand.text}' is no parameter pack"
                raise Unsupported(operand.position, problem, "use sizeof without the dots")
            return Scalar(ULONG, len(items))
        if (operand.kind in NAMES or operand.kind == "type_descriptor") and self._t.names.is_type(
            operand, scope
        ):
            kind = self._t.names.type(operand, scope)
        else:
            kind = self.type_of(
                operand.as_expressions()[0] if operand.kind == "type_descriptor" else operand, scope
            )
        return Scalar(ULONG, self._t.layout.size(kind))

    def _initializer_list(self, node: Node, scope: Scope) -> Value:
        sources, items, names = Arguments(), list[Value](), list[str | None]()
        for each in node.children:
            is_pair = each.kind == "initializer_pair"
            objects = [item for item in items if isinstance(item, Record)]
            before = list(map(_contents, objects)) if _may_write(each) else None
            args = self.arguments([each["value"] if is_pair else each], scope)
            if before and before != list(map(_contents, objects)):
                problem = "changing an object that stands earlier in these braces is not modelled"
                raise Unsupported(each.position, problem, "copy it in a statement of its own")
            sources += args
            sources.qualities += args.qualities
            items += (v if isinstance(v.type, ArrayType) else self._places.load(v) for v in args)
            names += [each["designator"].text.lstrip(". ") if is_pair else None] * len(args)
        sources.copies = items
        return InitList(tuple(items), tuple(names), sources)

    def _compound_literal(self, node: Node, scope: Scope) -> Value:
        kind = self._t.names.type(node["type"], scope)
        made = self._t.objects.temporary(kind, [self.evaluate(node["value"], scope)], node)
        self._constness.noted[node] = Qualities((False,), is_temporary=True)
        return made


def _may_write(expression: Node) -> bool:
    return any(token.text in ("(", "++", "--") or "=" in token.text for token in expression.tokens)


def _contents(place: Place) -> object:
    if isinstance(place, Record | Array):
        return list(
            map(_contents, place.members.values() if isinstance(place, Record) else place.elements)
        )
    return place.value if isinstance(place, Slot) else None


def _cannot_fail(op: Operation) -> bool:
    """Whether it is arithmetic that may as well run on the path that does not need it."""
    if op.name.startswith(("arith.div", "arith.rem", "arith.sh")):
        right = op.operands[1].owner
        value = right.value if isinstance(right, arith.ConstantOp) else None
        return isinstance(value, IntegerAttr) and value.value.data > 0
    return op.name.startswith("arith.") and not op.name.startswith("arith.fpto")


def _common_type(first: CType, second: CType) -> CType | None:
    left, right = numeric(first), numeric(second)
    if first == second or left is None or right is None:
        return None
    if isinstance(first, PointerType) or isinstance(second, PointerType):
        return first if first != PointerType(VOID) and isinstance(first, PointerType) else second
    return common(left, right)
