"""Lambdas, and what they capture."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.sema.constness import frozen
from ascendir.frontend.sema.errors import Unsupported
from ascendir.frontend.sema.scopes import Function, Scope
from ascendir.frontend.sema.values import Closure, Place, Value

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


def make_closure(t: Translator, node: Node, scope: Scope) -> Value:
    """What it captures by value is copied now."""
    captures, listed = Scope(scope), node["captures"].text[1:-1].replace(" ", "").split(",")
    if any("=" in each[1:] or each == "*this" for each in listed):
        raise Unsupported(node.position, "this capture is not modelled", "capture a variable")
    function = Function("lambda", node, node.field("declarator") or node, captures, [])
    copied: set[str] = set()
    for name in _identifiers(node["body"]):
        if (home := scope.local_home(name)) is None:
            continue
        # It is entered even by reference, or a later variable of that name could hide it.
        value, known = home.names[name], home.qualities[name]
        is_copied = name in listed or ("=" in listed and f"&{name}" not in listed)
        if is_copied and isinstance(value, Place):
            copied.add(name)
            t.lifetimes.refuse_destructor(value.type, "a capture", "capture it with &")
            value = t.objects.variable(value.type, [value], (node, name), name)
            known = known if function.is_mutable else frozen(known, value.type, True)
        captures.names[name], captures.qualities[name] = value, known
    return Closure(function, t.calls.frame.this, frozenset(copied))


def copy_of(t: Translator, closure: Closure) -> Closure:
    """A mutable lambda's copy has captures of its own. No other can tell the difference."""
    function, old = closure.function, closure.function.scope
    if not function.is_mutable:
        return closure
    captures = replace(old, names=dict(old.names))
    for name, value in old.names.items():
        if isinstance(value, Place) and name in closure.copied:
            captures.names[name] = t.objects.variable(
                value.type, [value], (function.node, name), name
            )
    return replace(closure, function=replace(function, scope=captures))


def _identifiers(node: Node) -> dict[str, None]:
    if node.kind == "identifier":
        return {node.text: None}
    return {name: None for child in node.children for name in _identifiers(child)}
