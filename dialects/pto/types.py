"""PTO's types other than the tile: elements, pointers, views and handles."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, FixedBitwidthType
from xdsl.ir import Attribute, Data, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import type_constructor
from ascendir.dialects.pto.attributes import SPACE_NAMES, SPACES
from ascendir.dialects.target import Space

Extent = int | None
"""None stands for `?`."""

# Types may also name a memory as the hardware does.
_SPACE_SPELLINGS = SPACES | {
    "ub": Space.UB,
    "l1": Space.L1,
    "l0a": Space.L0A,
    "l0b": Space.L0B,
    "l0c": Space.L0C,
    "bt": Space.BIAS,
    "fb": Space.FIXPIPE,
}


class ByteFloatType(ParametrizedAttribute, TypeAttribute):
    """A float format that MLIR lacks, stored in one byte. The `x2` formats pack two values."""


@irdl_attr_definition
class HiF8Type(ByteFloatType):
    name = "pto.hif8"


@irdl_attr_definition
class F8E8M0Type(ByteFloatType):
    name = "pto.f8E8M0"


@irdl_attr_definition
class F4E1M2x2Type(ByteFloatType):
    name = "pto.f4E1M2x2"


@irdl_attr_definition
class F4E2M1x2Type(ByteFloatType):
    name = "pto.f4E2M1x2"


def element_bytes(element_type: Attribute) -> int:
    if isinstance(element_type, ByteFloatType):
        return 1
    if isinstance(element_type, FixedBitwidthType):
        return element_type.compile_time_size
    raise VerifyException(f"{element_type} cannot be an element: use an integer or float type")


def parse_space(parser: AttrParser) -> Space:
    start = parser.pos
    name = parser.parse_identifier()
    if name not in _SPACE_SPELLINGS:
        parser.raise_error(f"'{name}' is not a memory: write one of {', '.join(SPACES)}", start)
    return _SPACE_SPELLINGS[name]


def is_extent(given: object) -> bool:
    return given is None or (isinstance(given, int) and given >= 0)


def extents(dims: Sequence[int]) -> tuple[Extent, ...]:
    return tuple(None if dim == DYNAMIC_INDEX else dim for dim in dims)


def shape_text(shape: Sequence[Extent]) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in shape)


class Pointee(NamedTuple):
    element_type: Attribute
    space: Space = Space.GM


@irdl_attr_definition
class PtrType(Data[Pointee], TypeAttribute):
    name = "pto.ptr"

    @type_constructor(Pointee)
    def __init__(self, element_type: Attribute, space: Space = Space.GM) -> None:
        super().__init__(Pointee(element_type, Space(space)))

    @property
    def element_type(self) -> Attribute:
        return self.data.element_type

    @property
    def space(self) -> Space:
        return self.data.space

    def verify(self) -> None:
        element_bytes(self.element_type)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Pointee:
        with parser.in_angle_brackets():
            element_type = parser.parse_type()
            if not parser.parse_optional_punctuation(","):
                return Pointee(element_type)
            return Pointee(element_type, parse_space(parser))

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_attribute(self.element_type)
            if self.space is not Space.GM:
                printer.print_string(f", {SPACE_NAMES[self.space]}")


class Shaped(NamedTuple):
    shape: tuple[Extent, ...]
    element_type: Attribute


class ShapedType(Data[Shaped], TypeAttribute):
    @type_constructor(Shaped)
    def __init__(self, shape: Sequence[Extent], element_type: Attribute) -> None:
        """An extent of None is known only at run time."""
        super().__init__(Shaped(tuple(shape), element_type))

    @property
    def shape(self) -> tuple[Extent, ...]:
        return self.data.shape

    @property
    def element_type(self) -> Attribute:
        return self.data.element_type

    def verify(self) -> None:
        element_bytes(self.element_type)
        if not all(is_extent(extent) for extent in self.shape):
            raise VerifyException(f"the extents of !{self.name} are ints from 0 up, or None")
        if not self.shape:
            raise VerifyException(f"!{self.name} needs a shape, as in <16x64xf32>")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Shaped:
        with parser.in_angle_brackets():
            dims, element_type = parser.parse_ranked_shape()
        return Shaped(extents(dims), element_type)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{shape_text(self.shape)}x{self.element_type}>")


@irdl_attr_definition(init=False)
class TensorViewType(ShapedType):
    name = "pto.tensor_view"


@irdl_attr_definition(init=False)
class PartitionViewType(ShapedType):
    name = "pto.partition_tensor_view"


@irdl_attr_definition(init=False)
class LocalArrayType(ShapedType):
    """An array on the scalar unit's stack."""

    name = "pto.local_array"

    def verify(self) -> None:
        super().verify()
        if not all(self.shape):
            raise VerifyException("a local array's extents must be constant and positive")


@irdl_attr_definition
class PipeType(ParametrizedAttribute, TypeAttribute):
    """A queue between a cube core and its vector cores, not an instruction pipe."""

    name = "pto.pipe"


@irdl_attr_definition
class AsyncSessionType(ParametrizedAttribute, TypeAttribute):
    name = "pto.async_session"


@irdl_attr_definition
class AsyncEventType(ParametrizedAttribute, TypeAttribute):
    name = "pto.async_event"


@irdl_attr_definition
class PrefetchContextType(ParametrizedAttribute, TypeAttribute):
    name = "pto.prefetch_async_context"


TYPES: tuple[type[Attribute], ...] = (
    AsyncEventType,
    AsyncSessionType,
    F4E1M2x2Type,
    F4E2M1x2Type,
    F8E8M0Type,
    HiF8Type,
    LocalArrayType,
    PartitionViewType,
    PipeType,
    PrefetchContextType,
    PtrType,
    TensorViewType,
)
