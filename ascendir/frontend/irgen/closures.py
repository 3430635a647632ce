"""Lambdas. A closure is an object with a field for each capture, as clang makes it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ascendir.frontend.irgen.values import Place, Record, Value
from ascendir.frontend.parse.ctypes import PointerType, ReferenceType
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.syntax import Captures, captures_of

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


def capture(t: Translator, closure: Record, node: Node) -> None:
    if (captures := captures_of(closure.type, node)) is None:
        raise t.emitter.unsupported("capturing a pack is not modelled", "pass it as arguments")
    t.calls.captures[closure.type] = captures
    for field, variable in captures.items():
        part = closure.members[field]
        if variable is None:
            value = t.calls.this(node)
        elif variable.name_location == field.node.name_location and variable.initializer:
            t.construction.member(field, variable.initializer, variable.name, part)
            continue
        else:
            value = t.variables.value_of(variable, node)
        is_by_address = isinstance(field.type, ReferenceType if variable else PointerType)
        if is_by_address:
            t.objects.assign(part, t.places.address_of(value))
        else:
            t.construction.from_value(part, value)


def unpacked(
    t: Translator, closure: Value, captures: Captures
) -> tuple[dict[Node, Value], Place | None]:
    """The variables that its body sees, and its `this`."""
    variables: dict[Node, Value] = {}
    this = None
    for field, variable in captures.items():
        part = t.places.member(closure, field)
        if variable is not None:
            variables[variable] = part
        else:
            this = t.places.pointee(part) if isinstance(field.type, PointerType) else part
    return variables, this
