"""We copy objects member by member, so a class that copies itself in its own way is refused."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ascendir.frontend.sema.ctypes import ArrayType, ClassType, CType, referent
from ascendir.frontend.sema.declarations import CONSTRUCTOR
from ascendir.frontend.sema.scopes import Overloads

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


def refuse_copy_constructor(t: Translator, kind: CType) -> None:
    """We copy where C++ may elide the copy, so we cannot tell how often it would run."""
    if owner := _with_own(t, kind, CONSTRUCTOR):
        raise t.emitter.unsupported(
            f"the copy constructor of {owner} is not modelled", "pass it by reference"
        )


def refuse_inner_assignment(t: Translator, kind: CType) -> None:
    if owner := _with_own(t, kind, "operator="):
        raise t.emitter.unsupported(
            f"assigning a {kind} calls operator= of {owner}, which is not modelled there",
            "assign its parts one by one",
        )


def _with_own(t: Translator, kind: CType, name: str) -> ClassType | None:
    """The class, or a part of it, that has a function of this name to copy or move itself."""
    if not isinstance(kind, ClassType):
        return _with_own(t, kind.element, name) if isinstance(kind, ArrayType) else None
    scope = t.templates.members(kind)
    found = scope.names.get(name)
    for each in found.functions if isinstance(found, Overloads) else ():
        if each.body and not each.template and len(each.parameters) == 1:
            taken = t.overloading.parameter_type(each.parameters[0], each.scope)
            if referent(taken) == kind:
                return kind
    parts = (*scope.bases, *(each.type for each in scope.fields))
    return next(filter(None, (_with_own(t, each, name) for each in parts)), None)
