"""Ops that name parts of global memory. They run on no pipe."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import IndexType, IntegerType, i64
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import IntOrValue, Value, indices, operand, type_of, value
from ascendir.dialects.integers import literal
from ascendir.dialects.interfaces import Allocates, MakesHandle, ReadsHandle
from ascendir.dialects.pto import syntax
from ascendir.dialects.pto.attributes import LayoutAttr
from ascendir.dialects.pto.syntax import INDEX, PTOOp
from ascendir.dialects.pto.types import PartitionViewType, PtrType, ShapedType, TensorViewType


def _parse_named_indices(parser: Parser, key: str) -> Sequence[SSAValue]:
    parser.parse_punctuation(",")
    syntax.parse_key(parser, key)
    return syntax.parse_indices(parser)


@irdl_op_definition
class AddPtrOp(PTOOp):
    """Advances a pointer by a number of elements."""

    name = "pto.addptr"
    ptr = operand_def(PtrType)
    offset = operand_def(IndexType)
    result = result_def(PtrType)
    traits = traits_def(Pure())

    def __init__(self, ptr: Value, offset: IntOrValue) -> None:
        super().__init__(operands=[ptr, operand(offset)], result_types=[value(ptr).type])

    def verify_(self) -> None:
        if self.ptr.type != self.result.type:
            raise VerifyException(f"the result must have the pointer's type, {self.ptr.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        offset = parser.parse_operand(INDEX)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        ptr = parser.resolve_operand(name, syntax.parse_pointer_type(parser))
        parser.parse_punctuation("->")
        result_types = [syntax.parse_pointer_type(parser)]
        return cls.create(operands=[ptr, offset], result_types=result_types, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        syntax.print_values(printer, self.operands)
        syntax.print_other_attributes(printer, self)
        syntax.print_types_of(printer, [self.ptr])
        syntax.print_result_type(printer, " -> ", self)


@irdl_op_definition
class MakeTensorViewOp(PTOOp):
    """A strided tensor at a pointer. Strides count elements."""

    name = "pto.make_tensor_view"
    ptr = operand_def(PtrType)
    shape = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)
    layout = opt_attr_def(LayoutAttr)
    result = result_def(TensorViewType)
    traits = traits_def(MakesHandle())
    irdl_options = (AttrSizedOperandSegments(),)

    def __init__(
        self,
        ptr: Value,
        shape: Sequence[IntOrValue],
        strides: Sequence[IntOrValue],
        *,
        layout: str | None = None,
        result_type: TensorViewType | None = None,
    ) -> None:
        view = result_type or TensorViewType(
            [None] * len(shape), type_of(ptr, PtrType).element_type
        )
        super().__init__(
            operands=[ptr, indices(shape), indices(strides)],
            result_types=[view],
            attributes={"layout": None if layout is None else LayoutAttr(layout)},
        )

    def verify_(self) -> None:
        view, ptr = self.result.type, self.ptr.type
        assert isinstance(ptr, PtrType)
        rank = len(view.shape)
        if not len(self.shape) == len(self.strides) == rank:
            raise VerifyException(f"a view of rank {rank} takes {rank} extents and {rank} strides")
        if view.element_type != ptr.element_type:
            raise VerifyException(f"the view must have the pointer's elements, {ptr.element_type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        shape = _parse_named_indices(parser, "shape")
        strides = _parse_named_indices(parser, "strides")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        start = parser.pos
        view = parser.parse_type()
        if not isinstance(view, TensorViewType):
            parser.raise_error("expected a !pto.tensor_view", start)
        ptr = parser.resolve_operand(name, PtrType(view.element_type))
        return cls.from_segments([ptr, shape, strides], attributes, view)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.ptr)
        syntax.print_indices(printer, ", shape = ", self.shape)
        syntax.print_indices(printer, ", strides = ", self.strides)
        syntax.print_other_attributes(printer, self)
        syntax.print_result_type(printer, " : ", self)


@irdl_op_definition
class PartitionViewOp(PTOOp):
    """A box within a tensor view. The result's type may have fewer dimensions than `sizes`."""

    name = "pto.partition_view"
    source = operand_def(TensorViewType)
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    result = result_def(PartitionViewType)
    traits = traits_def(ReadsHandle())
    irdl_options = (AttrSizedOperandSegments(),)

    def __init__(
        self,
        source: Value,
        offsets: Sequence[IntOrValue],
        sizes: Sequence[IntOrValue],
        *,
        result_type: PartitionViewType | None = None,
    ) -> None:
        element_type = type_of(source, TensorViewType).element_type
        starts, extents = indices(offsets), indices(sizes)
        shape = [syntax.constant_extent(extent) for extent in extents]
        super().__init__(
            operands=[source, starts, extents],
            result_types=[result_type or PartitionViewType(shape, element_type)],
        )

    def verify_(self) -> None:
        source = self.source.type
        assert isinstance(source, TensorViewType)
        rank = len(source.shape)
        if not len(self.offsets) == len(self.sizes) == rank:
            raise VerifyException(f"a view of rank {rank} takes {rank} offsets and {rank} sizes")
        if source.element_type != self.result.type.element_type:
            raise VerifyException(
                f"the result must have the view's elements, {source.element_type}"
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        offsets = _parse_named_indices(parser, "offsets")
        sizes = _parse_named_indices(parser, "sizes")
        attributes = parser.parse_optional_attr_dict()
        (source,) = syntax.parse_types_of(parser, [name])
        if not isinstance(source.type, TensorViewType):
            parser.raise_error("expected a !pto.tensor_view", name.span)
        if parser.parse_optional_punctuation("->"):
            result_type = parser.parse_type()
        else:
            shape = tuple(map(syntax.constant_extent, sizes))
            result_type = PartitionViewType(shape, source.type.element_type)
        return cls.from_segments([source, offsets, sizes], attributes, result_type)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.source)
        syntax.print_indices(printer, ", offsets = ", self.offsets)
        syntax.print_indices(printer, ", sizes = ", self.sizes)
        syntax.print_other_attributes(printer, self)
        syntax.print_types_of(printer, [self.source])
        syntax.print_result_type(printer, " -> ", self)


