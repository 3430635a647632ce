"""Variables: those of a function, and the static ones, which are made when first used."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ascendir.frontend.parse.ctypes import ArrayType, ClassType, ReferenceType, is_number
from ascendir.frontend.parse.nodes import Node
from ascendir.host.interp.arithmetic import cast
from ascendir.host.interp.classes import size
from ascendir.host.interp.values import NotModelled, Place, Value

if TYPE_CHECKING:
    from ascendir.host.interp.state import State


class Variables:
    def __init__(self, state: State) -> None:
        self._s = state
        self._addresses: dict[str, int] = {}
        """Of the static ones, by their symbols."""
        self._places: dict[Node, Place] = {}

    def define(self, variable: Node) -> None:
        s = self._s
        if variable.is_invalid:
            raise s.program.not_compiled(variable)
        if variable.is_static:
            s.frame.variables[variable] = self.static(variable)
        elif isinstance(variable.type, ReferenceType) and variable.initializer:
            self.bind(variable, s.expressions.evaluate(variable.initializer))
        elif element := variable.variable_array_element:
            length = int(s.expressions.number(variable.operands[0]).number)
            s.construction.default(place := s.new(ArrayType(element, length)), zeroes=False)
            s.frame.variables[variable] = place
        else:
            place = s.frame.variables[variable] = s.new(variable.type)
            s.construction.initialize(place, variable.initializer)
            self._bind_parts(variable, place)

    def bind(self, variable: Node, value: Value) -> None:
        assert isinstance(variable.type, ReferenceType)
        place = self._s.construction.bound(variable.type.target, value)
        self._s.frame.variables[variable] = place
        self._bind_parts(variable, place)

    def _bind_parts(self, variable: Node, whole: Place) -> None:
        """Of a structured binding."""
        if variable.kind != "unexposed_decl":
            return
        kind, parts = whole.type, list[Place]()
        if isinstance(kind, ClassType):
            parts = [Place(each.type, whole.address + at) for each, at in kind.all_fields]
        elif isinstance(kind, ArrayType):
            step = size(kind.element)
            parts = [Place(kind.element, whole.address + n * step) for n in range(kind.length or 0)]
        names = [each for each in variable.children if each.kind == "unexposed_decl"]
        if len(parts) != len(names):
            raise NotModelled(f"this structured binding of a {kind} is not modelled")
        self._s.frame.variables |= dict(zip(names, map(self._s.referent, parts), strict=True))

    def static(self, declared: Node) -> Place:
        """Or a local constant, which a lambda need not capture."""
        if declared not in self._places:
            variable = self._s.program.variable(declared)
            if variable.is_invalid or not (variable.is_static or variable.is_const):
                raise self._s.program.not_compiled(variable)
            if variable.symbol not in self._addresses:
                self._make(variable)
            kind = variable.type if isinstance(declared.type, ArrayType) else declared.type
            self._places[declared] = self._s.referent(Place(kind, self._addresses[variable.symbol]))
        return self._places[declared]

    def _make(self, variable: Node) -> None:
        s, kind = self._s, variable.type
        s.program.check_declaration(variable)
        # Its temporaries are kept, since a reference or a list may go on naming them.
        outer, s.frame.blocks = s.frame.blocks, []
        try:
            place = s.new(kind)
            self._addresses[variable.symbol] = place.address
            s.memory.fill(place.address, 0, size(kind))
            if variable.is_const and is_number(kind) and isinstance(variable.constant, int | float):
                s.memory.store(kind, place.address, cast(variable.constant, kind))
            else:
                s.construction.initialize(place, variable.initializer)
        except BaseException:
            self._addresses.pop(variable.symbol, None)
            raise
        finally:
            s.frame.blocks = outer
