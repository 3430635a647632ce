"""Operators that the author overloads: whether an expression is one, and its call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.sema.constness import UNKNOWN, Arguments
from ascendir.frontend.sema.ctypes import ApiType, ClassType, EnumType, referent
from ascendir.frontend.sema.overloads import Match
from ascendir.frontend.sema.scopes import Overloads, Scope
from ascendir.frontend.sema.values import Closure, Value

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


class Operators:
    def __init__(self, translator: Translator) -> None:
        self._t = translator

    def is_overloaded(self, symbol: str, scope: Scope, *operands: Value) -> bool:
        has_object = any(isinstance(each.type, ClassType) for each in operands)
        return has_object or self.is_declared(symbol, scope, *operands)

    def is_declared(self, symbol: str, scope: Scope, *operands: Value) -> bool:
        """Whether a function replaces an operator that would also work without one."""
        own = [each.type for each in operands if isinstance(each.type, ClassType | EnumType)]
        if not own:
            return False
        name, first = f"operator{symbol}", operands[0].type
        if isinstance(first, ClassType) and isinstance(
            member := self._t.templates.members(first).member(name), Overloads
        ):
            return any(len(each.parameters) == len(operands) - 1 for each in member.functions)
        free = self._t.calls.free_functions(name, scope.lookup(name), operands)
        match = self._t.overloading.best(free.functions, (), operands)
        return isinstance(match, Match) and any(referent(each) in own for each in match.parameters)

    def assigns(self, symbol: str, scope: Scope, left: Value, right: Value) -> bool:
        """Whether an assignment is a call."""
        if symbol != "=":
            return self.is_overloaded(symbol, scope, left, right)
        if not isinstance(kind := left.type, ClassType):
            return False
        # Each class has one of its own, written or not, which hides those of its bases.
        own = self._t.templates.members(kind).names.get("operator=")
        functions = own.functions if isinstance(own, Overloads) else []
        match = self._t.overloading.best([f for f in functions if not f.is_defaulted], (), [right])
        return match is not None

    def call(
        self, node: Node, symbol: str, scope: Scope, *operands: tuple[Node | None, Value]
    ) -> Value:
        """A call of an operator. The operands have not been read, since it may take references."""
        values = [value for _, value in operands]
        known = [self._t.constness.of(each) if each else UNKNOWN for each, _ in operands]
        args = Arguments(values[1:], known[1:])
        args.receiver, args.call = known[0], node
        self._t.constness.noted[node] = UNKNOWN
        return self.apply(symbol, values[0], args, scope)

    def apply(self, symbol: str, left: Value, args: Arguments, scope: Scope) -> Value:
        name = f"operator{symbol}"
        if isinstance(left.type, ApiType):
            return self._t.calls.call(Overloads(name), args, left, is_method=True)
        if isinstance(closure := self._t.places.load(left), Closure):
            return self._t.calls.call(Overloads("lambda", [closure.function]), args, closure.this)
        member = (
            self._t.templates.members(left.type).member(name)
            if isinstance(left.type, ClassType)
            else None
        )
        if isinstance(member, Overloads):
            return self._t.calls.call(member, args, left)
        if (
            free := self._t.calls.free_functions(name, scope.lookup(name), [left, *args])
        ).functions:
            operands = Arguments([left, *args], [args.receiver, *args.qualities])
            operands.call = args.call
            return self._t.calls.call(free, operands, None)
        raise self._t.emitter.unsupported(f"a {left.type} has no {name}")