@irdl_op_definition
class DeclareGlobalOp(PTOOp):
    """A view without memory, until `talloc` or `tpop` points it at a slot of a queue."""

    name = "pto.declare_global"
    result = result_def(TensorViewType)
    traits = traits_def(Allocates())
    assembly_format = "attr-dict `->` type($result)"

    def __init__(self, view: TensorViewType) -> None:
        super().__init__(result_types=[view])


class ViewQueryOp(PTOOp):
    view = operand_def(TensorViewType | PartitionViewType)
    dimension = operand_def(INDEX)
    result = result_def(INDEX)
    traits = traits_def(ReadsHandle())
    assembly_format = "$view `,` $dimension `:` type($view) `->` type($result) attr-dict"

    def __init__(self, view: Value, dimension: IntOrValue) -> None:
        super().__init__(operands=[view, operand(dimension)], result_types=[INDEX])

    def verify_(self) -> None:
        assert isinstance(self.view.type, TensorViewType | PartitionViewType)
        rank, dimension = len(self.view.type.shape), literal(self.dimension)
        if dimension is not None and dimension not in range(rank):
            raise VerifyException(f"a view of rank {rank} has no dimension {dimension}")


@irdl_op_definition
class GetViewDimOp(ViewQueryOp):
    name = "pto.get_tensor_view_dim"


@irdl_op_definition
class GetViewStrideOp(ViewQueryOp):
    name = "pto.get_tensor_view_stride"


@irdl_op_definition
class ViewAddressOp(PTOOp):
    name = "pto.tensor_view_addr"
    source = operand_def(TensorViewType | PartitionViewType)
    result = result_def(PtrType)
    traits = traits_def(ReadsHandle())
    assembly_format = "$source attr-dict `:` type($source) `->` type($result)"

    def __init__(self, source: Value) -> None:
        element_type = type_of(source, ShapedType).element_type
        super().__init__(operands=[source], result_types=[PtrType(element_type)])


class PointerCastOp(PTOOp):
    """A byte address under another type."""

    source = operand_def(PtrType | IntegerType)
    result = result_def(PtrType | IntegerType)
    traits = traits_def(Pure())

    def __init__(self, source: IntOrValue, result_type: PtrType | IntegerType) -> None:
        super().__init__(operands=[operand(source, i64)], result_types=[result_type])

    def verify_(self) -> None:
        sides = (self.source.type, self.result.type)
        if len({side.space for side in sides if isinstance(side, PtrType)}) != 1:
            raise VerifyException("it converts to or from a pointer, and within one memory")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(name, syntax.parse_pointer_type(parser))
        parser.parse_punctuation("->")
        result_types = [syntax.parse_pointer_type(parser)]
        return cls.create(operands=[source], result_types=result_types, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.source)
        syntax.print_other_attributes(printer, self)
        syntax.print_types_of(printer, self.operands)
        syntax.print_result_type(printer, " -> ", self)


@irdl_op_definition
class CastPtrOp(PointerCastOp):
    name = "pto.castptr"


@irdl_op_definition
class IntToPtrOp(PointerCastOp):
    name = "pto.inttoptr"


@irdl_op_definition
class PtrToIntOp(PointerCastOp):
    name = "pto.ptrtoint"
