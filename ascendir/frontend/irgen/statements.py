"""Statements. `return`, `break` and `continue` become flags that guard the rest of their block."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from xdsl.dialects import scf
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import SSAValue

from ascendir.dialects.location import GUARD, Position, record_position
from ascendir.frontend.errors import Unsupported
from ascendir.frontend.irgen.calls import Breakable
from ascendir.frontend.irgen.emitter import FALSE, TRUE
from ascendir.frontend.irgen.values import Scalar, Slot, Value
from ascendir.frontend.parse.control import Control, control_of
from ascendir.frontend.parse.ctypes import BOOL, VOID, ClassType, ReferenceType
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.syntax import is_construction

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_JUMPS = ("return_stmt", "break_stmt", "continue_stmt")
_LOOPS = ("for_stmt", "while_stmt", "do_stmt", "cxx_for_range_stmt")
_LABELS = ("case_stmt", "default_stmt")


class Statements:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self.reached: set[Position] = set()

    def block(self, node: Node) -> None:
        if node.kind == "compound_stmt":
            self._t.unit.errors.check_block(node, self._t.calls.frame.function)
        self.sequence(node.children if node.kind == "compound_stmt" else [node])

    def sequence(self, nodes: Sequence[Node]) -> None:
        objects: list[Value] = []
        for number, node in enumerate(nodes):
            earlier = len(jumps := self._t.calls.frame.jumps)
            self.statement(node, objects)
            if self._t.calls.frame.skipping.value != FALSE:
                if rest := nodes[number + 1 :]:
                    self._unless_skipping(lambda rest=rest: self.sequence(rest), jumps[earlier:])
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
            kind = jumps[-1].kind.removesuffix("_stmt")
            guard.attributes[GUARD] = StringAttr(kind if len({*jumps}) == 1 else "")
            if not jumps[-1].is_built_in:
                record_position(guard, jumps[-1].position, emitter.callers)

    def flag(self, slot: Slot) -> Scalar:
        return self._t.places.scalar(slot)

    def statement(self, node: Node, objects: list[Value]) -> None:
        emitter, outer = self._emitter, self._emitter.statements
        if node.kind == "unexposed_stmt" and node.operands:
            node = node.operands[-1]  # It has attributes, or follows a pragma.
        if not node.is_built_in:
            emitter.statements = (node, *outer)
            self.reached.add(node.position)
        self._t.move_to(node)
        try:
            self._run(node, objects)
        finally:
            emitter.statements = outer

    def _run(self, node: Node, objects: list[Value]) -> None:
        if node.kind in _JUMPS:
            self._t.calls.frame.jumps.append(node)
        match node.kind:
            case _ if node.is_expression:
                self.discarded(node)
            case "decl_stmt":
                for variable in node.operands:
                    objects += self._t.variables.define(variable)
            case "compound_stmt":
                self.block(node)
            case kind if kind in ("if_stmt", "switch_stmt", *_LOOPS):
                self._control(node)
            case "return_stmt":
                self._return(node)
            case "break_stmt" | "continue_stmt":
                frame = self._t.calls.frame
                self._emitter.write(frame.skipping, TRUE)
                if node.kind == "break_stmt" and frame.breakables:
                    self._emitter.write(frame.breakables[-1].left, TRUE)
            case "null_stmt":
                pass
            case kind:
                what = kind.replace("_stmt", " statement").removeprefix("cxx_")
                raise Unsupported(self._t.position_of(node), f"this {what} is not modelled")

    def _control(self, node: Node) -> None:
        """What its header declares lives until the statement ends."""
        objects: list[Value] = []
        if (parts := control_of(node)) is None:
            problem = "this form of header is not modelled"
            raise Unsupported(
                self._t.position_of(node),
                problem,
                "move what stands before a ; in it to a statement of its own",
            )
        if parts.start is not None:
            self._run(parts.start, objects)
        for variable in parts.declared:
            objects += self._t.variables.define(variable)
        if node.kind in _LOOPS:
            self._t.loops.loop(node, parts)
        else:
            objects += self._t.variables.define(parts.variable) if parts.variable else ()
            (self._if if node.kind == "if_stmt" else self._switch)(node, parts)
        self._t.lifetimes.destroy(objects)

    def discarded(self, expression: Node) -> None:
        with self._t.lifetimes.full_expression():
            self._t.expressions.evaluate(expression)

    def truth(self, condition: Node | None) -> Scalar:
        with self._t.lifetimes.full_expression():
            return self._t.expressions.truth(condition) if condition else TRUE

    def _if(self, node: Node, parts: Control) -> None:
        test = parts.condition and parts.condition.bare
        if test and test.kind == "call_expr" and test.name in self._t.api.functions.SCOPES:
            with self._t.api.functions.scope(list(map(self._t.expressions.value, test.arguments))):
                return self.block(parts.body)
        condition, otherwise = self.truth(parts.condition), parts.otherwise
        self._t.move_to(node)
        self._emitter.branch(
            condition, lambda: self.block(parts.body), lambda: otherwise and self.block(otherwise)
        )

    def _switch(self, node: Node, parts: Control) -> None:
        t, emitter, frame = self._t, self._emitter, self._t.calls.frame
        assert parts.condition is not None
        value = t.places.scalar(t.expressions.evaluate(parts.condition))
        t.unit.errors.check_block(parts.body, frame.function)
        body: list[Node] = []
        starts: list[tuple[list[Node], int]] = []
        for each in parts.body.children if parts.body.kind == "compound_stmt" else [parts.body]:
            while each.kind in _LABELS:
                *labels, each = each.operands
                starts.append((labels, len(body)))
            body.append(each)
        starts.sort(key=lambda start: not start[0])

        def fits(labels: Sequence[Node]) -> Scalar:
            if len(labels) > 1:
                raise emitter.unsupported("a range of cases is not modelled", "list them")
            label = t.places.scalar(t.expressions.evaluate(labels[0])) if labels else None
            return t.arithmetic.binary("==", value, label) if label else TRUE

        def run_from(start: int) -> None:
            # C++ lets a jump pass only declarations that initialize nothing.
            self.sequence(
                [each for each in body[:start] if each.kind == "decl_stmt"] + body[start:]
            )

        def try_from(number: int) -> None:
            if number < len(starts):
                labels, start = starts[number]
                emitter.branch(fits(labels), lambda: run_from(start), lambda: try_from(number + 1))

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

    def _return(self, node: Node) -> None:
        t, frame = self._t, self._t.calls.frame
        with t.lifetimes.full_expression():
            for value in node.operands:
                self._set_result(value)
        for flag in (frame.skipping, frame.returned, *(each.left for each in frame.breakables)):
            self._emitter.write(flag, TRUE)

    def _set_result(self, node: Node) -> None:
        t, frame = self._t, self._t.calls.frame
        assert frame.result is not None and frame.function is not None
        kind = frame.function.result_type
        if isinstance(kind, ReferenceType):
            target = t.objects.bound(t.expressions.evaluate(node), kind, node)
            t.objects.assign(frame.result, t.places.address_of(target))
        elif kind == VOID:
            t.expressions.evaluate(node)
        else:
            if isinstance(kind, ClassType):
                self._refuse_elision(node.bare, kind)
            t.construction.initialize(frame.result, node, "")

    def _refuse_elision(self, node: Node, kind: ClassType) -> None:
        """A compiler may or may not build a local variable in the result's place."""
        constructor = node.referenced if is_construction(node) else None
        if constructor is None or not constructor.special or not node.arguments:
            return
        variable = node.arguments[0].bare.referenced
        if variable is not None and variable.kind == "var_decl" and not variable.is_static:
            hint = f"return {kind}(...)"
            self._t.lifetimes.refuse_destructor(kind, "returning a variable", hint)
            if not constructor.is_defaulted and not constructor.is_constexpr:
                problem = (
                    f"returning a variable of type {kind}, which copies itself, is not modelled"
                )
                raise self._emitter.unsupported(problem, hint)
