"""The type of a `Matmul` object, from the template arguments that `headers/matmul.h` gives it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import IntegerAttr, i32
from xdsl.ir import Attribute

from ascendir.dialects.ascendc import TPosition
from ascendir.dialects.ascendc.matmul import OPTIONS, MatmulType, Matrix
from ascendir.frontend.parse.ctypes import ClassType, CType, TemplateArgument, ir_element

if TYPE_CHECKING:
    from ascendir.frontend.irgen.emitter import Emitter


def matmul_type(emitter: Emitter, arguments: Sequence[TemplateArgument]) -> MatmulType:
    *matrices, options = arguments
    return MatmulType(*(_matrix(emitter, each) for each in matrices), config=_config(options))


def _arguments(kind: TemplateArgument) -> Sequence[TemplateArgument]:
    return kind.declaration.template_arguments if isinstance(kind, ClassType) else ()


def _matrix(emitter: Emitter, kind: TemplateArgument) -> Matrix:
    match _arguments(kind):
        case [int(position), int(stored_as), element, int(transposes), int(layout), *_] if (
            isinstance(element, CType) and position in list(TPosition)
        ):
            where = TPosition(position)
            return Matrix(where, stored_as, ir_element(element), bool(transposes), layout)
        case _:
            raise emitter.unsupported(f"the position or the element of {kind} is not modelled")


def _config(options: TemplateArgument) -> dict[str, Attribute]:
    """Those that differ from their defaults."""
    config: dict[str, Attribute] = {}
    while parts := _arguments(options):
        tag, value, options = parts
        assert isinstance(tag, ClassType) and isinstance(value, int)
        name = tag.name.removeprefix("__")
        if not name.startswith("tiling_"):
            name = re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=N)(?=Batch)", "_", name).lower()
        if value != OPTIONS[name]:
            config[name] = IntegerAttr(value, i32)
    return config
