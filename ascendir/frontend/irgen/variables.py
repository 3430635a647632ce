"""What each variable names: a place of its function's frame, or one that is made on first use."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ascendir.frontend.errors import Unsupported
from ascendir.frontend.irgen.values import Place, Scalar, Slot, Value
from ascendir.frontend.parse.ctypes import (
    LONG,
    ArrayType,
    ClassType,
    FloatType,
    IntType,
    ReferenceType,
)
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.tiling_keys import KEY_VARIABLE

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_CONSTEXPR = re.compile(r"((static|inline|const)\s+)*constexpr\b")


class Variables:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self._globals: dict[Node, Value] = {}
        self._mutable: set[Slot] = set()
        self._tables: dict[Place, Node] = {}

    def value_of(self, variable: Node, use: Node) -> Value:
        known = self._t.calls.frame.variables.get(variable) or self._globals.get(variable)
        if known is not None:
            return known
        if variable.is_built_in and variable.name == KEY_VARIABLE:
            return self._t.api.whole_tiling_key()
        if "anew" in variable.marks and variable.initializer:
            return self._t.expressions.value(variable.initializer)
        if variable.kind not in ("var_decl", "unexposed_decl") or not (
            variable.is_static or variable.is_const
        ):
            raise self._t.not_compiled(use)
        made = self._globals[variable] = self._global(variable.definition or variable, use)
        return made

    def _global(self, variable: Node, use: Node) -> Value:
        """Or a local constant, which a lambda or a template's argument need not capture."""
        t, emitter = self._t, self._emitter
        if variable in self._globals:
            return self._globals[variable]
        if variable.is_invalid:
            raise t.unit.errors.failure(variable, f"'{variable.name}'")
        if variable.is_const and (constant := t.expressions.folded(variable)):
            return constant
        if variable.address_space == 1:
            return t.api.functions.in_ub(variable)
        if variable.definition is None and variable.initializer is None:
            problem = f"'{variable.name}' is declared, but not defined in this source"
            raise Unsupported(t.position_of(use), problem, "add its file with --include")
        outer, emitter.reads = emitter.reads, set[Slot]()
        try:
            with emitter.at_entry(), t.deeper(variable), t.calls.outside_functions():
                made = self._made(variable, zeroes=True)
        finally:
            reads, emitter.reads = emitter.reads, outer
        # It is initialized when it is first used, and by then a variable may have changed.
        if not reads.isdisjoint(self._mutable):
            problem = f"initializing {variable.name} from a variable is not modelled"
            raise emitter.unsupported(problem, "make that variable constexpr")
        if isinstance(made, Slot) and not variable.is_const:
            self._mutable.add(made)
        return self._globals.setdefault(variable, made)

    def _made(self, variable: Node, *, zeroes: bool = False) -> Value:
        objects, kind, initializer = self._t.objects, variable.type, variable.initializer
        if isinstance(kind, ReferenceType) and initializer is not None:
            return objects.bound(self._t.expressions.evaluate(initializer), kind, variable)
        place = objects.blank(kind, variable, is_table=variable.is_static and variable.is_const)
        if variable.parent is not None and not variable.is_static:
            self._t.calls.frame.variables[variable] = place
        if variable.is_static and variable.is_const and isinstance(kind, ArrayType):
            self._tables[place] = variable
        if zeroes:
            self._t.construction.zero(place)
        self._t.construction.initialize(place, initializer, variable.name)
        return place

    def table_in_gm(self, array: Place) -> Scalar | None:
        """A pointer to a constant array of numbers, which the compiler places in GM."""
        t, variable, kind = self._t, self._tables.get(array), array.type
        initializer = variable and variable.initializer
        if not (variable and initializer and initializer.kind == "init_list_expr"):
            return None
        if not (isinstance(kind, ArrayType) and isinstance(kind.element, IntType | FloatType)):
            return None
        with t.calls.outside_functions():
            items = [t.places.scalar(t.expressions.value(each)) for each in initializer.operands]
        items += [Scalar(LONG, 0)] * ((kind.length or 0) - len(items))
        numbers = [t.arithmetic.convert(each, kind.element).value for each in items]
        known = [each for each in numbers if isinstance(each, int | float)]
        return t.parameters.table(variable, kind.element, known) if known == numbers else None

    def define(self, variable: Node) -> list[Value]:
        """Enters a local variable. Returns the object that ends with it, if there is one."""
        t = self._t
        if variable.is_invalid:
            raise t.unit.errors.failure(variable, f"'{variable.name}'")
        if variable.address_space:
            return []  # It is placed when it is first used.
        is_constexpr = variable.is_const and _CONSTEXPR.match(variable.text)
        if is_constexpr and (constant := t.expressions.folded(variable)):
            t.calls.frame.variables[variable] = constant
            return []
        if variable.is_static and not is_constexpr:
            if any(map(_is_mutable_local, variable.walk())):
                problem = "a static variable that starts from a local one is not modelled"
                raise Unsupported(t.position_of(variable), problem, "make it a member")
            if not variable.is_const:
                return []  # Like a global, it is made when it is first used.
        with t.lifetimes.full_expression():
            return self.bind(variable, self._made(variable))

    def bind(self, variable: Node, value: Value) -> list[Value]:
        t = self._t
        t.calls.frame.variables[variable] = value
        if variable.kind == "unexposed_decl":
            self._bind_parts(variable, value)
        if t.lifetimes.has_destructor(value.type):
            t.calls.note_effect()
        return t.lifetimes.extend(value) if isinstance(variable.type, ReferenceType) else [value]

    def _bind_parts(self, variable: Node, whole: Value) -> None:
        """A structured binding."""
        places, kind, parts = self._t.places, whole.type, list[Value]()
        names = [each for each in variable.children if each.kind == "unexposed_decl"]
        if isinstance(kind, ClassType):
            parts += (places.member(whole, each) for each, _ in kind.all_fields)
        elif isinstance(kind, ArrayType) and isinstance(whole, Place):
            parts += (places.element(whole, Scalar(LONG, n)) for n in range(kind.length or 0))
        # With `std::tuple_size`, the parts are whatever `get` returns.
        is_by_get = isinstance(kind, ClassType) and "tuple_size" in self._t.unit.specialized
        if len(parts) != len(names) or (is_by_get and not _is_our_tuple(kind)):
            problem = f"this structured binding of a {kind} is not modelled"
            raise self._emitter.unsupported(problem, "declare a variable for each part")
        self._t.calls.frame.variables |= dict(zip(names, parts, strict=True))


def _is_our_tuple(kind: object) -> bool:
    return isinstance(kind, ClassType) and kind.declaration.is_built_in


def _is_mutable_local(node: Node) -> bool:
    named = node.referenced if node.kind == "decl_ref_expr" else None
    is_variable = named is not None and named.kind in ("var_decl", "parm_decl")
    return named is not None and is_variable and not (named.is_const and named.constant is not None)
