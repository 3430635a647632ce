"""The types of Ascend C's objects."""

from collections.abc import Sequence
from enum import IntEnum
from typing import ClassVar, TypeVar

from xdsl.dialects.builtin import DYNAMIC_INDEX, IntAttr, IntegerAttr, MemRefType, StringAttr, i64
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ascendir.dialects.ascendc.enums import Hardware, TPosition
from ascendir.dialects.construction import type_constructor

GM_ADDRESS_SPACE = 22

_Enum = TypeVar("_Enum", bound=IntEnum)


def pointer_to(element: Attribute) -> MemRefType[Attribute]:
    """A pointer to GM."""
    return MemRefType(element, [DYNAMIC_INDEX], memory_space=IntegerAttr(GM_ADDRESS_SPACE, i64))


def parse_member(parser: AttrParser, members: type[_Enum]) -> _Enum:
    start, word = parser.pos, parser.parse_optional_identifier() or ""
    if word.upper() not in members.__members__:
        choices = ", ".join(member.name.lower() for member in members)
        parser.raise_error(f"expected one of {choices}", start, parser.pos)
    return members[word.upper()]


class TensorType(ParametrizedAttribute, TypeAttribute):
    """`<*xf32>`, `<64xf32>`, `<?xf32>` or `<f32>`. The shape is kept as written, and not used."""

    element: Attribute
    shape: StringAttr

    @type_constructor()
    def __init__(self, element: Attribute) -> None:
        if not isinstance(element, TypeAttribute):
            raise TypeError(f"{element} is no type")
        super().__init__(element, StringAttr("*x"))

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            shape, element = parser.parse_shape()
        lengths = ["*"] if shape is None else ["?" if n == DYNAMIC_INDEX else n for n in shape]
        return element, StringAttr("".join(f"{length}x" for length in lengths))

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string(self.shape.data)
            printer.print_attribute(self.element)


@irdl_attr_definition(init=False)
class LocalTensorType(TensorType):
    name = "ascendc.local_tensor"


@irdl_attr_definition(init=False)
class GlobalTensorType(TensorType):
    name = "ascendc.global_tensor"


def _buffer_parameters(positions: Sequence[TPosition], depth: int) -> list[IntAttr]:
    ends = TPosition(positions[0]), TPosition(positions[-1])
    return [IntAttr(int(number)) for number in (*ends, depth)]


class BufferType(ParametrizedAttribute, TypeAttribute):
    """Positions, and for a queue its depth."""

    POSITIONS: ClassVar[int] = 1
    HAS_DEPTH: ClassVar[bool] = True

    first: IntAttr
    last: IntAttr
    depth: IntAttr

    @property
    def positions(self) -> tuple[TPosition, ...]:
        return (TPosition(self.first.data), TPosition(self.last.data))[: self.POSITIONS]

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            positions, depth = [parse_member(parser, TPosition)], 0
            if cls.POSITIONS == 2:
                parser.parse_punctuation(",")
                positions.append(parse_member(parser, TPosition))
            if cls.HAS_DEPTH:
                parser.parse_punctuation(",")
                depth = parser.parse_integer(allow_negative=False)
        return _buffer_parameters(positions, depth)

    def print_parameters(self, printer: Printer) -> None:
        words = [position.name.lower() for position in self.positions]
        printer.print_string(f"<{', '.join(words + [str(self.depth.data)] * self.HAS_DEPTH)}>")


@irdl_attr_definition
class QueueType(BufferType):
    name = "ascendc.queue"

    @type_constructor()
    def __init__(self, position: TPosition, depth: int = 1) -> None:
        super().__init__(*_buffer_parameters([position], depth))


@irdl_attr_definition
class QueBindType(BufferType):
    name = "ascendc.que_bind"
    POSITIONS: ClassVar[int] = 2

    @type_constructor()
    def __init__(self, source: TPosition, destination: TPosition, depth: int = 1) -> None:
        super().__init__(*_buffer_parameters([source, destination], depth))


@irdl_attr_definition
class TBufType(BufferType):
    name = "ascendc.tbuf"
    HAS_DEPTH: ClassVar[bool] = False

    @type_constructor()
    def __init__(self, position: TPosition = TPosition.VECCALC) -> None:
        super().__init__(*_buffer_parameters([position], 0))


@irdl_attr_definition
class TBufPoolType(BufferType):
    """In place of a depth, it has the most buffers that it can hand out."""

    name = "ascendc.tbuf_pool"

    @type_constructor()
    def __init__(self, position: TPosition = TPosition.VECCALC, buffers: int = 4) -> None:
        super().__init__(*_buffer_parameters([position], buffers))


@irdl_attr_definition
class PipeType(ParametrizedAttribute, TypeAttribute):
    name = "ascendc.pipe"


@irdl_attr_definition
class AllocatorType(ParametrizedAttribute, TypeAttribute):
    """`<1>`: the number of a `Hardware`."""

    name = "ascendc.local_mem_allocator"

    hardware: IntAttr

    @type_constructor()
    def __init__(self, hardware: Hardware) -> None:
        super().__init__(IntAttr(int(Hardware(hardware))))

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            return [IntAttr(parser.parse_integer())]

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(f"<{self.hardware.data}>")


TYPES: tuple[type[Attribute], ...] = (
    LocalTensorType,
    GlobalTensorType,
    QueueType,
    QueBindType,
    TBufType,
    TBufPoolType,
    PipeType,
    AllocatorType,
)
