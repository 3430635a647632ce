"""Whether an expression is `const`, and whether it is a temporary. Only overloads care.

Types leave `const` out, so it is read from the declarations and kept beside the values. None
stands for what cannot be told.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ascendir.frontend.parse.syntax import Node, has_word, inner_declarator
from ascendir.frontend.sema.ctypes import ArrayType, CType, ReferenceType
from ascendir.frontend.sema.values import Place, Value

if TYPE_CHECKING:
    from ascendir.frontend.sema.scopes import Field, Function, Scope


class Qualities(NamedTuple):
    consts: tuple[bool | None, ...] = ()
    """Of the object, then of what it points to, and so on. An array counts as a pointer."""
    is_temporary: bool | None = None
    reference: str = ""
    """The `&` or `&&` that it is declared with."""

    def is_const(self, level: int = 0) -> bool | None:
        return self.consts[level] if level < len(self.consts) else None

    def either(self, other: Qualities) -> Qualities:
        consts = (a if a == b else None for a, b in zip(self.consts, other.consts, strict=False))
        is_alike = self.is_temporary == other.is_temporary
        return Qualities(tuple(consts), self.is_temporary if is_alike else None)


UNKNOWN = Qualities()
PLAIN = Qualities((False,), is_temporary=False)


class Arguments(list[Value]):
    """Those of a call or an initializer, with what their expressions tell beyond the values."""

    def __init__(self, values: Iterable[Value] = (), qualities: Iterable[Qualities] = ()) -> None:
        super().__init__(values)
        self.qualities = list(qualities)
        self.receiver = UNKNOWN
        """Of the object whose method is called."""
        self.call: Node | None = None
        self.copies: Sequence[Value] = ()
        """In braces, each is read before the next is evaluated. These are the values read."""


def qualities_of(args: Sequence[Value] | None, index: int) -> Qualities:
    if args is None or index >= len(args):
        return UNKNOWN
    known = args.qualities[index : index + 1] if isinstance(args, Arguments) else []
    found = known[0] if known else UNKNOWN
    return found if isinstance(args[index], Place) else Qualities((False, *found.consts[1:]), True)


def frozen(own: Qualities, kind: CType, is_const: bool | None) -> Qualities:
    """Of a part of an object, whose `const` reaches an array's elements and stops at a pointer."""
    if is_const is False:
        return own
    depth = 1
    while isinstance(kind, ArrayType):
        depth, kind = depth + 1, kind.element
    consts = (own.is_const(level) or is_const for level in range(depth))
    return own._replace(consts=(*consts, *own.consts[depth:]))


def is_deduced(declaration: Node, function: Function | None) -> bool:
    written = declaration["type"].text
    return written in ("auto", *(each.name for each in (function.template if function else ())))


