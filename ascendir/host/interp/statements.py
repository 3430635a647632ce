"""Runs statements. Each returns the jump that left it, if any."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ascendir.frontend.parse.control import Control, control_of
from ascendir.frontend.parse.ctypes import VOID, ArrayType, ClassType, PointerType
from ascendir.frontend.parse.nodes import Node
from ascendir.host.interp.classes import size, subobjects
from ascendir.host.interp.values import NotModelled, Place, Thrown, Value

if TYPE_CHECKING:
    from ascendir.host.interp.state import State

_BREAK, _CONTINUE, _RETURN = "break_stmt", "continue_stmt", "return_stmt"
_CONTROL = ("if_stmt", "switch_stmt", "for_stmt", "while_stmt", "do_stmt", "cxx_for_range_stmt")
_LABELS = ("case_stmt", "default_stmt")

Jump = str | None


class Statements:
    def __init__(self, state: State) -> None:
        self._s = state
        self._controls: dict[Node, Control | None] = {}

    def run(self, node: Node) -> Jump:
        s, kind = self._s, node.kind
        if kind == "compound_stmt":
            s.program.check_block(node, s.frame.function)
            return self._sequence(node.children)
        if s.frame.function and not s.frame.function.is_built_in:
            s.statement = node
        if node.is_expression:
            s.expressions.evaluate(node)
        elif kind == "decl_stmt":
            for variable in node.operands:
                s.variables.define(variable)
        elif kind in _CONTROL:
            return self._control(node)
        elif kind in (_BREAK, _CONTINUE, _RETURN):
            for value in node.operands:
                self._set_result(value)
            if kind == _RETURN:
                s.last_return = s.position
            return kind
        elif kind == "unexposed_stmt" and node.operands:
            return self.run(node.operands[-1])  # It has attributes, or follows a pragma.
        elif kind == "cxx_try_stmt":
            return self._try(node)
        elif kind != "null_stmt":
            raise NotModelled(f"this {kind.replace('_stmt', ' statement')} is not modelled")
        return None

    def _sequence(self, nodes: Sequence[Node]) -> Jump:
        for node in nodes:
            if jump := self.run(node):
                return jump
        return None

    def _set_result(self, node: Node) -> None:
        result = self._s.frame.result
        if result is None or result.type == VOID:
            self._s.expressions.evaluate(node)
        else:
            self._s.construction.initialize(result, node)

    def _try(self, node: Node) -> Jump:
        try:
            return self.run(node.operands[0])
        except Thrown:
            raise NotModelled("catching an exception is not modelled") from None

    def _control(self, node: Node) -> Jump:
        if node not in self._controls:
            self._controls[node] = control_of(node)
        if (parts := self._controls[node]) is None:
            raise NotModelled("this form of header is not modelled")
        if parts.start:
            self.run(parts.start)
        for variable in parts.declared:
            self._s.variables.define(variable)
        if node.kind == "if_stmt":
            side = parts.body if self._holds(parts) else parts.otherwise
            return self.run(side) if side else None
        if node.kind == "switch_stmt":
            jump = self._switch(parts)
            return None if jump == _BREAK else jump
        is_range = node.kind == "cxx_for_range_stmt"
        for _ in self._elements(parts) if is_range else self._iterations(node, parts):
            if (jump := self.run(parts.body)) in (_BREAK, _RETURN):
                return None if jump == _BREAK else jump
        return None

    def _holds(self, parts: Control) -> bool:
        self._s.count_step()
        if parts.variable:
            self._s.variables.define(parts.variable)
        return parts.condition is None or self._s.expressions.truth(parts.condition)

    def _iterations(self, node: Node, parts: Control) -> Iterator[None]:
        if node.kind == "do_stmt":
            yield
        while self._holds(parts):
            yield
            if parts.step:
                self.run(parts.step)

    def _elements(self, parts: Control) -> Iterator[None]:
        """libclang shows only the variable. Its initializer leads to the iterator and the range."""
        s, variable = self._s, parts.variable
        cursor = variable and _named_in(variable, "__begin")
        whole = cursor and _named_in(cursor, "__range")
        if not (variable and cursor and whole):
            raise NotModelled("this loop over a range is not modelled")
        s.variables.define(whole)
        s.variables.define(cursor)
        items, at = s.frame.variables[whole], s.frame.variables[cursor]
        if isinstance(items.type, ArrayType):
            end = items.address + size(items.type)
        else:
            end = self._method(items, "end")
        if isinstance(at.type, PointerType):
            last = end if isinstance(end, int) else s.scalar(end).number
            while (address := s.scalar(at).number) != last:
                s.variables.define(variable)
                yield
                s.memory.store(at.type, at.address, address + size(at.type.pointee))
            return
        assert isinstance(end, Place)
        while s.scalar(self._method(at, "operator!=", end._replace(type=at.type))).number:
            s.variables.define(variable)
            yield
            self._method(at, "operator++")

    def _method(self, holder: Place, name: str, *args: Value) -> Value:
        classes = subobjects(holder.type) if isinstance(holder.type, ClassType) else ()
        for kind, offset in classes:
            for each in kind.methods:
                if each.name == name and len(each.parameters) == len(args) and each.definition:
                    calls, this = self._s.calls, Place(kind, holder.address + offset)
                    return calls.run(each, calls.arguments(each, args), this)
        raise NotModelled(f"a loop over a range with this {holder.type} is not modelled")

    def _switch(self, parts: Control) -> Jump:
        s = self._s
        if parts.variable:
            s.variables.define(parts.variable)
        assert parts.condition is not None
        value = s.expressions.number(parts.condition).number
        s.program.check_block(parts.body, s.frame.function)
        body, starts = list[Node](), dict[object, int]()
        for each in parts.body.children if parts.body.kind == "compound_stmt" else [parts.body]:
            while each.kind in _LABELS:
                *labels, each = each.operands
                if len(labels) > 1:
                    raise NotModelled("a range of cases is not modelled")
                starts[s.expressions.number(labels[0]).number if labels else None] = len(body)
            body.append(each)
        start = starts.get(value, starts.get(None, len(body)))
        # C++ lets a jump pass only declarations that initialize nothing.
        return self._sequence([e for e in body[:start] if e.kind == "decl_stmt"] + body[start:])


def _named_in(variable: Node, prefix: str) -> Node | None:
    uses = variable.initializer.walk() if variable.initializer else ()
    named = (each.referenced for each in uses if each.kind == "decl_ref_expr")
    return next((each for each in named if each and each.name.startswith(prefix)), None)
