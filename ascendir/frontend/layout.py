"""Sizes and offsets, as a 64-bit compiler lays types out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ascendir.frontend.ctypes import ArrayType, ClassType, CType, VoidType, numeric, referent
from ascendir.frontend.scopes import Field

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


def is_union(kind: ClassType) -> bool:
    return kind.definition is not None and kind.definition.kind == "union_specifier"


class Layout:
    def __init__(self, translator: Translator) -> None:
        self._t = translator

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
            offsets = self.offsets(kind)
            end = max(
                (offsets[each] + self.size(each.type) for each in self.fields(kind)), default=1
            )
            return end + -end % self._alignment(kind)
        if number := numeric(kind):
            return max(1, number.width // 8)
        if isinstance(kind, VoidType):
            return 1
        raise self._t.emitter.unsupported(f"the size of a {kind} is not known")

    def _alignment(self, kind: CType) -> int:
        if isinstance(kind, ClassType):
            return max((self._alignment(each.type) for each in self.fields(kind)), default=1)
        return self._alignment(kind.element) if isinstance(kind, ArrayType) else self.size(kind)

    def offsets(self, kind: ClassType) -> dict[Field, int]:
        offsets: dict[Field, int] = {}
        end = 0
        for each in self.fields(kind):
            if any(child.kind == "bitfield_clause" for child in each.node.children):
                raise self._t.emitter.unsupported(
                    f"the layout of the bit-field {each.name} is not modelled"
                )
            offsets[each] = 0 if is_union(kind) else end + -end % self._alignment(each.type)
            end = offsets[each] + self.size(each.type)
            if not each.name and isinstance(each.type, ClassType):
                offsets |= {f: offsets[each] + n for f, n in self.offsets(each.type).items()}
        return offsets

    def scalars_in(self, kind: CType) -> int:
        return (
            self.scalars_in(kind.element) * (kind.length or 0) if isinstance(kind, ArrayType) else 1
        )
