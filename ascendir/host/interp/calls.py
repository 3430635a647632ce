"""Calls: of functions in any translation unit, virtual methods, closures and our natives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ascendir.frontend.parse.ctypes import (
    VOID,
    ClassType,
    CType,
    IntType,
    OtherType,
    PointerType,
    ReferenceType,
    referent,
)
from ascendir.frontend.parse.nodes import FUNCTIONS, Node
from ascendir.frontend.parse.syntax import (
    Captures,
    calls_result,
    captures_of,
    default_of,
    is_construction,
    is_default,
)
from ascendir.host.interp.arithmetic import cast
from ascendir.host.interp.classes import base_offset, overrider
from ascendir.host.interp.values import NOTHING, NotModelled, Place, Scalar, Undefined, Value

if TYPE_CHECKING:
    from ascendir.host.interp.state import State

MAX_DEPTH = 200
_FUNCTION = PointerType(OtherType("function"))
_TEXT = PointerType(IntType(8, True))
_NATIVES = "__host"


class Calls:
    def __init__(self, state: State) -> None:
        self._s, self._depth = state, 0
        self._functions: dict[int, Node] = {}
        self._addresses: dict[str, int] = {}
        self._captures: dict[CType, Captures] = {}

    def pointer_to(self, function: Node) -> Scalar:
        if function.symbol not in self._addresses:
            address = self._addresses[function.symbol] = self._s.memory.allocate(0)
            self._functions[address] = function
        return Scalar(_FUNCTION, self._addresses[function.symbol])

    def function_at(self, address: int | float) -> Node:
        if (function := self._functions.get(int(address))) is None:
            raise Undefined("calls through a pointer that names no function")
        return function

    def expression(self, node: Node, result: Place | None = None) -> Value:
        """A class that it returns is built in `result`, if that is given."""
        s, function, arguments = self._s, node.referenced, node.arguments
        if is_construction(node):
            s.construction.initialize(place := s.new(node.type), node)
            return place._replace(is_temporary=True)
        if not node.operands:
            raise s.program.not_compiled(node)
        if function is None or function.kind not in FUNCTIONS or calls_result(node):
            function = self.function_at(s.expressions.number(node.operands[0]).number)
            return self.run(function, self.arguments(function, arguments), None, result)
        if not function.takes_object:
            return self.run(function, self.arguments(function, arguments), None, result)
        callee = node.operands[0].bare
        is_operator = len(arguments) > len(function.parameters) and callee.kind != "member_ref_expr"
        is_operator |= callee.kind == "member_ref_expr" and callee.referenced is not function
        this = s.expressions.evaluate(arguments[0]) if is_operator else s.expressions.holder(callee)
        if not isinstance(this, Place):
            raise s.program.not_compiled(node)
        assert function.owner is not None
        owner = function.owner.type
        this = Place(owner, this.address + (base_offset(this.type, owner) or 0))
        if function.kind == "conversion_function" and owner in self._captures:
            return self.without_closure(owner)
        args = self.arguments(function, arguments[is_operator:])
        if function.is_defaulted:
            if function.special:
                s.construction.copy(this, args[0], function.special)
            return this
        is_qualified = any(each.kind in ("type_ref", "template_ref") for each in callee.children)
        if function.is_virtual and not is_qualified:
            whole = s.construction.whole_object(this)
            assert isinstance(whole.type, ClassType)
            function, offset = overrider(whole.type, function)
            this = this._replace(address=whole.address + offset)
        return self.run(function, args, this, result)

    def without_closure(self, closure: CType) -> Scalar:
        assert isinstance(closure, ClassType)
        return self.pointer_to(next(each for each in closure.methods if each.name == "operator()"))

    def arguments(self, function: Node, given: Sequence[Node | Value]) -> list[Place]:
        """What each parameter names."""
        s, args = self._s, list[Place]()
        for index, parameter in enumerate(function.parameters):
            argument = given[index] if index < len(given) else None
            if argument is None or (isinstance(argument, Node) and is_default(argument)):
                argument = default_of(function, index) or argument
            if argument is None:
                raise s.program.not_compiled(function)
            if isinstance(kind := parameter.type, ReferenceType):
                value = s.expressions.evaluate(argument) if isinstance(argument, Node) else argument
                args.append(s.construction.bound(kind.target, value))
                continue
            args.append(place := s.new(kind))
            if isinstance(argument, Node):
                s.construction.initialize(place, argument)
            else:
                s.construction.from_value(place, argument)
        return args

    def run(
        self,
        declared: Node,
        args: Sequence[Place],
        this: Place | None = None,
        result: Place | None = None,
    ) -> Value:
        s, kind = self._s, declared.result_type
        if declared.owner and declared.owner.name == _NATIVES and declared.definition is None:
            return self._native(declared, args)
        function = s.program.function(declared)
        if result is None or isinstance(kind, ReferenceType):
            result = None if kind == VOID else s.new(kind)
        outer, statement = s.frame, s.statement
        s.frame = frame = type(outer)(
            function, None, {}, result and result._replace(type=function.result_type)
        )
        # Each translation unit has types of its own, for the same bytes.
        for parameter, place in zip(function.parameters, args, strict=True):
            frame.variables[parameter] = Place(referent(parameter.type), place.address)
        if this and function.owner:
            frame.this = Place(function.owner.type, this.address)
            self._unpack(frame.this)
        self._depth += 1
        try:
            if self._depth > MAX_DEPTH:
                raise NotModelled(f"calls nest more than {MAX_DEPTH} deep")
            if function.kind == "constructor" and frame.this:
                s.construction.written_members(function, frame.this)
            assert function.body is not None
            if not s.statements.run(function.body) and result:
                raise Undefined(f"reaches the end of {function.name}, which has to return a value")
        finally:
            self._depth, s.frame = self._depth - 1, outer
            for block in frame.blocks:
                s.memory.free(block)
        s.statement = statement
        if result is None:
            return NOTHING
        if isinstance(kind, ReferenceType):
            return s.referent(result)
        return (
            result._replace(is_temporary=True) if isinstance(kind, ClassType) else s.scalar(result)
        )

    def _native(self, function: Node, args: Sequence[Place]) -> Value:
        s, kind = self._s, function.result_type
        given = [(each.type, s.scalar(each).number) for each in args]
        native = next(getattr(e, function.name) for e in s.natives if hasattr(e, function.name))
        returned = native(*(s.memory.text(int(n)) if t == _TEXT else n for t, n in given))
        if isinstance(returned, str):
            return Scalar(kind, s.memory.holding_text(returned))
        return NOTHING if returned is None else Scalar(kind, cast(returned, kind))

    def capture(self, closure: Place, node: Node) -> None:
        s = self._s
        assert isinstance(closure.type, ClassType)
        if closure.type not in self._captures:
            if (captures := captures_of(closure.type, node)) is None:
                raise NotModelled("capturing a pack is not modelled")
            self._captures[closure.type] = captures
        for field, variable in self._captures[closure.type].items():
            part = Place(field.type, closure.address + field.offset)
            if variable is None:
                this = s.expressions.this(node)
                is_pointer = isinstance(field.type, PointerType)
                s.construction.from_value(
                    part, Scalar(field.type, this.address) if is_pointer else this
                )
            elif variable.name_location == field.node.name_location and variable.initializer:
                s.construction.initialize(part, variable.initializer)
            else:
                value = s.frame.variables.get(variable) or s.variables.static(variable)
                s.construction.from_value(part, value)

    def _unpack(self, closure: Place) -> None:
        """Gives a lambda's body its variables and its `this`."""
        s = self._s
        for field, variable in self._captures.get(closure.type, {}).items():
            part = s.referent(Place(field.type, closure.address + field.offset))
            if variable is not None:
                s.frame.variables[variable] = part
            elif isinstance(field.type, PointerType):
                s.frame.this = Place(field.type.pointee, int(s.scalar(part).number))
            else:
                s.frame.this = part
