"""When objects end: variables with their block, and temporaries with their full expression."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ascendir.frontend.irgen.values import Array, Handle, Record, Slot, Value
from ascendir.frontend.parse.ctypes import ApiType, ArrayType, ClassType, CType, ReferenceType
from ascendir.frontend.parse.nodes import Node

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


@dataclass
class _Expression:
    region: object = None
    """The block in the making at whose end its temporaries can be destroyed, if there is one."""
    temporaries: list[Record] = field(default_factory=list[Record])
    referred_to: list[Value] = field(default_factory=list[Value])


class Lifetimes:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self._current = _Expression()
        self._destructs: dict[ClassType, bool] = {}

    @contextmanager
    def full_expression(self, *, ends_here: bool = True) -> Generator[None]:
        """Unless it `ends_here`, a temporary with a destructor is refused."""
        outer, own = self._current, _Expression(self._emitter.region if ends_here else None)
        self._current = own
        try:
            yield
        finally:
            self._current = outer
        self.destroy([each for each in own.temporaries if self.has_destructor(each.type)])

    def add_temporary(self, value: Value) -> None:
        if isinstance(value, Record):
            if self._current.region is not self._emitter.region:
                self.refuse_destructor(value.type, "a temporary", "give it a name")
            self._current.temporaries.append(value)

    def refer_to(self, value: Value) -> None:
        """A temporary that comes back through a reference is copied like any other object."""
        self._current.referred_to.append(value)

    def claim(self, value: Value) -> Record | None:
        """The temporary that this is, which is then the caller's to destroy: C++ makes no copy."""
        current = self._current
        for each in current.temporaries if isinstance(value, Record) else ():
            if _is_view(value, each) and not any(_is_view(r, each) for r in current.referred_to):
                current.temporaries.remove(each)
                return each
        return None

    def extend(self, bound: Value) -> list[Value]:
        """The temporary that now lives as long as a reference to it."""
        if claimed := self.claim(bound):
            return [claimed]
        for each in self._current.temporaries:
            self.refuse_destructor(each.type, "a reference's temporary", "give it a name")
        return []

    def refuse_destructor(self, kind: CType, what: str, hint: str) -> None:
        if self.has_destructor(kind):
            problem = f"{what} of type {kind}, which has a destructor, is not modelled here"
            raise self._emitter.unsupported(problem, hint)

    def has_destructor(self, kind: CType) -> bool:
        if isinstance(kind, ArrayType):
            return self.has_destructor(kind.element)
        if not isinstance(kind, ClassType):
            return isinstance(kind, ApiType) and kind.name in ("TPipe", "TBufPool")
        if kind not in self._destructs:
            parts = (*kind.bases, *(each.type for each in kind.fields))
            self._destructs[kind] = bool(_destructor(kind)) or any(map(self.has_destructor, parts))
        return self._destructs[kind]

    def destroy(self, values: Sequence[Value]) -> None:
        """The last one first."""
        for value in reversed(values):
            if isinstance(value, Record):
                self._destroy_as(value, value.type)
            elif isinstance(value, Array):
                self.destroy(value.elements)
            elif isinstance(value, Slot) and isinstance(value.value, Handle):
                self._t.api.destroy(value.value)

    def _destroy_as(self, record: Record, kind: CType) -> None:
        if not (isinstance(kind, ClassType) and self.has_destructor(kind)):
            return
        if destructor := _destructor(kind):
            self._t.calls.inline(destructor, (), record)
        owned = (each for each in kind.fields if not isinstance(each.type, ReferenceType))
        self.destroy([] if kind.is_union else [record.members[each] for each in owned])
        for base in reversed(kind.bases):
            self._destroy_as(record, base)


def _destructor(kind: ClassType) -> Node | None:
    """Unless it does nothing."""
    own = next((m for m in kind.methods if m.kind == "destructor" and not m.is_defaulted), None)
    body = own and own.definition and own.definition.body
    is_idle = body and not body.children and body.text.strip("{} \t\r\n").count(";") == 0
    return None if is_idle else own


def _is_view(value: Value, record: Record) -> bool:
    return isinstance(value, Record) and value.members is record.members
