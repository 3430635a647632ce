"""Statements. `return`, `break` and `continue` become flags that guard the rest of their block."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from xdsl.dialects import scf
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import SSAValue

from ascendir.dialects.location import GUARD, record_position
from ascendir.frontend.calls import Breakable
from ascendir.frontend.ctypes import AUTO, BOOL, VOID, ClassType, ReferenceType
from ascendir.frontend.declarations import core_of, has_word, name_in
from ascendir.frontend.emitter import FALSE, TRUE
from ascendir.frontend.errors import Unsupported
from ascendir.frontend.scopes import Scope
from ascendir.frontend.syntax import Node
from ascendir.frontend.values import Scalar, Slot, Stored, Value

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_DECLARATIVE = (
    "using_declaration",
    "alias_declaration",
    "type_definition",
    "namespace_alias_definition",
    "class_specifier",
    "struct_specifier",
    "union_specifier",
    "enum_specifier",
)
_JUMPS = ("return_statement", "break_statement", "continue_statement")
_LOOPS = ("for_statement", "while_statement", "do_statement", "for_range_loop")


class Statements:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter

    def block(self, node: Node, scope: Scope) -> None:
        is_compound = node.kind == "compound_statement"
        self.sequence(node.children if is_compound else [node], Scope(scope))

    def sequence(self, nodes: Sequence[Node], scope: Scope) -> None:
        objects: list[Value] = []
        for number, node in enumerate(nodes):
            earlier = len(jumps := self._t.calls.frame.jumps)
            self.statement(node, scope, objects)
            if self._t.calls.frame.skipping.value != FALSE:
                if rest := nodes[number + 1 :]:
                    self._unless_skipping(
                        lambda rest=rest: self.sequence(rest, scope), jumps[earlier:]
                    )
                break
        for each in reversed(objects):
            self._t.objects.destroy(each)

    def _unless_skipping(self, action: Callable[[], object], jumps: list[Node]) -> None:
        frame, emitter = self._t.calls.frame, self._emitter

        def go_on() -> None:
            for flag in (frame.skipping, frame.returned, *(each.left for each in frame.breakables)):
                emitter.write(flag, FALSE)
            action()

        goes_on = self._t.arithmetic.negation(self.flag(frame.skipping))
        emitter.branch(goes_on, go_on, lambda: emitter.write(frame.skipping, TRUE))
        users = goes_on.value.uses if isinstance(goes_on.value, SSAValue) and jumps else ()
        for guard in (use.operation for use in users if isinstance(use.operation, scf.IfOp)):
            kind = jumps[-1].kind.removesuffix("_statement")
            guard.attributes[GUARD] = StringAttr(kind if len({*jumps}) == 1 else "")
            if not self._t.is_built_in(jumps[-1]):
                record_position(guard, jumps[-1].position, emitter.callers)

    def flag(self, slot: Slot) -> Scalar:
        return self._t.places.scalar(slot)

    def statement(self, node: Node, scope: Scope, objects: list[Value]) -> None:
        emitter, outer = self._emitter, self._emitter.statements
        if not self._t.is_built_in(node):
            emitter.statements = (node, *outer)
        self._t.move_to(node)
        try:
            self._run(node, scope, objects)
        finally:
            emitter.statements = outer

    def _run(self, node: Node, scope: Scope, objects: list[Value]) -> None:
        if node.kind in _JUMPS:
            self._t.calls.frame.jumps.append(node)
        match node.kind:
            case "expression_statement":
                for each in node.children:
                    self._t.expressions.evaluate(each, scope)
            case "declaration":
                objects += self.declaration(node, scope)
            case "compound_statement":
                self.block(node, scope)
            case "attributed_statement" | "init_statement":
                self._run(node.children[-1], scope, objects)
            case kind if kind in ("if_statement", "switch_statement", *_LOOPS):
                self._control(node, Scope(scope))
            case "return_statement":
                self._return(node, scope)
            case "break_statement" | "continue_statement":
                frame = self._t.calls.frame
                self._emitter.write(frame.skipping, TRUE)
                if node.kind == "break_statement" and frame.breakables:
                    self._emitter.write(frame.breakables[-1].left, TRUE)
            case kind if kind in _DECLARATIVE:
                self._t.declarations.declare(node, scope)
            case "static_assert_declaration":
                pass
            case kind:
                raise Unsupported(node.position, f"this {kind.replace('_', ' ')} is not modelled")

    def _control(self, node: Node, scope: Scope) -> None:
        """What its header declares lives until the statement ends."""
        objects: list[Value] = []
        header = node if node.kind in _LOOPS else node["condition"]
        if initializer := header.field("initializer"):
            if initializer.kind in ("declaration", "init_statement"):
                self._run(initializer, scope, objects)
            else:
                self._t.expressions.evaluate(initializer, scope)
        run = {"if_statement": self._if, "switch_statement": self._switch}
        run.get(node.kind, self._t.loops.loop)(node, scope)
        for each in reversed(objects):
            self._t.objects.destroy(each)

    def declaration(self, node: Node, scope: Scope) -> list[Value]:
        """The objects that it makes."""
        t, made = self._t, list[Value]()
        if has_word(node, "static") and not has_word(node, "const", "constexpr"):
            raise Unsupported(
                node.position, "a static variable in a function is not modelled", "make it a member"
            )
        t.declarations.declare_type(node["type"], scope)
        base = t.names.type(node["type"], scope)
        for declarator in node.fields("declarator"):
            initializer, core = (
                declarator.field("value") or node.field("value"),
                core_of(declarator),
            )
            # In a block, what looks like a function's declaration is a construction.
            if core is not None and core.kind == "function_declarator":
                initializer, core = core["parameters"], core["declarator"]
            kind, name = t.names.declared(declarator, base, scope), name_in(core)
            args = t.expressions.initializer(initializer, scope)
            t.move_to(node)
            scope.names[name] = variable = t.objects.variable(kind, args, declarator, name)
            made += [] if isinstance(kind, ReferenceType) else [variable]
        return made

    def condition(self, clause: Node, scope: Scope) -> Value:
        if clause.kind != "condition_clause":
            return self._t.expressions.evaluate(clause, scope)
        value = clause["value"]
        return (
            self.declaration(value, scope)[0]
            if value.kind == "declaration"
            else self._t.expressions.evaluate(value, scope)
        )

    def truth(self, clause: Node, scope: Scope) -> Scalar:
        return self._t.places.scalar(self._t.objects.converted(self.condition(clause, scope), BOOL))

    def _if(self, node: Node, scope: Scope) -> None:
        condition, alternative = self.truth(node["condition"], scope), node.field("alternative")
        if (
            "constexpr" in node.words
            and not condition.is_constant
            and not self._t.api.is_core_test(condition)
        ):
            raise Unsupported(
                node.position, "the condition of this `if constexpr` is not a constant"
            )
        self._t.move_to(node)
        self._emitter.branch(
            condition,
            lambda: self.block(node["consequence"], scope),
            lambda: alternative and self.block(alternative.children[-1], scope),
        )

    def _switch(self, node: Node, scope: Scope) -> None:
        t, emitter, frame = self._t, self._emitter, self._t.calls.frame
        value = t.places.scalar(self.condition(node["condition"], scope))
        body: list[Node] = []
        starts: list[tuple[Node | None, int]] = []
        for case in node["body"].children:
            if case.kind == "case_statement":
                starts.append((case.field("value"), len(body)))
            body += (
                [c for c in case.children if c != case.field("value")]
                if case.kind == "case_statement"
                else [case]
            )
        starts.sort(key=lambda start: start[0] is None)

        def try_from(number: int) -> None:
            if number < len(starts):
                label, start = starts[number]
                fits = (
                    t.arithmetic.binary(
                        "==", value, t.places.scalar(t.expressions.evaluate(label, scope))
                    )
                    if label
                    else TRUE
                )
                # C++ lets a jump pass only declarations that initialize nothing.
                passed = [
                    each for each in body[:start] if each.kind in ("declaration", *_DECLARATIVE)
                ]
                emitter.branch(
                    fits,
                    lambda: self.sequence(passed + body[start:], Scope(scope)),
                    lambda: try_from(number + 1),
                )

        frame.breakables.append(switch := Breakable(emitter.slot(BOOL, node, FALSE), is_loop=False))
        try:
            try_from(0)
        finally:
            frame.breakables.pop()
        skipping = self.flag(frame.skipping)
        emitter.branch(
            self.flag(switch.left),
            lambda: emitter.write(frame.skipping, frame.returned.value),
            lambda: emitter.write(frame.skipping, skipping),
        )

    def _return(self, node: Node, scope: Scope) -> None:
        t, frame = self._t, self._t.calls.frame
        kind, result = frame.result_type, frame.result
        for value in t.expressions.arguments(node.children, scope):
            assert result is not None
            if isinstance(kind, ReferenceType):
                t.objects.assign(result, t.places.address_of(value))
            elif kind == AUTO and isinstance(result, Slot):
                loaded = (
                    t.objects.converted(value, value.type)
                    if isinstance(value.type, ClassType)
                    else t.places.load(value)
                )
                self._emitter.write(result, loaded if isinstance(loaded, Stored) else None)
            elif kind != VOID:
                t.objects.assign(result, value)
        for flag in (frame.skipping, frame.returned, *(each.left for each in frame.breakables)):
            self._emitter.write(flag, TRUE)
