"""Facts of classes: where a base lies, and which method overrides another."""

from collections.abc import Iterator

from ascendir.frontend.parse.ctypes import (
    ArrayType,
    ClassType,
    CType,
    PointerType,
    ReferenceType,
    size_of,
)
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.syntax import own_copy
from ascendir.host.interp.values import NotModelled

_POINTER_BYTES = 8


def size(kind: CType) -> int:
    found = _POINTER_BYTES if isinstance(kind, ReferenceType) else size_of(kind)
    if found is None:
        raise NotModelled(f"an object of type {kind} is not modelled")
    return found


def is_list(kind: CType) -> bool:
    return isinstance(kind, ClassType) and kind.name == "initializer_list"


def is_plain_closure(kind: CType) -> bool:
    """One that captures nothing converts to a pointer to a function."""
    return isinstance(kind, ClassType) and kind.name.startswith("(lambda") and not kind.fields


def element_of_list(kind: CType) -> CType:
    assert isinstance(kind, ClassType) and isinstance(first := kind.fields[0].type, PointerType)
    return first.pointee


def subobjects(kind: ClassType, start: int = 0) -> Iterator[tuple[ClassType, int]]:
    """Itself and its bases, each with its offset. A class comes before its bases."""
    yield kind, start
    for base, offset in kind.bases.items():
        if isinstance(base, ClassType):
            yield from subobjects(base, start + offset)


def base_offset(kind: CType, base: CType) -> int | None:
    if kind is base:
        return 0
    parts = subobjects(kind) if isinstance(kind, ClassType) else ()
    return next((offset for each, offset in parts if each is base), None)


def is_polymorphic(kind: ClassType) -> bool:
    return any(method.is_virtual for each, _ in subobjects(kind) for method in each.methods)


def is_trivially_copied(kind: CType, special: str) -> bool:
    if isinstance(kind, ArrayType):
        return is_trivially_copied(kind.element, special)
    if not isinstance(kind, ClassType):
        return True
    if own_copy(kind, special) or is_polymorphic(kind):
        return False
    parts = (*kind.bases, *(each.type for each in kind.fields))
    return all(is_trivially_copied(each, special) for each in parts)


def overrider(whole: ClassType, method: Node) -> tuple[Node, int]:
    """With the offset of its class. The two may be of different translation units."""

    def signature(function: Node) -> list[str]:
        return [str(each.type) for each in function.parameters]

    for kind, offset in subobjects(whole):
        for each in kind.methods:
            if each.name == method.name and signature(each) == signature(method):
                return each, offset
    raise NotModelled(f"{whole} has no {method.name}")