class Constness:
    def __init__(self) -> None:
        self.noted: dict[Node, Qualities] = {}
        """Of names, members, casts and calls, as they were last evaluated."""
        self.globals: dict[int, Qualities] = {}
        """By the identity of the variable, which many names can reach."""
        self.has_const_argument = False
        """Whether any template has been given a `const` type."""
        self._aliases: dict[str, bool] = {}
        """Aliases and template parameters, and whether each is written with a `const`."""
        self._const_aliases: set[str] = set()

    def add_alias(self, name: str, definition: Node | None) -> None:
        is_veiled = definition is not None and self._may_hide_const(definition)
        self._aliases[name] = self._aliases.get(name, False) or is_veiled
        if is_veiled and definition and any(each.text == "const" for each in definition.tokens):
            self._const_aliases.add(name)

    def note_arguments(self, arguments: Node) -> bool:
        """Whether a template's arguments are written with a `const`, or with an alias of one."""
        words = (token.text for token in arguments.tokens)
        found = any(word == "const" or word in self._const_aliases for word in words)
        self.has_const_argument |= found
        return found

    def _may_hide_const(self, node: Node) -> bool:
        specifier = node.field("type") or node
        return specifier.field("body") is None and any(
            word in ("const", "decltype")
            or (word in self._aliases and (self._aliases[word] or self.has_const_argument))
            for word in (token.text for token in node.tokens)
        )

    def of(self, node: Node) -> Qualities:
        """Of an expression that has just been evaluated."""
        if node in self.noted:
            return self.noted[node]
        match node.kind:
            case "parenthesized_expression" | "comma_expression":
                return self.of(node.children[-1])
            case "assignment_expression":
                return self.of(node["left"])
            case "pointer_expression" if node.operator == "&":
                return Qualities((False, *self.of(node["argument"]).consts), True)
            case "pointer_expression" | "subscript_expression":
                return self.pointee(node["argument"])
            case "update_expression":
                return self.of(node["argument"])
            case "binary_expression":
                return Qualities((False, *self.of(node["left"]).consts[1:]), True)
            case "conditional_expression":
                return self.of(node["consequence"]).either(self.of(node["alternative"]))
            case _:
                return UNKNOWN

    def pointee(self, pointer: Node) -> Qualities:
        return Qualities(self.of(pointer).consts[1:], False)

    def of_holder(self, access: Node) -> Qualities:
        return (self.pointee if access.operator == "->" else self.of)(access["argument"])

    def of_name(self, name: str, value: Value, scope: Scope) -> Qualities:
        home = scope.local_home(name)
        return home.qualities.get(name, UNKNOWN) if home else self.globals.get(id(value), UNKNOWN)

    @staticmethod
    def of_this(scope: Scope) -> Qualities:
        """Of `*this`."""
        while "this" not in scope.qualities and scope.parent:
            scope = scope.parent
        return scope.qualities.get("this", PLAIN)

    def of_member(self, member: Field, holder: Qualities) -> Qualities:
        own = self.declared(member.node, member.declarator)
        if isinstance(member.type, ReferenceType):
            return own
        is_const = False if has_word(member.node, "mutable") else holder.is_const()
        return frozen(own, member.type, is_const)._replace(is_temporary=holder.is_temporary)

    def declared(
        self,
        node: Node,
        declarator: Node | None,
        given: Qualities = UNKNOWN,
        function: Function | None = None,
    ) -> Qualities:
        """A type that is deduced, as `function`'s parameters are, takes after what is `given`."""
        is_veiled = self._may_hide_const(node["type"])
        consts = [has_word(node, "const") or (None if is_veiled else False)]
        reference, extents = "", 0
        while declarator is not None:
            kind = declarator.kind.removeprefix("abstract_")
            if kind == "pointer_declarator":
                consts.insert(0, has_word(declarator, "const"))
            elif kind == "array_declarator":
                consts.insert(0, consts[0])
            elif kind == "reference_declarator":
                reference = declarator.words[0]
            elif kind not in ("init_declarator", "parenthesized_declarator"):
                break
            is_array = kind == "array_declarator"
            extents += is_array
            declarator = (
                declarator.field("declarator") if is_array else inner_declarator(declarator)
            )
        if node.kind != "function_definition" and has_word(node, "constexpr"):
            consts[: 1 + extents] = [True] * (1 + extents)
        if is_deduced(node, function) and (reference or consts[1:]):
            consts[-1] = consts[-1] or given.is_const(len(consts) - 1)
        rest = () if is_veiled else given.consts[len(consts) :]
        return Qualities((*consts, *rest), False, reference)

    def made(
        self,
        node: Node,
        declarator: Node | None,
        given: Qualities = UNKNOWN,
        function: Function | None = None,
    ) -> Qualities:
        """Of a cast to the type, or of a call that returns it."""
        found = self.declared(node, declarator, given, function)
        # A name may stand for a reference, as the `T` of `T&&` can.
        is_named = node["type"].text in self._aliases
        is_temporary = None if is_named and found.reference == "&&" else found.reference != "&"
        return found._replace(is_temporary=is_temporary)
