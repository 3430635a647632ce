"""From clang's canonical types to ours."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from ascendir.frontend.parse import libclang
from ascendir.frontend.parse.ctypes import (
    BFLOAT,
    BOOL,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    VOID,
    ApiType,
    ArrayType,
    ClassType,
    CType,
    EnumType,
    Field,
    IntType,
    OtherType,
    PointerType,
    ReferenceType,
)
from ascendir.frontend.parse.libclang import TYPE_KINDS, ClangType, lib

if TYPE_CHECKING:
    from ascendir.frontend.parse.nodes import Node
    from ascendir.frontend.parse.tree import Tree

_API_NAMESPACE = "__api"
_SIGNED = ("char_s", "schar", "wchar", "short", "int", "long", "longlong")
_UNSIGNED = ("char_u", "uchar", "char16", "char32", "ushort", "uint", "ulong", "ulonglong")
_PLAIN: dict[str, CType] = {
    "void": VOID,
    "bool": BOOL,
    "float": FLOAT,
    "double": DOUBLE,
    "nullptr": PointerType(VOID),
}
_BY_SPELLING: dict[str, CType] = {"_Float16": HALF, "__fp16": HALF, "__bf16": BFLOAT}
_BY_SPELLING["_BitInt(4)"] = IntType(4, True)
_BY_SPELLING.update({f"unsigned _BitInt({n})": IntType(n, False) for n in (256, 2048, 4096)})


class TypeReader:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._known: dict[int, CType] = {}
        self._declared: dict[Node, CType] = {}

    def of(self, written: ClangType) -> CType:
        if (kind := self._known.get(key := written.data[0])) is None:
            kind = self._known[key] = self._read(lib.clang_getCanonicalType(written))
        return kind

    def _read(self, kind: ClangType) -> CType:
        name = TYPE_KINDS.get(kind._kind_id, "")
        match name:
            case _ if name in _PLAIN:
                return _PLAIN[name]
            case _ if name in _SIGNED or name in _UNSIGNED:
                return IntType(8 * lib.clang_Type_getSizeOf(kind), name in _SIGNED)
            case "pointer":
                pointee = lib.clang_getPointeeType(kind)
                return PointerType(self.of(pointee), lib.clang_getAddressSpace(pointee))
            case "lvaluereference" | "rvaluereference":
                target = lib.clang_getPointeeType(kind)
                writes = name == "lvaluereference" and not lib.clang_isConstQualifiedType(target)
                return ReferenceType(self.of(target), writes)
            case "constantarray" | "incompletearray":
                length = lib.clang_getArraySize(kind)
                element = self.of(lib.clang_getArrayElementType(kind))
                return ArrayType(element, length if length >= 0 else None)
            case "enum" | "record":
                declaration = self._tree.declaration(lib.clang_getTypeDeclaration(kind))
                assert declaration is not None
                if declaration not in self._declared:
                    self._declared[declaration] = self._named(declaration)
                return self._declared[declaration]
            case _:
                spelling = libclang.text(lib.clang_getTypeSpelling(kind))
                return _BY_SPELLING.get(
                    re.sub(r"const |volatile |__attr.*\) ", "", spelling)
                ) or OtherType(spelling)

    def _named(self, declaration: Node) -> CType:
        if declaration.kind == "enum_decl":
            underlying = self.of(lib.clang_getEnumDeclIntegerType(declaration.cursor))
            return EnumType(
                declaration.name, underlying if isinstance(underlying, IntType) else INT
            )
        if declaration.owner is not None and declaration.owner.name == _API_NAMESPACE:
            return ApiType(declaration.name, declaration.template_arguments)
        return _Class(declaration)


class _Class(ClassType):
    def __init__(self, declaration: Node) -> None:
        self.declaration, self.name = declaration, declaration.name
        self._type = lib.clang_getCursorType(declaration.cursor)

    @property
    def spelling(self) -> str:
        return libclang.text(lib.clang_getTypeSpelling(lib.clang_getCanonicalType(self._type)))

    def _members(self, visit: Callable[..., int]) -> list[Node]:
        tree = self.declaration.tree
        return [tree.node(each, None) for each in libclang.members(visit, self._type)]

    @cached_property
    def size(self) -> int:
        return lib.clang_Type_getSizeOf(self._type)

    @cached_property
    def fields(self) -> list[Field]:
        return [
            Field(
                "" if each.name and not each.name.isidentifier() else each.name,
                each,
                lib.clang_Cursor_getOffsetOfField(each.cursor) // 8,
                bool(lib.clang_Cursor_isBitField(each.cursor)),
            )
            for each in self._members(lib.clang_Type_visitFields)
        ]

    @cached_property
    def bases(self) -> dict[CType, int]:
        return {
            each.type: lib.clang_getOffsetOfBase(self.declaration.cursor, each.cursor) // 8
            for each in self._members(lib.clang_visitCXXBaseClasses)
        }

    @cached_property
    def has_virtual_base(self) -> bool:
        bases = self._members(lib.clang_visitCXXBaseClasses)
        return any(lib.clang_isVirtualBase(each.cursor) for each in bases)

    @cached_property
    def methods(self) -> list[Node]:
        return self._members(lib.clang_visitCXXMethods)
