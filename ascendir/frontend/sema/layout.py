"""Sizes and offsets, as a 64-bit compiler lays types out."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from ascendir.frontend.parse.extensions import PACKED
from ascendir.frontend.parse.syntax import Node, parse_arguments
from ascendir.frontend.sema.ctypes import (
    ULONG,
    ArrayType,
    ClassType,
    CType,
    ReferenceType,
    VoidType,
    numeric,
    referent,
)
from ascendir.frontend.sema.errors import Unsupported
from ascendir.frontend.sema.scopes import Field, Scope
from ascendir.passes.diagnostics import FindingsError

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


class _Plan(NamedTuple):
    offsets: dict[Field, int]
    end: int
    """Of its last member."""
    alignment: int

    @property
    def size(self) -> int:
        return _rounded(max(self.end, 1), self.alignment)


def is_union(kind: ClassType) -> bool:
    return kind.definition is not None and kind.definition.kind == "union_specifier"


class Layout:
    def __init__(self, translator: Translator) -> None:
        self._t = translator
        self._plans: dict[ClassType, _Plan] = {}

    def fields(self, kind: ClassType) -> list[Field]:
        """Those of the bases first."""
        self._t.count_step()
        scope = self._t.templates.members(kind)
        return [*(each for base in scope.bases for each in self.fields(base)), *scope.fields]

    def size(self, kind: CType) -> int:
        kind = referent(kind)
        if isinstance(kind, ArrayType):
            return self.size(kind.element) * (kind.length or 0)
        if isinstance(kind, ClassType):
            return self._plan(kind).size
        if number := numeric(kind):
            return max(1, number.width // 8)
        if isinstance(kind, VoidType):
            return 1
        raise self._t.emitter.unsupported(f"the size of a {kind} is not known")

    def alignment(self, kind: CType) -> int:
        kind = referent(kind)
        if isinstance(kind, ClassType):
            return self._plan(kind).alignment
        return self.alignment(kind.element) if isinstance(kind, ArrayType) else self.size(kind)

    def offsets(self, kind: ClassType) -> dict[Field, int]:
        return self._plan(kind).offsets

    def _plan(self, kind: ClassType) -> _Plan:
        if kind not in self._plans:
            self._plans[kind] = self._laid_out(kind)
        return self._plans[kind]

    def _laid_out(self, kind: ClassType) -> _Plan:
        self._t.count_step()
        scope, node = self._t.templates.members(kind), kind.definition
        assert node is not None
        pack, said = _pack_of(node), said_of_type(node)
        offsets: dict[Field, int] = {}
        end, unpadded, widest = 0, 0, self._asked(said, scope, node)

        def place(alignment: int, size: int) -> int:
            nonlocal end, unpadded, widest
            alignment = min(alignment, pack or alignment)
            start = 0 if is_union(kind) or not size else _rounded(end, alignment)
            if size and not is_union(kind) and _rounded(unpadded, alignment) != start:
                # That depends on whether the ABI takes the base for plain data.
                problem = f"whether {kind} reuses the padding at the end of its base is not known"
                raise Unsupported(node.position, problem, "fill that padding with a member")
            if size:
                end = unpadded = max(end, start + size)
            widest = max(widest, alignment)
            return start

        for base in map(self._plan, scope.bases):
            start = place(base.alignment, base.size if base.end else 0)
            offsets |= {each: start + offset for each, offset in base.offsets.items()}
            unpadded = start + base.end if base.end else unpadded
        for each in scope.fields:
            self._refuse_unknown(each)
            stored, own = ULONG if isinstance(each.type, ReferenceType) else each.type, _said(each)
            natural = 1 if PACKED in (*said, *own) else self.alignment(stored)
            alignment = max(natural, self._asked(own, scope, each.node))
            offsets[each] = start = place(alignment, self.size(stored))
            if not each.name and isinstance(each.type, ClassType):
                offsets |= {f: start + n for f, n in self.offsets(each.type).items()}
        return _Plan(offsets, end, widest)

    def _refuse_unknown(self, member: Field) -> None:
        node = member.node
        if any(child.kind == "bitfield_clause" for child in node.children):
            problem = f"the layout of the bit-field {member.name} is not modelled"
            raise Unsupported(node.position, problem, "use a whole integer, with shifts and masks")
        if (alias := node["type"].tokens[-1].text) in self._t.declarations.aligned_aliases:
            problem = f"the alignment of the alias {alias} is not modelled"
            raise Unsupported(node.position, problem, "put it on the member or on the struct")

    def _asked(self, said: Iterable[str], scope: Scope, node: Node) -> int:
        """The strictest alignment that attributes ask for."""
        widest = 1
        for text in (each for each in said if each != PACKED):
            try:
                (asked,) = self._t.names.arguments(parse_arguments(f"<{text}>", ""), scope)
            except (FindingsError, ValueError):
                asked = None
            if not isinstance(asked, int | CType):
                problem = f"the alignment '({text})' is not understood"
                raise Unsupported(node.position, problem, "write it as a number")
            widest = max(widest, asked if isinstance(asked, int) else self.alignment(asked))
        return widest

    def scalars_in(self, kind: CType) -> int:
        return (
            self.scalars_in(kind.element) * (kind.length or 0) if isinstance(kind, ArrayType) else 1
        )


def said_of_type(definition: Node) -> list[str]:
    """By the attributes of a class or an enumeration: before its body, and right after it."""
    body, after = definition["body"].tokens, definition.neighbours[1]
    head = definition.tokens[1 : len(definition.tokens) - len(body) + 1]
    return [each for token in (*head, *filter(None, [after])) for each in token.layout]


def _said(member: Field) -> list[str]:
    """Attributes ahead of the declarators are for all of them, and the others for their own."""
    node, declarator = member.node, member.declarator
    specifier = node["type"]
    lead = node.tokens[: [*map(id, node.tokens)].index(id(specifier.tokens[0])) + 1]
    tokens = [*lead, *(() if specifier.field("body") else [specifier.neighbours[1]])]
    if declarator is not None:
        is_first = declarator.tokens[0] is specifier.neighbours[1]
        tokens += [*declarator.tokens[is_first:], declarator.neighbours[1]]
    return [each for token in tokens if token for each in token.layout]


def _pack_of(definition: Node) -> int:
    if any(token.text == "virtual" for token in definition.tokens):
        problem = "the layout of a class with something virtual is not modelled"
        raise Unsupported(definition.position, problem, "keep the data in a plain struct")
    # Compilers disagree about one that changes within the class.
    pack, *others = {token.pack for token in definition["body"].tokens if token.text}
    if pack is None or others:
        problem = "the #pragma pack that holds for this class is not understood"
        hint = "write #pragma pack(push, N) with a number before it, and pack(pop) after it"
        raise Unsupported(definition.position, problem, hint)
    return pack


def _rounded(offset: int, alignment: int) -> int:
    return offset + -offset % alignment
