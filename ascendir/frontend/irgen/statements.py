"""Statements. `return`, `break` and `continue` become flags that guard the rest of their block."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from xdsl.dialects import scf
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import SSAValue

from ascendir.dialects.location import GUARD, Position, record_position
from ascendir.frontend.irgen.calls import Breakable
from ascendir.frontend.irgen.emitter import FALSE, TRUE
from ascendir.frontend.parse.syntax import Node, has_word
from ascendir.frontend.sema.constness import Qualities, qualities_of
from ascendir.frontend.sema.ctypes import (
    AUTO,
    BOOL,
    LONG,
    VOID,
    ArrayType,
    ClassType,
    CType,
    ReferenceType,
)
from ascendir.frontend.sema.declarations import core_of, name_in
from ascendir.frontend.sema.errors import Unsupported
from ascendir.frontend.sema.own_copies import refuse_copy_constructor
from ascendir.frontend.sema.scopes import Scope
from ascendir.frontend.sema.values import Closure, InitList, Place, Scalar, Slot, Stored, Value
from ascendir.passes.diagnostics import invalid_input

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
        self.reached: set[Position] = set()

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
        self._t.lifetimes.destroy(objects)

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
            self.reached.add(node.position)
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
                    self.discarded(each, scope)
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
                self._static_assert(node, scope)
            case kind:
                raise Unsupported(node.position, f"this {kind.replace('_', ' ')} is not modelled")

    def _static_assert(self, node: Node, scope: Scope) -> None:
        try:
            value = self._t.places.load(self._t.expressions.unevaluated(node["condition"], scope))
        except Unsupported:
            return  # Whatever it says, it does not change what the kernel does.
        # Behind a test of the core, which is constexpr to a compiler, it may be discarded.
        if value == FALSE and (self._t.core or not self._t.api.tested_cores):
            message = "this static_assert fails, so the kernel does not compile"
            raise invalid_input(message, node.position, "check the -D flags and --entry")

    def _control(self, node: Node, scope: Scope) -> None:
        """What its header declares lives until the statement ends."""
        objects: list[Value] = []
        header = node if node.kind in _LOOPS else node["condition"]
        if initializer := header.field("initializer"):
            if initializer.kind in ("declaration", "init_statement"):
                self._run(initializer, scope, objects)
            else:
                self.discarded(initializer, scope)
        run = {"if_statement": self._if, "switch_statement": self._switch}
        run.get(node.kind, self._t.loops.loop)(node, scope)
        self._t.lifetimes.destroy(objects)

    def discarded(self, expression: Node, scope: Scope) -> None:
        with self._t.lifetimes.full_expression():
            self._t.expressions.evaluate(expression, scope)

    def declaration(self, node: Node, scope: Scope) -> list[Value]:
        """The objects that it makes."""
        t, made = self._t, list[Value]()
        if has_word(node, "static") and not _is_same_each_time(node, scope):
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
            kind = t.names.declared(declarator, base, scope)
            if initializer:
                _refuse_misread(name_in(core), kind, initializer)
            with t.lifetimes.full_expression():
                args = t.expressions.initializer(initializer, scope)
                t.move_to(node)
                made += self.define(node, declarator, core, kind, args, scope)
        return made

    def define(
        self,
        node: Node,
        declarator: Node,
        core: Node | None,
        kind: CType,
        args: Sequence[Value] | None,
        scope: Scope,
    ) -> list[Value]:
        """Enters one variable. Returns the object that ends with it, if there is one."""
        t, name = self._t, name_in(core)
        is_binding = core is not None and core.kind == "structured_binding_declarator"
        if is_binding and args and kind == AUTO and isinstance(args[0].type, ArrayType):
            kind = args[0].type
        variable = t.objects.variable(kind, args, declarator, "" if is_binding else name)
        given = args[0].sources if args and isinstance(args[0], InitList) else args
        known = t.constness.declared(
            node, declarator, qualities_of(given, 0), t.calls.frame.function
        )
        if isinstance(kind, ReferenceType):
            known = known._replace(reference=known.reference or "&")
        for each in given[:1] if given else ():
            t.objects.refuse_lost_reference(known, each)
        scope.names[name], scope.qualities[name] = variable, known
        if core is not None and is_binding:
            self._bind_parts(core, variable, known, scope)
        if t.lifetimes.has_destructor(variable.type):
            t.calls.note_effect()
        return t.lifetimes.extend(variable) if isinstance(kind, ReferenceType) else [variable]

    def _bind_parts(self, names: Node, whole: Value, known: Qualities, scope: Scope) -> None:
        """A structured binding."""
        t, kind, parts = self._t, whole.type, list[tuple[Value, Qualities]]()
        if isinstance(kind, ClassType):
            fields = t.layout.fields(kind)
            parts += ((t.places.member(whole, f), t.constness.of_member(f, known)) for f in fields)
        elif isinstance(kind, ArrayType) and isinstance(whole, Place):
            elements = (t.places.element(whole, Scalar(LONG, n)) for n in range(kind.length or 0))
            parts += ((each, Qualities(known.consts[1:], False)) for each in elements)
        if len(parts) != len(names.children):
            problem = f"this structured binding of a {kind} is not modelled"
            raise Unsupported(names.position, problem, "declare a variable for each part")
        for name, (part, qualities) in zip(names.children, parts, strict=True):
            scope.names[name.text], scope.qualities[name.text] = part, qualities

    def condition(self, clause: Node, scope: Scope) -> Value:
        if clause.kind != "condition_clause":
            return self._t.expressions.evaluate(clause, scope)
        value = clause["value"]
        if value.kind != "declaration":
            return self._t.expressions.evaluate(value, scope)
        self.declaration(value, scope)
        declared = scope.names[name_in(value["declarator"])]
        assert isinstance(declared, Value)
        return declared

    def truth(self, clause: Node, scope: Scope) -> Scalar:
        t = self._t
        with t.lifetimes.full_expression():
            return t.places.scalar(t.objects.converted(self.condition(clause, scope), BOOL))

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
        with t.lifetimes.full_expression():
            if args := t.expressions.arguments(node.children, scope):
                known = qualities_of(args, 0)
                frame.result_qualities = known.either(frame.result_qualities or known)
                self._set_result(args[0], node)
        for flag in (frame.skipping, frame.returned, *(each.left for each in frame.breakables)):
            self._emitter.write(flag, TRUE)

    def _set_result(self, value: Value, node: Node) -> None:
        t, frame = self._t, self._t.calls.frame
        kind, result = frame.result_type, frame.result
        assert result is not None
        if isinstance(kind, ReferenceType):
            value = (
                t.objects.bound(value, kind.target, node) if isinstance(value, InitList) else value
            )
            return t.objects.assign(result, t.places.address_of(value))
        made = value.type if kind == AUTO else kind
        if isinstance(made, ClassType):
            if not t.objects.is_a(value.type, made):
                value = t.objects.variable(made, [value], node, "")
            elif value.type != made or not t.lifetimes.claim(value):
                # A compiler may or may not build a local variable in the result's place.
                t.lifetimes.refuse_destructor(made, "returning a variable", f"return {made}(...)")
                refuse_copy_constructor(t, made)
                value = t.objects.variable(made, [value], node, "") if kind == AUTO else value
        if kind == AUTO and isinstance(result, Slot):
            loaded = t.places.load(value)
            loaded = t.objects.converted(loaded, VOID) if isinstance(loaded, Closure) else loaded
            self._emitter.write(result, loaded if isinstance(loaded, Stored) else None)
        elif kind != VOID:
            t.objects.assign(result, value)


def _refuse_misread(name: str, kind: CType, initializer: Node) -> None:
    """Initializers that we would evaluate otherwise than C++ does."""
    words = ["", *(token.text for token in initializer.tokens if token.text)]
    uses = (before for before, word in pairwise(words) if word == name)
    if any(before not in (".", "->", "::", "template") for before in uses) and not any(
        each.kind == "lambda_expression" for each in initializer.walk()
    ):
        problem = f"'{name}' is named in its own initializer, where it has no value yet"
        raise Unsupported(initializer.position, problem, "give the new variable another name")
    if isinstance(kind, ReferenceType) and initializer.text.startswith(("std::min", "std::max")):
        problem = "a reference to the result of std::min or std::max is not modelled"
        raise Unsupported(initializer.position, problem, "leave the & out")


def _is_same_each_time(declaration: Node, scope: Scope) -> bool:
    homes = {token.text: scope.local_home(token.text) for token in declaration.tokens}
    return has_word(declaration, "constexpr") or (
        has_word(declaration, "const")
        and all(home.qualities[name].is_const() for name, home in homes.items() if home)
    )
