"""Which of the initializers in braces is for which member or element."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ascendir.frontend.sema.ctypes import ArrayType, ClassType, CType, ReferenceType
from ascendir.frontend.sema.declarations import CONSTRUCTOR
from ascendir.frontend.sema.layout import is_union
from ascendir.frontend.sema.scopes import Field
from ascendir.frontend.sema.values import InitList, Value

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


def by_member(t: Translator, kind: ClassType, braced: InitList) -> dict[str, list[Value]]:
    """By the names of the members and the bases that are given one."""
    fields, left = t.templates.members(kind).fields, list(braced.items)
    given: dict[str, list[Value]] = {}
    for part in _parts(t, kind):
        index = len(braced.items) - len(left)
        name = braced.names[index] if index < len(braced.names) else None
        if left and (name in (None, part.name) or is_union(kind)):
            part = next((each for each in fields if each.name == name), part)
            wanted = part.type if isinstance(part, Field) else part
            taken = take(t, wanted, left)
            given[part.name] = (
                [braced.unread[index]] if isinstance(wanted, ReferenceType) else taken
            )
    if left:
        raise t.emitter.unsupported(
            f"{kind} has no member for one of these initializers", "list them in their order"
        )
    return given


def length_of(t: Translator, element: CType, braced: InitList) -> int:
    """Of an array that leaves it to its initializer."""
    items, length = list(braced.items), 0
    while items:
        take(t, element, items)
        length += 1
    return length


def take(t: Translator, kind: CType, items: list[Value]) -> list[Value]:
    """Takes the initializer of one member off the list. An aggregate may omit its braces."""
    if not items:
        return []
    inner: list[CType] = []
    if isinstance(kind, ArrayType):
        inner = [kind.element] * min(kind.length or 0, len(items))
    elif isinstance(kind, ClassType) and CONSTRUCTOR not in t.templates.members(kind).names:
        inner = [each.type if isinstance(each, Field) else each for each in _parts(t, kind)]
    if not inner or isinstance(items[0], InitList) or t.objects.is_a(items[0].type, kind):
        return [items.pop(0)]
    if any(isinstance(each, ReferenceType) for each in inner):
        raise t.emitter.unsupported(
            f"a {kind} holds a reference, and has no braces of its own", "add them"
        )
    return [InitList(tuple(item for each in inner for item in take(t, each, items)), ())]


def _parts(t: Translator, kind: ClassType) -> list[ClassType | Field]:
    """What an aggregate's initializers are for, in their order."""
    scope = t.templates.members(kind)
    return [*scope.bases, *scope.fields[: 1 if is_union(kind) else None]]
