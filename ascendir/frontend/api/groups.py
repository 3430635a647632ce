"""Cube groups: their creation, their callbacks and their messages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ascendir.frontend.ctypes import TemplateArgument
from ascendir.frontend.values import Value

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

FUNCTIONS = ("CreateCubeResGroup",)


class CubeGroups:
    def __init__(self, translator: Translator) -> None:
        self._t = translator

    def function(
        self, name: str, explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Value | None:
        return None

    def method(
        self, this: Value, name: str, explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Value | None:
        return None
