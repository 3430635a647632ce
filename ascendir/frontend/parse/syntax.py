"""What libclang does not say of expressions and classes, told from the shape of the tree."""

from ascendir.frontend.parse.ctypes import VOID, ArrayType, ClassType, CType, Field, OtherType
from ascendir.frontend.parse.nodes import Node

CASTS = (
    "cstyle_cast_expr",
    "cxx_static_cast_expr",
    "cxx_reinterpret_cast_expr",
    "cxx_const_cast_expr",
    "cxx_functional_cast_expr",
)
FOLDED = (
    "integer_literal",
    "floating_literal",
    "character_literal",
    "cxx_bool_literal_expr",
    "cxx_unary_expr",
    "size_of_pack_expr",
)
COPIES = ("copy constructor", "move constructor")
_WRAPPERS = ("unexposed_expr", "paren_expr", "compound_literal_expr", *CASTS)

Captures = dict[Field, Node | None]
"""The variable that each field of a closure holds. None is `this`."""


def unwrapped(node: Node) -> Node:
    while node.kind in _WRAPPERS and node.operands and node.operands[-1].type == node.type:
        node = node.operands[-1]
    return node


def is_construction(node: Node) -> bool:
    return node.kind == "call_expr" and getattr(node.referenced, "kind", "") == "constructor"


def is_default(argument: Node) -> bool:
    """It stands for a parameter's default, and has no place in the text."""
    return (
        argument.kind == "unexposed_expr" and not argument.children and not argument.position.line
    )


def default_of(function: Node, index: int) -> Node | None:
    forms = filter(None, (function, function.definition))
    return next(filter(None, (each.parameters[index].initializer for each in forms)), None)


def calls_result(call: Node) -> bool:
    """libclang names the inner function for `f()()`, where that returns a pointer."""
    callee = call.operands[0]
    return callee.bare.kind == "call_expr" and isinstance(
        getattr(callee.type, "pointee", None), OtherType
    )


def is_plain_declaration(construction: Node) -> bool:
    """`T()` and `T{}` zero the members, and a plain `T t;` does not."""
    return construction.text.isidentifier() and construction.spelled_at == construction.position


def designators_of(item: Node) -> list[Node]:
    return (
        [each for each in item.children if each.kind == "member_ref"] if item.type == VOID else []
    )


def is_aggregate(kind: CType) -> bool:
    if not isinstance(kind, ClassType):
        return isinstance(kind, ArrayType)
    provided = (each.kind == "constructor" and not each.is_defaulted for each in kind.methods)
    return not any(provided) and not kind.declaration.has_constructor_template


def constructors_of(kind: ClassType) -> list[Node]:
    return [each for each in kind.methods if each.kind == "constructor"]


def own_copy(kind: ClassType, special: str) -> Node | None:
    """A class without a move of its own is copied."""
    for wanted in (special, special.replace("move", "copy")):
        if found := [each for each in kind.methods if each.special == wanted]:
            own = [each for each in found if not each.is_defaulted]
            return next((each for each in own if each.definition), own[0]) if own else None
    return None


def captures_of(closure: ClassType, node: Node) -> Captures | None:
    """None if the lambda captures a pack.

    A field has no name. It stands where its capture is written, or its variable first used.
    """
    uses = (each for each in node.walk() if each.kind in ("variable_ref", "decl_ref_expr"))
    named = {each.name_location: each.referenced for each in uses}
    places = [field.node.name_location for field in closure.fields]
    if len(set(places)) < len(places):
        return None
    captures = {field: named.get(field.node.name_location) for field in closure.fields}
    return {f: v if v and v.kind != "cxx_method" else None for f, v in captures.items()}
